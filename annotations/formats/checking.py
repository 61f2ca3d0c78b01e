"""What is checked in every file: that each report has text, and each span covers the words it quotes."""

import re
from dataclasses import replace

from annotations.formats.batch import Batch, Note, Row
from annotations.limits import MAX_REPORT_CHARACTERS, MAX_SPANS_PER_REPORT
from annotations.records import Annotation, Span

# How far a quote may lie from its stated offset, beyond what other ways of counting explain.
NEARBY_CHARACTERS = 20
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_COUNTED_DIFFERENTLY = re.compile("\r\n|[\U00010000-\U0010ffff]")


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
            for annotation in report.annotations:
                _check_annotation(batch, row, report.text, annotation)


def _check_annotation(batch: Batch, row: Row, text: str, annotation: Annotation) -> None:
    stated = {span.label for span in annotation.spans}
    kept: dict[object, Span] = {}
    for span in annotation.spans:
        placed = place(span, text)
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
        kept.setdefault((span.id, span.label, placed.start, placed.end, span.value), placed)
    annotation.spans = list(kept.values())
    # A question whose answer was set aside is unread. It must not turn into "no answer".
    annotation.no_answer = [name for name in dict.fromkeys(annotation.no_answer) if name not in stated]
    name_spans(annotation.spans)
    ids = {span.id for span in annotation.spans}
    linked = [link for link in annotation.relations if link.head in ids and link.tail in ids]
    if lost := len(annotation.relations) - len(linked):
        batch.set_aside.append(Note(row.where, f"{lost} of its relations point to a span that is not there."))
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


def place(span: Span, text: str) -> Span | None:
    """The span where its quote really is, without edge spaces. None unless there is one clear reading."""
    if span.fragments:
        whole = replace(span, start=min(span.fragments)[0], end=max(end for _, end in span.fragments))
        inside = all(0 <= start < end <= len(text) for start, end in span.fragments)
        matches = span.text in ("", whole.read(text), text[whole.start : whole.end])
        return replace(whole, text=whole.read(text)) if inside and matches else None
    found: tuple[int, int] | None = (span.start, span.end)
    if not 0 <= span.start < span.end <= len(text) or span.text not in ("", text[span.start : span.end]):
        found = _locate(span, text)
    if found is None or not (covered := text[found[0] : found[1]]).strip():
        return None
    start = found[0] + len(covered) - len(covered.lstrip())
    return replace(span, start=start, end=start + len(covered.strip()), text=covered.strip())


def _locate(span: Span, text: str) -> tuple[int, int] | None:
    words = span.text.split()
    if not words or span.start < 0:
        return None
    quote = re.compile(r"\s+".join(map(re.escape, words)))
    starts = _other_countings(text, span.start + len(span.text) - len(span.text.lstrip()))
    if exact := {match.span() for start in starts if (match := quote.match(text, start))}:
        return exact.pop() if len(exact) == 1 else None
    low, high = max(min(starts) - NEARBY_CHARACTERS, 0), max(starts) + NEARBY_CHARACTERS
    near = sorted(
        (abs(match.start() - span.start), match.span())
        for start in range(low, min(high + 1, len(text)))
        if (match := quote.match(text, start))
    )
    return near[0][1] if len(near) == 1 or (near and 2 * near[0][0] < near[1][0]) else None


def _other_countings(text: str, offset: int) -> set[int]:
    """Where `offset` falls as it stands, and if its maker counted CRLF as one, an emoji as two, or both."""
    positions = set()
    for per_crlf, per_emoji in ((0, 0), (1, 0), (0, -1), (1, -1)):
        position = offset
        for match in _COUNTED_DIFFERENTLY.finditer(text):
            if match.start() >= position:
                break
            position += per_crlf if match[0] == "\r\n" else per_emoji
        positions.add(position)
    return positions
