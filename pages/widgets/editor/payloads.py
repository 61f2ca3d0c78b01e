"""Records as the editor's JavaScript reads them. `static/types.d.ts` describes the same shapes."""

from typing import Any

from annotations.formats.batch import digest
from annotations.records import Label, Task
from annotations.sections import find_sections
from annotations.store.edits import Sheet, StoredSpan
from pages.server.guard import project_secret
from pages.widgets.palette import colour_of

# With more types, classes or codes than this, the editor searches for them on the server.
MOST_LABELS_SENT = 200


def project_tag() -> str:
    """Tells apart projects served on one port in turn, so that unsent edits reach only their own."""
    return digest("editor", project_secret())[:16]


def label_json(label: Label) -> dict[str, Any]:
    return {
        "id": label.id,
        "name": label.name,
        "title": label.title,
        "guidelines": label.guidelines,
        "values": label.values,
        "numeric": label.numeric,
        "pairs": label.pairs,
        "colour": colour_of(label),
    }


def task_json(task: Task) -> dict[str, Any]:
    shared = [label for label in task.labels if label.shared]
    sent = shared if task.kind == "answers" else shared[:MOST_LABELS_SENT]
    return {
        "id": task.id,
        "name": task.name,
        "kind": task.kind,
        "guidelines": task.guidelines,
        "several": task.multi_label or task.kind == "codes",
        "labels": [label_json(label) for label in sent],
        "labelCount": len(shared),
        "relationTypes": [label_json(label) for label in task.relation_types],
    }


def sheet_json(key: int, sheet: Sheet) -> dict[str, Any]:
    report, codec = sheet.report, sheet.codec
    body = codec.encode(sheet.work)
    spans: list[dict[str, Any]] = [
        {"value": None, "fragments": []}
        | {name: span[name] for name in StoredSpan.model_fields if name in span}
        for span in body.get("spans", ())
    ]
    return {
        "key": key,
        "id": report.id,
        "text": report.text,
        "split": report.split,
        "sections": [section._asdict() for section in find_sections(report.text)],
        "questions": [codec.ids[name] for name in report.questions[codec.task.name]],
        "labels": [label_json(label) for label in codec.task.labels],
        "revision": sheet.revision,
        "work": {
            "status": sheet.work.status,
            "spans": spans,
            "no_answer": body.get("no_answer", []),
            "relations": [
                {name: link[name] for name in ("head", "tail", "label")} for link in body.get("relations", ())
            ],
            "classes": body.get("classes", []),
        },
    }
