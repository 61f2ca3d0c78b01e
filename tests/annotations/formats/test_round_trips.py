"""What a format is said to hold comes back exactly, and the format is recognised from the content."""

import io
from dataclasses import replace

import pytest

from annotations.formats.sheets import SHEET_FORMATS
from annotations.formats.tokens import without_overlaps
from annotations.formats.writing import TARGETS, Writer
from annotations.records import Annotation, Label, Report, Task
from annotations.store.project import Project
from annotations.store.tasks import list_tasks
from tests.annotations.samples import add, awkward_reports, bring, by_id, exported, lesion_task, read

SEEDS = range(60)
# Formats that keep a report's text exactly.
EXACT = [name for name in TARGETS if name not in ("conll", "pubtator")]


def through(kind, reports, task=None):
    target, stream = TARGETS[kind], io.BytesIO()
    Writer(target, task or lesion_task()).write(reports, stream)
    batch = read(f"out{target.suffix}", stream.getvalue())
    assert (batch.format, batch.repaired, batch.set_aside) == (kind, [], [])
    return batch.reports


def held(report, holds):
    """The parts of a report that a format with these features must keep."""
    work = report.annotations[0]
    spans = {
        span.id: (span.label, span.start, span.end)
        + (tuple(span.fragments) if "fragments" in holds else ())
        + ((span.value or "",) if "values" in holds else ())
        for span in work.spans
    }
    optional = {
        "patient ids": report.group,
        "splits": report.split,
        "other columns": report.meta,
        "authors": work.author,
        "relations": sorted((spans[link.head], spans[link.tail], link.label) for link in work.relations),
    }
    kept = {feature: value for feature, value in optional.items() if feature in holds}
    return {"text": report.text, "status": work.status, "spans": set(spans.values()), **kept}


def assert_same(given, found, holds):
    assert {r.id: held(r, holds) for r in found} == {r.id: held(r, holds) for r in given}


@pytest.mark.parametrize("kind", EXACT)
def test_text_and_spans_come_back(kind):
    for seed in SEEDS:
        reports = awkward_reports(seed, 1 + seed % 4)
        assert_same(reports, through(kind, reports), TARGETS[kind].holds)


def test_pubtator_changes_only_line_breaks_and_tabs():
    for seed in SEEDS:
        reports = awkward_reports(seed, 1 + seed % 4)
        flat = [replace(r, text=r.text.translate(str.maketrans("\r\n\t", "   "))) for r in reports]
        assert_same(flat, through("pubtator", reports), ())


def test_conll_changes_only_spacing_and_overlaps():
    def squeezed(report):
        text, spans = report.text, without_overlaps(report.annotations[0].spans)
        return "".join(text.split()), [(s.label, "".join(text[s.start : s.end].split())) for s in spans]

    for seed in SEEDS:
        reports = awkward_reports(seed, 1 + seed % 4)
        assert list(map(squeezed, through("conll", reports))) == list(map(squeezed, reports))


@pytest.mark.parametrize("kind", [name for name, target in TARGETS.items() if target.has_classes])
def test_classes_come_back(kind):
    task = Task(name="classes", kind="classes", multi_label=True, labels=[Label(name=n) for n in "ABC"])
    chosen = [["A"], ["B", "C"], []]
    reports = [
        replace(report, annotations=[Annotation(task=task.name, classes=classes)])
        for report, classes in zip(awkward_reports(0, 3), chosen, strict=True)
    ]
    assert [report.gold(task.name).classes for report in through(kind, reports, task)] == chosen


@pytest.mark.parametrize("kind", [name for name in TARGETS if name != "squad"])
@pytest.mark.parametrize("others", [0, 2])
def test_a_report_with_nothing_to_mark_stays_done(kind, others):
    empty = Report(id="zero", text="Normal kidney", annotations=[Annotation(task="lesions")])
    found = through(kind, [*awkward_reports(0, others), empty])
    work = next(report for report in found if report.text == empty.text).gold("entities")
    # With no mention in the whole file, PubTator and BioC are what a search of PubMed gives: unlabelled.
    assert work is None if kind in ("pubtator", "bioc") and not others else work.spans == []


@pytest.mark.parametrize("kind", EXACT)
def test_from_project_to_project(kind, project, tmp_path):
    add(project, awkward_reports(1, 80), lesion_task())
    copy = Project.open(tmp_path / "copy", create=True)
    bring(copy, *exported(project, kind)[:2], task="lesions")
    assert_same(by_id(project).values(), by_id(copy).values(), TARGETS[kind].holds)


@pytest.mark.parametrize("seed", range(3))
def test_our_jsonl_keeps_everything(seed, project, tmp_path):
    reports = awkward_reports(seed, 80)
    for report in reports[::3]:
        work = report.annotations[0]
        report.meta["nested"] = {"cores": [1, 2.5, None]}
        report.annotations += [
            replace(work, author="ben", status="draft", relations=[]),
            Annotation(task="banff", author="ana", no_answer=["Is there rejection?"]),
            replace(
                work, author="model", status="suggested", spans=[replace(s, score=0.5) for s in work.spans]
            ),
        ]
    add(project, reports, lesion_task())
    copy = Project.open(tmp_path / "copy", create=True)
    bring(copy, *exported(project, "jsonl")[:2])
    assert by_id(copy) == by_id(project)
    assert [(t.name, t.kind) for t in list_tasks(copy)] == [("lesions", "entities"), ("banff", "answers")]
    assert_same(reports[1::3], list(by_id(copy).values())[1::3], (*TARGETS["bioc"].holds, "authors"))


@pytest.mark.parametrize("kind", SHEET_FORMATS)
@pytest.mark.parametrize("size", [1, 3, 200])
def test_spreadsheets_keep_text_ids_and_columns(kind, size, project):
    reports = [replace(report, annotations=[]) for report in awkward_reports(size, size)]
    add(project, reports)
    assert read(*exported(project, kind)[:2]).reports == reports
