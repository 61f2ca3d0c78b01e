"""A run's folder: its spec, data, state and results. The trainer touches nothing else."""

import json
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout

from annotations.errors import UserError
from annotations.records import Annotation, Report, Split, to_json
from annotations.replacing import replacing
from kbert_core import hub
from kbert_core.evaluation.counts import Case
from kbert_core.evaluation.scoring import pair_up
from kbert_core.runs.spec import FORMAT_VERSION, Spec

SPEC_FILE = "spec.json"
Status = Literal["queued", "running", "done", "stopped", "failed", "interrupted"]
ACTIVE: tuple[Status, ...] = ("queued", "running")


@dataclass(frozen=True, kw_only=True)
class State:
    status: Status = "stopped"
    # What it is doing, or why it failed.
    message: str = ""
    queued_at: float = 0
    device: str = ""
    # Spent running, over all attempts that ended in good order.
    seconds: float = 0
    # The settings that were chosen from the data, and the libraries' versions.
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        run = cls(Path(folder).expanduser().resolve())
        if not (run.folder / SPEC_FILE).is_file():
            raise UserError(f"{folder} is not a run's folder. A project keeps its runs in runs/.")
        return run

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def vocabulary(self) -> Path:
        return self.folder / "vocabulary"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def stop_flag(self) -> Path:
        return self.folder / "stop"

    def sibling(self, name: str) -> Self:
        if not (self.folder.parent / name / "model").is_dir():
            raise UserError(f"This run builds on the run {name}, which is no longer beside it.")
        return self.open(self.folder.parent / name)

    def starting_model(self) -> Path:
        spec = self.spec
        return self.sibling(spec.model).model if spec.from_run else hub.fetch(spec.model, weights=True)

    @cached_property
    def spec(self) -> Spec:
        data = self._read(SPEC_FILE)
        if data.get("version", 0) > FORMAT_VERSION:
            raise UserError(f"The run {self.name} needs a newer release of KBERT Studio.")
        try:
            return Spec.from_json(data)
        except (KeyError, TypeError) as error:
            raise UserError(f"The run {self.name} is damaged: its {SPEC_FILE} is incomplete.") from error

    def lock(self) -> FileLock:
        """Held for as long as a trainer has the run. The system frees it however that process ends."""
        return FileLock(self.folder / "run.lock")

    @property
    def is_alive(self) -> bool:
        try:
            with self.lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    @property
    def state(self) -> State:
        state = self._saved_state()
        if state.status not in ACTIVE or self.is_alive:
            return state
        # It may have finished between the two looks.
        state = self._saved_state()
        return replace(state, status="interrupted", message="") if state.status in ACTIVE else state

    def update(self, **changes: Any) -> None:
        self.write("state.json", asdict(replace(self._saved_state(), **changes)))

    @property
    def metrics(self) -> dict[str, Any]:
        """By split. Empty until the run is done."""
        return self._read("metrics.json")

    def reports(self) -> list[Report]:
        return [Report.from_json(line) for line in self._read_lines("data.jsonl")]

    def cases(self, split: Split) -> list[Case]:
        """The labels as they were when the run was made, each beside the model's prediction."""
        lines = self._read_lines(f"predictions/{split}.jsonl")
        predicted = {line["id"]: Annotation.from_json(line["annotations"][0]) for line in lines}
        reports = [report for report in self.reports() if report.id in predicted]
        return pair_up(self.spec.task, reports, [predicted[report.id] for report in reports])

    def write(self, name: str, data: dict[str, Any]) -> None:
        with replacing(self.folder / name) as stream:
            stream.write(json.dumps(data, indent=1).encode())

    def write_reports(self, name: str, reports: Iterable[Report]) -> None:
        (self.folder / name).parent.mkdir(exist_ok=True)
        with replacing(self.folder / name) as stream:
            stream.writelines(f"{json.dumps(to_json(report))}\n".encode() for report in reports)

    def delete(self) -> None:
        if self.is_alive:
            raise UserError("Stop the run before deleting it.")
        for other in list_runs(self.folder.parent):
            needs = other.spec.entities_from == self.name or (
                other.spec.from_run and other.spec.model == self.name
            )
            if needs and other.state.status != "done":
                raise UserError(
                    f"The unfinished run {other.name} builds on this one. Delete or finish it first."
                )
        (self.folder / SPEC_FILE).unlink()
        shutil.rmtree(self.folder)

    def _saved_state(self) -> State:
        return State(**self._read("state.json"))

    def _read(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise UserError(f"The run {self.name} is damaged: its {name} cannot be read.") from error

    def _read_lines(self, name: str) -> list[dict[str, Any]]:
        try:
            with (self.folder / name).open("rb") as stream:
                return [json.loads(line) for line in stream]
        except (FileNotFoundError, ValueError):
            raise UserError(f"The run {self.name} is damaged: its {name} cannot be read.") from None


def list_runs(parent: Path) -> list[Run]:
    """The readable runs, newest first. One damaged folder does not hide the others."""
    dated = []
    for file in parent.glob(f"*/{SPEC_FILE}"):
        run = Run(file.parent)
        try:
            dated.append((run.spec.created, run.state, run))
        except UserError:
            continue
    return [run for _, _, run in sorted(dated, key=lambda entry: entry[0], reverse=True)]
