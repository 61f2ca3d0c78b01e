"""What pre-training changed: held-out loss, and a fill-in-the-blank probe."""

from pathlib import Path

import pandas as pd
import streamlit as st

from annotations.store.project import Project
from kbert_core.runs.folder import Run
from kbert_core.runs.probe import BLANK, Guesses, fill_blank


def show(project: Project, run: Run) -> None:
    scores = run.metrics["dev"]
    meaning = f"The model's surprise at hidden words in {scores['reports']:,} reports that it never saw."
    with st.container(horizontal=True, width=600):
        st.metric(
            "Held-out loss before",
            f"{scores['loss_before']:.2f}",
            help=meaning,
            border=True,
            height="stretch",
        )
        change = f"{scores['loss'] - scores['loss_before']:+.2f}"
        st.metric("After", f"{scores['loss']:.2f}", change, delta_color="inverse", border=True)
    for note in (*run.spec.notes, *run.state.notes):
        st.caption(note)
    st.page_link("pages/train.py", label="Train a task on this model", icon=":material/arrow_forward:")
    st.subheader("Fill in the blank")
    with (
        st.form("probe", border=False, width=900),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        text = st.text_input(
            "A sentence with one blank", f"There is mild interstitial {BLANK} and tubular atrophy."
        )
        asked = st.form_submit_button("Ask both models")
    if asked:
        for column, title, guesses in zip(
            st.columns(2, width=900), ("Before", "After"), _ask(run.folder, text), strict=True
        ):
            column.markdown(f"**{title}**")
            if not guesses:
                column.caption("The starting model has no head that fills in blanks.")
                continue
            bar = st.column_config.ProgressColumn(min_value=0, max_value=1, format="percent")
            column.dataframe(
                pd.DataFrame(guesses, columns=["Piece", "Probability"]),
                hide_index=True,
                column_config={"Probability": bar},
            )


@st.cache_data(max_entries=20, show_spinner="Asking the models…")
def _ask(folder: Path, text: str) -> tuple[Guesses, Guesses]:
    return fill_blank(Run(folder), text)
