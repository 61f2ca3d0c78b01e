"""Fertility, alignment and a vocabulary's impact, on examples that are counted by hand."""

import pytest
from hypothesis import given

from kbert_core.vocab.alignment import align
from kbert_core.vocab.decisions import TIE, contested_words, wins
from kbert_core.vocab.extend import extend
from kbert_core.vocab.fertility import fertility_by, measure, words_within
from kbert_core.vocab.impact import Change, impact_of
from kbert_core.vocab.keywords import add_keywords
from kbert_core.vocab.knowledge import KSettings, assemble
from kbert_core.vocab.tokenizer import load_tokenizer
from kbert_core.vocab.words import WORD, Corpus
from tests.kbert_core.vocab.samples import awkward_texts
from tests.tiny_models import make_tiny_tokenizer


def test_fertility_counts_the_pieces_of_words_and_not_punctuation(tiny):
    # inter ##st ##iti ##al, and tub ##ular. The model reads 126 tokens between its two special ones.
    measured = measure(tiny, Corpus(["mild interstitial, (tubular) 😀", "", "a " * 126, "a " * 127]))
    assert measured.pieces[:3].tolist() == [1, 4, 2]
    assert measured.tokens.tolist() == [11, 0, 126, 127]
    assert (measured.unknown, measured.over_limit) == ({"😀": 1}, 1)
    assert (measured.fertility, measured.share_split) == (260 / 256, 2 / 256)
    assert measured.distribution(3) == [254 / 256, 1 / 256, 1 / 256]


@given(awkward_texts)
def test_the_corpus_finds_the_words_of_its_texts(texts):
    corpus, joined = Corpus(texts), "".join(texts)
    expected = [word for text in texts for word in WORD.findall(text)]
    assert [corpus.spellings[kind] for kind in corpus.words.ids] == expected
    assert [joined[a:b] for a, b in zip(corpus.words.starts, corpus.words.ends, strict=True)] == expected


def test_fertility_by_label_counts_each_touched_word_once(tiny):
    corpus = Corpus(["no tumor", "😀 mild interstitial, tubular"])
    places = words_within(corpus, [("a", 1, 2, 9), ("a", 1, 7, 19), ("b", 1, 21, 28), ("comma", 1, 19, 20)])
    assert fertility_by(measure(tiny, corpus), places) == {"a": 2.5, "b": 2}


def test_wins_count_only_words_that_the_base_splits(k_tokeniser):
    corpus = Corpus(["the timolol timolol nephritis TIMOLOL"])
    places = words_within(corpus, [("all", 0, 0, 37)])["all"]
    assert wins(contested_words(k_tokeniser, corpus, places)) == {"Drug": 2, "Disease": 1, "Base": 1}


def test_a_split_that_two_lists_propose_is_credited_to_neither(tiny):
    pieces = {"Drug": ["fib", "timolol"], "Disease": ["fib"]}
    tokenizer = assemble(tiny, pieces, {"b": 50, "o": 50, "zzz": 9000}, KSettings(min_frequency=0))
    corpus = Corpus(["fibrosis timolol tubular"])
    decided = contested_words(tokenizer, corpus, words_within(corpus, [("all", 0, 0, 24)])["all"])
    assert [word.winners for word, _ in decided] == [["Drug", "Disease"], ["Drug"], ["Base"]]
    assert wins(decided) == {TIE: 1, "Drug": 1, "Base": 1}


@given(awkward_texts)
def test_counting_distinct_chunks_equals_counting_whole_texts(k_tokeniser, byte_level, texts):
    for tokenizer in (k_tokeniser, k_tokeniser.with_threshold(0.2), byte_level):
        measured, encoded = measure(tokenizer, Corpus(texts)), tokenizer.encode(texts)
        assert measured.tokens.tolist() == [len(each.ids) for each in encoded]
        assert measured.unknown.total() == sum(each.ids.count(tokenizer.unknown_id) for each in encoded)
        assert measured.pieces.tolist() == [
            sum(start < word.end() and end > word.start() for start, end in each.offsets)
            for text, each in zip(texts, encoded, strict=True)
            for word in WORD.finditer(text)
        ]


def test_alignment_joins_the_words_that_one_piece_spans(tiny):
    columns = align("mild T-cell tubular.", [tiny, add_keywords(tiny, ["T-cell"])])
    assert [([[p.text for p in split] for split in each.splits], each.differs) for each in columns] == [
        ([["mild"], ["mild"]], False),
        ([["T", "-", "cell"], ["T-cell"]], True),
        ([["tub", "ular"], ["tub", "ular"]], False),
        ([["."], ["."]], False),
    ]


@pytest.fixture(scope="module")
def byte_level(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roberta")
    make_tiny_tokenizer(folder, "roberta")
    return load_tokenizer(folder)


@given(awkward_texts)
def test_every_piece_lies_in_its_column(k_tokeniser, byte_level, texts):
    text = "".join(texts)
    for column in align(text, [k_tokeniser, byte_level]):
        assert all(
            piece.text in text[column.start : column.end] for split in column.splits for piece in split
        )


def test_impact_shows_what_changes_what_grows_and_what_is_never_used(tiny):
    extended = extend(tiny, pieces=["tubular", "antib", "zzz"], words=["T-cell"])
    impact = impact_of(tiny, extended, Corpus(["tubular T-cell tubular", "mild antibody"]))
    grown = Change("antibody", 1, ["anti", "##body"], ["antib", "##o", "##d", "##y"])
    assert impact.changed[0] == Change("tubular", 2, ["tub", "##ular"], ["tubular"])
    assert Change("T-cell", 1, ["T", "-", "cell"], ["T-cell"]) in impact.changed
    assert (impact.changed_words, impact.lengthened, impact.unused) == (3, [grown], ["zzz"])
    assert (impact.tokens_before, impact.tokens_after, impact.longer_texts) == (10, 8, 1)
