"""How well a tokenizer splits a corpus. Fertility is pieces per word: 1 means that no word is split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kbert_core.vocab.chunks import Ints, Splits, distinct, ranges
from kbert_core.vocab.tokenizer import TextTokenizer
from kbert_core.vocab.words import Corpus, overlapping

# A name, the number of a text, and a start and an end in it.
Stretch = tuple[str, int, int, int]


@dataclass(frozen=True, slots=True)
class Measurement:
    # For each word of the corpus, in reading order.
    pieces: Ints
    # For each text, punctuation included and special tokens not.
    tokens: Ints
    # The stretches of text that became the unknown token.
    unknown: Counter[str]
    # The most tokens that the model reads at once, special tokens aside.
    room: int

    @property
    def fertility(self) -> float:
        return fertility(self.pieces)

    @property
    def share_split(self) -> float:
        return int((self.pieces > 1).sum()) / max(len(self.pieces), 1)

    @property
    def over_limit(self) -> int:
        return int((self.tokens > self.room).sum())

    def distribution(self, most: int) -> list[float]:
        """The shares of words with 1, 2... pieces. The last share is for `most` or more."""
        counts = np.bincount(self.pieces.clip(1, most), minlength=most + 1)[1:]
        return list((counts / max(len(self.pieces), 1)).tolist())


def fertility(pieces: Ints) -> float:
    return float(pieces.mean()) if len(pieces) else 0.0


def measure(tokenizer: TextTokenizer, corpus: Corpus, split: Splits | None = None) -> Measurement:
    """Give `split` if the tokenizer's split of this corpus is at hand."""
    split = split or tokenizer.split(corpus.chunks)
    first, after = overlapping(split, corpus.words.starts, corpus.words.ends)
    places, text = np.flatnonzero(split.ids == tokenizer.unknown_id), "".join(corpus.texts)
    unknown = Counter(text[a:b] for a, b in zip(split.starts[places], split.ends[places], strict=True))
    return Measurement(
        after - first, split.sizes, unknown, tokenizer.max_length - len(tokenizer.frame([]).ids)
    )


def words_within(corpus: Corpus, stretches: Iterable[Stretch]) -> dict[str, Ints]:
    """By name, the places in the corpus of the words that its stretches touch, each word once."""
    positions = corpus.chunks.text_positions.tolist()
    by_name = defaultdict(list)
    for name, text, start, end in stretches:
        by_name[name].append((positions[text] + start, positions[text] + end))
    found = {}
    for name, spans in by_name.items():
        first, after = overlapping(corpus.words, *np.array(spans, np.int32).T)
        found[name] = distinct(ranges(first, after - first))
    return {name: places for name, places in found.items() if len(places)}


def fertility_by(measurement: Measurement, places: Mapping[str, Ints]) -> dict[str, float]:
    return {name: fertility(measurement.pieces[own]) for name, own in places.items()}
