"""The name and meaning of each score, and tables of them."""

from collections.abc import Mapping, Sequence

import pandas as pd
import streamlit as st

from kbert_core.evaluation.counts import Row

MEASURES = {
    "f1": ("F1", "Precision and recall in one number, from 0 to 1."),
    "precision": ("Precision", "Of what the model marked, the share that is right."),
    "recall": ("Recall", "Of what people marked, the share that the model found. Also called sensitivity."),
    "specificity": ("Specificity", "Of the reports without it, the share where the model did not give it."),
    "accuracy": ("Accuracy", "The share of reports with every class right."),
    "macro_f1": ("Macro F1", "The mean F1 of the labels, so that rare ones count as much as common ones."),
    "weighted_f1": ("Weighted F1", "The mean F1 of the labels, each weighted by its support."),
    "exact_match": ("Exact match", "The same words as a person marked, or rightly no answer."),
    "exact_match_answerable": ("Exact, answerable", "Exact match on the reports that have an answer."),
    "no_answer_accuracy": (
        "No answer",
        "Of the reports with no answer, the share where the model gave none.",
    ),
    "value_accuracy": (
        "Right value",
        "The share of spreadsheet cells that are right, whatever their evidence.",
    ),
    "character_overlap": (
        "Char overlap",
        "The share of the marked characters that the model's answer covers.",
    ),
    "word_overlap": ("Word overlap", "The share of the marked words that the model's answer covers."),
    "character_precision": ("Char precision", "The share of the model's answer that lies in the marked one."),
    "character_f1": ("Char F1", "Character overlap and precision in one. An over-long answer loses here."),
    "overlap_f1": ("Overlap F1", "F1 where any overlap with an entity of the same type is right."),
    "precision_at_5": ("Precision at 5", "Of each report's 5 likeliest codes, the share that is right."),
    "precision_at_8": ("Precision at 8", "Of each report's 8 likeliest codes, the share that is right."),
    "precision_at_15": ("Precision at 15", "Of each report's 15 likeliest codes, the share that is right."),
    "support": ("Support", "How many times people marked it."),
    "reports": ("Reports", None),
    "missed": ("Missed", "Marked by people, with nothing from the model there."),
    "spurious": ("Spurious", "Marked by the model, with nothing from people there."),
    "wrong type": ("Wrong type", "The model gave another type to overlapping words."),
    "wrong boundary": ("Wrong boundary", "The right type, starting or ending elsewhere."),
}
_COUNTS = ("support", "reports", "missed", "spurious", "wrong type", "wrong boundary")
HEADLINES = {
    "answers": ("f1", "precision", "recall", "exact_match", "value_accuracy", "character_overlap"),
    "entities": ("f1", "precision", "recall", "macro_f1", "overlap_f1"),
    "relations": ("f1", "precision", "recall", "macro_f1"),
    "classes": ("f1", "precision", "recall", "accuracy", "macro_f1", "weighted_f1"),
    "codes": ("f1", "precision", "recall", "macro_f1", "precision_at_5", "precision_at_8", "precision_at_15"),
}


def headline_figures(summary: Row, names: Sequence[str]) -> None:
    with st.container(horizontal=True):
        for name in (name for name in names if summary.get(name) is not None):
            st.metric(MEASURES[name][0], f"{summary[name]:.3f}", help=MEASURES[name][1], border=True)


def table(heading: str, rows: Mapping[str, Row], names: Sequence[str], *, intervals: bool = False) -> None:
    """A column that is empty in every row is left out."""
    columns: dict[str, list[object]] = {"": list(rows)}
    config = {"": st.column_config.TextColumn(heading, pinned=True)}
    for name in (name for name in names if any(row.get(name) is not None for row in rows.values())):
        title, meaning = MEASURES[name]
        if intervals and f"{name}_interval" in next(iter(rows.values())):
            columns[title] = [_with_interval(row[name], row[f"{name}_interval"]) for row in rows.values()]
            config[title] = st.column_config.TextColumn(help=f"{meaning} With its 95% interval.")
        else:
            columns[title] = [row.get(name) for row in rows.values()]
            config[title] = st.column_config.NumberColumn(
                help=meaning, format="localized" if name in _COUNTS else "%.3f"
            )
    st.dataframe(pd.DataFrame(columns), hide_index=True, column_config=config, placeholder="–")


def _with_interval(value: float | None, interval: list[float] | None) -> str | None:
    return (
        None if value is None or interval is None else f"{value:.2f}  ({interval[0]:.2f}–{interval[1]:.2f})"
    )
