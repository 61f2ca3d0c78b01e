"""CoNLL: a token on each line with its tag last, in IOB1, IOB2, IOE, IOBES or BILOU."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row, entities
from annotations.formats.tokens import tokens_around
from annotations.records import Report, Span, Task

_DOCUMENT_START = "-DOCSTART-"
_TAG = r"O|[BIESLU](?:-\S.*)?"
# Only after a tab may a label hold spaces. Elsewhere, `I-NP B-ORG` is a chunk tag and then the entity's.
_TOKEN_LINE = re.compile(rf"\s*(\S+)(?=\s)(?:.*\t *|.* (?=\S+$))({_TAG})")
# spaCy's form with a sentence on each line: word|part of speech|tag.
_PIPED = re.compile(rf"(\S+?)\|(?:[^|\s]*\|)?({_TAG})")


@dataclass
class _Unit:
    line: int
    sentences: list[list[tuple[str, str]]] = field(default_factory=list)


def looks_like(sample: str) -> bool:
    lines = [line.rstrip() for line in sample.splitlines()[:200] if line.strip() and line[0] != "#"]
    tags = [tag for line in lines for _, tag in _tokens(line) or [("", "")]]
    tagged = "O" in tags or any(tag[1:2] == "-" for tag in tags)
    return sample.startswith(_DOCUMENT_START) or (
        tagged and len(tags) > 1 and tags.count("") <= len(tags) // 20
    )


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    """Each document is a report, or each sentence if the file does not mark several documents."""
    documents = [_Unit(1)]
    sentences: list[_Unit] = []
    ended = True
    for number, line in enumerate(map(str.rstrip, file.lines()), 1):
        if line.startswith(_DOCUMENT_START):
            documents.append(_Unit(number))
        if not line or line.startswith(_DOCUMENT_START):
            ended = True
        elif tokens := _tokens(line):
            if ended:
                sentences.append(_Unit(number, [[]]))
                documents[-1].sentences += sentences[-1].sentences
            sentences[-1].sentences[0] += tokens
            ended = not _TOKEN_LINE.fullmatch(line)
        elif not line.startswith("#"):
            raise UserError(
                f"Line {number} of {file.name} is not a token followed by a tag such as O or B-Drug."
            )
    # Label Studio and spaCy open a file with one mark in several columns, however many texts follow.
    whole = len(documents) > 2 or file.text(20).startswith(f"{_DOCUMENT_START}\t")
    for unit in documents if whole else sentences:
        if unit.sentences:
            yield Row(where=f"line {unit.line}", report=_report(unit))


def _tokens(line: str) -> list[tuple[str, str]]:
    if match := _TOKEN_LINE.fullmatch(line):
        return [(match[1], match[2])]
    piped = [_PIPED.fullmatch(word) for word in line.split()]
    return [(match[1], match[2]) for match in piped if match] if all(piped) else []


def _report(unit: _Unit) -> Report:
    spans: list[Span] = []
    position = 0
    for sentence in unit.sentences:
        open_label = None
        for word, tag in sentence:
            label = tag[2:] or "entity"
            if tag[0] in "IEL" and label == open_label:
                spans[-1].end = position + len(word)
            elif tag != "O":
                spans.append(Span(label=label, start=position, end=position + len(word)))
            open_label = label if tag[0] in "BI" else None
            position += len(word) + 1
    text = "\n".join(" ".join(word for word, _ in sentence) for sentence in unit.sentences)
    return Report(id="", text=text, annotations=[entities(spans)])


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    """IOB2 in two tab-separated columns. A line break outside a span ends a sentence."""
    for report in reports:
        spans, text = report.annotations[0].spans, report.text
        starting = {span.start: span for span in spans}
        lines = [f"{_DOCUMENT_START}\tO", ""]
        current, previous_end = None, 0
        for start, end in tokens_around(text, spans):
            inside = current is not None and start < current.end
            if not inside and previous_end and "\n" in text[previous_end:start]:
                lines.append("")
            current = current if inside else starting.get(start)
            tag = ("I-" if inside else "B-") + current.label if current else "O"
            lines.append(f"{text[start:end]}\t{tag}")
            previous_end = end
        stream.write("\n".join([*lines, "", ""]).encode())
