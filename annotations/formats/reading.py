"""From a file of any supported format to checked records."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats import jsonl, spreadsheet, squad
from annotations.formats.batch import Batch, ReadOptions
from annotations.formats.checking import check
from annotations.formats.table import WORKBOOK_SUFFIXES

READERS: dict[str, Callable[[InputFile, ReadOptions], Batch]] = {
    "csv": spreadsheet.read,
    "xlsx": spreadsheet.read,
    "jsonl": jsonl.read,
    "squad": squad.read,
}
FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys(WORKBOOK_SUFFIXES, "xlsx"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".json": "squad",
}


def format_of(file: InputFile, options: ReadOptions) -> str:
    chosen = options.format or FORMAT_BY_SUFFIX.get(file.suffix)
    if chosen not in READERS:
        raise UserError(f"{file.name} is not in a format that can be read: {', '.join(READERS)}.")
    return chosen


def read_file(file: InputFile, options: ReadOptions) -> Batch:
    batch = READERS[format_of(file, options)](file, options)
    check(batch)
    if not batch.reports:
        why = f" In {batch.set_aside[0].where}: {batch.set_aside[0].reason}" if batch.set_aside else ""
        raise UserError(f"{file.name} holds no reports.{why}")
    return batch


def read_paths(paths: Iterable[str | Path], options: ReadOptions) -> list[Batch]:
    """Read files, and the files in folders. A JSONL file brings the task definitions beside it."""
    batches = []
    for path in (file for given in paths for file in _files_in(Path(given))):
        file = InputFile.open(path)
        batch = read_file(file, options)
        if format_of(file, options) == "jsonl" and jsonl.tasks_path(path).exists():
            batch.tasks = jsonl.read_tasks(InputFile.open(jsonl.tasks_path(path)))
        batches.append(batch)
    return batches


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    files = [
        file
        for file in sorted(path.rglob("*"))
        if Path(file.name.lower().removesuffix(".gz")).suffix in FORMAT_BY_SUFFIX.keys() - {".txt"}
        and not file.name.startswith((".", "~$"))
        and not file.name.endswith(".tasks.json")
    ]
    if not files:
        raise UserError(f"{path} holds no CSV, Excel, SQuAD or JSONL file.")
    yield from files
