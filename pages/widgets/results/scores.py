"""A run's scores, overall and for each question, value, type or class."""

import streamlit as st

from annotations.store.project import Project
from kbert_core.tasks.class_choice import is_multi_label
from pages.widgets.common import plain
from pages.widgets.results import charts, confusion
from pages.widgets.results.measures import HEADLINES, headline_figures, table
from pages.widgets.results.scored import Scored

_RATES = ("precision", "recall", "specificity", "f1")
_OVERLAPS = ("character_overlap", "word_overlap")
_ANSWER_COLUMNS = (
    *("support", "f1", "precision", "recall", "exact_match", "exact_match_answerable", "no_answer_accuracy"),
    *("value_accuracy", *_OVERLAPS, "character_precision", "character_f1"),
)
_ERRORS = ("overlap_f1", "missed", "spurious", "wrong type", "wrong boundary")
_HEADINGS = {
    "answers": "Question",
    "entities": "Type",
    "relations": "Relation",
    "classes": "Class",
    "codes": "Code",
}


def show(project: Project, scored: Scored) -> None:
    kind, evaluation, titles = scored.run.spec.kind, scored.evaluation, scored.long_titles
    headline_figures(evaluation.summary, HEADLINES[kind])
    for note in (*scored.run.spec.notes, *scored.run.state.notes):
        st.caption(plain(note))
    if not evaluation.labels:
        st.info("Neither people nor the model marked anything in these reports.")
        return
    st.subheader(f"Each {_HEADINGS[kind].lower()}")
    rows = {titles.get(name, name): row for name, row in evaluation.labels.items()}
    if kind == "answers":
        table("Question", rows, _ANSWER_COLUMNS)
    else:
        commonest = dict(sorted(rows.items(), key=lambda item: -item[1]["support"]))
        table(_HEADINGS[kind], commonest, ("support", *_RATES, *_ERRORS), intervals=True)
    if kind in ("classes", "codes"):
        charts.show(scored)
    if evaluation.summary.get("chapters"):
        st.subheader("Each chapter")
        table("Chapter", evaluation.summary["chapters"], ("support", *_RATES), intervals=True)
    if "" in evaluation.confusions and kind != "codes":
        st.subheader("What is confused with what")
        if kind == "classes" and is_multi_label(scored.task):
            st.caption("In a report, missed classes are paired with spurious ones in alphabetical order.")
        confusion.show(project, scored, "")
    if evaluation.values:
        st.subheader("Each value")
        names = list(evaluation.values)
        name = st.pills(
            "Values of",
            names,
            default=names[0],
            required=True,
            format_func=lambda name: plain(titles[name]),
            label_visibility="collapsed",
        )
        table("Value", evaluation.values[name], ("support", *_RATES, *_OVERLAPS), intervals=True)
        confusion.show(project, scored, name)
