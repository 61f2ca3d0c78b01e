"""spaCy's DocBin: tokenised documents with entities, span groups and categories."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, BinaryIO

from annotations.files import BLOCK_BYTES, InputFile, check_size, refusing_damage
from annotations.formats.batch import CLASS_TASK, Batch, ReadOptions, Row, entities
from annotations.formats.fields import flat_fields, row_from_fields
from annotations.formats.tokens import tokens_around, without_overlaps
from annotations.limits import MAX_BYTES_IN_MEMORY
from annotations.records import Annotation, Relation, Report, Span, Task

_KIND = "a spaCy DocBin"
_SPAN_GROUP = "sc"


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    # Imported here, because it takes seconds and brings torch with it.
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    content = file.content
    with refusing_damage(file.name, _KIND):
        unpacker, size, rest = zlib.decompressobj(), 0, content
        while block := unpacker.decompress(rest, BLOCK_BYTES):
            size, rest = size + len(block), unpacker.unconsumed_tail
            check_size(file.name, size, len(content), MAX_BYTES_IN_MEMORY)
        docs = DocBin(store_user_data=True).from_bytes(content).get_docs(Vocab())
        rows = [_row(doc, f"document {number}", options) for number, doc in enumerate(docs, 1)]
    yield from rows


def _row(doc: Any, where: str, options: ReadOptions) -> Row:
    data = {key: value for key, value in doc.user_data.items() if isinstance(key, str)}
    links = data.pop("relations", ())
    plain = {key: value for key, value in data.items() if isinstance(value, str | int | float)}
    row = row_from_fields(where, doc.text, plain, options)
    assert row.report
    marked = [span for group in (*doc.spans.values(), doc.ents) for span in group]
    places = dict.fromkeys((span.start_char, span.end_char, span.label_) for span in marked)
    spans = [
        Span(id=f"s{n}", start=start, end=end, label=label) for n, (start, end, label) in enumerate(places)
    ]
    if spans or _SPAN_GROUP in doc.spans or doc.has_annotation("ENT_IOB"):
        ids = {(span.start, span.end, span.label): span.id for span in spans}
        relations = [
            Relation(head=ids.get(tuple(head), ""), tail=ids.get(tuple(tail), ""), label=label)
            for head, tail, label in links
        ]
        row.report.annotations.append(entities(spans, relations))
    if doc.cats:
        classes = [name for name, score in doc.cats.items() if score >= 0.5]
        # Scores between 0 and 1 are a model's.
        predicted = not set(doc.cats.values()) <= {0, 1}
        row.report.annotations.append(
            Annotation(
                task=CLASS_TASK,
                author="spaCy model",
                status="suggested",
                classes=classes,
                class_scores=dict(doc.cats),
            )
            if predicted
            else Annotation(task=CLASS_TASK, classes=classes)
        )
    return row


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    """All spans go in the group `sc`, and those that do not overlap in `ents` too."""
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    vocab, docs = Vocab(), DocBin(attrs=["ENT_IOB", "ENT_TYPE"], store_user_data=True)
    for report in reports:
        work = report.annotations[0]
        words, spaces = _words(report.text, work.spans)
        doc = Doc(vocab, words=words, spaces=spaces)
        places = {span.id: (span.start, span.end, span.label) for span in work.spans}
        doc.user_data = flat_fields(report)
        if task.kind in ("classes", "codes"):
            doc.cats = {label.name: float(label.name in work.classes) for label in task.labels}
        else:
            doc.spans[_SPAN_GROUP] = [doc.char_span(*place) for place in places.values()]
            doc.ents = [doc.char_span(*places[span.id]) for span in without_overlaps(work.spans)]
            doc.user_data["relations"] = [(places[r.head], places[r.tail], r.label) for r in work.relations]
        docs.add(doc)
    stream.write(docs.to_bytes())


def _words(text: str, spans: list[Span]) -> tuple[list[str], list[bool]]:
    """spaCy keeps one space after a token, and any other white space as a token of its own."""
    words: list[str] = []
    spaces: list[bool] = []
    for (_, gap_start), (start, end) in pairwise(
        [(0, 0), *tokens_around(text, spans), (len(text), len(text))]
    ):
        gap = text[gap_start:start]
        if words and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        added = [word for word in (gap, text[start:end]) if word]
        words += added
        spaces += [False] * len(added)
    return words, spaces
