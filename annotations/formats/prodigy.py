"""Prodigy's JSONL. A row without an `answer` has not been seen by a person, so its marks are suggestions."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

from annotations.files import InputFile
from annotations.formats.batch import CLASS_TASK, Batch, ReadOptions, Row, entities
from annotations.formats.fields import flat_fields, row_from_fields
from annotations.formats.parsing import json_records, validate, without_nulls, write_lines
from annotations.formats.tokens import tokens_around
from annotations.records import Annotation, Relation, Report, Span, Status, Task

_STATUS: dict[str | None, Status] = {
    "accept": "done",
    "ignore": "skipped",
    "reject": "skipped",
    None: "suggested",
}


@dataclass
class _Span:
    start: int
    end: int
    label: str | None = None
    text: str = ""
    score: float | None = None


@dataclass
class _Relation:
    head_span: _Span
    child_span: _Span
    label: str


@dataclass
class _Example:
    text: str
    id: str = ""
    meta: dict[str, Any] = field(default_factory=dict)
    answer: Literal["accept", "reject", "ignore"] | None = None
    spans: list[_Span] | None = None
    relations: list[_Relation] = field(default_factory=list)
    label: str = ""
    accept: list[str] | None = None


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    for where, record in json_records(file):
        example = validate(_Example, without_nulls(record), file, where)
        row = row_from_fields(where, example.text, example.meta, options, tool_id=example.id)
        assert row.report
        view, status = str(record.get("_view_id", "")), _STATUS[example.answer]
        found = []
        if example.spans or example.relations or (example.answer and re.match("ner|spans|rel", view)):
            marks = _marks(example)
            marks.status = status
            if status == "done" and (view == "ner" or record.get("_is_binary")):
                # Accepting one proposed span says nothing about the rest of the text.
                marks.status = "draft"
            if example.answer == "reject":
                batch.left_out["spans in rejected examples"] += len(marks.spans)
                marks.spans, marks.relations = [], []
            found.append(marks)
        if example.accept is not None:
            found.append(Annotation(task=CLASS_TASK, status=status, classes=example.accept))
        elif example.label and not found:
            # Each yes-or-no label is its own task, because a verdict on one says nothing about another.
            rejected = example.answer == "reject"
            verdict = [f"not {example.label}" if rejected else example.label] * (example.answer != "ignore")
            found.append(
                Annotation(task=example.label, status="done" if rejected else status, classes=verdict)
            )
        for annotation in found:
            person = record.get("_annotator_id") or record.get("_session_id") or ""
            annotation.author = str(person) or ("Prodigy model" if status == "suggested" else "")
        row.report.annotations = found
        yield row


def _marks(example: _Example) -> Annotation:
    spans: dict[tuple[int, int, str | None], Span] = {}

    def span_of(given: _Span) -> Span:
        span = Span(
            id=f"s{len(spans) + 1}",
            label=given.label or "word",
            start=given.start,
            end=given.end,
            text=given.text,
            score=given.score,
        )
        return spans.setdefault((given.start, given.end, given.label), span)

    for given in example.spans or ():
        span_of(given)
    relations = [
        Relation(head=span_of(link.head_span).id, tail=span_of(link.child_span).id, label=link.label)
        for link in example.relations
    ]
    return entities(list(spans.values()), relations)


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    write_lines((_example(report, task) for report in reports), stream)


def _example(report: Report, task: Task) -> dict[str, Any]:
    record: dict[str, Any] = {"text": report.text, "meta": flat_fields(report)}
    has_classes = task.kind in ("classes", "codes")
    record["_view_id"] = "choice" if has_classes else "relations" if task.relation_types else "spans_manual"
    if not report.annotations:
        return record
    work, text = report.annotations[0], report.text
    record |= {"answer": "accept", "_annotator_id": work.author}
    if has_classes:
        return record | {
            "accept": work.classes,
            "options": [{"id": name, "text": name} for name in work.classes],
        }
    tokens = tokens_around(text, work.spans)
    first, last = ({token[side]: n for n, token in enumerate(tokens)} for side in (0, 1))
    spans: dict[str, dict[str, Any]] = {
        s.id: {"start": s.start, "end": s.end, "text": s.text, "label": s.label}
        | {"token_start": first[s.start], "token_end": last[s.end]}
        for s in work.spans
    }
    return record | {
        "tokens": [
            {
                "text": text[start:end],
                "start": start,
                "end": end,
                "id": n,
                "ws": text[end : end + 1].isspace(),
            }
            for n, (start, end) in enumerate(tokens)
        ],
        "spans": list(spans.values()),
        "relations": [
            {
                "head": spans[link.head]["token_end"],
                "child": spans[link.tail]["token_end"],
                "label": link.label,
            }
            | {"head_span": spans[link.head], "child_span": spans[link.tail]}
            for link in work.relations
        ],
    }
