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


def table(columns: Mapping[str, Any], config: Mapping[str, Any] | None = None, **options: Any) -> Any:
    frame = pd.DataFrame(dict(columns))
    counts = {str(name): number("localized") for name in frame.select_dtypes("integer")}
    return st.dataframe(frame, hide_index=True, column_config={**counts, **(config or {})}, **options)


def number(style: str, explanation: str | None = None) -> Any:
    return st.column_config.NumberColumn(format=style, help=explanation)


def spaced(pieces: Iterable[str]) -> str:
    """Pieces without the marks that only tokenizers need."""
    return " · ".join(piece.removeprefix("##").lstrip("Ġ▁") or piece for piece in pieces)


def bars(
    categories: Sequence[str],
    series: Mapping[str, Sequence[float]],
    *,
    axis: str,
    style: str,
    stacked: bool = False,
) -> None:
    """A group or a stack of bars for each category. Plotly reads tags in its labels, so they are escaped."""
    figure = go.Figure()
    for row, (name, values) in enumerate(series.items()):
        figure.add_bar(
            y=[escape(category, quote=False) for category in categories],
            x=list(values),
            name=escape(name, quote=False),
            orientation="h",
            marker_color=colour_of_row(row),
            texttemplate=f"%{{x:{style}}}",
            textposition="inside" if stacked else "outside",
            textangle=0,
            insidetextanchor="middle",
            cliponaxis=False,
            hoverinfo="skip",
        )
    figure.update_layout(
        barmode="stack" if stacked else "group",
        height=110 + len(categories) * (32 if stacked else 10 + 15 * len(series)),
        margin={"l": 0, "r": 40, "t": 30, "b": 0},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0, "traceorder": "normal"},
        showlegend=True,
        xaxis={"title": axis, "tickformat": style, "fixedrange": True},
        yaxis={"type": "category", "autorange": "reversed", "fixedrange": True},
    )
    st.plotly_chart(figure, config={"displayModeBar": False})
