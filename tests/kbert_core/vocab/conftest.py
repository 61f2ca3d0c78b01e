import pytest

from annotations.errors import UserError
from kbert_core import hub
from kbert_core.vocab.knowledge import KSettings, build_k_tokeniser, words_in
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.kbert_core.vocab.samples import TERMS
from tests.tiny_models import make_tiny_tokenizer


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    make_tiny_tokenizer(folder)
    return folder


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    return load_tokenizer(tiny_folder)


@pytest.fixture(scope="session")
def build_k(tiny):
    def build(base=tiny, **settings):
        words = {name: words_in(names) for name, names in TERMS.items()}
        return build_k_tokeniser(base, words, KSettings(**settings))

    return build


@pytest.fixture(scope="session")
def k_tokeniser(build_k):
    return build_k()


@pytest.fixture(scope="session")
def published():
    """A Hub model's tokenizer files, which are a small download."""

    def folder(name):
        try:
            return hub.fetch(name, weights=False)
        except UserError as error:
            pytest.skip(str(error))

    return folder


@pytest.fixture(scope="session")
def bert(published):
    return load_tokenizer(published("google-bert/bert-base-cased"))
