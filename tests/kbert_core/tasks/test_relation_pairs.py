import random
import re

import pytest

from annotations.records import Report, Span
from kbert_core.tasks.passages import Passage
from kbert_core.tasks.relation_pairs import Scene

FIRST_MARKER, DRUG = 1000, 2000
S1, E1, S2, E2 = range(FIRST_MARKER, FIRST_MARKER + 4)


def scene(length, places):
    """Each word is a token whose id is its number."""
    text = " ".join("w" * length)
    starts = [match.start() for match in re.finditer("w", text)]
    passage = Passage(Report(id="1", text=text), list(range(length)), starts, [s + 1 for s in starts])
    spans = [Span(id=f"s{n}", label="drug", start=2 * a, end=2 * b - 1) for n, (a, b) in enumerate(places)]
    return Scene(passage, spans, {"drug": DRUG})


def test_only_the_pair_is_spelled_out():
    made = scene(10, [(0, 2), (3, 6), (7, 9)])
    pair = made.pair(made.mentions[2], made.mentions[0], window=32, room=30, target=0)
    assert pair.marked(FIRST_MARKER) == [S2, 0, 1, E2, 2, DRUG, 6, S1, 7, 8, E1, 9]
    assert pair.nameless().marked(FIRST_MARKER) == [S2, DRUG, E2, 2, DRUG, 6, S1, DRUG, E1, 9]


def test_nested_entities_keep_their_words():
    made = scene(4, [(0, 3), (1, 3)])
    pair = made.pair(*made.mentions, window=32, room=30, target=0)
    assert pair.marked(FIRST_MARKER) == [S1, 0, S2, 1, 2, E2, E1, 3]


@pytest.mark.parametrize("seed", range(5))
def test_every_pair_fits_its_window_with_all_four_markers(seed):
    draw = random.Random(seed)
    made = scene(300, [(start, start + draw.randint(1, 15)) for start in draw.sample(range(280), 20)])
    window = draw.choice([32, 64, 128])
    for _ in range(100):
        named = made.pair(*draw.sample(made.mentions, 2), window=window, room=window - 2, target=0)
        for pair in (named, named.nameless()):
            ids = pair.marked(FIRST_MARKER)
            assert len(ids) + 2 == pair.size <= window
            assert ids.index(S1) < ids.index(E1) and ids.index(S2) < ids.index(E2)
