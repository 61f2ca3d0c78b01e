"""Entity types, classes or codes, as a table that can hold thousands."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from annotations.records import Label, Task
from annotations.store.project import Project
from pages.widgets.tasks.saving import fresh_key, lines, save

_THIRD_COLUMN = {"entities": "Values", "codes": "Chapter"}


def show(project: Project, task: Task) -> None:
    if task.labels:
        _table(project, task)
    with st.expander("Add several", icon=":material/add:", expanded=not task.labels):
        _pasting(project, task)
    if task.labels:
        st.page_link("pages/label.py", label="Label reports", icon=":material/arrow_forward:")


def _table(project: Project, task: Task) -> None:
    rows = [
        (str(label.id), label.name, label.guidelines, "; ".join(label.values), label.chapter)
        for label in task.labels
    ]
    third = _THIRD_COLUMN.get(task.kind)
    key = fresh_key(f"labels {hash(tuple(rows))}", task)
    with st.form(key, border=False):
        edited = st.data_editor(
            pd.DataFrame(rows, columns=["id", "Name", "Description", "Values", "Chapter"]),
            key=f"{key} table",
            hide_index=True,
            num_rows="dynamic",
            column_order=["Name", "Description", *([third] if third else [])],
            column_config={
                "Name": st.column_config.TextColumn(help="Renaming keeps its labels."),
                "Description": st.column_config.TextColumn(width="large"),
                "Values": st.column_config.TextColumn(help="Optional, such as: present; absent; uncertain"),
            },
        )
        several = task.kind == "classes" and st.checkbox(
            "A report may have several classes", task.multi_label
        )
        if st.form_submit_button("Save", type="primary"):
            known = {str(label.id): label for label in task.labels}
            labels = [
                replace(
                    known.get(number, Label(name="")),
                    name=name,
                    guidelines=about,
                    values=_listed(values),
                    chapter=chapter,
                )
                for number, name, about, values, chapter in edited.fillna("").itertuples(index=False)
                if number or name or about
            ]
            save(
                project,
                replace(
                    task, labels=labels, multi_label=several if task.kind == "classes" else task.multi_label
                ),
            )


def _pasting(project: Project, task: Task) -> None:
    columns = ", ".join(["name", "description", *filter(None, [_THIRD_COLUMN.get(task.kind, "").lower()])])
    with st.form(fresh_key("paste", task), border=False):
        text = st.text_area(
            "One name on each line",
            key=fresh_key("pasted", task),
            help=f"Or paste spreadsheet columns: {columns}.",
        )
        if st.form_submit_button("Add", type="primary"):
            labels = {label.name: label for label in task.labels}
            for line in lines(text):
                name, about, third = (*map(str.strip, line.split("\t")), "", "")[:3]
                old = labels.get(name, Label(name=name))
                labels[name] = replace(
                    old,
                    guidelines=about or old.guidelines,
                    values=old.values + _listed(third if task.kind == "entities" else ""),
                    chapter=(task.kind == "codes" and third) or old.chapter,
                )
            save(project, replace(task, labels=list(labels.values())))


def _listed(values: str) -> list[str]:
    return lines(values.replace(";", "\n"))
