"""Safeguards for the vocabularies that are built from reports."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from annotations.store.project import Project
from annotations.store.reports import count_by_split
from kbert_core.vocab.corpus_words import MIN_PATIENTS


def min_patients_input(where: DeltaGenerator) -> int:
    return where.number_input(
        "Fewest patients whose reports must hold a word",
        min_value=MIN_PATIENTS,
        value=MIN_PATIENTS,
        help="A rarer word may be a name, and a vocabulary travels with every model that uses it.",
    )


def warn_if_unsplit(project: Project) -> None:
    if unsplit := count_by_split(project)[None]:
        st.warning(
            f"{unsplit:,} reports have no split yet. Split them first, on the Reports page, so that the test "
            "reports stay out of the vocabulary."
        )
