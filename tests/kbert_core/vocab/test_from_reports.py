"""Vocabularies that read the user's reports."""

from hypothesis import given

from annotations.records import Annotation, Report, Span
from kbert_core.vocab.concepts import found_concepts, labelled_concepts, shared_words
from kbert_core.vocab.corpus_words import ReportCorpus, add_corpus_words, costly_words
from tests.kbert_core.vocab.samples import awkward_texts, pieces


def reports_of(text, patients, **fields):
    return [Report(id=f"{text}{n}", text=text, group=group, **fields) for n, group in enumerate(patients)]


def test_words_rank_by_tokens_saved_among_those_of_five_patients(tiny):
    corpus = ReportCorpus(
        [
            *reports_of("the xyz xyz xyz sarcoma 20240101", "abcde"),
            *reports_of("qq", [None] * 5),
            *reports_of("Okonkwo", "aaaabbcd"),
        ]
    )
    ranked = [(each.word, each.saving, each.patients) for each in costly_words(tiny, corpus)]
    assert ranked == [("sarcoma", 30, 5), ("xyz", 30, 5), ("qq", 5, 5)]
    assert costly_words(tiny, corpus, min_patients=4)[0].word == "Okonkwo"


def test_neither_test_reports_nor_their_patients_are_read(tiny):
    corpus = ReportCorpus(
        [
            *reports_of("secret", "abcde", split="test"),
            *reports_of("sibling", "abcde", split="train"),
            *reports_of("nameless", [None] * 5, split="test"),
            *reports_of("usable", [None] * 5),
        ]
    )
    assert [each.word for each in costly_words(tiny, corpus, min_patients=1)] == ["usable"]
    assert corpus.unsplit == 5


@given(awkward_texts)
def test_no_text_gets_longer(tiny, texts):
    corpus = ReportCorpus(Report(id=str(n), text=text) for n, text in enumerate(texts))
    ranked = [each.word for each in costly_words(tiny, corpus, min_patients=1)]
    extended = add_corpus_words(tiny, corpus.chunks, ranked, 5)
    assert extended.extends(tiny)
    for old, new in zip(tiny.encode(texts), extended.encode(texts), strict=True):
        assert len(new.ids) <= len(old.ids)


def test_a_word_that_would_lengthen_a_text_gives_way_and_others_keep_their_split(tiny):
    corpus = ReportCorpus(reports_of("sarcoma😀 necrosis", "a"))
    extended = add_corpus_words(tiny, corpus.chunks, ["sarcoma", "necrosis", "timolol"], 1)
    assert set(extended.vocabulary) - set(tiny.vocabulary) == {"necrosis"}
    assert pieces(extended, "necrosisx") == pieces(tiny, "necrosisx")


def test_labelled_spans_by_label():
    def labelled(status):
        spans = [
            Span(label="Drug", start=0, end=15),
            Span(label="Disease", start=16, end=37, fragments=[(16, 21), (28, 37)]),
        ]
        return {"annotations": [Annotation(task="ner", status=status, spans=spans)]}

    text = "timolol Okonkwo acute (old) nephritis"
    corpus = ReportCorpus(
        [
            *reports_of(text, "a", **labelled("done")),
            *reports_of(text, "b", **labelled("suggested")),
            *reports_of(text, "c", split="test", **labelled("done")),
            *reports_of("Timolol, nephritis", "def"),
        ]
    )
    mentions = labelled_concepts(corpus, "ner")
    assert mentions == {"Drug": ["timolol Okonkwo"], "Disease": ["acute nephritis"]}
    assert shared_words(corpus, mentions, 5) == {"Drug": {"timolol": 1}, "Disease": {"nephritis": 1}}


def test_terms_are_found_across_line_wraps_but_not_sentences():
    corpus = ReportCorpus(
        reports_of("Interstitial\r\nNEPHRITIS; T cell lymphoma. Renal. Cyst; timololum", "a")
    )
    terms = {
        "Disease": ["nephritis", "interstitial nephritis", "T-cell lymphoma", "renal cyst", "gout"],
        "Drug": ["timolol"],
    }
    found = {name: [each.strip() for each in own] for name, own in found_concepts(corpus, terms).items()}
    assert found == {"Disease": ["interstitial nephritis", "t cell lymphoma"], "Drug": []}
