"""The one tokenizer interface that pages, commands and the trainer use."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tokenizers import Tokenizer, models

from kbert_core.vocab.chunks import Chunks, ChunkSplits, Splits, encode_chunks
from kbert_core.vocab.pretrained import read_tokenizer

Family = Literal["WordPiece", "BPE", "Unigram", "WordLevel"]
CONTINUATION = "##"
POOL_FILE = "k_tokeniser.json"


@dataclass(slots=True)
class Tokens:
    ids: list[int]
    offsets: list[tuple[int, int]]


@dataclass(slots=True)
class Framed:
    """A model's input. `start` is where the last of the framed sequences begins."""

    ids: list[int]
    type_ids: list[int]
    start: int


class TextTokenizer:
    """Turns text into ids with exact offsets. It never changes once built, so threads may share one."""

    def __init__(self, backend: Tokenizer, config: dict[str, Any]) -> None:
        self.backend = backend
        self.config = config
        self.lowercase: bool = config["do_lower_case"]
        self.max_length: int = config["model_max_length"]
        self.pad_id: int = self._role_id("pad_token") or 0
        self.mask_id = self._role_id("mask_token")
        self.unknown_id = self._role_id("unk_token")
        self.special_ids: frozenset[int] = frozenset(
            index for index, token in backend.get_added_tokens_decoder().items() if token.special
        )
        self._layouts = (_layout(backend, pair=False), _layout(backend, pair=True))

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        return dict(self.backend.get_vocab())

    @cached_property
    def size(self) -> int:
        # Some vocab.txt files repeat a line, which leaves a gap in the ids.
        return max(self.vocabulary.values()) + 1

    @property
    def family(self) -> Family:
        kinds: dict[type, Family] = {
            models.WordPiece: "WordPiece",
            models.BPE: "BPE",
            models.Unigram: "Unigram",
        }
        return kinds.get(type(self.backend.model), "WordLevel")

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """Whole texts, with no special tokens or padding. Offsets are code points, end exclusive."""
        encodings = self.backend.encode_batch(list(texts), add_special_tokens=False)
        return [Tokens(encoding.ids, encoding.offsets) for encoding in encodings]

    def split(self, chunks: Chunks) -> Splits:
        """What `encode` gives, as arrays with a row per text. The quicker way to count over a corpus."""
        return chunks.place(*self.split_distinct(chunks))

    def split_distinct(self, chunks: Chunks) -> ChunkSplits:
        return ChunkSplits(encode_chunks(self.backend, chunks.distinct), chunks.rows)

    def frame(self, first: list[int], second: list[int] | None = None) -> Framed:
        """Add the model's special tokens around one sequence or a pair."""
        framed = Framed([], [], 0)
        for sequence, special_id, type_id in self._layouts[second is not None]:
            if sequence is None:
                ids = [special_id]
            else:
                ids = (second or []) if sequence else first
                framed.start = len(framed.ids)
            framed.ids += ids
            framed.type_ids += [type_id] * len(ids)
        return framed

    def piece(self, index: int) -> str:
        return str(self.backend.id_to_token(index) or "")

    def extends(self, base: "TextTokenizer") -> bool:
        """Whether every piece of `base` is here under the same id."""
        return base.vocabulary.items() <= self.vocabulary.items()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / POOL_FILE).unlink(missing_ok=True)
        self.backend.save(str(folder / "tokenizer.json"), pretty=False)
        (folder / "tokenizer_config.json").write_text(json.dumps(self.config, indent=2), encoding="utf-8")

    def _role_id(self, role: str) -> int | None:
        return self.vocabulary[self.config[role]] if role in self.config else None


def _layout(backend: Tokenizer, *, pair: bool) -> list[tuple[int | None, int, int]]:
    """Slots of (sequence number or None, special id, type id), read off a framed sample."""
    sample = backend.encode("a", "a" if pair else None)
    slots: list[tuple[int | None, int, int]] = []
    for sequence, index, type_id in zip(sample.sequence_ids, sample.ids, sample.type_ids, strict=True):
        if sequence is None or not slots or slots[-1][0] != sequence:
            slots.append((sequence, index, type_id))
    return slots


def load_tokenizer(folder: Path, *, lowercase: bool | None = None) -> TextTokenizer:
    """The tokenizer of a model or a vocabulary. `lowercase` overrides its stated or inferred casing."""
    # Imported here because it subclasses TextTokenizer.
    from kbert_core.vocab.k_tokeniser import KTokeniser

    tokenizer = TextTokenizer(*read_tokenizer(folder, lowercase))
    return KTokeniser.restore(tokenizer, folder) if (folder / POOL_FILE).is_file() else tokenizer
