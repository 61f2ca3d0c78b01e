"""A task's name and general guidelines, and deleting it."""

from dataclasses import replace

import streamlit as st

from annotations.records import Task
from annotations.store.project import Project
from annotations.store.tasks import delete_task
from pages.widgets.tasks.saving import fresh_key, save


def show(project: Project, task: Task) -> None:
    with st.form(fresh_key("about", task), border=False):
        name = st.text_input("Name", task.name)
        guidelines = st.text_area(
            "Guidelines for the whole task", task.guidelines, height=180, placeholder="Shown while labelling."
        )
        if st.form_submit_button("Save", type="primary"):
            save(project, replace(task, name=name, guidelines=guidelines))
    if st.button(
        "Delete this task",
        type="tertiary",
        icon=":material/delete:",
        help="Only if nothing is labelled in it.",
    ):
        delete_task(project, task)
        st.rerun()
