"""Exporting: the account comes first, then the download."""

import io

import streamlit as st

from annotations.exporting import Export
from annotations.formats import jsonl
from annotations.formats.sheets import SHEET_FORMATS
from annotations.formats.writing import TARGETS
from annotations.records import SPLITS
from annotations.store.project import Project
from annotations.store.reports import ReportFilter
from annotations.store.tasks import list_tasks
from annotations.wording import counted
from pages.widgets.common import plain
from pages.widgets.data.download import ask_identifying
from pages.widgets.data.feedback import showing_mistakes

_TITLES = {
    "xlsx": "Excel: your spreadsheet, with the labels",
    "csv": "CSV: your spreadsheet, with the labels",
    "jsonl": "JSONL: everything, to import again",
    "parquet": "Parquet",
    **{name: target.title for name, target in TARGETS.items()},
}


def show(project: Project) -> None:
    left, middle, right = st.columns([3, 2, 2])
    kind = left.selectbox("Format", list(_TITLES), format_func=_TITLES.__getitem__)
    target = TARGETS.get(kind)
    names = [task.name for task in list_tasks(project) if not target or target.fits(task)]
    task = middle.selectbox("Task", names, 0 if target else None, placeholder="All tasks", disabled=not names)
    splits = right.multiselect("Splits", SPLITS, placeholder="All reports")
    per_patient = kind in SHEET_FORMATS and st.checkbox("One row for each patient")
    identifying = ask_identifying(project, key="export")
    export = Export(project, kind, task, ReportFilter(splits=tuple(splits)), identifying, per_patient)
    if st.button("Prepare the file"):
        with showing_mistakes():
            _offer(export, project.folder.name + (target.suffix if target else f".{kind}"))
    st.caption("For a spreadsheet that also has a model's answers, go to Results.")


def _offer(export: Export, name: str) -> None:
    content = io.BytesIO()
    with st.spinner("Writing…"):
        account = export.write(content, scratch=export.project.folder)
    with st.container(border=True):
        st.markdown(
            f"**The file holds {counted(account.reports, 'report')}.** "
            + ("" if account.losses else "Nothing is left out.")
        )
        st.markdown("\n".join(f"- {plain(line)}" for line in account.lines))
        with st.container(horizontal=True):
            st.download_button(
                "Download", content, name, on_click="ignore", type="primary", icon=":material/download:"
            )
            if export.format == "jsonl" and export.tasks:
                definitions = io.BytesIO()
                jsonl.write_tasks(export.tasks, definitions)
                beside = name.removesuffix(".jsonl") + jsonl.TASKS_SUFFIX
                st.download_button("Download task definitions", definitions, beside, on_click="ignore")
