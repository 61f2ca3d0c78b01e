"""SQuAD 1 and 2: paragraphs, each with its questions and their answers."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from pydantic import TypeAdapter

from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row, made_up_id
from annotations.formats.parsing import parse_json, validate
from annotations.records import Annotation, Label, Report, Span, Task

TASK_NAME = "answers"


@dataclass
class _Answer:
    text: str
    answer_start: int


@dataclass
class _Question:
    question: str
    # None in a file of questions still to be answered.
    answers: list[_Answer] | None = None
    is_impossible: bool | None = None


@dataclass
class _Paragraph:
    context: str
    qas: list[_Question] = field(default_factory=list)
    document_id: str | int | None = None


@dataclass
class _Article:
    paragraphs: list[_Paragraph]
    title: str | int | None = None


@dataclass
class _Squad:
    data: list[_Article]


_SQUAD = TypeAdapter(_Squad)


def read(file: InputFile, options: ReadOptions) -> Batch:
    squad = validate(_SQUAD, parse_json(file.text(), file.name), f"{file.name}, read as SQuAD,")
    batch = Batch(name=file.name, ids_are_given=False)
    for article in squad.data:
        title = str(article.title or "")
        several = len(article.paragraphs) > 1
        for number, paragraph in enumerate(article.paragraphs, 1):
            from_title = title and (f"{title}#{number}" if several else title)
            report = Report(
                id=str(paragraph.document_id or from_title or made_up_id(paragraph.context)),
                text=paragraph.context,
                group=title if title and (several or paragraph.document_id) else None,
                questions={TASK_NAME: list(dict.fromkeys(qa.question.strip() for qa in paragraph.qas))},
            )
            if (annotation := _annotation(paragraph)).settled:
                report.annotations.append(annotation)
            batch.rows.append(Row(where=f"paragraph {len(batch.rows) + 1}", report=report))
    _share_questions(batch)
    return batch


def _annotation(paragraph: _Paragraph) -> Annotation:
    annotation = Annotation(task=TASK_NAME)
    for qa in paragraph.qas:
        annotation.spans += [
            Span(
                label=qa.question.strip(), start=a.answer_start, end=a.answer_start + len(a.text), text=a.text
            )
            for a in qa.answers or ()
        ]
        if not qa.answers and (qa.is_impossible or (qa.answers == [] and qa.is_impossible is None)):
            annotation.no_answer.append(qa.question.strip())
    return annotation


def _share_questions(batch: Batch) -> None:
    """A question asked of most reports is the task's. Reports that ask exactly those need no list of their own."""
    asked = Counter(question for report in batch.reports for question in report.questions[TASK_NAME])
    labels = [Label(name=question, shared=2 * count > len(batch.rows)) for question, count in asked.items()]
    shared = {label.name for label in labels if label.shared}
    for report in batch.reports:
        if set(report.questions[TASK_NAME]) in (shared, set()):
            report.questions.clear()
    if labels:
        batch.tasks.append(Task(name=TASK_NAME, labels=labels))


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    """The reports that are done. SQuAD has no place for values, authors, splits or unread questions."""
    data = [
        {
            "title": report.group or report.id,
            "paragraphs": [{"context": report.text, "qas": _qas(report, gold, task)} | _document_id(report)],
        }
        for report in reports
        if (gold := report.gold(task.name))
    ]
    stream.write(json.dumps({"version": "v2.0", "data": data}, ensure_ascii=False).encode())


def _document_id(report: Report) -> dict[str, str]:
    return {"document_id": report.id} if report.group else {}


def _qas(report: Report, gold: Annotation, task: Task) -> list[dict[str, Any]]:
    settled = gold.settled
    return [
        {
            "id": f"{report.id}:{number}",
            "question": question,
            "is_impossible": question in gold.no_answer,
            "answers": [
                {"text": report.text[span.start : span.end], "answer_start": span.start}
                for span in gold.answers(question)
            ],
        }
        for number, question in enumerate(task.asked_of(report), 1)
        if question in settled
    ]
