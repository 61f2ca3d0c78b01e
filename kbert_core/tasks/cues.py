"""The short phrases that best predict each class. Attention starts from them, and not from nothing."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

Phrase = tuple[int, ...]

LONGEST_PHRASE = 3
CUES_PER_CLASS = 8


def phrases(ids: Sequence[int]) -> Iterator[tuple[int, Phrase]]:
    """Each phrase, with the position of its last token."""
    for length in range(1, LONGEST_PHRASE + 1):
        yield from enumerate(zip(*(ids[n:] for n in range(length)), strict=False), length - 1)


def find_cues(
    texts: Sequence[Sequence[int]], classes: Sequence[Sequence[int]]
) -> dict[Phrase, dict[int, float]]:
    """By phrase, the classes that it is a cue for, each with a weight. `classes` has a list for each text."""
    found = [{phrase for _, phrase in phrases(ids)} for ids in texts]
    overall = Counter(phrase for some in found for phrase in some)
    members: dict[int, list[set[Phrase]]] = {}
    for some, labels in zip(found, classes, strict=True):
        recurring = {phrase for phrase in some if overall[phrase] > 1}
        for label in labels:
            members.setdefault(label, []).append(recurring)
    cues: dict[Phrase, dict[int, float]] = {}
    for label, within in members.items():
        together = Counter(phrase for some in within for phrase in some)
        strength = {
            p: _correlation(both, overall[p], len(within), len(texts)) for p, both in together.items()
        }
        for phrase in sorted(strength, key=lambda phrase: (-strength[phrase], phrase))[:CUES_PER_CLASS]:
            cues.setdefault(phrase, {})[label] = max(strength[phrase], 0) ** 4
    return cues


def _correlation(both: int, with_phrase: int, in_class: int, total: int) -> float:
    """The phi coefficient, less one shared text, so that a single coincidence counts for nothing."""
    spread = with_phrase * (total - with_phrase) * in_class * (total - in_class)
    return ((both - 1) * total - with_phrase * in_class) / math.sqrt(spread) if spread else 0
