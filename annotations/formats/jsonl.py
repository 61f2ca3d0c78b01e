"""Our own format: one report on each line, and the task definitions in a file beside it."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row, made_up_id
from annotations.formats.parsing import parse_json, validate
from annotations.records import Report, Task, to_json

_REPORT = TypeAdapter(Report)
_TASKS = TypeAdapter(list[Task])


def read(file: InputFile, options: ReadOptions) -> Batch:
    batch = Batch(name=file.name)
    # Not `splitlines`, which also cuts at separators that JSON allows inside a string.
    for number, line in enumerate(file.text().split("\n"), 1):
        if not line.strip():
            continue
        where = f"Line {number} of {file.name}"
        data = parse_json(line, where)
        if isinstance(data, dict):
            data = {key: value for key, value in data.items() if value is not None}
            for key, column in (
                ("id", options.id_column),
                ("text", options.text_column),
                ("group", options.group_column),
            ):
                if column in data:
                    data[key] = data[column]
                if type(data.get(key)) is int:
                    data[key] = str(data[key])
            data["id"] = data.get("id") or made_up_id(data.get("text"), data.get("group"))
        batch.rows.append(Row(where=f"line {number}", report=validate(_REPORT, data, where)))
    return batch


def write(reports: Iterable[Report], stream: BinaryIO) -> None:
    for report in reports:
        stream.write(json.dumps(to_json(report), ensure_ascii=False).encode() + b"\n")


def tasks_path(path: Path) -> Path:
    """Where the definitions for `reports.jsonl` or `reports.jsonl.gz` are: `reports.tasks.json`."""
    return path.with_name(Path(path.name.removesuffix(".gz")).stem + ".tasks.json")


def read_tasks(file: InputFile) -> list[Task]:
    return validate(_TASKS, parse_json(file.text(), file.name), file.name)


def write_tasks(tasks: Sequence[Task], stream: BinaryIO) -> None:
    stream.write(json.dumps([to_json(task) for task in tasks], ensure_ascii=False, indent=1).encode())
