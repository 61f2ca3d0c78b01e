"""Predictions drawn over people's labels, worst first."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from annotations.records import Annotation
from annotations.store.project import Project
from annotations.store.tasks import list_tasks
from annotations.views import hidden_ranges
from kbert_core.evaluation.answers import OWN_QUESTIONS
from kbert_core.evaluation.counts import Case
from kbert_core.evaluation.entities import identity, links_of
from pages.widgets.common import plain
from pages.widgets.results.scored import Scored
from pages.widgets.viewer import Layer, show_report

MISTAKES_NAMED = 8


def show_all(project: Project, scored: Scored) -> None:
    mistakes, titles = scored.evaluation.mistakes, scored.long_titles
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = st.selectbox(
            "Label", scored.evaluation.labels, None, lambda name: titles.get(name, name), placeholder="All"
        )
        kinds = sorted({kind for some in mistakes.values() for _, kind in some})
        kind = st.selectbox("Kind of mistake", kinds, None, str.capitalize, placeholder="All")

    def badness(report_id: str) -> tuple[int, float]:
        """Among equals, a confident mistake is the likelier to be a wrong label."""
        chosen = [m for m in mistakes.get(report_id, ()) if label in (None, m[0]) and kind in (None, m[1])]
        return len(chosen), _confidence(scored.cases[report_id].predicted, {name for name, _ in chosen})

    ranks = {report_id: badness(report_id) for report_id in scored.cases}
    ids = sorted((i for i in ranks if ranks[i][0] or not kind), key=ranks.__getitem__, reverse=True)
    wrong = sum(count > 0 for count, _ in ranks.values())
    st.caption(f"Reports with a mistake: {wrong:,} of {len(ranks):,}. The worst come first.")
    browse(project, scored, ids, label=None if label == OWN_QUESTIONS else label, key=f"all {label} {kind}")


def browse(project: Project, scored: Scored, ids: list[str], *, label: str | None, key: str) -> None:
    if not ids:
        st.caption("There is no such report.")
        return
    key = scored.key(key)
    position = st.session_state.setdefault(key, 0)
    case = scored.cases[ids[position]]
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, icon, step in (("Previous", "chevron_left", -1), ("Next", "chevron_right", 1)):
            st.button(
                name,
                key=f"{key} {name}",
                icon=f":material/{icon}:",
                disabled=not 0 <= position + step < len(ids),
                on_click=st.session_state.update,
                args=[{key: position + step}],
            )
        st.text(f"{position + 1:,} of {len(ids):,} · {case.report.id}", width="stretch")
        if task := next((task for task in list_tasks(project) if task.id == scored.task.id), None):
            where = {"task": task.name, "report": case.report.id}
            st.page_link("pages/label.py", label="Fix the label", icon=":material/edit:", query_params=where)
    text, side = st.columns([3, 2], gap="medium")
    with side:
        _verdicts(scored, case)
    with text:
        only = label if scored.run.spec.kind != "relations" else None
        layers = [Layer("People", _only(case.gold, only)), Layer("Model", _only(case.predicted, only))]
        if scored.run.spec.kind == "entities":
            layers = [Layer(title, replace(work, relations=[])) for title, work in layers]
        dimmed = hidden_ranges(case.report.text, scored.task)
        show_report(case.report.text, scored.task, layers, key=f"{key} viewer", dimmed=dimmed)


def _verdicts(scored: Scored, case: Case) -> None:
    titles = scored.titles
    made = list(dict.fromkeys(scored.evaluation.mistakes.get(case.report.id, ())))
    badges = [
        f":orange-badge[{plain(titles.get(name, name))}: {kind}]" for name, kind in made[:MISTAKES_NAMED]
    ]
    more = f" and {len(made) - MISTAKES_NAMED} more" if len(made) > MISTAKES_NAMED else ""
    st.markdown(" ".join(badges) + more or ":green-badge[No mistakes]")
    if scored.run.spec.kind == "answers":
        asked = [name for name in scored.task.asked_of(case.report) if name in case.gold.settled]
        rows = [(titles[name], _answer(case.gold, name), _answer(case.predicted, name)) for name in asked]
        st.dataframe(pd.DataFrame(rows, columns=["Question", "People", "Model"]), hide_index=True)
    elif scored.run.spec.kind == "relations":
        _disputed_links(case)
    elif scored.run.spec.kind in ("classes", "codes"):
        scores, described = case.predicted.class_scores, scored.long_titles
        names = dict.fromkeys(
            [*case.predicted.classes, *(name for name in case.gold.classes if name in titles)]
        )
        frame = pd.DataFrame(
            [
                (name in case.gold.classes, name in case.predicted.classes, scores.get(name), described[name])
                for name in names
            ],
            columns=["People", "Model", "Confidence", "Label"],
        )
        sure = st.column_config.NumberColumn(format="%.2f")
        st.dataframe(frame, hide_index=True, column_config={"Confidence": sure}, placeholder="–")


def _disputed_links(case: Case) -> None:
    gold, predicted = links_of(case.gold), links_of(case.predicted)
    words = {identity(span): span.read(case.report.text) for span in case.gold.spans + case.predicted.spans}
    rows = [
        (
            *(words[end] for end in ends),
            *(", ".join(sorted(side.get(ends, "–"))) for side in (gold, predicted)),
        )
        for ends in gold | predicted
        if gold.get(ends) != predicted.get(ends)
    ]
    if rows:
        st.dataframe(pd.DataFrame(rows, columns=["From", "To", "People", "Model"]), hide_index=True)


def _answer(work: Annotation, question: str) -> str:
    return "; ".join(span.value or " ".join(span.text.split()) for span in work.answers(question)) or "–"


def _only(work: Annotation, label: str | None) -> Annotation:
    if label is None:
        return work
    return replace(
        work, spans=work.answers(label), relations=[], no_answer=[n for n in work.no_answer if n == label]
    )


def _confidence(predicted: Annotation, labels: set[str]) -> float:
    scores = [span.score or 0 for span in predicted.spans if span.label in labels]
    return max(
        scores + [(predicted.no_answer_scores | predicted.class_scores).get(name, 0) for name in labels],
        default=0,
    )
