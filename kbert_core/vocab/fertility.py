"""How well a tokenizer splits a corpus. Fertility is pieces per word: 1 means that no word is split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kbert_core.vocab.chunks import ChunkSplits, Ints, distinct, integers, ranges, running_total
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


def measure(tokenizer: TextTokenizer, corpus: Corpus, split: ChunkSplits | None = None) -> Measurement:
    """Counts each distinct chunk once. Give `split` if the tokenizer's split of them is at hand."""
    chunks = corpus.chunks
    table, rows = split or tokenizer.split_distinct(chunks)
    every = np.arange(len(table.sizes))
    chunk_of_row = every % max(len(chunks.distinct), 1)
    # Laid end to end, the rows' words find their pieces in one search.
    positions = running_total(integers(map(len, chunks.distinct))[chunk_of_row])[:-1]
    words = corpus.words_of_chunk.take(chunk_of_row, positions)
    first, after = overlapping(table.take(every, positions), words.starts, words.ends)

    unknown: Counter[str] = Counter()
    uses = np.bincount(rows, minlength=len(every))
    places = np.flatnonzero(table.ids == tokenizer.unknown_id)
    for place, row in zip(places, np.searchsorted(table.bounds, places, side="right") - 1, strict=True):
        unknown[chunks.distinct[chunk_of_row[row]][table.starts[place] : table.ends[place]]] += int(uses[row])
    return Measurement(
        pieces=(after - first).astype(np.int32)[ranges(words.bounds[rows], words.sizes[rows])],
        tokens=np.diff(running_total(table.sizes[rows])[chunks.first_of_text]),
        unknown=+unknown,
        room=tokenizer.max_length - len(tokenizer.frame([]).ids),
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
