"""A card for each type of relation."""

from dataclasses import replace
from itertools import product

import streamlit as st

from annotations.records import Label, Task
from annotations.store.project import Project
from pages.widgets.common import plain
from pages.widgets.tasks.questions import with_label
from pages.widgets.tasks.saving import fresh_key, save


def show(project: Project, task: Task) -> None:
    st.caption("A relation is an arrow from one entity to another, such as from a dose to its drug.")
    for label in task.relation_types:
        with st.expander(f"**{plain(label.name)}**"):
            _card(project, task, label)
    with st.expander("Add a relation", icon=":material/add:", expanded=not task.relation_types):
        _card(project, task, Label(name=""))


def _card(project: Project, task: Task, label: Label) -> None:
    key = fresh_key(f"relation {label.id}", task)
    types = [entity.name for entity in task.labels]
    before = [[name for name in types if any(pair[end] == name for pair in label.pairs)] for end in (0, 1)]
    with st.form(key, border=False):
        name = st.text_input("Relation", label.name, key=f"{key} name")
        ends = [
            column.multiselect(title, types, chosen, key=f"{key} {title}", placeholder="Any type")
            for column, title, chosen in zip(st.columns(2), ("From", "To"), before, strict=True)
        ]
        guidelines = st.text_area("Guidelines", label.guidelines, key=f"{key} guidelines")
        with st.container(horizontal=True, horizontal_alignment="right"):
            saved = st.form_submit_button(
                "Save" if label.id else "Add relation", type="primary", key=f"{key} save"
            )
            removed = label.id and st.form_submit_button("Remove", key=f"{key} remove")
    if saved:
        chosen_pairs = list(product(ends[0] or types, ends[1] or types)) if any(ends) else []
        changed = replace(
            label, name=name, guidelines=guidelines, pairs=label.pairs if ends == before else chosen_pairs
        )
        save(project, replace(task, relation_types=with_label(task.relation_types, changed)))
    if removed:
        save(
            project,
            replace(task, relation_types=[other for other in task.relation_types if other.id != label.id]),
        )
