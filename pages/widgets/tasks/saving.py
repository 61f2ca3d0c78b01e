"""Saving a task from a form."""

import streamlit as st

from annotations.records import Task
from annotations.store.project import Project
from annotations.store.tasks import save_task
from pages.server.errors import handling_errors
from pages.widgets.common import remember_task


def save(project: Project, task: Task) -> None:
    """Redraws the page, or shows the cause and leaves what was typed in the form."""
    with handling_errors():
        remember_task(save_task(project, task))
        st.session_state["task saves"] = st.session_state.get("task saves", 0) + 1
        st.toast("Saved.")
        st.rerun()


def fresh_key(name: str, task: Task) -> str:
    """A key for a form that starts again after each save."""
    return f"{name} {task.id} {st.session_state.get('task saves', 0)}"


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
