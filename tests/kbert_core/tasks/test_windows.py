import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from annotations.records import Report, Span, Task
from kbert_core.tasks.entities import best_tags, expressible
from kbert_core.tasks.passages import read_passages, stretches
from kbert_core.tasks.span_scores import best_spans, score_spans
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.tiny_models import make_tiny_tokenizer

TEXTS = st.lists(st.sampled_from(["mild", "kidney", "😀", "\r\n", " ", "  ", "C4d+", "é", "[SEP]", "."])).map(
    "".join
)


@pytest.fixture(scope="module", params=["bert", "roberta"])
def tokenizer(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    make_tiny_tokenizer(folder, request.param)
    return load_tokenizer(folder)


@given(st.integers(0, 3000), st.integers(30, 510), st.integers(1, 15), st.integers(0, 40))
def test_windows_cover_every_token_once_and_cut_no_span(length, size, reach, context):
    made = stretches(length, size, overlap=reach + context, reach=reach)
    assert [token for stretch in made for token in stretch.owned] == list(range(length))
    for stretch in made:
        assert len(stretch.tokens) <= size
        assert stretch.tokens.start <= stretch.owned.start
        assert min(stretch.owned.stop - 1 + reach, length) <= stretch.tokens.stop


@given(TEXTS)
def test_tokens_cover_exactly_the_visible_characters(tokenizer, text):
    (passage,) = read_passages([Report(id="1", text=text)], Task(name="t"), tokenizer)
    covered = {n for start, end in zip(passage.starts, passage.ends, strict=True) for n in range(start, end)}
    assert covered == {n for n, character in enumerate(text) if not character.isspace()}
    assert not set(passage.ids) & (tokenizer.special_ids - {tokenizer.unknown_id})


def test_hidden_sentences_reach_no_token(tokenizer):
    text = "The kidney is seen. There is acute\nrejection here. The cells are mild."
    (passage,) = read_passages(
        [Report(id="1", text=text)], Task(name="t", hidden_phrases=["acute rejection"]), tokenizer
    )
    read = "".join(text[start:end] for start, end in zip(passage.starts, passage.ends, strict=True))
    assert read == "Thekidneyisseen.Thecellsaremild."


def test_nested_and_partial_spans_cannot_be_tagged(tokenizer):
    (passage,) = read_passages([Report(id="1", text="left kidney tumor")], Task(name="t"), tokenizer)
    outer, inner, partial = (Span(label="x", start=s, end=e) for s, e in ((0, 11), (5, 11), (12, 15)))
    assert [span for span, _ in expressible(passage, [inner, partial, outer])] == [outer]


@pytest.mark.parametrize("seed", range(5))
def test_best_tags_equal_an_exhaustive_search(seed):
    odds = np.random.default_rng(seed).normal(size=(4, 5)).astype(np.float32)

    def is_valid(path):
        return all(
            tag == 0 or tag % 2 or before in (tag - 1, tag) for before, tag in itertools.pairwise((0, *path))
        )

    paths = filter(is_valid, itertools.product(range(5), repeat=4))
    assert tuple(best_tags(odds)) == max(paths, key=lambda path: odds[range(4), path].sum())


def test_the_best_span_is_chosen_jointly():
    logits = torch.zeros(1, 8, 3)
    # The best end comes before the best start.
    logits[0, 5, 0], logits[0, 2, 1], logits[0, 6, 1] = 9, 8, 5
    allowed = torch.arange(8)[None] > 0
    best = best_spans(score_spans(logits, allowed, allowed, reach=4), 1)
    assert (best.first.item(), best.last.item()) == (5, 6)
