"""Line up several tokenizers' splits of one text, word by word."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from kbert_core.vocab.tokenizer import TextTokenizer
from kbert_core.vocab.words import WORD


@dataclass(frozen=True, slots=True)
class Piece:
    # The stretch of the text that it covers, and how the vocabulary spells it.
    text: str
    spelling: str
    unknown: bool


@dataclass(frozen=True, slots=True)
class Column:
    """A word or a punctuation mark, or several where a piece spans them, with each tokenizer's pieces."""

    start: int
    end: int
    splits: list[list[Piece]]

    @property
    def differs(self) -> bool:
        return len({tuple((piece.text, piece.unknown) for piece in split) for split in self.splits}) > 1


def align(text: str, tokenizers: Sequence[TextTokenizer]) -> list[Column]:
    """Pieces that hold only spaces or line breaks are left out."""
    visible = []
    for row, tokenizer in enumerate(tokenizers):
        [tokens] = tokenizer.encode([text])
        for index, (start, end) in zip(tokens.ids, tokens.offsets, strict=True):
            if covered := text[start:end].lstrip():
                piece = Piece(covered, tokenizer.piece(index), index == tokenizer.unknown_id)
                visible.append((row, end - len(covered), end, piece))
    spans = _merged([*(word.span() for word in WORD.finditer(text)), *(each[1:3] for each in visible)])
    columns = [Column(start, end, [[] for _ in tokenizers]) for start, end in spans]
    starts = [start for start, _ in spans]
    for row, start, _, piece in visible:
        columns[bisect_right(starts, start) - 1].splits[row].append(piece)
    return columns


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
