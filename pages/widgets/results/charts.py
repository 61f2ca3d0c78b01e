"""Precision-recall curves, and F1 against support, for classes and codes."""

from html import escape

import plotly.graph_objects as go
import streamlit as st

from kbert_core.evaluation.classes import precision_recall_curve
from pages.widgets.palette import PRIMARY, colour_of
from pages.widgets.results.scored import Scored

CURVES_SHOWN = 6
_SHARE_AXIS = {"range": [0, 1.03], "fixedrange": True}


def show(scored: Scored) -> None:
    rows = {name: row for name, row in scored.evaluation.labels.items() if row["support"]}
    labels = {label.name: label for label in scored.task.labels}
    commonest = sorted(rows, key=lambda name: -rows[name]["support"])
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Precision against recall", help="How the two trade as the model's threshold moves.")
        chart = st.container()
        chosen = st.multiselect(
            "Curves", commonest, commonest[:CURVES_SHOWN], select_all=False, label_visibility="collapsed"
        )
        figure = go.Figure()
        for name in chosen:
            points = precision_recall_curve(name, list(scored.cases.values()))
            thresholds, recalls, precisions = zip((points[0][0], 0, points[0][2]), *points, strict=True)
            figure.add_scatter(
                x=recalls,
                y=precisions,
                customdata=thresholds,
                # Plotly reads tags in its labels.
                name=escape(name, quote=False),
                mode="lines",
                line={"color": colour_of(labels[name]), "shape": "vh"},
                hovertemplate="Threshold %{customdata:.2f}: recall %{x:.2f}, precision %{y:.2f}",
            )
        with chart:
            _draw(figure, _SHARE_AXIS | {"title": "Recall"}, "Precision")
    with right:
        st.subheader(
            "F1 against support", help="Rare labels are harder to learn, and their scores less certain."
        )
        dots = go.Scatter(
            x=[row["support"] for row in rows.values()],
            y=[row["f1"] for row in rows.values()],
            text=[escape(name, quote=False) for name in rows],
            mode="markers",
            marker={"color": PRIMARY, "opacity": 0.7, "size": 9},
            hovertemplate="%{text}: F1 %{y:.2f}, in %{x} reports<extra></extra>",
        )
        _draw(go.Figure(dots), {"title": "Reports with the label", "type": "log", "fixedrange": True}, "F1")


def _draw(figure: go.Figure, x_axis: dict[str, object], y_title: str) -> None:
    figure.update_layout(
        height=340,
        margin={"l": 0, "r": 0, "t": 10, "b": 0},
        legend={"orientation": "h", "yanchor": "bottom", "y": 1, "x": 0},
        xaxis=x_axis,
        yaxis=_SHARE_AXIS | {"title": y_title, "range": [-0.03, 1.03]},
    )
    st.plotly_chart(figure, config={"displayModeBar": False})
