import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoModelForQuestionAnswering, AutoTokenizer

from annotations.errors import UserError
from kbert_core.vocab.embeddings import extend_embeddings, spell
from kbert_core.vocab.keywords import add_keywords
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.tiny_models import make_tiny_model

TEXT = "interstitial T-cell rejection, mast-cell"


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "modernbert"])
def test_a_keyword_extended_model_loads_in_plain_transformers(tmp_path, family):
    base = load_tokenizer(make_tiny_model(tmp_path / "base", family, "mlm"))
    extended = add_keywords(base, ["interstitial", "T-cell"])
    model = AutoModelForMaskedLM.from_pretrained(tmp_path / "base")
    torch.nn.init.normal_(model.get_output_embeddings().bias)
    old = [parameter.detach().clone() for parameter in model.get_output_embeddings().parameters()]
    extend_embeddings(model, base, extended, init="mean")
    model.save_pretrained(tmp_path / "new")
    extended.save(tmp_path / "new")

    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "new")
    model = AutoModelForMaskedLM.from_pretrained(tmp_path / "new")
    inputs = tokenizer(TEXT, return_tensors="pt")
    assert inputs.input_ids[0].tolist() == extended.frame(extended.encode([TEXT])[0].ids).ids
    assert inputs.input_ids[0, 1:3].tolist() == [base.size, base.size + 1]
    assert model(**inputs).logits.shape[-1] == len(tokenizer) == base.size + 2
    assert model.get_output_embeddings().weight is model.get_input_embeddings().weight
    old_pieces = base.encode([" interstitial"])[0].ids
    for before, after in zip(old, model.get_output_embeddings().parameters(), strict=True):
        assert torch.equal(after[: base.size], before)
        assert torch.allclose(after[base.size], before[old_pieces].mean(dim=0))


def test_random_rows_differ_from_each_other(tmp_path, tiny, k_tokeniser):
    model = AutoModelForQuestionAnswering.from_pretrained(make_tiny_model(tmp_path, head="qa"))
    extend_embeddings(model, tiny, k_tokeniser, init="random")
    spread = model.get_input_embeddings().weight[tiny.size :].std(dim=0).mean()
    assert spread.item() == pytest.approx(model.config.initializer_range, rel=0.2)


def test_an_ending_is_spelled_with_endings(bert):
    assert [bert.piece(index) for index in spell(bert, "##olol")] == ["##olo", "##l"]


def test_another_models_vocabulary_is_refused(tmp_path, k_tokeniser):
    model = AutoModelForMaskedLM.from_pretrained(make_tiny_model(tmp_path, "roberta", "mlm"))
    with pytest.raises(UserError, match="another model's tokenizer"):
        extend_embeddings(model, load_tokenizer(tmp_path), k_tokeniser, init="mean")
