"""What a vocabulary would do to a corpus, seen before any model is trained with it."""

from dataclasses import dataclass

import numpy as np

from kbert_core.vocab.chunks import Flags, running_total
from kbert_core.vocab.tokenizer import TextTokenizer
from kbert_core.vocab.words import Corpus, overlapping

LISTED_WORDS = 500


@dataclass(frozen=True, slots=True)
class Change:
    word: str
    occurrences: int
    before: list[str]
    after: list[str]


@dataclass(frozen=True, kw_only=True, slots=True)
class Impact:
    tokens_before: int
    tokens_after: int
    longer_texts: int
    # Counts of distinct words, and lists of the commonest.
    changed_words: int
    lengthened_words: int
    changed: list[Change]
    lengthened: list[Change]
    # How often each new piece occurs.
    uses: dict[str, int]

    @property
    def unused(self) -> list[str]:
        return [piece for piece, times in self.uses.items() if not times]


def impact_of(base: TextTokenizer, extended: TextTokenizer, corpus: Corpus) -> Impact:
    words = corpus.words
    old, new = base.split(corpus.chunks), extended.split(corpus.chunks)
    old_first, old_after = overlapping(old, words.starts, words.ends)
    new_first, new_after = overlapping(new, words.starts, words.ends)
    added_so_far = running_total(new.ids >= base.size)
    changed = added_so_far[new_after] > added_so_far[new_first]

    def commonest(chosen: Flags) -> tuple[int, list[Change]]:
        places = np.flatnonzero(chosen)
        kinds, examples, times = np.unique(words.ids[places], return_index=True, return_counts=True)
        listed = []
        for rank in np.argsort(-times, kind="stable")[:LISTED_WORDS]:
            at = places[examples[rank]]
            before = [base.piece(index) for index in old.ids[old_first[at] : old_after[at]].tolist()]
            after = [extended.piece(index) for index in new.ids[new_first[at] : new_after[at]].tolist()]
            listed.append(Change(corpus.spellings[kinds[rank]], int(times[rank]), before, after))
        return len(kinds), listed

    changed_words, changes = commonest(changed)
    lengthened_words, lengthened = commonest(new_after - new_first > old_after - old_first)
    uses = np.bincount(new.ids, minlength=extended.size).tolist()
    return Impact(
        tokens_before=len(old.ids),
        tokens_after=len(new.ids),
        longer_texts=int((new.sizes > old.sizes).sum()),
        changed_words=changed_words,
        lengthened_words=lengthened_words,
        changed=changes,
        lengthened=lengthened,
        uses={extended.piece(index): uses[index] for index in range(base.size, extended.size)},
    )
