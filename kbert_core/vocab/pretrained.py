"""Read a checkpoint's tokenizer files. Hugging Face's quirks live here.

The `tokenizers` library does the reading wherever it can, because importing transformers takes seconds.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from annotations.errors import UserError
from kbert_core.hub import VOCABULARY_FILES

_USUAL_SPECIAL_TOKENS = {
    "pad_token": ("[PAD]", "<pad>"),
    "unk_token": ("[UNK]", "<unk>"),
    "cls_token": ("[CLS]", "<s>"),
    "sep_token": ("[SEP]", "</s>"),
    "mask_token": ("[MASK]", "<mask>"),
}
# These models number their positions from 2.
_OFFSET_POSITIONS = ("roberta", "xlm-roberta", "camembert", "mpnet", "longformer")


def read_tokenizer(folder: Path, lowercase: bool | None) -> tuple[Tokenizer, dict[str, Any]]:
    """The tokenizer in a folder, and a tokenizer_config.json under which transformers loads it unchanged."""
    if not any((folder / file).is_file() for file in VOCABULARY_FILES):
        raise UserError(f"{folder} has no tokenizer files (tokenizer.json or vocab.txt).")
    try:
        stated = _read_json(folder / "special_tokens_map.json") | _read_json(folder / "tokenizer_config.json")
        model_config = _read_json(folder / "config.json")
        backend = _read_backend(folder)
    except Exception as error:  # `tokenizers` raises nothing more specific.
        raise UserError(f"The tokenizer files in {folder} are damaged or of an unsupported kind.") from error
    backend.no_truncation()
    backend.no_padding()
    # A literal "[SEP]" in a report is text.
    backend.encode_special_tokens = True
    _keep_special_tokens_out_of_text(backend)
    _trim_offsets(backend)
    special_tokens = _special_tokens(backend, stated)
    config = {
        # Model-specific classes rebuild the tokenizer from their own defaults. This one reads tokenizer.json.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "do_lower_case": _settle_casing(backend, stated, lowercase),
        "model_max_length": _length_limit(stated, model_config),
        "model_input_names": _input_names(stated, model_config),
    }
    return backend, config | special_tokens


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _read_backend(folder: Path) -> Tokenizer:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    if (folder / "vocab.txt").is_file() and not (folder / "added_tokens.json").is_file():
        vocabulary = models.WordPiece.read_file(str(folder / "vocab.txt"))
        if "[CLS]" in vocabulary:
            return bert_backend(vocabulary)
    from transformers import AutoTokenizer

    converted = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    return Tokenizer.from_str(converted.backend_tokenizer.to_str())


def bert_backend(vocabulary: dict[str, int]) -> Tokenizer:
    backend = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer(lowercase=False)
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    backend.post_processor = processors.BertProcessing(
        ("[SEP]", vocabulary["[SEP]"]), ("[CLS]", vocabulary["[CLS]"])
    )
    backend.add_special_tokens([bert for bert, _ in _USUAL_SPECIAL_TOKENS.values() if bert in vocabulary])
    return backend


def _keep_special_tokens_out_of_text(backend: Tokenizer) -> None:
    """Unigram holds "<s>" as an ordinary piece too, so such text is cut after its first character."""
    if not isinstance(backend.model, models.Unigram) or backend.pre_tokenizer is None:
        return
    leaks = [
        f"{re.escape(token.content[0])}(?={re.escape(token.content[1:])})"
        for index, token in backend.get_added_tokens_decoder().items()
        if token.special and index in backend.encode(token.content, add_special_tokens=False).ids
    ]
    if leaks:
        cut = pre_tokenizers.Split(Regex("|".join(leaks)), "merged_with_previous")
        backend.pre_tokenizer = pre_tokenizers.Sequence([backend.pre_tokenizer, cut])


def _trim_offsets(backend: Tokenizer) -> None:
    """Leave the space before a word out of its offsets, as RoBERTa does and ModernBERT does not."""
    if not isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel):
        return
    if backend.encode("a a", add_special_tokens=False).offsets[-1] == (1, 3):
        trim = processors.ByteLevel(add_prefix_space=False, trim_offsets=True)
        backend.post_processor = processors.Sequence([trim, *filter(None, [backend.post_processor])])


def _special_tokens(backend: Tokenizer, stated: dict[str, Any]) -> dict[str, str]:
    found = {}
    for role, usual in _USUAL_SPECIAL_TOKENS.items():
        token = stated.get(role)
        for candidate in (token["content"] if isinstance(token, dict) else token, *usual):
            if candidate and backend.token_to_id(candidate) is not None:
                found[role] = candidate
                break
    return found


def _settle_casing(backend: Tokenizer, stated: dict[str, Any], wanted: bool | None) -> bool:
    """Set the casing and return it. transformers would lower-case whenever the config is silent."""
    normalizer = backend.normalizer
    if isinstance(normalizer, normalizers.BertNormalizer):
        if wanted is None:
            wanted = stated.get("do_lower_case")
        normalizer.lowercase = not _has_capitals(backend.get_vocab()) if wanted is None else bool(wanted)
        for option, attribute in (("strip_accents",) * 2, ("tokenize_chinese_chars", "handle_chinese_chars")):
            if option in stated:
                setattr(normalizer, attribute, stated[option])
        return bool(normalizer.lowercase)
    lowercases = normalizer is not None and "A" not in normalizer.normalize_str("A")
    if lowercases and wanted is False:
        raise UserError("This tokenizer always ignores capitals, so it cannot be made to keep them.")
    if wanted and not lowercases:
        backend.normalizer = normalizers.Sequence([*filter(None, [normalizer]), normalizers.Lowercase()])
    return lowercases or bool(wanted)


def _has_capitals(pieces: Iterable[str]) -> bool:
    words = [piece for piece in pieces if piece.isalpha()]
    # Uncased vocabularies hold a few stray capitals.
    return sum(word != word.lower() for word in words) > len(words) / 100


def _length_limit(stated: dict[str, Any], model_config: dict[str, Any]) -> int:
    if positions := model_config.get("max_position_embeddings"):
        return int(positions) - 2 * (model_config.get("model_type") in _OFFSET_POSITIONS)
    # "No limit" is written as 1e30.
    limit = int(stated.get("model_max_length") or 0)
    return limit if 0 < limit < 10**6 else 512


def _input_names(stated: dict[str, Any], model_config: dict[str, Any]) -> list[str]:
    types = ["token_type_ids"] if model_config.get("type_vocab_size", 0) > 1 else []
    return list(stated.get("model_input_names") or ["input_ids", *types, "attention_mask"])
