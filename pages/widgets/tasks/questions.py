"""A card for each question."""

from dataclasses import replace

import streamlit as st

from annotations.records import Label, Task
from annotations.store.project import Project
from pages.widgets.common import plain
from pages.widgets.tasks.saving import fresh_key, lines, save


def show(project: Project, task: Task) -> None:
    shared = [label for label in task.labels if label.shared]
    if own := len(task.labels) - len(shared):
        st.caption(f"Imported reports also ask {own:,} questions of their own.")
    for label in shared:
        detail = ", ".join(label.values) or ("a number" if label.numeric else "")
        with st.expander(f"**{plain(label.name)}**" + (f" &nbsp; :gray[{plain(detail)}]" if detail else "")):
            _card(project, task, label)
    with st.expander("Add a question", icon=":material/add:", expanded=not task.labels):
        _card(project, task, Label(name=""))
    if shared:
        st.page_link("pages/label.py", label="Label reports", icon=":material/arrow_forward:")


def _card(project: Project, task: Task, label: Label) -> None:
    key = fresh_key(f"question {label.id}", task)
    with st.form(key, border=False):
        wording, short = st.columns([3, 1])
        name = wording.text_input(
            "Question", label.name, key=f"{key} name", help="Rewording keeps its labels."
        )
        short_name = short.text_input(
            "Short name", label.short_name, key=f"{key} short", help="Heads its spreadsheet columns."
        )
        left, right = st.columns(2)
        values = left.text_area(
            "Allowed values, one on each line",
            "\n".join(label.values),
            key=f"{key} values",
            height=140,
            placeholder="Optional. Each answer then has a value as well as its evidence.",
        )
        guidelines = right.text_area(
            "Guidelines",
            label.guidelines,
            key=f"{key} guidelines",
            height=140,
            placeholder="Shown while labelling.",
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            numeric = st.checkbox(
                "The answer is a number", label.numeric, key=f"{key} numeric", width="stretch"
            )
            saved = st.form_submit_button(
                "Save" if label.id else "Add question", type="primary", key=f"{key} save"
            )
            removed = label.id and st.form_submit_button("Remove", key=f"{key} remove")
    changed = replace(
        label, name=name, short_name=short_name, values=lines(values), numeric=numeric, guidelines=guidelines
    )
    if saved:
        save(project, replace(task, labels=with_label(task.labels, changed)))
    if removed:
        save(project, replace(task, labels=[other for other in task.labels if other.id != label.id]))


def with_label(labels: list[Label], label: Label) -> list[Label]:
    """In the place of the one with its id, or at the end."""
    return [label if other.id == label.id else other for other in labels] if label.id else [*labels, label]
