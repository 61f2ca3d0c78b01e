"""The other tools' formats that a task can be written in, and what each can hold."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from annotations.formats import bioc, brat, conll, docbin, doccano, label_studio, prodigy, pubtator, squad
from annotations.formats.narrowing import Feature, Narrower
from annotations.records import Report, Task


@dataclass(frozen=True)
class Target:
    title: str
    suffix: str
    # None for brat, which is many files.
    write: Callable[[Iterable[Report], Task, BinaryIO], None] | None
    holds: tuple[Feature, ...]
    has_classes: bool = True
    # The characters of a report that it cannot keep.
    alters: re.Pattern[str] | None = None

    def fits(self, task: Task) -> bool:
        return self.has_classes or task.kind not in ("classes", "codes")


_SPANS: tuple[Feature, ...] = ("ids", "overlaps", "spaces in labels", "empty reports")
_FIELDS: tuple[Feature, ...] = (*_SPANS, "relations", "patient ids", "splits", "other columns")
TARGETS = {
    "squad": Target(
        "SQuAD 2",
        ".json",
        squad.write,
        ("ids", "overlaps", "spaces in labels", "no answer", "patient ids"),
        has_classes=False,
    ),
    "label-studio": Target(
        "Label Studio",
        ".json",
        label_studio.write,
        (*_FIELDS, "values", "unlabelled reports", "suggestions", "authors"),
    ),
    "doccano": Target("doccano", ".jsonl", doccano.write, (*_FIELDS, "unlabelled reports")),
    "prodigy": Target("Prodigy", ".jsonl", prodigy.write, (*_FIELDS, "unlabelled reports", "authors")),
    "brat": Target(
        "brat",
        ".zip",
        None,
        (
            "ids",
            "overlaps",
            "values",
            "fragments",
            "relations",
            "splits",
            "unlabelled reports",
            "empty reports",
        ),
        has_classes=False,
    ),
    "conll": Target(
        "CoNLL", ".conll", conll.write, ("empty reports",), has_classes=False, alters=re.compile(r"[^\w ]|  ")
    ),
    "pubtator": Target(
        "PubTator", ".pubtator", pubtator.write, _SPANS, has_classes=False, alters=re.compile(r"[\r\n\t]")
    ),
    "bioc": Target("BioC", ".xml", bioc.write, (*_FIELDS, "values", "fragments"), alters=bioc.NOT_XML),
    "docbin": Target("spaCy DocBin", ".spacy", docbin.write, _FIELDS),
}


class Writer:
    """Writes one task of some reports, and counts what the format could not hold."""

    def __init__(self, target: Target, task: Task) -> None:
        self.target = target
        self.narrower = Narrower(task, target.holds)
        self.losses: Counter[str] = self.narrower.losses
        self.written = 0

    def write(self, reports: Iterable[Report], stream: BinaryIO) -> None:
        if self.target.write:
            self.target.write(self._narrowed(reports), self.narrower.narrowed_task(), stream)
            return
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in self.brat_files(reports):
                archive.writestr(name, content)

    def brat_files(self, reports: Iterable[Report]) -> Iterator[tuple[str, bytes]]:
        return brat.files(self._narrowed(reports), self.narrower.narrowed_task(), self.losses)

    def _narrowed(self, reports: Iterable[Report]) -> Iterator[Report]:
        for report in filter(None, map(self.narrower.narrow, reports)):
            self.written += 1
            if self.target.alters and self.target.alters.search(report.text):
                self.losses["reports may lose their spacing, line breaks or control characters"] += 1
            yield report
