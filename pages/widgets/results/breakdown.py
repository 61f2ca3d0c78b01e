"""A run's scores for each value of a metadata column."""

import streamlit as st

from annotations.store.project import Project
from kbert_core.evaluation.scoring import break_down
from pages.widgets.results.measures import HEADLINES, table
from pages.widgets.results.scored import Scored

MOST_VALUES = 50


def show(project: Project, scored: Scored) -> None:
    cases, kind = list(scored.cases.values()), scored.run.spec.kind
    values: dict[str, set[str]] = {}
    for case in cases:
        for column, value in case.report.meta.items():
            values.setdefault(column, set()).add(str(value))
    columns = [column for column, seen in values.items() if 1 < len(seen) <= min(MOST_VALUES, len(cases) - 1)]
    if not columns:
        st.info("These reports have no column, such as a site or a year, that sorts them into a few groups.")
        return
    column = st.selectbox("Column", columns, width=320)
    rows = {value or "(blank)": row for value, row in break_down(kind, scored.task, cases, column).items()}
    table(column, rows, ("reports", "support", *HEADLINES[kind]), intervals=True)
