"""What every classifier shares: which classes it learns, and how probabilities become classes."""

from collections import Counter
from collections.abc import Mapping, Sequence

from annotations.errors import UserError
from annotations.records import Annotation, Report, Task

# Scores are kept for this many of the likeliest classes, for ranking and for curves.
SCORES_KEPT = 64
MULTI_LABEL_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.25, 0.2, 0.8, 0.15, 0.1, 0.05)


def is_multi_label(task: Task) -> bool:
    return task.multi_label or task.kind == "codes"


def class_thresholds(task: Task) -> Sequence[float]:
    return MULTI_LABEL_THRESHOLDS if is_multi_label(task) else MULTI_LABEL_THRESHOLDS[:1]


def count_classes(reports: Sequence[Report], task: Task) -> dict[str, int]:
    """The classes to learn, commonest first, with their numbers of training reports."""
    known = {label.name for label in task.labels}
    counts = Counter(
        name for r in reports if (gold := r.gold(task.name)) for name in known.intersection(gold.classes)
    )
    if len(counts) < (1 if is_multi_label(task) else 2):
        raise UserError(
            "The training reports have only one class or none, so there is nothing to tell apart."
        )
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def choose_classes(task: Task, probabilities: Mapping[str, float], threshold: float) -> Annotation:
    ranked = sorted(probabilities, key=lambda name: -probabilities[name])
    chosen = (
        [name for name in ranked if probabilities[name] >= threshold] if is_multi_label(task) else ranked[:1]
    )
    scores = {name: round(probabilities[name], 4) for name in ranked[: max(SCORES_KEPT, len(chosen))]}
    return Annotation(task=task.name, status="suggested", classes=chosen, class_scores=scores)
