"""Words for the formats that label tokens and not characters."""

import re
from collections.abc import Sequence
from itertools import pairwise

from annotations.records import Span

_WORD = re.compile(r"\w+(?:[.,]\d+)*|\S")


def tokens_around(text: str, spans: Sequence[Span]) -> list[tuple[int, int]]:
    """Words and punctuation, also cut wherever a span starts or ends, so that no span has to move."""
    cuts = sorted({0, len(text), *(edge for span in spans for edge in (span.start, span.end))})
    return [match.span() for start, end in pairwise(cuts) for match in _WORD.finditer(text, start, end)]


def without_overlaps(spans: Sequence[Span]) -> list[Span]:
    """Of spans that overlap the longest wins, then the earliest."""
    taken = bytearray(max((span.end for span in spans), default=0))
    kept = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)
