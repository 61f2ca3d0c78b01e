from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbert_core.vocab.subwords import count_substrings, decode, merges_of, subwords_of, syllables

ALBUMIN = """
a 248309 l 326408 b 73941 u 54037 m 162255 i 188613 n 394736 al 36698 lb 1663 bu 4082 um 64230 mi 18709
in 195806 alb 288 lbu 315 bum 574 umi 420 min 13100 albu 92 lbum 45 bumi 35 umin 672 album 40 lbumi 20
bumin 147 albumi 20 lbumin 91 albumin 77
"""


def test_the_albumin_example():
    fields = ALBUMIN.split()
    counts = dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
    merged = merges_of("albumin", counts, 20)
    assert merged[:8] == ["in", "um", "al", "mi", "min", "bu", "lb", "umin"]
    assert decode("albumin", set(merged), 5) == ["album", "in"]
    assert subwords_of("albumin", counts, merges=20, longest=5, syllable_rule=True) == ["alb", "##um", "##in"]
    assert subwords_of("albumin", counts, merges=20, longest=5, syllable_rule=False) == ["album", "##in"]


@pytest.mark.parametrize("split", ["alb um", "che mo", "me ro p", "ant i", "tim", "b c d f"])
def test_syllables(split):
    assert syllables(split.replace(" ", "")) == split.split()


def test_a_suffix_counts_once_more_for_each_character_before_it():
    assert count_substrings({"olol": 2}) == {"o": 4, "l": 10, "ol": 8, "lo": 2, "olo": 2, "lol": 4, "olol": 2}


def textbook_merges(word, counts, budget):
    """BPE that recounts every pair at every step."""
    substrings = dict.fromkeys(
        word[i : i + n] for n in range(1, len(word) + 1) for i in range(len(word) - n + 1)
    )
    entries = [([*text[:-1], text[-1] + "$"], counts[text]) for text in substrings]
    merged = []
    for _ in range(budget):
        weights = Counter()
        for symbols, weight in entries:
            for pair in pairwise(symbols):
                weights[pair] += weight
        best = max(weights, key=weights.get, default=None)
        if best is None or weights[best] < 2:
            break
        for symbols, _ in entries:
            for at in range(len(symbols)):
                if tuple(symbols[at : at + 2]) == best:
                    symbols[at : at + 2] = ["".join(best)]
        merged.append("".join(best).rstrip("$"))
    return merged


@given(st.lists(st.text("abo", min_size=1, max_size=14), min_size=1, max_size=4))
def test_incremental_merging_equals_the_textbook_and_spells_the_word(words):
    counts = count_substrings(Counter(words))
    for word in words:
        assert merges_of(word, counts, 20) == textbook_merges(word, counts, 20)
        first, *rest = subwords_of(word, counts, merges=20, longest=5, syllable_rule=True)
        assert first + "".join(piece[2:] for piece in rest) == word
