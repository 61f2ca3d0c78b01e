"""Which parts of each report a model reads, with a preview."""

from collections import Counter
from dataclasses import replace

import streamlit as st

from annotations.records import Task
from annotations.sections import find_sections
from annotations.store.project import Project
from annotations.store.reports import find_keys, get_reports
from annotations.store.tasks import check_patterns
from annotations.views import hidden_ranges
from pages.widgets.tasks.saving import fresh_key, lines, save
from pages.widgets.viewer import show_report

SAMPLED = 200


def show(project: Project, task: Task) -> None:
    st.caption(
        "A model reads the whole report unless you narrow it here, for instance so that a classifier cannot "
        "read its answer in the diagnosis. People always see everything."
    )
    keys = find_keys(project)
    reports = get_reports(project, keys[:: max(len(keys) // SAMPLED, 1)])
    titles = Counter(s.title.capitalize() for report in reports for s in find_sections(report.text))
    key = fresh_key("view", task)
    sections = st.multiselect(
        "Read only these sections",
        dict.fromkeys([*task.sections, *(title for title, _ in titles.most_common(50))]),
        task.sections,
        key=f"{key} sections",
        accept_new_options=True,
        select_all=False,
        placeholder="The whole report",
    )
    left, right = st.columns(2)
    phrases = left.text_area(
        "Hide sentences with these phrases, one on each line",
        "\n".join(task.hidden_phrases),
        key=f"{key} phrases",
    )
    patterns = right.text_area(
        "Hide sentences that match these regular expressions",
        "\n".join(task.hidden_patterns),
        key=f"{key} patterns",
    )
    draft = replace(task, sections=sections, hidden_phrases=lines(phrases), hidden_patterns=lines(patterns))
    check_patterns(draft)
    if st.button("Save", type="primary", disabled=draft == task):
        save(project, draft)
    if not reports:
        return
    hidden = [hidden_ranges(report.text, draft) for report in reports]
    blank = sum(ranges == [(0, len(report.text))] for report, ranges in zip(reports, hidden, strict=True))
    st.subheader("What the model will see")
    st.caption(
        f"Of {len(reports):,} sampled reports, {sum(map(bool, hidden)):,} have hidden text, shown faded."
    )
    if blank:
        st.warning(f"Nothing would be left to read in {blank:,} of them.")
    narrowed_first = sorted(range(len(reports)), key=lambda n: not hidden[n])
    shown = st.selectbox("Report", narrowed_first, format_func=lambda n: reports[n].id, width=320)
    show_report(reports[shown].text, task, [], key="input view", dimmed=hidden[shown])
