"""Tables and charts that the tabs share. Both show users' words as plain text."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pages.widgets.vocab.strips import colour_of_row

FERTILITY_HELP = (
    "Also called fertility. 1 means that no word is split. A word is a run of letters and digits."
)
NO_TOKENIZER = "Choose a tokenizer above, and download it if it is not on this machine."
_SHOWN_ROWS = 9


def table(columns: Mapping[str, Any], config: Mapping[str, Any] | None = None, **options: Any) -> Any:
    frame = pd.DataFrame(dict(columns))
    height: Any = "content" if len(frame) <= _SHOWN_ROWS else 35 * (_SHOWN_ROWS + 1)
    counts = {str(name): number("localized") for name in frame.select_dtypes("integer")}
    return st.dataframe(
        frame, hide_index=True, column_config={**counts, **(config or {})}, height=height, **options
    )


def number(style: str, explanation: str | None = None) -> Any:
    return st.column_config.NumberColumn(format=style, help=explanation)


def spaced(pieces: Iterable[str]) -> str:
    """Pieces without the marks that only tokenizers need."""
    return " · ".join(piece.removeprefix("##").lstrip("Ġ▁") or piece for piece in pieces)


def grouped_bars(
    categories: Sequence[str], series: Mapping[str, Sequence[float]], *, axis: str, style: str
) -> None:
    """A group of bars for each category. Plotly reads tags in its labels, so they are escaped."""
    figure = go.Figure()
    for row, (name, values) in enumerate(series.items()):
        figure.add_bar(
            y=[escape(category, quote=False) for category in categories],
            x=list(values),
            name=escape(name, quote=False),
            orientation="h",
            marker_color=colour_of_row(row),
            texttemplate=f"%{{x:{style}}}",
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        )
    figure.update_layout(
        height=110 + len(categories) * (10 + 15 * len(series)),
        margin={"l": 0, "r": 40, "t": 30, "b": 0},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0},
        showlegend=True,
        xaxis={"title": axis, "tickformat": style, "fixedrange": True},
        yaxis={"type": "category", "autorange": "reversed", "fixedrange": True},
    )
    st.plotly_chart(figure, config={"displayModeBar": False})
