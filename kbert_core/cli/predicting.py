"""Commands that apply a trained model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from annotations.errors import UserError
from kbert_core.cli.common import json_option, show
from kbert_core.cli.data import NOTES_SHOWN, read_options
from kbert_core.cli.training import device_option, run_argument

if TYPE_CHECKING:
    from kbert_core.runs.applying import Progress


@click.command()
@run_argument
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help=".xlsx, .csv or .jsonl."
)
@read_options
@device_option
@json_option
def predict(
    run_folder: Path, paths: tuple[Path, ...], out: Path, device: str, as_json: bool, **options: Any
) -> None:
    """Apply RUN to a file, and write its rows back with the model's values, evidence and confidence."""
    from annotations.formats.batch import ReadOptions
    from annotations.formats.reading import read_batch
    from annotations.results import result_format

    result_format(out)
    if out.exists() and any(path.exists() and out.samefile(path) for path in paths):
        raise UserError("--out is the file being read. Give it another name.")
    batch = read_batch(paths, ReadOptions(**options))
    # Only now, so that a mistake in the file is reported without waiting for torch.
    from kbert_core.runs.applying import apply_to_batch
    from kbert_core.runs.predictor import Predictor

    predictor = Predictor.load(run_folder, device)
    with _progress_bar() as progress:
        results = apply_to_batch(predictor, batch, author=run_folder.resolve().name, progress=progress)
    changes = results.save(out)
    lines = [f"Wrote predictions for {len(batch.reports):,} reports to {out}."]
    lines += [f"Set aside: {note.where}. {note.reason}" for note in batch.set_aside[:NOTES_SHOWN]]
    if len(batch.set_aside) > NOTES_SHOWN:
        lines.append(f"Set aside: {len(batch.set_aside) - NOTES_SHOWN:,} more, which --json lists.")
    lines += [f"{count:,} {what}." for what, count in changes.items()]
    account = {
        "out": str(out),
        "reports": len(batch.reports),
        "set_aside": list(map(asdict, batch.set_aside)),
    }
    show(account | {"changes": changes}, "\n".join(lines), as_json=as_json)


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from tqdm import tqdm

    with tqdm(desc="Reading", unit=" reports", delay=1, leave=False) as bar:

        def advance(finished: int, total: int) -> None:
            bar.total = total
            bar.update(finished - bar.n)

        yield advance
