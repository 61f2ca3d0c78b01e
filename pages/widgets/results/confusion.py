"""A confusion matrix whose cells open their reports."""

from collections import Counter

import pandas as pd
import streamlit as st

from annotations.store.project import Project
from pages.widgets.common import plain
from pages.widgets.results import mistakes
from pages.widgets.results.scored import Scored

MOST_LABELS = 45
_SIDE = "People ↓   Model →"
_RIGHT, _WRONG = "0, 114, 178", "213, 94, 0"


def show(project: Project, scored: Scored, label: str) -> None:
    """`label` is the one whose values are compared, or "" for the labels themselves."""
    cells = scored.evaluation.confusions[label]
    uses = Counter(name for cell, ids in cells.items() for name in cell for _ in ids)
    common = {name for name, _ in uses.most_common(MOST_LABELS)}
    order = scored.evaluation.values[label] if label else scored.evaluation.labels
    names: list[str | None] = [name for name in (*order, None) if name in common]
    nothing = "(no answer)" if scored.run.spec.kind == "answers" else "(nothing)"
    titles = [nothing if name is None else name for name in names]
    counts = [[len(cells.get((gold, predicted), ())) for predicted in names] for gold in names]
    # Columns are keyed by number, because a label may have any name.
    frame = pd.DataFrame([[title, *row] for title, row in zip(titles, counts, strict=True)]).rename(
        columns=str
    )
    shades = [
        ["", *(_shade(count, sum(row), i == j) for j, count in enumerate(row))]
        for i, row in enumerate(counts)
    ]
    st.caption(
        "Rows are what people said, and columns what the model said. Click a number to read its reports."
    )
    picked = st.dataframe(
        frame.style.apply(lambda _: pd.DataFrame(shades, columns=frame.columns), axis=None),
        key=scored.key(f"confusion {label}"),
        hide_index=True,
        width="content",
        column_config={"0": st.column_config.TextColumn(_SIDE, pinned=True)}
        | {
            str(n): st.column_config.NumberColumn(title, alignment="center")
            for n, title in enumerate(titles, 1)
        },
        on_select="rerun",
        selection_mode="single-cell",
    )
    for row, column in picked.selection.cells:
        if column != "0":
            gold, predicted = row, int(column) - 1
            st.markdown(
                f"People said **{plain(titles[gold])}**, and the model said **{plain(titles[predicted])}**"
            )
            ids = list(dict.fromkeys(cells.get((names[gold], names[predicted]), ())))
            mistakes.browse(project, scored, ids, label=label or None, key=f"cell {label} {row} {column}")


def _shade(count: int, row_total: int, is_right: bool) -> str:
    if not count:
        return "color: rgba(128, 128, 128, 0.45)"
    return f"background-color: rgba({_RIGHT if is_right else _WRONG}, {0.12 + 0.4 * count / row_total:.2f})"
