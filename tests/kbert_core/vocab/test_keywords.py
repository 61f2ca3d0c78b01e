import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.errors import UserError
from annotations.records import Label, Task
from kbert_core.vocab.extend import without_added
from kbert_core.vocab.keywords import add_keywords, propose_keywords, with_capitals
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.kbert_core.vocab.samples import pieces

PAPER = ["interstitial", "fibrosis", "tubular", "atrophy", "T-cell", "antibody"]


def test_the_papers_six_keywords(bert):
    extended = add_keywords(bert, PAPER)
    assert (bert.size, extended.size) == (28_996, 29_002)
    assert pieces(bert, "interstitial") == ["inter", "##st", "##iti", "##al"]
    assert pieces(extended, " ".join(PAPER)) == PAPER
    assert pieces(extended, "peritubular") == pieces(bert, "peritubular")


def test_a_plain_word_starts_longer_ones_and_stays_out_of_others(bert):
    assert pieces(add_keywords(bert, ["stent"]), "stents persistent") == ["stent", "##s", "persistent"]


def test_a_term_with_punctuation_matches_only_whole(published):
    uncased = load_tokenizer(published("sentence-transformers/all-MiniLM-L6-v2"))
    assert pieces(add_keywords(uncased, ["T-cell"]), "T-Cell, mast-cell") == [
        "t-cell",
        ",",
        "mast",
        "-",
        "cell",
    ]


def test_byte_level_tokenizers_take_whole_words(published):
    base = load_tokenizer(published("FacebookAI/roberta-base"))
    extended = add_keywords(base, ["tubular"])
    assert pieces(extended, "mild tubular, peritubular") == [
        *pieces(base, "mild"),
        "tubular",
        *pieces(base, ", peritubular"),
    ]
    assert extended.encode(["a tubular"])[0].offsets == [(0, 1), (2, 9)]


def test_unigram_says_why_not(published):
    with pytest.raises(UserError, match="Unigram tokenizer cannot be extended"):
        add_keywords(load_tokenizer(published("FacebookAI/xlm-roberta-base")), PAPER)


def test_it_proposes_the_split_words_of_shared_questions(bert):
    labels = [
        Label(name="What is the grade of interstitial fibrosis (12345)?", values=["mild", "T-cell"]),
        Label(name="Did Mr Okonkwo have fibrosis?", shared=False),
    ]
    tasks = [Task(name="banff", labels=labels), Task(name="icd", kind="codes", labels=[Label(name="N17.9")])]
    assert propose_keywords(bert, tasks) == ["interstitial", "fibrosis", "T-cell"]
    assert with_capitals(["fibrosis", "T-cell"]) == ["fibrosis", "Fibrosis", "FIBROSIS", "T-cell", "T-CELL"]


keyword_lists = st.lists(st.text("abT-+#1", min_size=1, max_size=6), max_size=5)


@given(keyword_lists, keyword_lists)
def test_old_ids_never_move_though_a_tokenizer_is_extended_twice(tiny, first, second):
    once = add_keywords(tiny, first)
    twice = add_keywords(once, second)
    assert once.extends(tiny)
    assert twice.extends(once)
    assert sorted(twice.vocabulary.values()) == list(range(twice.size))
    assert without_added(twice, twice.size - once.size).vocabulary == once.vocabulary
    assert all(len(pieces(twice, word)) == 1 for word in first + second if not word.startswith("##"))


def test_an_overlong_keyword_is_refused(tiny):
    with pytest.raises(UserError, match="100 characters"):
        add_keywords(tiny, ["x" * 101])
