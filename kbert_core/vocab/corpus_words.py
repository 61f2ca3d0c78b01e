"""The corpus vocabulary: whole words, ranked by the tokens that they would save."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from annotations.records import Report
from kbert_core.vocab.chunks import Chunks, Ints, distinct, encode_chunks, number
from kbert_core.vocab.extend import extend, normalise
from kbert_core.vocab.keywords import LONGEST_KEYWORD
from kbert_core.vocab.tokenizer import TextTokenizer
from kbert_core.vocab.words import Corpus

# A rarer word may be a name, and a vocabulary travels with every model that uses it.
MIN_PATIENTS = 5


@dataclass(frozen=True, slots=True)
class CostlyWord:
    word: str
    pieces: int
    occurrences: int
    patients: int

    @property
    def saving(self) -> int:
        return (self.pieces - 1) * self.occurrences


def outside_test(reports: Iterable[Report]) -> list[Report]:
    """The reports that may feed a vocabulary: no test report, and none of a patient who has one."""
    reports = list(reports)
    held_out = {report.group for report in reports if report.split == "test" and report.group}
    return [report for report in reports if report.split != "test" and report.group not in held_out]


class ReportCorpus(Corpus):
    """The words of the reports outside the test set."""

    def __init__(self, reports: Iterable[Report]) -> None:
        self.reports: Sequence[Report] = outside_test(reports)
        super().__init__([report.text for report in self.reports])

    @property
    def unsplit(self) -> int:
        return sum(report.split is None for report in self.reports)

    def usage(self, fold: Callable[[str], str]) -> tuple[list[str], Ints, Ints]:
        """The distinct words after `fold`, how often each occurs, and in how many patients' reports."""
        words, kind_of_spelling = number(map(fold, self.spellings))
        kinds, size = kind_of_spelling[self.words.ids], len(words)
        # A report with no patient counts as a patient of its own.
        _, patients = number(report.group or index for index, report in enumerate(self.reports))
        pairs = distinct(np.repeat(patients, self.words.sizes) * size + kinds)
        return words, np.bincount(kinds, minlength=size), np.bincount(pairs % size, minlength=size)


def costly_words(
    base: TextTokenizer, corpus: ReportCorpus, min_patients: int = MIN_PATIENTS
) -> list[CostlyWord]:
    """The words that the tokenizer splits, those that cost the most tokens first. Numbers are left out."""
    words, occurrences, patients = corpus.usage(lambda word: normalise(base, word))
    common = [
        index
        for index in np.flatnonzero(patients >= min_patients).tolist()
        if len(words[index]) <= LONGEST_KEYWORD and any(map(str.isalpha, words[index]))
    ]
    splits = base.encode([f" {words[index]}" for index in common])
    costly = [
        CostlyWord(words[index], len(split.ids), int(occurrences[index]), int(patients[index]))
        for index, split in zip(common, splits, strict=True)
        if len(split.ids) > 1
    ]
    return sorted(costly, key=lambda word: (-word.saving, word.word))


def add_corpus_words(base: TextTokenizer, chunks: Chunks, ranked: Sequence[str], size: int) -> TextTokenizer:
    """Add the first `size` words that lengthen no text.

    They match only whole, so other words keep their split. The exception is a word that touches an unknown
    character: one [UNK] would become the word and an [UNK], so such a word gives way to the next.
    """
    before = encode_chunks(base.backend, chunks.distinct).sizes
    while True:
        extended = extend(base, words=ranked[:size])
        after = encode_chunks(extended.backend, chunks.distinct)
        lengthened = after.take(np.flatnonzero(after.sizes > before)).ids
        culprits = {extended.piece(index) for index in lengthened[lengthened >= base.size].tolist()}
        if not culprits:
            return extended
        ranked = [word for word in ranked if word not in culprits]
