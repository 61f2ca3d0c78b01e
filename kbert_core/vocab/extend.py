"""Add entries to a tokenizer without moving its ids or damaging other words."""

import json
from collections.abc import Iterable

from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers

from annotations.errors import UserError
from kbert_core.vocab.tokenizer import TextTokenizer


def why_no_words(base: TextTokenizer) -> str | None:
    """Why whole words cannot be added to this tokenizer, or None when they can."""
    if type(base) is not TextTokenizer:
        return "This model has a K-tokeniser already. Build on the model that it started from."
    splitter = base.backend.pre_tokenizer
    byte_level = isinstance(splitter, pre_tokenizers.ByteLevel) and not splitter.add_prefix_space
    if base.family == "WordPiece" or byte_level:
        return None
    return (
        f"This {base.family} tokenizer cannot be extended: it would take whatever follows an added word, "
        "even a comma, for the start of a new word. Choose a BERT-style or RoBERTa-style model."
    )


def why_no_pieces(base: TextTokenizer) -> str | None:
    """Why parts of words cannot be added to this tokenizer, or None when they can."""
    if base.family != "WordPiece":
        return (
            "A K-tokeniser needs a WordPiece (BERT-style) tokenizer, which takes the longest piece that it "
            f"knows. This one is {base.family}: it follows rules learned with the model, and would ignore "
            "new pieces."
        )
    if len(base.vocabulary) > base.backend.get_vocab_size(with_added_tokens=False):
        return "This model's tokenizer has added words already. Build on the model that it started from."
    return why_no_words(base)


def extend(base: TextTokenizer, *, pieces: Iterable[str] = (), words: Iterable[str] = ()) -> TextTokenizer:
    """`pieces` join the WordPiece vocabulary, so they also start longer words. `words` match only whole."""
    pieces, words = _new(base, pieces), _new(base, words)
    if reason := why_no_pieces(base) if pieces else why_no_words(base):
        raise UserError(reason)
    ids = {piece: index for index, piece in enumerate(pieces, start=base.size)}
    backend = (
        with_vocabulary(base.backend, base.vocabulary | ids) if pieces else _parse(base.backend.to_str())
    )
    # A byte-level word owns the space before it.
    lstrip = base.family != "WordPiece"
    backend.add_tokens([AddedToken(word, single_word=True, lstrip=lstrip, normalized=True) for word in words])
    return TextTokenizer(backend, base.config)


def without_added(extended: TextTokenizer, added: int) -> TextTokenizer:
    """The base that a vocabulary was built on, recovered from the vocabulary itself."""
    size = extended.size - added
    data = json.loads(extended.backend.to_str())
    data["model"]["vocab"] = {piece: index for piece, index in data["model"]["vocab"].items() if index < size}
    data["added_tokens"] = [token for token in data["added_tokens"] if token["id"] < size]
    return TextTokenizer(_parse(json.dumps(data)), extended.config)


def with_vocabulary(backend: Tokenizer, vocabulary: dict[str, int]) -> Tokenizer:
    """A copy of a WordPiece tokenizer that knows other pieces."""
    copy = _parse(backend.to_str())
    copy.model = models.WordPiece(
        vocabulary,
        unk_token=backend.model.unk_token,
        max_input_chars_per_word=backend.model.max_input_chars_per_word,
    )
    return copy


def normalise(tokenizer: TextTokenizer, text: str) -> str:
    """Text as the tokenizer's vocabulary spells it: in lower case and without accents, if it is uncased."""
    normalizer = tokenizer.backend.normalizer
    return str(normalizer.normalize_str(text) if normalizer else text).strip()


def _new(base: TextTokenizer, entries: Iterable[str]) -> list[str]:
    return [entry for entry in dict.fromkeys(entries) if entry not in base.vocabulary]


def _parse(serialised: str) -> Tokenizer:
    backend = Tokenizer.from_str(serialised)
    # This setting is not serialised.
    backend.encode_special_tokens = True
    return backend
