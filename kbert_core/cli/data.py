"""Commands that move reports and labels in and out."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from annotations.records import SPLITS, Split
from kbert_core.cli.common import json_option, project_argument, show

NOTES_SHOWN = 10


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds one option for each field of `ReadOptions`."""
    descriptions = {
        "--format": "csv, xlsx, squad or jsonl. Default: by the extension.",
        "--sheet": "Default: the largest.",
        "--id-column": "The column of report ids.",
        "--text-column": "The column of report text.",
        "--group-column": "The column of patient ids.",
        "--label-column": "A column of classes, separated by semicolons.",
        "--split-column": "A column that says train, dev or test.",
    }
    for name, description in reversed(descriptions.items()):
        command = click.option(name, metavar="NAME", help=description)(command)
    return command


@click.command("import")
@project_argument
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--task", metavar="NAME", help="The task that the files' labels go into.")
@click.option("--split", type=click.Choice(SPLITS), help="Put all the reports in this split.")
@read_options
@json_option
def import_(
    folder: Path,
    paths: tuple[Path, ...],
    task: str | None,
    split: Split | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Read files or folders into PROJECT, making it if need be. Columns that are not named are guessed."""
    from annotations.formats.batch import ReadOptions
    from annotations.formats.reading import read_paths
    from annotations.store.importing import import_batches
    from annotations.store.project import Project

    batches = read_paths(paths, ReadOptions(**options))
    account = import_batches(Project.open(folder, create=True), batches, task=task, split=split)
    lines = [account.summary]
    for verb, notes in (("Set aside", account.set_aside), ("Repaired", account.repaired)):
        lines += [f"{verb}: {note.where}. {note.reason}" for note in notes[:NOTES_SHOWN]]
        if len(notes) > NOTES_SHOWN:
            lines.append(f"{verb}: {len(notes) - NOTES_SHOWN:,} more, which --json lists.")
    show(asdict(account), "\n".join(lines), as_json=as_json)
