"""What is checked in every file: that each report has text, and each span covers the words it quotes."""

import re

from annotations.formats.batch import Batch, Note, Row, made_up_id
from annotations.formats.offsets import place
from annotations.limits import MAX_REPORT_CHARACTERS, MAX_SPANS_PER_REPORT
from annotations.records import Annotation, Span

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def check(batch: Batch) -> None:
    """Repair or set aside what is wrong in `batch`, and note each case."""
    for row in batch.rows:
        report = row.report
        if report is None:
            continue
        if not report.text.strip():
            batch.reject(row, "It has no text.")
        elif len(report.text) > MAX_REPORT_CHARACTERS:
            batch.reject(row, f"It is longer than {MAX_REPORT_CHARACTERS:,} characters.")
        elif not report.text.isascii() and _LONE_SURROGATE.search(report.text):
            batch.reject(row, "It holds half of an emoji or other character, which cannot be stored.")
        elif sum(len(annotation.spans) for annotation in report.annotations) > MAX_SPANS_PER_REPORT:
            batch.reject(row, f"It has more than {MAX_SPANS_PER_REPORT:,} spans.")
        else:
            if not report.id:
                report.id, row.anonymous = made_up_id(report.text, report.group, *report.meta.values()), True
            for annotation in report.annotations:
                _check_annotation(batch, row, report.text, annotation)


def _check_annotation(batch: Batch, row: Row, text: str, annotation: Annotation) -> None:
    stated = {span.label for span in annotation.spans}
    kept: dict[object, Span] = {}
    placeable = 0
    for span in annotation.spans:
        placed = place(span, text)
        if not span.label.strip():
            batch.set_aside.append(Note(row.where, f"The span at {span.start} has no label."))
            continue
        if placed is None:
            batch.set_aside.append(
                Note(row.where, f"The span at {span.start} does not match the report's text.")
            )
            continue
        if (placed.start, placed.end) != (span.start, span.end):
            moved = (
                f"The span at {span.start}-{span.end} moved to {placed.start}-{placed.end} to fit its words."
            )
            batch.repaired.append(Note(row.where, moved))
        placeable += 1
        kept.setdefault(
            (span.id, span.label, placed.start, placed.end, *placed.fragments, span.value), placed
        )
    if stated and not kept and not annotation.no_answer and annotation.status == "done":
        # Done and empty would teach a model that there is nothing to find.
        annotation.status = "draft"
    if repeated := placeable - len(kept):
        batch.repaired.append(Note(row.where, f"Repeated spans were kept once ({repeated})."))
    annotation.spans = list(kept.values())
    annotation.classes = list(dict.fromkeys(name.strip() for name in annotation.classes if name.strip()))
    # A question whose answer was set aside is unread. It must not turn into "no answer".
    annotation.no_answer = [name for name in dict.fromkeys(annotation.no_answer) if name not in stated]
    name_spans(annotation.spans)
    ids = {span.id for span in annotation.spans}
    linked = [link for link in annotation.relations if link.head in ids and link.tail in ids]
    if lost := len(annotation.relations) - len(linked):
        batch.set_aside.append(Note(row.where, f"Relations point to a span that is not there ({lost})."))
    annotation.relations = linked


def name_spans(spans: list[Span]) -> None:
    """Give an id to each span that has none or repeats an earlier one's."""
    taken = {span.id for span in spans}
    fresh = (f"s{n}" for n in range(1, 2 * len(spans) + 1) if f"s{n}" not in taken)
    seen = {""}
    for span in spans:
        if span.id in seen:
            span.id = next(fresh)
        seen.add(span.id)
