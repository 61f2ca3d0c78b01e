"""The form that starts a task."""

import streamlit as st

from annotations.records import Task, TaskKind
from annotations.store.project import Project
from annotations.templates import transplant_biopsy
from pages.widgets.tasks.saving import save

KINDS: dict[TaskKind, str] = {
    "answers": "Answers to questions",
    "entities": "Entities and relations",
    "classes": "Classes",
    "codes": "Codes",
}
_EXAMPLES = (
    "Mark the words that answer each question, such as the grade of fibrosis.",
    "Mark every drug, finding or site, and how they are linked.",
    "Sort whole reports, such as into rejection and no rejection.",
    "Give each report any of hundreds of codes, such as ICD-10.",
)


def form(project: Project) -> None:
    with st.form("new task", border=False):
        name = st.text_input("Name of the task", placeholder="banff")
        kind = st.radio("What you will label", KINDS, format_func=KINDS.__getitem__, captions=_EXAMPLES)
        with st.container(horizontal=True):
            created = st.form_submit_button("Create task", type="primary")
            from_template = st.form_submit_button(
                "Use the transplant biopsy template",
                help="Kind of rejection, grade of IFTA and percent fibrosis, with guidelines.",
            )
    if created:
        save(project, Task(name=name, kind=kind))
    if from_template:
        save(project, transplant_biopsy(name) if name.strip() else transplant_biopsy())
