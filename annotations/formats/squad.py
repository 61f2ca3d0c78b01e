"""SQuAD 1 and 2: paragraphs, each with its questions and their answers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row
from annotations.formats.parsing import json_records, validate, write_list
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
    document_id: str | None = None


@dataclass
class _Article:
    paragraphs: list[_Paragraph]
    title: str | None = None


@dataclass
class _FlatAnswers:
    text: list[str]
    answer_start: list[int]


@dataclass
class _FlatQuestion:
    """Hugging Face's form, with one question to a record."""

    context: str
    question: str
    answers: _FlatAnswers | None = None
    title: str | None = None


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    rows: list[Row] = []
    for article in _articles(file):
        title = article.title or ""
        several = len(article.paragraphs) > 1
        for number, paragraph in enumerate(article.paragraphs, 1):
            from_title = title and (f"{title}#{number}" if several else title)
            report = Report(
                id=paragraph.document_id or from_title,
                text=paragraph.context,
                group=title if title and (several or paragraph.document_id) else None,
                questions={TASK_NAME: list(dict.fromkeys(qa.question.strip() for qa in paragraph.qas))},
            )
            if (annotation := _annotation(paragraph)).settled:
                report.annotations.append(annotation)
            rows.append(Row(where=f"paragraph {len(rows) + 1}", report=report))
    _share_questions([row.report for row in rows if row.report], batch)
    yield from rows


def _articles(file: InputFile) -> Iterator[_Article]:
    flat: dict[str | None, dict[str, _Paragraph]] = {}
    for where, record in json_records(file):
        for entry in record["data"] if isinstance(record.get("data"), list) else [record]:
            if not isinstance(entry, dict) or "question" not in entry:
                yield validate(_Article, entry, file, "a SQuAD article")
                continue
            given = validate(_FlatQuestion, entry, file, where)
            pairs = given.answers and zip(given.answers.text, given.answers.answer_start, strict=False)
            paragraph = flat.setdefault(given.title, {}).setdefault(given.context, _Paragraph(given.context))
            paragraph.qas.append(
                _Question(given.question, [_Answer(*pair) for pair in pairs] if pairs else None)
            )
    yield from (_Article(list(paragraphs.values()), title) for title, paragraphs in flat.items())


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


def _share_questions(reports: list[Report], batch: Batch) -> None:
    """A question asked of most reports is the task's. Reports that ask just those need no list."""
    asked = Counter(question for report in reports for question in report.questions[TASK_NAME])
    labels = [Label(name=question, shared=2 * count > len(reports)) for question, count in asked.items()]
    shared = {label.name for label in labels if label.shared}
    for report in reports:
        if set(report.questions[TASK_NAME]) in (shared, set()):
            report.questions.clear()
    if labels:
        batch.tasks.append(Task(name=TASK_NAME, labels=labels))


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    stream.write(b'{"version": "v2.0", "data": ')
    articles = (
        {
            "title": report.group or report.id,
            "paragraphs": [
                {"context": report.text, "qas": _qas(report)}
                | ({"document_id": report.id} if report.group else {})
            ],
        }
        for report in reports
    )
    write_list(articles, stream)
    stream.write(b"}")


def _qas(report: Report) -> list[dict[str, Any]]:
    gold = report.annotations[0]
    return [
        {
            "id": f"{report.id}:{number}",
            "question": question,
            "is_impossible": question in gold.no_answer,
            "answers": [{"text": span.text, "answer_start": span.start} for span in gold.answers(question)],
        }
        for number, question in enumerate(dict.fromkeys([*(s.label for s in gold.spans), *gold.no_answer]), 1)
    ]
