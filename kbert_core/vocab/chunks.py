"""Tokenize a corpus by tokenizing each distinct chunk of it once.

A chunk is a run of non-space characters with the spaces before it. Tokenizers split at spaces first, so a
chunk's pieces do not depend on its neighbours, and reports repeat the same chunks about ten times over.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, pairwise
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from annotations.errors import UserError

Ints = NDArray[np.signedinteger]
Flags = NDArray[np.bool_]
Item = TypeVar("Item")

# Not \s: BERT deletes a form feed, which joins the words on either side of it.
_SPACES = " \t\n\r"
_CHUNK = re.compile(f"[{_SPACES}]*[^{_SPACES}]+|[{_SPACES}]+")
_CHUNKS_PER_CALL = 500
_MOST_CHARACTERS = 2_000_000_000
_CLOSERS = "\"')]”’"


def integers(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def number(items: Iterable[Item]) -> tuple[list[Item], Ints]:
    """The distinct items in order of first sight, and each item's place among them."""
    numbers: defaultdict[Item, int] = defaultdict(count().__next__)
    places = integers(map(numbers.__getitem__, items))
    return list(numbers), places


def running_total(sizes: Ints | Flags) -> Ints:
    """0, then the cumulative sums: row i of those sizes runs from item i to item i + 1."""
    total = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=total[1:])
    return total


def distinct(values: Ints) -> Ints:
    """np.unique for values of 0 or more. Sorting is many times quicker than its hash table."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The integers of every range, one range after another."""
    every = np.repeat(starts - running_total(sizes)[:-1], sizes)
    every += np.arange(len(every), dtype=np.int32)
    return every


@dataclass(frozen=True, slots=True)
class Splits:
    """Rows of pieces in flat arrays. Row i holds the pieces from `bounds[i]` up to `bounds[i + 1]`."""

    ids: Ints
    starts: Ints
    ends: Ints
    bounds: Ints

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    def row(self, index: int) -> list[int]:
        return list(self.ids[self.bounds[index] : self.bounds[index + 1]].tolist())

    def take(self, rows: Ints, shifts: Ints | None = None) -> "Splits":
        """The given rows, each with its offsets moved by its shift."""
        sizes = self.sizes[rows]
        picks = ranges(self.bounds[rows], sizes)
        # Over a corpus most of the time goes to touching new memory, hence 32 bits and sums in place.
        ids, starts, ends = (each.astype(np.int32)[picks] for each in (self.ids, self.starts, self.ends))
        if shifts is not None:
            shift = np.repeat(shifts.astype(np.int32), sizes)
            starts += shift
            ends += shift
        return Splits(ids, starts, ends, running_total(sizes))

    def grouped(self, first_rows: Ints) -> "Splits":
        """Join runs of rows. `first_rows` holds each run's first row, and then the number of rows."""
        return Splits(self.ids, self.starts, self.ends, self.bounds[first_rows])

    def sum_rows(self, values: Ints | Flags) -> Ints:
        return np.diff(running_total(values)[self.bounds])

    @classmethod
    def stack(cls, tables: Sequence["Splits"]) -> Self:
        return cls(
            np.concatenate([table.ids for table in tables]),
            np.concatenate([table.starts for table in tables]),
            np.concatenate([table.ends for table in tables]),
            running_total(np.concatenate([table.sizes for table in tables])),
        )


class ChunkSplits(NamedTuple):
    """Splits of the distinct chunks, one full set after another, and the row that each chunk takes."""

    table: Splits
    rows: Ints


class Chunks:
    """Texts cut into chunks. Positions count through all the texts, laid end to end."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.text_positions = running_total(integers(map(len, texts)))
        if self.text_positions[-1] > _MOST_CHARACTERS:
            raise UserError(f"At most {_MOST_CHARACTERS:,} characters can be tokenized at once.")
        # `rows` holds each chunk's place in `distinct`, in reading order.
        self.distinct, self.rows = number(chain.from_iterable(map(_CHUNK.findall, texts)))
        self.positions = running_total(integers(map(len, self.distinct))[self.rows])
        self.first_of_text = np.searchsorted(self.positions, self.text_positions)

    @cached_property
    def first_of_sentence(self) -> Ints:
        """A sentence ends at . ! or ? before a space, or at a blank line. A line wrap does not end one."""
        closes = np.array([chunk.rstrip(_CLOSERS).endswith((".", "!", "?")) for chunk in self.distinct], bool)
        opens = np.array([chunk.count("\n") > 1 for chunk in self.distinct], bool)
        first = np.append(opens[self.rows], False) | np.append(False, closes[self.rows])
        first[self.first_of_text] = True
        return np.flatnonzero(first)

    def place(self, table: Splits, rows: Ints) -> Splits:
        """One row per text, from each chunk's row of the table."""
        return table.take(rows, self.positions[:-1]).grouped(self.first_of_text)


def encode_chunks(backend: Tokenizer, chunks: Sequence[str]) -> Splits:
    """A row per chunk, with offsets into it. Chunks are sent joined, since each call has a fixed cost."""
    cuts = [
        index
        for index, chunk in enumerate(chunks)
        if index % _CHUNKS_PER_CALL == 0 or chunk[0] not in _SPACES or chunks[index - 1][-1] in _SPACES
    ]
    joined = ["".join(chunks[start:end]) for start, end in pairwise([*cuts, len(chunks)])]
    encodings = backend.encode_batch(joined, add_special_tokens=False)
    sizes = integers(map(len, encodings))
    ids = integers(chain.from_iterable(encoding.ids for encoding in encodings))
    offsets = integers(chain.from_iterable(chain.from_iterable(each.offsets for each in encodings)))

    positions = running_total(integers(map(len, chunks)))
    call_starts = np.repeat(positions[cuts], sizes)
    starts, ends = offsets[0::2] + call_starts, offsets[1::2] + call_starts
    # A trimmed space has an empty span at the very end of its chunk.
    anchors = np.maximum(np.minimum(starts, ends - 1), call_starts)
    owners = np.searchsorted(positions, anchors, side="right") - 1
    bounds = running_total(np.bincount(owners, minlength=len(chunks)))
    return Splits(ids, starts - positions[owners], ends - positions[owners], bounds)
