"""The K-tokeniser (Hasan et al., 2024): the pool splits each word, and a sentence may revert to the base."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from annotations.errors import UserError
from kbert_core.vocab.chunks import (
    Chunks,
    ChunkSplits,
    Flags,
    Ints,
    Splits,
    distinct,
    encode_chunks,
    number,
    running_total,
)
from kbert_core.vocab.pool import Pool
from kbert_core.vocab.tokenizer import CONTINUATION, POOL_FILE, TextTokenizer, Tokens

_FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Sentences:
    """Sequence optimisation's view of each sentence."""

    base_pieces: Ints
    k_pieces: Ints
    differs: Flags

    @property
    def savings(self) -> NDArray[np.float64]:
        return np.asarray((self.base_pieces - self.k_pieces) / np.maximum(self.base_pieces, 1))

    def changed(self, threshold: float | None) -> Flags:
        """Which sentences keep a K split. With no threshold none reverts, and at 0 all do."""
        if threshold is None:
            return self.differs
        return self.differs & (self.savings >= 0) & (self.savings <= threshold) & (threshold > 0)


@dataclass(frozen=True, slots=True)
class Proposal:
    """Both splits of every distinct chunk. Nothing here depends on the threshold."""

    chunks: Chunks
    base: Splits
    optimised: Splits
    sentences: Sentences

    def settle(self, threshold: float | None) -> ChunkSplits:
        changed = np.repeat(self.sentences.changed(threshold), np.diff(self.chunks.first_of_sentence))
        rows = self.chunks.rows + changed * len(self.chunks.distinct)
        return ChunkSplits(Splits.stack([self.base, self.optimised]), rows)


@dataclass(frozen=True, slots=True)
class SplitWords:
    """A row for every word of some texts, and then the row, text, start and spelling of each split word."""

    every: Splits
    first_of_text: Ints
    rows: Ints
    owners: Ints
    starts: Ints
    spellings: list[str]


def _shared_pairs(starts: Ints, sizes: Ints) -> NDArray[np.object_]:
    """(start, end) tuples, one object per distinct pair. Making millions would cost more than tokenizing."""
    width = int(sizes.max(initial=0)) + 1
    keys = starts * width + sizes
    kinds = distinct(keys)
    pairs = ((key // width, key // width + key % width) for key in kinds.tolist())
    return np.fromiter(pairs, object)[np.searchsorted(kinds, keys)]


class KTokeniser(TextTokenizer):
    """Its `backend` is the union vocabulary, which is what plain transformers loads from its folder."""

    def __init__(self, pool: Pool, config: dict[str, Any], threshold: float | None) -> None:
        super().__init__(pool.union, config)
        self.pool = pool
        self.threshold = threshold

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        chunks = Chunks(texts)
        split = self.split(chunks)
        shift = np.repeat(chunks.text_positions[:-1], split.sizes)
        ids, offsets = (
            self._id_objects[split.ids],
            _shared_pairs(split.starts - shift, split.ends - split.starts),
        )
        return [Tokens(ids[a:b].tolist(), offsets[a:b].tolist()) for a, b in pairwise(split.bounds.tolist())]

    def split_distinct(self, chunks: Chunks) -> ChunkSplits:
        return self.propose(chunks).settle(self.threshold)

    def propose(self, chunks: Chunks, base: Splits | None = None) -> Proposal:
        """Give `base`, the base's split of the distinct chunks, if it is at hand."""
        base = base or encode_chunks(self.pool.backends[0], chunks.distinct)
        optimised = self._optimise_words(base, chunks.distinct)
        differs = optimised.sum_rows(optimised.ids >= self.pool.base_size)

        def by_sentence(by_chunk: Ints) -> Ints:
            return np.diff(running_total(by_chunk[chunks.rows])[chunks.first_of_sentence])

        sentences = Sentences(by_sentence(base.sizes), by_sentence(optimised.sizes), by_sentence(differs) > 0)
        return Proposal(chunks, base, optimised, sentences)

    def split_words(self, base: Splits, texts: Sequence[str]) -> SplitWords:
        """Regroup the base split of some texts by word, as the tokenizer itself cuts words."""
        firsts = np.flatnonzero(~self._continues[base.ids])
        words = Splits(base.ids, base.starts, base.ends, np.append(firsts, len(base.ids)))
        first_of_text = np.searchsorted(words.bounds, base.bounds)
        # A word that the base keeps whole is the same to every member.
        rows = np.flatnonzero(words.sizes > 1)
        starts, ends = words.starts[words.bounds[rows]], words.ends[words.bounds[rows + 1] - 1]
        owners = np.searchsorted(first_of_text, rows, side="right") - 1
        places = zip(owners.tolist(), starts.tolist(), ends.tolist(), strict=True)
        spellings = [texts[owner][start:end] for owner, start, end in places]
        return SplitWords(words, first_of_text, rows, owners, starts, spellings)

    def _optimise_words(self, base: Splits, chunks: list[str]) -> Splits:
        """Each chunk with its words' winning splits. The contest is held once per distinct word."""
        words = self.split_words(base, chunks)
        spellings, numbered = number(words.spellings)
        _, firsts = np.unique(numbered, return_index=True)
        known = words.every.take(words.rows[firsts], -words.starts[firsts])
        winning = self.pool.contest(spellings, known).winning_splits()
        size = len(words.every.sizes)
        rows, shifts = np.arange(size), np.zeros(size, np.int64)
        rows[words.rows], shifts[words.rows] = size + numbered, words.starts
        return Splits.stack([words.every, winning]).take(rows, shifts).grouped(words.first_of_text)

    def with_threshold(self, threshold: float | None) -> "KTokeniser":
        return KTokeniser(self.pool, self.config, threshold)

    @cached_property
    def _id_objects(self) -> NDArray[np.object_]:
        return np.arange(self.size).astype(object)

    @cached_property
    def _continues(self) -> Flags:
        return np.array([self.piece(index).startswith(CONTINUATION) for index in range(self.size)])

    def save(self, folder: Path) -> None:
        super().save(folder)
        pool = {each.name: getattr(self.pool, each.name) for each in fields(Pool) if each.name != "union"}
        data = {"version": _FORMAT_VERSION, "threshold": self.threshold, "pool": pool}
        (folder / POOL_FILE).write_text(json.dumps(data), encoding="utf-8")

    @classmethod
    def restore(cls, union: TextTokenizer, folder: Path) -> Self:
        try:
            data = json.loads((folder / POOL_FILE).read_bytes())
            if data["version"] > _FORMAT_VERSION:
                raise UserError(f"The K-tokeniser in {folder} needs a newer release of KBERT Studio.")
            return cls(Pool(union=union.backend, **data["pool"]), union.config, data["threshold"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{folder / POOL_FILE} is damaged.") from error
