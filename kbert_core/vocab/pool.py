"""The tokeniser pool, and word optimisation: which member's split each word takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from kbert_core.vocab.chunks import Ints, Splits, encode_chunks, integers
from kbert_core.vocab.extend import with_vocabulary

BASE = "Base"


@dataclass(frozen=True, slots=True)
class Contest:
    """Every member's split of some words. The arrays are (members, words), and the base is member 0."""

    splits: list[Splits]
    frequencies: Ints
    entropies: NDArray[np.float64]
    winners: Ints
    reasons: NDArray[np.object_]

    def winning_splits(self) -> Splits:
        words = len(self.winners)
        return Splits.stack(self.splits).take(self.winners * words + np.arange(words))


@dataclass(frozen=True, kw_only=True)
class Pool:
    """The base WordPiece, and the base plus each semantic type's pieces. Ids come from their union."""

    union: Tokenizer
    base_size: int
    # By semantic type, the ids that it adds to the base.
    members: Mapping[str, list[int]]
    # By id, the piece's count among all the types' substrings, or 1. `total` is the sum over all substrings.
    counts: list[int]
    total: int
    min_frequency: int
    # When False there is no contest: the last member splits every word.
    word_optimisation: bool = True

    @property
    def names(self) -> list[str]:
        return [BASE, *self.members]

    @cached_property
    def backends(self) -> list[Tokenizer]:
        vocabulary = self.union.get_vocab()
        return [
            with_vocabulary(
                self.union,
                {
                    piece: index
                    for piece, index in vocabulary.items()
                    if index < self.base_size or index in own
                },
            )
            for own in map(set, [(), *self.members.values()])
        ]

    @cached_property
    def _counts(self) -> Ints:
        return integers(self.counts)

    def contest(self, words: Sequence[str], base: Splits | None = None) -> Contest:
        """The smallest entropy wins, and a tie goes to the earlier member. Give `base` if at hand."""
        spaced = [f" {word}" for word in words]

        def split_by(backend: Tokenizer) -> Splits:
            split = encode_chunks(backend, spaced)
            return Splits(split.ids, split.starts - 1, split.ends - 1, split.bounds)

        splits = [base or split_by(self.backends[0]), *map(split_by, self.backends[1:])]
        frequencies = np.stack([split.sum_rows(self._counts[split.ids]) for split in splits])
        shares = (frequencies + 1) / self.total
        entropies = -shares * np.log2(shares)

        unknown_id = self.union.token_to_id(self.union.model.unk_token)
        unreadable = np.stack([split.sum_rows(split.ids == unknown_id) > 0 for split in splits])
        # [UNK] is as rare as a piece can be, so it would win every time.
        entropies[unreadable] = np.inf
        return Contest(splits, frequencies, entropies, *self._judge(words, splits[0], frequencies, entropies))

    def _judge(
        self, words: Sequence[str], base: Splits, frequencies: Ints, entropies: NDArray[np.float64]
    ) -> tuple[Ints, NDArray[np.object_]]:
        # The first rule that holds for a word keeps its base split.
        rules: dict[str, Any] = {"One piece already": base.sizes < 2}
        if self.word_optimisation:
            rules["All capitals"] = np.array([word.isupper() for word in words], bool)
            rules["Too rare in the terms"] = (frequencies[1:] + 1 < self.min_frequency).all(axis=0)
            rules["No split is better"] = entropies.argmin(axis=0) == 0
            winners, otherwise = entropies.argmin(axis=0), "Lowest entropy"
        else:
            rules["Unknown character"] = np.isinf(entropies[-1])
            winners, otherwise = np.full(len(words), len(self.members)), "Word optimisation is off"
        applied = np.select(list(rules.values()), list(np.arange(len(rules))), len(rules))
        return np.where(applied < len(rules), 0, winners), np.array([*rules, otherwise], object)[applied]
