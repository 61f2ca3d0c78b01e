import json
import subprocess
import sys
from itertools import chain

import pytest
from hypothesis import given
from transformers import AutoTokenizer

from annotations.errors import UserError
from kbert_core.vocab.chunks import Chunks
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.kbert_core.vocab.samples import awkward_texts, pieces
from tests.tiny_models import make_tiny_tokenizer

TEXT = "Mild  interstitial fibrosis (<5%),\r\nC4d+ 😀 café. " * 40
PUBLISHED = [
    "google-bert/bert-base-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "FacebookAI/roberta-base",
]


@pytest.mark.parametrize("name", PUBLISHED)
def test_it_equals_transformers(published, name):
    ours, theirs = load_tokenizer(published(name)), AutoTokenizer.from_pretrained(published(name))
    question, report = ours.encode(["What grade?", TEXT])
    plain = theirs(TEXT, add_special_tokens=False, return_offsets_mapping=True)
    assert (report.ids, report.offsets) == (plain.input_ids, plain.offset_mapping)
    pair, framed = (
        theirs("What grade?", TEXT, return_token_type_ids=True),
        ours.frame(question.ids, report.ids),
    )
    assert (framed.ids, framed.type_ids) == (pair.input_ids, pair.token_type_ids)
    assert framed.start == pair.sequence_ids().index(1)
    assert (ours.frame(report.ids).ids, ours.frame(report.ids).start) == (theirs(TEXT).input_ids, 1)
    assert (ours.size, ours.pad_id, ours.mask_id) == (len(theirs), theirs.pad_token_id, theirs.mask_token_id)
    assert (ours.special_ids, ours.max_length) == (set(theirs.all_special_ids), 512)


def test_unigram_keeps_special_tokens_as_text(published):
    tokenizer = load_tokenizer(published("FacebookAI/xlm-roberta-base"))
    assert tokenizer.family == "Unigram"
    assert not tokenizer.special_ids & set(tokenizer.encode(["a <s> b</s><pad><mask>"])[0].ids)
    assert tokenizer.split(Chunks([TEXT])).ids.tolist() == tokenizer.encode([TEXT])[0].ids


@pytest.fixture(scope="module", params=["bert", "roberta", "modernbert"])
def any_family(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    make_tiny_tokenizer(folder, request.param)
    return load_tokenizer(folder)


def test_special_tokens_stay_text_and_offsets_leave_out_the_space(any_family):
    assert not any_family.special_ids & set(any_family.encode(["[SEP] </s> [MASK] <mask>"])[0].ids)
    assert any_family.encode(["😀 a"])[0].offsets[-1] == (2, 3)


@given(awkward_texts)
def test_splitting_distinct_chunks_equals_encoding_whole_texts(any_family, texts):
    chunks, whole = Chunks(texts), any_family.encode(texts)
    split = any_family.split(chunks)
    assert [split.row(index) for index in range(len(texts))] == [tokens.ids for tokens in whole]
    shifted = (
        [end + at for _, end in each.offsets] for each, at in zip(whole, chunks.text_positions, strict=False)
    )
    assert split.ends.tolist() == list(chain.from_iterable(shifted))


def write_vocab_txt(folder, entries):
    (folder / "vocab.txt").write_text("\n".join(entries), encoding="utf-8")


def test_a_cased_checkpoint_with_no_config_is_not_lower_cased(bert, tmp_path):
    write_vocab_txt(tmp_path, map(bert.piece, range(bert.size)))
    loaded = load_tokenizer(tmp_path)
    assert not loaded.lowercase
    assert loaded.encode([TEXT]) == bert.encode([TEXT])
    assert pieces(load_tokenizer(tmp_path, lowercase=True), "ALL") == ["all"]
    loaded.save(tmp_path / "saved")
    assert AutoTokenizer.from_pretrained(tmp_path / "saved").tokenize("ALL") == pieces(bert, "ALL") != ["all"]


def test_an_uncased_checkpoint_with_no_config_is_lower_cased(tiny, tmp_path):
    write_vocab_txt(tmp_path, [p for p in map(tiny.piece, range(tiny.size)) if p == p.lower() or p[0] == "["])
    assert pieces(load_tokenizer(tmp_path), "KIDNEY") == ["kidney"]


def test_a_stated_casing_beats_the_inferred_one(tmp_path):
    make_tiny_tokenizer(tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    assert load_tokenizer(tmp_path).lowercase


def test_an_override_survives_saving(tmp_path):
    make_tiny_tokenizer(tmp_path, "roberta")
    load_tokenizer(tmp_path, lowercase=True).save(tmp_path)
    loaded = load_tokenizer(tmp_path)
    assert loaded.lowercase
    assert pieces(loaded, "KIDNEY") == pieces(loaded, "kidney")


def test_missing_and_damaged_files_are_errors(tmp_path):
    with pytest.raises(UserError, match="no tokenizer files"):
        load_tokenizer(tmp_path)
    (tmp_path / "tokenizer.json").write_text("{")
    with pytest.raises(UserError, match="damaged"):
        load_tokenizer(tmp_path)


def test_loading_needs_no_heavy_library(k_tokeniser, tmp_path):
    k_tokeniser.save(tmp_path)
    script = (
        "import pathlib, sys; from kbert_core.vocab.folder import load_tokenizer;"
        "load_tokenizer(pathlib.Path(sys.argv[1])).encode(['timolol']); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert not {"torch", "transformers", "pandas", "spacy", "click"} & set(loaded.stdout.split())
