"""doccano's JSONL, in each of the shapes that its project types and releases have used."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any, BinaryIO

from annotations.files import InputFile
from annotations.formats.batch import CLASS_TASK, EMPTY_AS_UNREAD, Batch, Note, ReadOptions, Row, entities
from annotations.formats.fields import flat_fields, row_from_fields
from annotations.formats.offsets import settle_unquoted
from annotations.formats.parsing import json_records, validate, without_nulls, write_lines
from annotations.records import Annotation, Relation, Report, Span, Task

_CODE_POINTS = "code points"


@dataclass
class _Entity:
    label: str
    # Absent from a class in the oldest exports.
    start_offset: int | None = None
    end_offset: int | None = None
    id: str = ""
    user: str = ""


@dataclass
class _Relation:
    from_id: str
    to_id: str
    type: str


_Marks = list[tuple[int, int, str] | _Entity | str]


@dataclass
class _Example:
    text: str
    id: str = ""
    label: _Marks | str = field(default_factory=list)
    labels: _Marks = field(default_factory=list)
    entities: _Marks = field(default_factory=list)
    annotations: _Marks = field(default_factory=list)
    cats: _Marks = field(default_factory=list)
    relations: list[_Relation] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    Comments: list[Any] = field(default_factory=list)
    # Our export adds these two, since doccano's own says neither.
    offsets: str = ""
    read_as: str = ""


_KEYS = {member.name for member in fields(_Example)}


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    # In an export, each member's work is in a file of that name.
    member = file.path.stem if batch.name != file.name and file.path.stem != "all" else ""
    empty = _kind_of_marks(file) if options.empty_is_done else ""
    for where, given in json_records(file):
        record = without_nulls(given)
        if "text" not in record:
            record["text"] = record.pop(options.text_column or "data", None)
        example = validate(_Example, record, file, where)
        example.read_as = example.read_as or empty
        more = example.meta | {key: value for key, value in record.items() if key not in _KEYS}
        row = row_from_fields(where, example.text, more, options, tool_id=example.id)
        assert row.report
        row.report.annotations = list(_annotations(example, member, batch, where))
        batch.left_out["comments"] += len(example.Comments)
        yield row


def _kind_of_marks(file: InputFile) -> str:
    lists = (record.get(key) for _, record in json_records(file) for key in ("entities", "label", "labels"))
    first = next((marks[0] for marks in lists if isinstance(marks, list) and marks), None)
    return "classes" if isinstance(first, str) else "spans"


def _annotations(example: _Example, member: str, batch: Batch, where: str) -> Iterator[Annotation]:
    label = [example.label] if isinstance(example.label, str) else example.label
    spans: dict[str, list[Span]] = {member: []} if example.read_as == "spans" else {}
    classes: dict[str, list[str]] = {member: []} if example.read_as == "classes" else {}
    for mark in (*label, *example.labels, *example.entities, *example.annotations, *example.cats):
        if not isinstance(mark, _Entity):
            mark = _Entity(mark) if isinstance(mark, str) else _Entity(mark[2], mark[0], mark[1])
        author = f"annotator {mark.user}" if mark.user else member
        if mark.start_offset is not None or mark.end_offset is not None:
            # A span that lacks one end cannot be placed, and is set aside with the others that cannot.
            start, end = (-1 if at is None else at for at in (mark.start_offset, mark.end_offset))
            span = Span(id=mark.id, label=mark.label, start=start, end=end)
            spans.setdefault(author, []).append(span)
        elif mark.label:
            classes.setdefault(author, []).append(mark.label)
    batch.left_out[EMPTY_AS_UNREAD] += not (spans or classes)
    links = [Relation(head=link.from_id, tail=link.to_id, label=link.type) for link in example.relations]
    for author, stated in spans.items():
        settled = stated if example.offsets == _CODE_POINTS else settle_unquoted(stated, example.text)
        if settled is None:
            batch.set_aside.append(Note(where, "Its spans quote no text, and an emoji makes them ambiguous."))
            continue
        marks = entities(settled, links)
        marks.author = author
        yield marks
    yield from (
        Annotation(task=CLASS_TASK, author=author, classes=names) for author, names in classes.items()
    )


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    write_lines((_example(report, task) for report in reports), stream)


def _example(report: Report, task: Task) -> dict[str, Any]:
    work = report.annotations[0] if report.annotations else Annotation()
    has_classes = task.kind in ("classes", "codes")
    record: dict[str, Any] = {"text": report.text, "meta": flat_fields(report), "offsets": _CODE_POINTS}
    if report.annotations:
        record["read_as"] = "classes" if has_classes else "spans"
    if not task.relation_types:
        return record | {
            "label": work.classes if has_classes else [[s.start, s.end, s.label] for s in work.spans]
        }
    ids = {span.id: number for number, span in enumerate(work.spans)}
    return record | {
        "entities": [
            {"id": ids[span.id], "label": span.label, "start_offset": span.start, "end_offset": span.end}
            for span in work.spans
        ],
        "relations": [
            {"id": number, "from_id": ids[link.head], "to_id": ids[link.tail], "type": link.label}
            for number, link in enumerate(work.relations)
        ],
    }
