"""Renaming and merging labels and their values."""

import streamlit as st

from annotations.records import Label
from annotations.store.project import Project
from annotations.store.relabelling import merge_labels, rename_label, rename_value
from annotations.wording import counted
from pages.widgets.common import choose_task, plain
from pages.widgets.data.feedback import announce, confirmed, showing_mistakes


def show(project: Project) -> None:
    task = choose_task(project)
    st.caption(
        f"Everyone's marks in the task **{plain(task.name)}** follow the change, and so does their history."
    )
    labels = {label.id or 0: label for label in task.labels + task.relation_types}
    label_id = st.selectbox("Label", list(labels), format_func=lambda n: labels[n].name, width=640)
    label = labels[label_id]
    siblings = task.labels if label in task.labels else task.relation_types
    places = st.columns(3 if label.values else 2)
    with places[0].container(border=True, height="stretch"), showing_mistakes():
        name = st.text_input("Rename it", label.name, key=f"name-{label_id}-{label.name}")
        if st.button("Rename"):
            rename_label(project, label_id, name)
            announce(f"Renamed to {name.strip()}.")
    with places[1].container(border=True, height="stretch"), showing_mistakes():
        others = [other.id or 0 for other in siblings if other is not label]
        into = st.selectbox(
            "Merge it into",
            others,
            None,
            lambda n: labels[n].name,
            f"into-{label_id}",
            placeholder="Another label",
        )
        if into is None:
            st.button("Merge", disabled=True)
        elif confirmed("Merge", _merge_warning(label, labels[into]), "Merge the labels", key="merge"):
            changed = merge_labels(project, label_id, into=into)
            announce(f"Merged into {labels[into].title}. {counted(changed, 'set of labels')} changed.")
    if label.values:
        with places[2].container(border=True, height="stretch"), showing_mistakes():
            value = st.selectbox("Rename one of its values", label.values)
            name = st.text_input(
                "To", help="The name of another value merges the two.", key=f"value-{label_id}-{value}"
            )
            if st.button("Rename the value"):
                changed = rename_value(project, label_id, value, name)
                announce(f"{counted(changed, 'set of labels')} changed.")


def _merge_warning(old: Label, new: Label) -> str:
    return f"Every mark of **{plain(old.title)}** becomes **{plain(new.title)}**. A backup is made first."
