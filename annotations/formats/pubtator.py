"""PubTator: a title, an abstract and their mentions, a line each."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row, entities
from annotations.records import Report, Span, Task

PASSAGE = re.compile(r"([^|\t\n]+)\|([ta])\|(.*)", re.DOTALL)
_MENTION = re.compile(r"[^\t]+\t(\d{1,9})\t(\d{1,9})\t([^\t]*)\t([^\t]+)(?:\t(.*))?")
_BREAKS = str.maketrans("\r\n\t", "   ")


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    batch.ids_are_given = True
    documents: dict[str, tuple[Report, list[Span]]] = {}
    rows = []
    for number, ended in enumerate(file.lines(), 1):
        if not (line := ended.rstrip("\r\n")).strip():
            continue
        passage = PASSAGE.match(line)
        report_id = (passage[1] if passage else line.partition("\t")[0]).strip()
        if passage and passage[2] == "t":
            documents[report_id] = Report(id=report_id, text=passage[3]), []
            rows.append((f"line {number}", *documents[report_id]))
        elif report_id not in documents:
            raise UserError(f"Line {number} of {file.name} belongs to no PubTator title line above it.")
        elif passage:
            documents[report_id][0].text += passage[3] and f" {passage[3]}"
        elif mention := _MENTION.fullmatch(line):
            span = Span(label=mention[4], start=int(mention[1]), end=int(mention[2]), text=mention[3])
            documents[report_id][1].append(span)
            batch.left_out["concept ids of mentions"] += (mention[5] or "").strip() not in ("", "-1", "-")
        elif re.match(r"[^\t]+\t[^\d\t][^\t]*\t[^\t]+\t[^\t]", line):
            batch.left_out["relations between concepts, not mentions"] += 1
        else:
            raise UserError(f"Line {number} of {file.name} is not a whole PubTator mention or relation.")
    labelled = any(spans for _, _, spans in rows)
    for where, report, spans in rows:
        report.annotations = [entities(spans)] if labelled else []
        yield Row(where=where, report=report)


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    for report in reports:
        report_id, text = report.id.translate(_BREAKS).replace("|", "_"), report.text.translate(_BREAKS)
        # Readers put one space between title and abstract, so the cut has to fall on one.
        gap = re.search(r"(?<=[.!?]) (?=.)", text)
        title, abstract = (text[: gap.start()], text[gap.end() :]) if gap else (text, "")
        lines = [f"{report_id}|t|{title}", f"{report_id}|a|{abstract}"] + [
            f"{report_id}\t{s.start}\t{s.end}\t{text[s.start : s.end]}\t{s.label.translate(_BREAKS)}\t-1"
            for s in report.annotations[0].spans
        ]
        stream.write("\n".join([*lines, "", ""]).encode())
