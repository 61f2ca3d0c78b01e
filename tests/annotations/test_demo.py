import pytest

from annotations.demo import open_demo
from annotations.errors import UserError
from annotations.numbers import parse_number
from annotations.store.reports import count_by_split, count_progress, iter_reports
from annotations.store.tasks import list_tasks
from annotations.synthetic import synthetic_reports
from annotations.templates import FIBROSIS, transplant_biopsy
from tests.toy_project import fill


def test_synthetic_reports_say_so_and_their_answers_are_in_their_text():
    task, reports = transplant_biopsy(), synthetic_reports(300, "banff")
    assert len({report.text for report in reports}) == 300
    used = set()
    for report in reports:
        gold = report.gold("banff")
        assert report.text.startswith("SYNTHETIC REPORT")
        assert gold.settled == {label.name for label in task.labels}
        for span in gold.spans:
            assert span.text == span.read(report.text) == span.text.strip()
            assert span.label != FIBROSIS or parse_number(span.text) == span.value
            used.add((span.label, span.value))
    assert used >= {(label.name, value) for label in task.labels for value in label.values}


def test_the_demo_is_made_once_and_is_mostly_labelled(tmp_path):
    first = list(iter_reports(open_demo(tmp_path)))
    project = open_demo(tmp_path)
    assert list(iter_reports(project)) == first
    assert set(count_by_split(project)) == {"train", "dev", "test"}
    assert count_progress(project, list_tasks(project)[0]) == {"done": 220, "to do": 20}


def test_the_demo_is_never_mixed_into_other_reports(project):
    with pytest.raises(UserError, match="already holds other reports"):
        open_demo(fill(project).folder)
