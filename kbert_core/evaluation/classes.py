"""Scores for classes and codes."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from annotations.records import Task
from kbert_core.evaluation.counts import Case, Comparison, Counts, Evaluation, averages, mean, ratio, total

RANKS = (5, 8, 15)


def score_classes(task: Task, cases: Sequence[Case]) -> Evaluation:
    """Only the task's labels are scored, so a run on the commonest codes is judged on those."""
    names = {label.name for label in task.labels}
    compared = Comparison(label.name for label in task.labels)
    mistakes: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for case in cases:
        gold, predicted = set(case.gold.classes) & names, set(case.predicted.classes)
        compared.add(case.report.id, gold, predicted)
        if gold != predicted:
            mistakes[case.report.id] += [(name, "missed") for name in sorted(gold - predicted)]
            mistakes[case.report.id] += [(name, "spurious") for name in sorted(predicted - gold)]
    summary = averages(list(compared.counts.values())) | {
        "accuracy": ratio(compared.all_right, compared.cases)
    }
    if task.kind == "codes":
        summary |= {
            f"precision_at_{rank}": mean([_precision_at(rank, case) for case in cases]) for rank in RANKS
        }
        summary["chapters"] = _by_chapter(task, compared)
    return Evaluation(
        summary=summary,
        labels={name: row for name, row in compared.rows().items() if row["support"] or row["predicted"]},
        confusions={"": compared.cells},
        mistakes=mistakes,
    )


def precision_recall_curve(name: str, cases: Sequence[Case]) -> list[tuple[float, float, float]]:
    """Threshold, recall and precision at each score that the model gave to the class, highest first."""
    ranked = sorted(
        ((c.predicted.class_scores.get(name, 0), name in c.gold.classes) for c in cases), reverse=True
    )
    support = sum(right for _, right in ranked)
    points, hits, taken = [], 0, 0
    for score, tied in groupby(ranked, key=lambda pair: pair[0]):
        outcomes = [right for _, right in tied]
        hits, taken = hits + sum(outcomes), taken + len(outcomes)
        points.append((score, ratio(hits, support) or 0.0, hits / taken))
    return points


def _precision_at(rank: int, case: Case) -> float:
    scores = case.predicted.class_scores
    return len(set(sorted(scores, key=lambda name: -scores[name])[:rank]) & set(case.gold.classes)) / rank


def _by_chapter(task: Task, compared: Comparison) -> dict[str, object]:
    chapters: dict[str, list[Counts]] = defaultdict(list)
    for label in task.labels:
        if label.chapter:
            chapters[label.chapter].append(compared.counts[label.name])
    return {chapter: total(counts).row() for chapter, counts in sorted(chapters.items())}
