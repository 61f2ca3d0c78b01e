"""Knowledge subwords: the pieces that one semantic type's concept names are made of (Hasan et al., 2024)."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise

from kbert_core.vocab.tokenizer import CONTINUATION

_SYLLABLE = re.compile(r"[aeiouy]+[^aeiouy]*|[^aeiouy]+[aeiouy]+|.")
_SHORTEST_SYLLABIC_PREFIX = 4
_LIGHTEST_MERGE = 2
_END_MARK = " "
_GAP = "\0"


def count_substrings(words: Mapping[str, int]) -> Counter[str]:
    """A suffix counts once more for each character before it, which favours endings such as -olol."""
    counts: defaultdict[str, int] = defaultdict(int)
    for word, times in words.items():
        for start in range(len(word)):
            for end in range(start + 1, len(word)):
                counts[word[start:end]] += times
            counts[word[start:]] += times * (start + 1)
    return Counter(counts)


def merges_of(word: str, counts: Mapping[str, int], budget: int) -> list[str]:
    """The strings that BPE makes, in order, over the word's distinct substrings weighted by their counts."""
    size = len(word)
    substrings = dict.fromkeys(word[at : at + n] for n in range(2, size + 1) for at in range(size - n + 1))
    merger = _Merger(word, {substring: counts[substring] for substring in substrings})
    merged: list[str] = []
    while len(merged) < budget and (pair := merger.heaviest_pair()):
        merged.append(merger.merge(pair))
    return merged


class _Merger:
    """BPE's state. A symbol is one character and the entries are one string, so `str` does the searching."""

    def __init__(self, word: str, entries: dict[str, int]) -> None:
        self.symbols: dict[str, str] = {}
        self.spellings: dict[str, str] = {}
        inner = {ord(letter): self._symbol(letter) for letter in set(word)}
        last = {letter: self._symbol(letter + _END_MARK) for letter in set(word)}
        coded = [entry[:-1].translate(inner) + last[entry[-1]] for entry in entries]
        self.text = _GAP + _GAP.join(coded) + _GAP
        # An entry's weight is found by the number of gaps before it.
        self.weights = [0, *entries.values()]
        self.pairs: defaultdict[str, int] = defaultdict(int)
        for entry, weight in zip(coded, entries.values(), strict=True):
            for pair in map(str.__add__, entry, entry[1:]):
                self.pairs[pair] += weight

    def heaviest_pair(self) -> str | None:
        """Ties go to the pair that is seen first."""
        heaviest = max(self.pairs.values(), default=0)
        if heaviest < _LIGHTEST_MERGE:
            return None
        return min([pair for pair, weight in self.pairs.items() if weight == heaviest], key=self.text.find)

    def merge(self, pair: str) -> str:
        """Join the pair everywhere, and move the weight of its neighbouring pairs to the new symbol."""
        first, second = pair[0], pair[1]
        spelling = self.spellings[first] + self.spellings[second]
        new, pairs, entry = self._symbol(spelling), self.pairs, 0
        parts = self.text.split(pair)
        for before, after in pairwise(parts):
            entry += before.count(_GAP)
            weight = self.weights[entry]
            # An empty part lies between two occurrences: the left is merged by now, the right not yet.
            if (left := before[-1:] or new) != _GAP:
                pairs[left + first] -= weight
                pairs[left + new] += weight
            if (right := after[:1] or first) != _GAP:
                pairs[second + right] -= weight
                pairs[new + right] += weight
        del pairs[pair]
        self.text = new.join(parts)
        return spelling.removesuffix(_END_MARK)

    def _symbol(self, spelling: str) -> str:
        symbol = self.symbols.setdefault(spelling, chr(len(self.symbols) + 1))
        self.spellings[symbol] = spelling
        return symbol


def decode(word: str, kept: set[str], longest: int) -> list[str]:
    """Left to right, the longest kept string, or else one character."""
    pieces = []
    while word:
        piece = next((word[:size] for size in range(longest, 1, -1) if word[:size] in kept), word[0])
        pieces.append(piece)
        word = word[len(piece) :]
    return pieces


def syllables(prefix: str) -> list[str]:
    return _SYLLABLE.findall(prefix) if len(prefix) >= _SHORTEST_SYLLABIC_PREFIX else [prefix]


def subwords_of(
    word: str, counts: Mapping[str, int], *, merges: int, longest: int, syllable_rule: bool
) -> list[str]:
    first, *rest = decode(word, set(merges_of(word, counts, merges)), longest)
    first, *rest = [*(syllables(first) if syllable_rule else [first]), *rest]
    return [first, *(CONTINUATION + piece for piece in rest)]
