"""Label: mark answers, entities, links, classes and codes in the reports."""

import streamlit as st

from annotations.store.reports import key_of
from annotations.store.tasks import get_task
from pages.server.settings import current_project
from pages.widgets.common import choose_task, remember_task, require_reports
from pages.widgets.editor.component import show_editor

project = current_project()
require_reports(project)

# The task stays in the address and the report does not, so a reload returns to wherever the user has got to.
linked_task, linked_report = st.query_params.get("task"), st.query_params.pop("report", None)
if linked_task is not None:
    remember_task(get_task(project, linked_task))
task = choose_task(project)
st.query_params["task"] = task.name
show_editor(task, open_key=None if linked_report is None else key_of(project, linked_report))
