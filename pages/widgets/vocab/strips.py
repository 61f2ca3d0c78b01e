"""Aligned splits, drawn as escaped HTML."""

from collections.abc import Sequence
from html import escape
from itertools import pairwise

import streamlit as st

from kbert_core.vocab.alignment import Column, Piece
from pages.widgets.palette import PALETTE

MOST_COLUMNS = 8000
# Tints are mixed with transparency and text inherits its colour, so one style serves both themes.
_STYLE = """<style>
.split-key { display: flex; flex-wrap: wrap; gap: .3rem 1.2rem; font-size: .9rem; margin-bottom: .6rem; }
.split-key i { display: inline-block; width: .8em; height: .8em; border-radius: 2px; margin-right: .4em;
  background: var(--row); }
.splits { max-height: 27rem; overflow-y: auto; padding: .6rem .8rem; border: 1px solid #8884;
  border-radius: .4rem; line-height: 1.45; word-spacing: .3em; }
.splits > div { display: inline-grid; vertical-align: middle; gap: 2px; max-width: 100%; margin: .2rem 1px; }
.splits > div > div { display: flex; flex-wrap: wrap; gap: 1px; min-height: 1.45em; }
.splits span { padding: 0 .14em; white-space: pre-wrap; overflow-wrap: anywhere; background: #8883; }
.splits span:first-child { border-radius: 4px 0 0 4px; }
.splits span:last-child { border-radius: 0 4px 4px 0; }
.splits span:only-child { border-radius: 4px; }
.splits .same { opacity: .85; }
.splits .same span:only-child { background: none; padding: 0; }
.splits .differs span { background: color-mix(in srgb, var(--row) 38%, transparent); }
.splits .differs > div { gap: 2px; }
.splits .unknown { text-decoration: underline wavy #d55e00; }
</style>"""


def colour_of_row(row: int) -> str:
    return PALETTE[row % len(PALETTE)]


def draw_strips(columns: Sequence[Column], titles: Sequence[str], text: str, *, spelled: bool) -> None:
    """Where tokenizers differ, a row for each. `spelled` shows pieces as vocabularies hold them."""
    colours = "".join(
        f":is(.split-key, .splits > div) > :nth-child({row + 1}) {{ --row: {colour_of_row(row)} }}"
        for row in range(len(titles))
    )
    key = "".join(f"<span><i></i>{escape(title)}</span>" for title in titles)
    shown = columns[:MOST_COLUMNS]
    gaps = ["", *(_gap(text[left.end : right.start]) for left, right in pairwise(shown))]
    words = "".join(gap + _column(column, spelled) for gap, column in zip(gaps, shown, strict=False))
    st.html(
        f'{_STYLE}<style>{colours}</style><div class="split-key">{key}</div><div class="splits">{words}</div>'
    )
    if len(columns) > MOST_COLUMNS:
        st.caption(f"The first {MOST_COLUMNS:,} words and marks are shown. The counts cover all of the text.")


def _gap(between: str) -> str:
    """Keeps the report's lines, unless words between the two columns are hidden."""
    if between.isspace() and (lines := between.count("\n")):
        return "<br>" * min(lines, 2)
    return " " if between else ""


def _column(column: Column, spelled: bool) -> str:
    # With one tokenizer there is nothing to differ from, so its split words stand out instead.
    marked = column.differs if len(column.splits) > 1 else len(column.splits[0]) > 1
    rows = ["".join(_piece(piece, spelled) for piece in split) for split in column.splits]
    stack = "".join(f"<div>{row}</div>" for row in (rows if marked or len(set(rows)) > 1 else rows[:1]))
    return f'<div class="{"differs" if marked else "same"}">{stack}</div>'


def _piece(piece: Piece, spelled: bool) -> str:
    unknown = ' class="unknown" title="Unknown to this tokenizer"' if piece.unknown else ""
    return f"<span{unknown}>{escape(piece.spelling if spelled else piece.text)}</span>"
