"""What a vocabulary would do to a corpus, seen before any model is trained with it."""

from dataclasses import dataclass

import numpy as np

from kbert_core.vocab.chunks import Ints, Splits, running_total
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
    old, new = base.split(corpus.chunks), extended.split(corpus.chunks)
    kinds, starts, ends = _changed_stretches(corpus.words, new, base.size)
    (old_first, old_after), (new_first, new_after) = (overlapping(each, starts, ends) for each in (old, new))
    text = "".join(corpus.texts)

    def commonest(places: Ints) -> tuple[int, list[Change]]:
        _, examples, times = np.unique(kinds[places], return_index=True, return_counts=True)
        listed = []
        for rank in np.argsort(-times, kind="stable")[:LISTED_WORDS]:
            at = places[examples[rank]]
            before = [base.piece(index) for index in old.ids[old_first[at] : old_after[at]].tolist()]
            after = [extended.piece(index) for index in new.ids[new_first[at] : new_after[at]].tolist()]
            listed.append(Change(text[starts[at] : ends[at]].strip(), int(times[rank]), before, after))
        return len(times), listed

    changed_words, changes = commonest(np.arange(len(kinds)))
    lengthened_words, lengthened = commonest(np.flatnonzero(new_after - new_first > old_after - old_first))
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


def _changed_stretches(words: Splits, new: Splits, base_size: int) -> tuple[Ints, Ints, Ints]:
    """The kind, start and end of each word with a new piece. A piece such as T-cell joins two."""
    first, after = overlapping(new, words.starts, words.ends)
    added_so_far = running_total(new.ids >= base_size)
    places = np.flatnonzero(added_so_far[after] > added_so_far[first])
    places = places[np.diff(first[places], prepend=-1) > 0]
    kinds = words.ids[places].astype(np.int64) * (new.ids.max(initial=0) + 1) + new.ids[first[places]]
    return kinds, new.starts[first[places]], new.ends[after[places] - 1]
