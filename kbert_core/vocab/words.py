"""Words, defined alike for every tokenizer so that any two compare: a word is a run of letters and digits."""

import re
from collections.abc import Sequence

import numpy as np

from kbert_core.vocab.chunks import Chunks, Ints, Splits, integers, number, running_total

# An accent that is written as a separate mark stays with its letter.
WORD = re.compile(r"([^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*)")


class Corpus:
    """Texts indexed for counting. `words` has a row per text, and its ids are places in `spellings`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.chunks = Chunks(texts)
        # Splitting on a captured pattern gives gap, word, gap..., so lengths alone give the offsets.
        parts = WORD.split(" ".join(self.chunks.distinct))
        edges = running_total(integers(map(len, parts)))
        starts, ends = edges[1:-1:2], edges[2::2]
        positions = running_total(integers(map(len, self.chunks.distinct)) + 1)
        bounds = np.searchsorted(starts, positions)
        shift = np.repeat(positions[:-1], np.diff(bounds))
        self.spellings, kinds = number(parts[1::2])
        self.words_of_chunk = Splits(kinds, starts - shift, ends - shift, bounds)
        self.words = self.chunks.place(self.words_of_chunk, self.chunks.rows)


def overlapping(split: Splits, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """For each stretch of text, the first of the pieces that touch it and the one after the last."""
    first = np.searchsorted(split.ends, starts, side="right")
    return first, np.maximum(np.searchsorted(split.starts, ends), first)
