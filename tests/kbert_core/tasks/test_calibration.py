import pytest
import torch

from kbert_core.tasks.calibration import best_temperature
from tests.toy_project import fill, toy_report, trained


def test_confidence_comes_to_match_accuracy():
    logits = torch.tensor([[20.0, 0.0]] * 10)
    temperature = best_temperature(logits, torch.tensor([0] * 8 + [1] * 2))
    assert float((logits / temperature).softmax(-1)[0, 0]) == pytest.approx(0.8, abs=0.02)
    assert best_temperature(logits, torch.tensor([0] * 10)) == 1


def test_a_classifier_that_is_often_wrong_on_dev_is_less_sure(project, tiny_bert):
    reports = [toy_report(number) for number in range(100)]
    for report in [report for report in reports if report.split == "dev"][::4]:
        work = report.latest("sort")
        work.classes = ["left" if work.classes == ["right"] else "right"]
    run = trained(fill(project, reports), "sort", tiny_bert)
    sureness = [max(case.predicted.class_scores.values()) for case in run.cases("test")]
    assert run.metrics["test"]["f1"] > 0.9
    assert sum(sureness) / len(sureness) == pytest.approx(0.75, abs=0.1)
