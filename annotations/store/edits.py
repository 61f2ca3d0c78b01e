"""What the editor reads and writes. Only the labels in use are loaded, since a task may have 100,000."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlite_utils import Database

from annotations.errors import UserError
from annotations.formats.checking import name_spans
from annotations.limits import MAX_SPANS_PER_REPORT
from annotations.numbers import parse_number
from annotations.records import Annotation, Label, Relation, Report, Span, Status, Task
from annotations.store.bodies import TaskCodec, write_annotation
from annotations.store.project import Project

Key = Annotated[int, Field(gt=-(2**53), lt=2**53)]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class ConflictError(UserError):
    """The report has changed since the editor read it."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class StoredSpan(Strict):
    id: Name
    label: Key
    start: int
    end: int
    value: str | None = None
    fragments: list[tuple[int, int]] = []


class StoredRelation(Strict):
    head: Name
    tail: Name
    label: Key


class Marks(Strict):
    spans: list[StoredSpan] = []
    no_answer: list[Key] = []
    relations: list[StoredRelation] = []
    classes: list[Key] = []


class Edit(Strict):
    """One change to one report. A span in `add` replaces the one with its id; the rest is left as it is."""

    operation: Name
    task: Key
    report: Key
    # The revision that the change was made to. None if nobody had worked on the report.
    revision: Key | None
    # The tab's previous edit to this report. If that was refused, the same revision is someone else's.
    follows: Name | None = None
    status: Literal["draft", "done", "skipped"]
    add: Marks = Marks()
    remove: Marks = Marks()


@dataclass(frozen=True)
class Sheet:
    """A report with the latest person's work on one task. The codec knows the labels that these mention."""

    report: Report
    work: Annotation
    revision: int | None
    codec: TaskCodec


def read_sheet(db: Database, task_id: int, key: int, more_labels: Iterable[int] = ()) -> Sheet:
    found = db.execute("select id, text, patient, split from reports where key = ?", [key]).fetchone()
    if found is None:
        raise UserError("This report is no longer in the project.")
    where = "where report = ? and task = ?"
    latest = f"select author, status, revision, body from annotations {where} order by revision desc"
    untouched: tuple[str, Status, None, str] = ("", "draft", None, "{}")
    author, status, revision, stored = db.execute(latest, [key, task_id]).fetchone() or untouched
    own = [
        row[0]
        for row in db.execute(f"select label from own_questions {where} order by rowid", [key, task_id])
    ]
    body = json.loads(stored)
    used = json.dumps([*own, *_labels_in(body), *more_labels])
    codec = TaskCodec(_read_task(db, task_id, "id in (select value from json_each(?))", [used]))
    report = Report(id=found[0], text=found[1], group=found[2], split=found[3])
    report.questions[codec.task.name] = [codec.labels[label].name for label in own]
    work = codec.decode(body, report.text, author=author, status=status)
    name_spans(work.spans)
    return Sheet(report, work, revision, codec)


def existing(db: Database, keys: Sequence[int]) -> list[int]:
    query = "select key from reports where key in (select value from json_each(?))"
    return [key for (key,) in db.execute(query, [json.dumps(keys)])]


def read_shared_questions(db: Database, task_id: int) -> Task:
    """The task with just what it takes to tell which reports are done."""
    asks = "(select kind from tasks where id = ?) = 'answers' and json_extract(definition, '$.shared')"
    return _read_task(db, task_id, asks, [task_id])


def search_labels(db: Database, task_id: int, search: str, *, most: int) -> list[Label]:
    """Labels whose name or description holds every word. Names that start with the search come first."""
    words = search.lower().split()[:10]
    wording = "lower(name || ' ' || coalesce(json_extract(definition, '$.guidelines'), ''))"
    matches = " and ".join(["not is_relation", *[f"instr({wording}, ?)"] * len(words)])
    order = "instr(lower(name), ?) != 1, length(name), position" if words else "? is null, position"
    return _read_task(db, task_id, matches, [*words, " ".join(words)], f"{order} limit {most}").labels


def last_edited(db: Database, task_id: int, author: str) -> int | None:
    query = "select report from history where task = ? and author = ? and operation not null order by id desc"
    return next((key for (key,) in db.execute(query, [task_id, author])), None)


def save_edit(project: Project, edit: Edit, author: str) -> dict[str, str | None]:
    """Apply the edit once, however often it is sent. Gives the number in each of its numeric spans, by id."""
    with project.write() as db:
        sheet = read_sheet(db, edit.task, edit.report, _labels_in(edit.add.model_dump()))
        if not _was_saved(db, edit.operation):
            if edit.revision != sheet.revision or (edit.follows and not _was_saved(db, edit.follows)):
                raise ConflictError("It was changed in another tab or by an import.")
            work = _edited(sheet, edit, author)
            _check_links(sheet, work)
            _check_verdicts(sheet, work)
            revision = (sheet.revision or 0) + 1
            write_annotation(db, sheet.codec, edit.report, work, revision=revision, operation=edit.operation)
    numeric = {label.id for label in sheet.codec.task.labels if label.numeric}
    return {span.id: _checked_span(sheet, span).value for span in edit.add.spans if span.label in numeric}


def _read_task(
    db: Database, task_id: int, where: str, values: Sequence[object], order: str = "position"
) -> Task:
    found = db.execute("select name, kind, definition from tasks where id = ?", [task_id]).fetchone()
    if found is None:
        raise UserError("This task no longer exists.")
    task = Task(id=task_id, name=found[0], kind=found[1], **json.loads(found[2]))
    # The plus keeps SQLite from walking all of a task's labels when it has their ids.
    query = (
        f"select id, is_relation, name, definition from labels where +task = ? and {where} order by {order}"
    )
    for label_id, is_relation, name, definition in db.execute(query, [task_id, *values]):
        label = Label.from_json(json.loads(definition) | {"id": label_id, "name": name})
        (task.relation_types if is_relation else task.labels).append(label)
    return task


def _labels_in(body: dict[str, Any]) -> list[int]:
    marks = (*body.get("spans", ()), *body.get("relations", ()))
    return [*(mark["label"] for mark in marks), *body.get("no_answer", ()), *body.get("classes", ())]


def _was_saved(db: Database, operation: str) -> bool:
    return bool(db.execute("select 1 from history where operation = ?", [operation]).fetchone())


def _edited(sheet: Sheet, edit: Edit, author: str) -> Annotation:
    work, add, remove, codec = sheet.work, edit.add, edit.remove, sheet.codec

    def names(before: list[str], added: list[int], removed: list[int]) -> list[str]:
        kept = [name for name in before if codec.ids[name] not in removed]
        return list(dict.fromkeys(kept + [_label(sheet, label).name for label in added]))

    gone = {span.id for span in remove.spans}
    spans = {span.id: span for span in work.spans if span.id not in gone}
    spans |= {span.id: _checked_span(sheet, span) for span in add.spans}
    links = {(link.head, link.tail, codec.relation_ids[link.label]): link for link in work.relations}
    for link in remove.relations:
        links.pop((link.head, link.tail, link.label), None)
    for link in add.relations:
        name = _label(sheet, link.label, relation=True).name
        links[link.head, link.tail, link.label] = Relation(head=link.head, tail=link.tail, label=name)
    if max(len(spans), len(links)) > MAX_SPANS_PER_REPORT:
        raise UserError(f"A report may have at most {MAX_SPANS_PER_REPORT:,} marks, and as many links.")
    return Annotation(
        task=work.task,
        author=author,
        status=edit.status,
        spans=list(spans.values()),
        no_answer=names(work.no_answer, add.no_answer, remove.no_answer),
        relations=list(links.values()),
        classes=names(work.classes, add.classes, remove.classes),
    )


def _label(sheet: Sheet, label_id: int, *, relation: bool = False) -> Label:
    codec = sheet.codec
    label = codec.labels.get(label_id)
    if label is None or (codec.relation_ids if relation else codec.ids).get(label.name) != label_id:
        raise UserError("One of its labels is no longer in the task. Reload the page.")
    if not label.shared and label.name not in {*codec.task.asked_of(sheet.report), *sheet.work.settled}:
        raise UserError("One of its questions belongs to another report.")
    return label


def _checked_span(sheet: Sheet, given: StoredSpan) -> Span:
    label, text = _label(sheet, given.label), sheet.report.text
    span = Span(label=label.name, **given.model_dump(exclude={"label"}))
    parts = span.fragments or [(span.start, span.end)]
    inside = all(0 <= start < end <= len(text) for start, end in parts)
    if not inside or (span.start, span.end) != (min(parts)[0], max(end for _, end in parts)):
        raise UserError("A mark lies outside the report's text.")
    if not span.read(text).strip():
        raise UserError("A mark covers no words.")
    if label.numeric:
        return replace(span, value=parse_number(span.value or span.read(text)))
    if span.value is not None and span.value not in label.values:
        raise UserError(f"A value is no longer among those of {label.title!r}. Reload the page.")
    return span


def _check_links(sheet: Sheet, work: Annotation) -> None:
    def typed(annotation: Annotation) -> set[tuple[str, str, str, str, str]]:
        types = {span.id: span.label for span in annotation.spans}
        return {
            (link.label, link.head, link.tail, types.get(link.head, ""), types.get(link.tail, ""))
            for link in annotation.relations
        }

    pairs = {label.name: label.pairs for label in sheet.codec.task.relation_types}
    for name, head, tail, head_type, tail_type in typed(work) - typed(sheet.work):
        if head == tail or not head_type or not tail_type:
            raise UserError("A link has to join two different marks.")
        if pairs[name] and (head_type, tail_type) not in pairs[name]:
            raise UserError(f"{name!r} cannot link {head_type!r} to {tail_type!r}.")


def _check_verdicts(sheet: Sheet, work: Annotation) -> None:
    task, before = sheet.codec.task, sheet.work
    if {span.label for span in work.spans} & set(work.no_answer):
        raise UserError("A question cannot have both an answer and no answer.")
    if task.kind == "classes" and not task.multi_label:
        if len(work.classes) > 1 or (work.status == "done" and not work.classes):
            raise UserError("In this task a report has exactly one class.")
    elif task.kind == "answers" and work.status == "done":
        # An import may have left answers without values in a report that is done.
        excused = {span.id for span in before.spans if span.value is None and before.status == "done"}
        valued = {label.name for label in task.labels if label.values}
        if any(s.label in valued and s.value is None and s.id not in excused for s in work.spans):
            raise UserError("An answer needs its value before the report is done.")
