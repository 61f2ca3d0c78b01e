"""Our own format: one report on each line, and the task definitions in a file beside it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import PurePath
from typing import BinaryIO, TypeVar

from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row
from annotations.formats.columns import split_named
from annotations.formats.parsing import json_records, validate, without_nulls, write_lines
from annotations.records import Report, Task, to_json

KEYS = frozenset(member.name for member in fields(Report))
TASKS_SUFFIX = ".tasks.json"

AnyPath = TypeVar("AnyPath", bound=PurePath)


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    batch.ids_are_given = True
    for where, record in json_records(file):
        data = {"id": ""} | without_nulls(record)
        for key, column in (("id", options.id_column), ("text", options.text_column)):
            if column in data:
                data[key] = data.pop(column)
        if "split" in data:
            data["split"] = split_named(data["split"], file.name, where)
        report = validate(Report, data, file, where)
        report.meta |= {key: value for key, value in data.items() if key not in KEYS}
        yield Row(where=where, report=report)


def write(reports: Iterable[Report], stream: BinaryIO) -> None:
    write_lines(map(to_json, reports), stream)


def tasks_path(path: AnyPath) -> AnyPath:
    """Where the definitions for `reports.jsonl` or `reports.jsonl.gz` are: `reports.tasks.json`."""
    return path.with_name(PurePath(path.name.removesuffix(".gz")).stem + TASKS_SUFFIX)


def read_tasks(file: InputFile) -> list[Task]:
    return [validate(Task, record, file, where) for where, record in json_records(file)]


def write_tasks(tasks: Sequence[Task], stream: BinaryIO) -> None:
    stream.write(json.dumps([to_json(task) for task in tasks], ensure_ascii=False, indent=1).encode())
