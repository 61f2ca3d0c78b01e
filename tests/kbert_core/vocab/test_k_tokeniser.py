import shutil
from math import log2

import pytest
from hypothesis import given

from annotations.errors import UserError
from kbert_core.vocab.decisions import decide_sentences, decide_words
from kbert_core.vocab.extend import normalise, without_added
from kbert_core.vocab.k_tokeniser import KTokeniser
from kbert_core.vocab.knowledge import ALL_TYPES, KSettings, assemble, build_k_tokeniser
from kbert_core.vocab.pretrained import bert_backend
from kbert_core.vocab.tokenizer import TextTokenizer, load_tokenizer
from tests.kbert_core.vocab.samples import awkward_texts, pieces
from tests.tiny_models import make_tiny_tokenizer

# The paper's Table 7: the K-Tokeniser's choice (the disease member's split), BERT's, and the drug member's.
TABLE_7 = {
    "chemo": ("ch ##emo", "ch ##em ##o", "ch ##em ##o"),
    "meropenem": ("me ##rop ##enem", "me ##rop ##ene ##m", "me ##rope ##ne ##m"),
    "opioid": ("op ##ioid", "op ##io ##id", "op ##ioi ##d"),
    "coags": ("co ##ags", "co ##ag ##s", "co ##ag ##s"),
    "donazol": ("don ##azol", "don ##az ##ol", "don ##azo ##l"),
}


def fixture_pool(tiny, base_pieces, members, **settings):
    """A pool with counts in which shorter pieces are commoner."""
    listed = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", ".", *base_pieces])
    base = TextTokenizer(bert_backend({piece: index for index, piece in enumerate(listed)}), tiny.config)
    every = [piece.removeprefix("##") for own in (base_pieces, *members.values()) for piece in own]
    counts = {piece: 10 ** (6 - len(piece)) for piece in every} | {"all other substrings": 10**7}
    return assemble(base, members, counts, KSettings(**{"min_frequency": 1000, **settings}))


def table_7_pool(tiny, **settings):
    disease, base, drug = (" ".join(column).split() for column in zip(*TABLE_7.values(), strict=True))
    return fixture_pool(tiny, [*base, "##ne", "##d", "##l"], {"Drug": drug, "Disease": disease}, **settings)


@pytest.mark.parametrize("word", TABLE_7)
def test_table_7(tiny, word):
    tokenizer = table_7_pool(tiny)
    decision = decide_words(tokenizer, [word])[word]
    disease, base, drug = (split.split() for split in TABLE_7[word])
    assert [candidate.pieces for candidate in decision.candidates] == [base, drug, disease]
    assert decision.winner == "Disease"
    assert pieces(tokenizer, word) == disease


def test_entropy_is_that_of_the_summed_counts(tiny):
    tokenizer = table_7_pool(tiny)
    winner = decide_words(tokenizer, ["chemo"])["chemo"].candidates[-1]
    share = (10_000 + 1000 + 1) / tokenizer.pool.total
    assert (winner.frequency, winner.entropy) == (11_000, pytest.approx(-share * log2(share)))


def test_a_word_too_rare_in_every_member_keeps_its_base_split(tiny):
    tokenizer = table_7_pool(tiny, min_frequency=10**6)
    assert pieces(tokenizer, "chemo") == ["ch", "##em", "##o"]
    assert decide_words(tokenizer, ["chemo"])["chemo"].reason == "Too rare in the terms"


def test_capitals_keep_the_base_split_even_when_the_model_ignores_them(tiny, build_k, tiny_folder):
    uncased = build_k(load_tokenizer(tiny_folder, lowercase=True))
    assert pieces(uncased, "TIMOLOL") == pieces(tiny, "timolol")
    assert pieces(uncased, "Timolol") == pieces(uncased, "timolol") != pieces(tiny, "timolol")


def test_a_member_that_cannot_finish_a_word_never_wins(tiny):
    tokenizer = fixture_pool(tiny, ["ab", "##cd"], {"Drug": ["abc"]}, min_frequency=0)
    assert pieces(tokenizer, "abcd") == ["ab", "##cd"]


def test_each_sentence_reverts_by_its_own_saving(tiny):
    # The first sentence saves 1 piece in 4, and the second, which wraps, 1 in 10.
    text = "chemo. a a a\na a a chemo."
    kept = {
        threshold: [piece for piece in pieces(table_7_pool(tiny, threshold=threshold), text) if "em" in piece]
        for threshold in (0.09, 0.1, 0.25)
    }
    assert kept == {0.09: ["##em", "##em"], 0.1: ["##em", "##emo"], 0.25: ["##emo", "##emo"]}
    decided = decide_sentences(table_7_pool(tiny, threshold=0.1), text)
    assert [(each.text, each.saving, each.reverted) for each in decided] == [
        ("chemo.", 0.25, True),
        ("a a a\na a a chemo.", 0.1, False),
    ]
    assert [[word.winner for word in each.words] for each in decided] == [["Disease"], ["Disease"]]


def test_a_sentence_that_grows_reverts_unless_sequence_optimisation_is_off(tiny):
    pool = (["x", "##yzzvv", "##zz", "##vv"], {"Drug": ["xy"]})
    assert pieces(fixture_pool(tiny, *pool), "xyzzvv") == ["x", "##yzzvv"]
    assert pieces(fixture_pool(tiny, *pool, sequence_optimisation=False), "xyzzvv") == ["xy", "##zz", "##vv"]


def test_each_step_can_be_switched_off(tiny, build_k, k_tokeniser):
    assert k_tokeniser.pool.names == ["Base", "Drug", "Disease"]
    assert build_k(sub_corpora=False).pool.names == ["Base", ALL_TYPES]
    merged = build_k(pool=False)
    assert (merged.pool.names, merged.vocabulary) == (["Base", ALL_TYPES], k_tokeniser.vocabulary)
    assert pieces(build_k(knowledge_bpe=False), "basiliximab") == ["basiliximab"]
    for rule, new_pieces in [(True, {"alb", "##um"}), (False, {"album"})]:
        built = build_k_tokeniser(tiny, {"Drug": {"album": 9}}, KSettings(syllable_rule=rule, merges=50))
        assert set(built.vocabulary) - set(tiny.vocabulary) == new_pieces
    greedy = table_7_pool(tiny, word_optimisation=False)
    assert pieces(greedy, "meropenem") == ["me", "##rope", "##ne", "##m"]


@pytest.fixture(scope="module", params=[False, True], ids=["cased", "uncased"])
def pair(request, tiny_folder, build_k):
    base = load_tokenizer(tiny_folder, lowercase=request.param)
    return base, build_k(base)


@given(awkward_texts)
def test_threshold_0_is_the_base(pair, texts):
    base, tokenizer = pair
    assert tokenizer.with_threshold(0).encode(texts) == base.encode(texts)


@given(awkward_texts)
def test_pieces_spell_their_words_at_exact_offsets(pair, texts):
    base, tokenizer = pair
    for text, old, new in zip(texts, base.encode(texts), tokenizer.encode(texts), strict=True):
        assert len(new.ids) <= len(old.ids)
        assert tokenizer.backend.decode(new.ids, False) == tokenizer.backend.decode(old.ids, False)
        assert new.offsets == sorted(new.offsets)
        assert tokenizer.encode([text]) == [new]
        for index, (start, end) in zip(new.ids, new.offsets, strict=True):
            if index != tokenizer.unknown_id:
                assert normalise(base, text[start:end]) == tokenizer.piece(index).removeprefix("##")


@given(awkward_texts)
def test_with_no_optimisation_it_is_plain_wordpiece_over_all_the_pieces(greedy, texts):
    assert greedy.encode(texts) == TextTokenizer.encode(greedy, texts)


@pytest.fixture(scope="module")
def greedy(build_k):
    return build_k(word_optimisation=False, sequence_optimisation=False)


def test_old_ids_never_move(tiny, k_tokeniser):
    assert k_tokeniser.size > tiny.size
    assert [k_tokeniser.piece(index) for index in range(tiny.size)] == list(map(tiny.piece, range(tiny.size)))
    assert without_added(k_tokeniser, k_tokeniser.size - tiny.size).vocabulary == tiny.vocabulary


def test_it_saves_and_loads_whole(build_k, tiny, tmp_path):
    tokenizer, text = (
        build_k(threshold=0.3),
        "timolol. The patient is on timolol and has no evidence of a tumor",
    )
    tokenizer.save(tmp_path / "first")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    loaded = load_tokenizer(tmp_path / "moved")
    assert isinstance(loaded, KTokeniser)
    assert loaded.encode([text]) == tokenizer.encode([text]) != build_k().encode([text])
    assert loaded.encode([text]) != tiny.encode([text])


def test_it_says_why_it_cannot_be_built(tiny, k_tokeniser, tmp_path):
    make_tiny_tokenizer(tmp_path, "roberta")
    for base, words, message in [
        (load_tokenizer(tmp_path), {"Drug": {"timolol": 1}}, "needs a WordPiece"),
        (k_tokeniser, {"Drug": {"timolol": 1}}, "K-tokeniser already"),
        (tiny, {"Drug": {"腎炎": 1}}, "no words that this model can read"),
        (tiny, {}, "at least one list"),
    ]:
        with pytest.raises(UserError, match=message):
            build_k_tokeniser(base, words, KSettings())
