"""The one scorer: any set of annotations against people's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from annotations.records import Annotation, Report, Task
from kbert_core.evaluation.answers import score_answers
from kbert_core.evaluation.classes import score_classes
from kbert_core.evaluation.counts import Case, Evaluation, Row
from kbert_core.evaluation.entities import score_entities, score_relations

_SCORERS = {
    "answers": score_answers,
    "entities": score_entities,
    "relations": score_relations,
    "classes": score_classes,
    "codes": score_classes,
}


def pair_up(task: Task, reports: Iterable[Report], predictions: Iterable[Annotation]) -> list[Case]:
    """A case for each report that people have finished."""
    pairs = zip(reports, predictions, strict=True)
    return [Case(report, gold, predicted) for report, predicted in pairs if (gold := report.gold(task.name))]


def evaluate(kind: str, task: Task, cases: Sequence[Case]) -> Evaluation:
    evaluation = _SCORERS[kind](task, cases)
    evaluation.summary["reports"] = len(cases)
    return evaluation


def break_down(kind: str, task: Task, cases: Sequence[Case], column: str) -> dict[str, Row]:
    """The summary for each value of a metadata column."""
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        value = case.report.meta.get(column)
        groups["" if value is None else str(value)].append(case)
    return {value: evaluate(kind, task, members).summary for value, members in sorted(groups.items())}
