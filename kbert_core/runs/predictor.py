"""A finished model, ready to read reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

from annotations.batching import in_parts
from annotations.errors import UserError
from annotations.records import Annotation, Report, Task
from kbert_core.engine.devices import Device, choose_device
from kbert_core.tasks.model_info import INFO_FILE, ModelInfo
from kbert_core.tasks.saving import load_model

# In a relation model's folder, the model that finds the entities.
ENTITY_FOLDER = "entities"
# Enough to fill batches with windows of one length, and few enough that progress shows.
REPORTS_AT_ONCE = 64


class Model(Protocol):
    task: Task

    def predict(self, reports: Sequence[Report]) -> list[Annotation]: ...


@dataclass(frozen=True)
class Predictor:
    model: Model
    entity_model: Model | None = None

    @classmethod
    def load(cls, folder: str | Path, device: str = "auto") -> Self:
        """From a run's folder, or from a copy of the `model` folder in it."""
        folder = Path(folder).expanduser()
        folder = folder if (folder / INFO_FILE).is_file() else folder / "model"
        if ModelInfo.read(folder).kind == "pretraining":
            raise UserError("A pre-trained model makes no predictions. Train a task on it first.")
        chosen = choose_device(device)
        return cls.around(load_model(folder, chosen), folder, chosen)

    @classmethod
    def around(cls, model: Model, folder: Path, device: Device) -> Self:
        entities = folder / ENTITY_FOLDER
        return cls(model, load_model(entities, device) if entities.is_dir() else None)

    def predict(
        self, reports: Sequence[Report], on_part: Callable[[int], object] | None = None
    ) -> list[Annotation]:
        """One annotation for each report. `on_part` hears how many more are finished."""
        predictions = []
        for part in in_parts(reports, REPORTS_AT_ONCE):
            predictions += self.model.predict(self._with_entities(part))
            if on_part:
                on_part(len(part))
        return predictions

    def _with_entities(self, reports: Sequence[Report]) -> Sequence[Report]:
        if self.entity_model is None:
            return reports
        found = self.entity_model.predict(reports)
        return [
            replace(report, annotations=[replace(entities, task=self.model.task.name, status="done")])
            for report, entities in zip(reports, found, strict=True)
        ]
