"""Give a model embeddings for the pieces that a vocabulary adds."""

from typing import Any, Literal

import torch

from annotations.errors import UserError
from kbert_core.vocab.tokenizer import CONTINUATION, TextTokenizer


def extend_embeddings(
    model: Any, base: TextTokenizer, extended: TextTokenizer, *, init: Literal["mean", "random"]
) -> None:
    """Resize a transformers model in place, masked-LM output included. Old rows keep their values."""
    rows = model.get_input_embeddings().num_embeddings
    if rows < base.size or not extended.extends(base):
        raise UserError("This vocabulary was built on another model's tokenizer. Build one on this model.")
    if extended.size == base.size:
        return
    # Some checkpoints have spare rows beyond their tokenizer, which the first new pieces take over.
    model.resize_token_embeddings(max(rows, extended.size), mean_resizing=False)
    new = slice(base.size, extended.size)
    spellings = [spell(base, extended.piece(index)) for index in range(base.size, extended.size)]
    with torch.no_grad():
        for table in _tables(model):
            if init == "mean":
                table[new] = torch.stack([table[ids].mean(dim=0) for ids in spellings])
            elif table.dim() == 1:
                table[new] = 0
            else:
                table[new].normal_(std=getattr(model.config, "initializer_range", 0.02))


def spell(base: TextTokenizer, piece: str) -> list[int]:
    """The base pieces that stand for a new piece."""
    if base.family == "WordPiece" and piece.startswith(CONTINUATION):
        ids = _spell_continuation(base, piece.removeprefix(CONTINUATION))
    else:
        # Most words follow a space, which is part of a byte-level piece.
        ids = base.backend.encode(f" {piece}", add_special_tokens=False).ids
    return ids or [base.unknown_id or 0]


def _spell_continuation(base: TextTokenizer, text: str) -> list[int]:
    """Longest match first, as WordPiece does. The tokenizer itself would read "##" as two hash signs."""
    ids = []
    while text:
        ends = range(len(text), 0, -1)
        end = next((end for end in ends if CONTINUATION + text[:end] in base.vocabulary), None)
        if end:
            ids.append(base.vocabulary[CONTINUATION + text[:end]])
        text = text[end or 1 :]
    return ids


def _tables(model: Any) -> set[torch.Tensor]:
    """Every parameter with a row per piece, each once though it be tied."""
    output = model.get_output_embeddings()
    return {model.get_input_embeddings().weight, *(output.parameters() if output is not None else ())}
