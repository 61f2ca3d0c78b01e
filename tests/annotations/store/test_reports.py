"""Searching, duplicates and the split."""

import random
from collections import Counter

import pytest

from annotations.records import Annotation, Report
from annotations.store.project import Project
from annotations.store.reports import ReportFilter, count_progress, iter_reports
from annotations.store.splitting import split_project, split_warnings
from annotations.store.tasks import get_task
from tests.annotations.samples import HOSPITAL, SECRET, add, bring, by_id, record


def prose(seed):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("aeiostnrlkm", k=6)) for _ in range(150))


def cohort():
    """Two reports for each of 100 patients, one in five of whom has the rare class."""
    return [
        Report(
            id=f"r{n}",
            text=prose(n),
            group=f"p{n // 2}",
            annotations=[Annotation(task="dx", classes=["rare" if n < 40 else "common"])],
        )
        for n in range(200)
    ]


def found(project, **conditions):
    return [report.id for report in iter_reports(project, ReportFilter(**conditions))]


@pytest.mark.parametrize(
    ("search", "ids"),
    [
        ("TUBUL", ["00017"]),
        ("fibrosis mild", ["00017"]),
        ('"fibrosis mild"', []),
        ('"no rejection"', ["00018"]),
        ("C4d+", ["00019"]),
        ("C4d-", []),
        ("0042", ["00017", "00018"]),
        ("Quill", []),
        ("'; drop table reports; --", []),
        ('" NEAR( * OR', []),
    ],
)
def test_search(search, ids, project):
    bring(project, "a.csv", HOSPITAL)
    assert found(project, search=search) == ids


def test_filters(project):
    bring(project, "a.csv", HOSPITAL)
    bring(
        project, "a.jsonl", [record("00017", ("Lesion", SECRET)), record("x", status="skipped", split="dev")]
    )
    task = get_task(project, "lesions")
    assert count_progress(project, task) == {"done": 1, "skipped": 1, "to do": 2}
    assert found(project, task=task, label_id=task.labels[0].id) == ["00017"]
    assert found(project, task=task, progress=["to do"], meta=("Site", "left")) == ["00019"]
    assert found(project, duplicates=True) == ["00017", "x"]


def test_the_split_keeps_patients_together_spreads_classes_and_is_frozen(project):
    add(project, cohort())
    assert split_project(project) == {"train": 140, "dev": 30, "test": 30}
    reports = by_id(project)
    assert len({(report.group, report.split) for report in reports.values()}) == 100
    assert Counter(reports[f"r{n}"].split for n in range(40)) == {"train": 28, "dev": 6, "test": 6}
    assert split_warnings(project) == []
    assert (split_project(project, {"test": 1}, seed=1), by_id(project)) == ({}, reports)


def test_the_split_does_not_depend_on_the_order_of_import(project, tmp_path):
    other = Project.open(tmp_path / "other", create=True)
    for target, reports in ((project, cohort()), (other, cohort()[::-1])):
        add(target, reports)
        split_project(target)
    assert by_id(project) == by_id(other)


def test_near_duplicates_are_flagged_and_stay_on_one_side(project):
    copies = [Report(id=f"copy{n}", text=f"AMENDED {prose(n).upper()} Signed again.") for n in range(30)]
    account = add(project, cohort() + copies)
    assert [note.where for note in account.duplicates] == [f"sample, copy{n}" for n in range(30)]
    split_project(project)
    reports = by_id(project)
    assert [reports[f"copy{n}"].split for n in range(30)] == [reports[f"r{n}"].split for n in range(30)]


def test_a_new_report_follows_its_patient_or_its_twin(project):
    add(project, [Report(id="a", text=prose(0), group="p", split="test")])
    late = [
        Report(id="b", text=prose(1), group="p"),
        Report(id="c", text=prose(0)),
        Report(id="d", text=prose(2)),
    ]
    add(project, late)
    assert [report.split for report in by_id(project).values()] == ["test", "test", "test", None]


def test_a_files_own_split_is_kept_with_a_warning_if_it_leaks(project):
    account = add(
        project, [Report(id=split, text=prose(split), group="p", split=split) for split in ("train", "test")]
    )
    assert account.warnings == ["The splits share 1 patient, which may flatter test scores."]


def test_a_class_with_few_test_cases_is_warned_of(project):
    add(project, cohort()[30:])
    split_project(project)
    (warning,) = split_warnings(project)
    assert "rare (" in warning
    assert "common" not in warning
