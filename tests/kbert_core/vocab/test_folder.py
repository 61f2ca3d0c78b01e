import json

import pytest

from annotations.errors import UserError
from kbert_core.vocab.build import Target, build_from_keywords, build_from_terms, copy_with_threshold
from kbert_core.vocab.folder import (
    delete_vocabulary,
    fits,
    free_name,
    list_vocabularies,
    read_vocabulary,
    vocabulary_folder,
)
from kbert_core.vocab.knowledge import KSettings
from kbert_core.vocab.tokenizer import TextTokenizer, load_tokenizer
from tests.kbert_core.vocab.samples import TERMS, pieces
from tests.tiny_models import make_tiny_tokenizer


@pytest.fixture
def target(tmp_path, tiny_folder):
    return lambda name, **fields: Target(parent=tmp_path / "all", name=name, model=str(tiny_folder), **fields)


def test_a_vocabulary_is_listed_fits_its_model_and_can_be_deleted(target, tmp_path, tiny_folder):
    info = build_from_keywords(target("mine", init="distilled"), ["fibrosis"])
    folder = vocabulary_folder(tmp_path / "all", "mine")
    assert list_vocabularies(folder.parent) == [read_vocabulary(folder)] == [info]
    assert (info.kind, info.base, info.init, info.added) == ("keywords", str(tiny_folder), "distilled", 1)
    make_tiny_tokenizer(tmp_path / "other", "roberta")
    assert fits(folder, tiny_folder)
    assert not fits(folder, tmp_path / "other")
    assert free_name(folder.parent, "Mine") == "Mine 2"
    delete_vocabulary(folder.parent, "mine")
    assert list(folder.parent.iterdir()) == []


def test_nothing_is_overwritten_even_by_a_build_that_began_first(target):
    slow = target("mine")
    build_from_keywords(target("mine"), ["fibrosis"])
    with pytest.raises(UserError, match="already a vocabulary"):
        build_from_keywords(slow, ["atrophy"])
    with pytest.raises(UserError, match="already a vocabulary"):
        target("MINE")


def test_a_failed_write_leaves_nothing(target, tmp_path, monkeypatch):
    def fail(_, folder):
        folder.mkdir()
        raise OSError("The disk is full")

    monkeypatch.setattr(TextTokenizer, "save", fail)
    with pytest.raises(OSError, match="full"):
        build_from_keywords(target("mine"), ["fibrosis"])
    assert list((tmp_path / "all").iterdir()) == []


@pytest.mark.parametrize("name", ["", "..", "../out", "a/b", ".hidden", "nul", "x" * 61, "two\nlines"])
def test_a_name_must_be_a_plain_folder_name(target, tmp_path, name):
    with pytest.raises(UserError, match="name takes"):
        target(name)
    with pytest.raises(UserError, match="no vocabulary named"):
        vocabulary_folder(tmp_path, name)


def test_the_first_format_stays_readable_and_a_later_one_is_refused(tmp_path):
    first = {"name": "v", "kind": "corpus", "base": "m", "init": "mean", "added": 3, "version": 1, "extra": 0}
    (tmp_path / "vocabulary.json").write_text(json.dumps(first))
    assert read_vocabulary(tmp_path).added == 3
    (tmp_path / "vocabulary.json").write_text(json.dumps(first | {"version": 2}))
    with pytest.raises(UserError, match="newer release"):
        read_vocabulary(tmp_path)


def test_a_copy_takes_another_threshold(target, tmp_path, tiny):
    build_from_terms(target("k"), TERMS, KSettings())
    copy_with_threshold(tmp_path / "all", "k", "off", 0)
    original, copy = (pieces(load_tokenizer(tmp_path / "all" / name), "timolol") for name in ("k", "off"))
    assert original != copy == pieces(tiny, "timolol")
