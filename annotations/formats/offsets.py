"""Finding where a span really is, when its file counted characters another way or slightly wrong."""

import re
from dataclasses import replace

from annotations.records import Span

# How far a quote may lie from its stated offset, beyond what other ways of counting explain.
NEARBY_CHARACTERS = 20
_COUNTED_DIFFERENTLY = re.compile("\r\n|[\U00010000-\U0010ffff]")

# What a CRLF and an emoji each add to an offset: as Python counts, CRLF as one, UTF-16, and both of those.
Counting = tuple[int, int]
UTF_16: Counting = (0, -1)
_COUNTINGS: tuple[Counting, ...] = ((0, 0), (1, 0), UTF_16, (1, -1))


def place(span: Span, text: str) -> Span | None:
    """The span where its quote really is, without edge spaces. None unless there is one clear reading."""
    if span.fragments:
        return _place_fragments(span, text)
    found: tuple[int, int] | None = (span.start, span.end)
    if not 0 <= span.start < span.end <= len(text) or span.text not in ("", text[span.start : span.end]):
        found = _locate(span, text)
    return _covering(span, text, [found]) if found else None


def recount(text: str, offset: int, counting: Counting) -> int:
    """The code point that `offset` means, if its maker counted that way."""
    for match in _COUNTED_DIFFERENTLY.finditer(text):
        if match.start() >= offset:
            break
        offset += counting[match[0] != "\r\n"]
    return offset


def settle_unquoted(spans: list[Span], text: str) -> list[Span] | None:
    """Spans with no quote to check, counted in code points or UTF-16: whichever cuts fewer words in two.

    They come back with the quote that this implies. None if both readings differ and are as likely.
    """
    plain = [(span.start, span.end) for span in spans]
    wide = (
        plain if text.isascii() else [(recount(text, a, UTF_16), recount(text, b, UTF_16)) for a, b in plain]
    )
    if plain == wide:
        return spans
    fits = [sum(_fit(text, start, end) for start, end in reading) for reading in (plain, wide)]
    if fits[0] == fits[1]:
        return None
    best = plain if fits[0] > fits[1] else wide
    return [replace(span, text=span.text or text[a:b]) for span, (a, b) in zip(spans, best, strict=True)]


def _fit(text: str, start: int, end: int) -> int:
    """How many of a range's two ends are the edge of a word."""
    if not 0 <= start < end <= len(text):
        return -1
    opens = text[start].isalnum() and not text[start - 1 : start].isalnum()
    closes = text[end - 1].isalnum() and not text[end : end + 1].isalnum()
    return opens + closes


def _covering(span: Span, text: str, ranges: list[tuple[int, int]]) -> Span | None:
    trimmed = [
        (end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip()))
        for start, end in ranges
        if text[start:end].strip()
    ]
    if not trimmed:
        return None
    start, end = min(trimmed)[0], max(end for _, end in trimmed)
    placed = replace(span, start=start, end=end, fragments=trimmed if len(trimmed) > 1 else [])
    placed.text = placed.read(text)
    return placed


def _place_fragments(span: Span, text: str) -> Span | None:
    quote = "".join(span.text.split())
    for counting in _COUNTINGS if quote else _COUNTINGS[:1]:
        ranges = [(recount(text, a, counting), recount(text, b, counting)) for a, b in span.fragments]
        inside = all(0 <= start < end <= len(text) for start, end in ranges)
        if inside and (placed := _covering(span, text, ranges)):
            readings = (placed.text, text[placed.start : placed.end])
            if quote in ("", *("".join(reading.split()) for reading in readings)):
                return placed
    return None


def _locate(span: Span, text: str) -> tuple[int, int] | None:
    words = span.text.split()
    if not words or not 0 <= span.start <= 2 * len(text) + NEARBY_CHARACTERS:
        return None
    quote = re.compile(r"\s+".join(map(re.escape, words)))
    stated = span.start + len(span.text) - len(span.text.lstrip())
    starts = {recount(text, stated, counting) for counting in _COUNTINGS}
    if exact := {match.span() for start in starts if (match := quote.match(text, start))}:
        return exact.pop() if len(exact) == 1 else None
    low, high = max(min(starts) - NEARBY_CHARACTERS, 0), max(starts) + NEARBY_CHARACTERS
    near = sorted(
        (abs(match.start() - span.start), match.span())
        for start in range(low, min(high + 1, len(text)))
        if (match := quote.match(text, start))
    )
    return near[0][1] if len(near) == 1 or (near and 2 * near[0][0] < near[1][0]) else None
