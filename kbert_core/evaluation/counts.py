"""Hits and misses, the scores that follow from them, and the result that every scorer returns."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from annotations.records import Annotation, Report

Row = dict[str, Any]
# What people said and what the model said. None is "nothing".
Cell = tuple[str | None, str | None]
Z_95 = 1.959964


@dataclass(frozen=True)
class Case:
    report: Report
    gold: Annotation
    predicted: Annotation


@dataclass
class Counts:
    hits: int = 0
    false_alarms: int = 0
    misses: int = 0

    def add(self, *, gold: int, predicted: int, right: int) -> None:
        self.hits += right
        self.false_alarms += predicted - right
        self.misses += gold - right

    @property
    def f1(self) -> float:
        return ratio(2 * self.hits, 2 * self.hits + self.false_alarms + self.misses) or 0.0

    def row(self, cases: int | None = None) -> Row:
        """With the number of `cases` that could each have been a hit, specificity too."""
        support, predicted = self.hits + self.misses, self.hits + self.false_alarms
        shares = {"precision": (self.hits, predicted), "recall": (self.hits, support)}
        if cases is not None:
            shares["specificity"] = (cases - support - self.false_alarms, cases - support)
        # F1 is 2J / (1 + J), and the Jaccard index J is a plain proportion.
        jaccard = wilson(self.hits, support + self.false_alarms)
        return {
            **{name: ratio(*share) for name, share in shares.items()},
            "f1": self.f1 if jaccard else None,
            **{f"{name}_interval": wilson(*share) for name, share in shares.items()},
            "f1_interval": jaccard and [2 * bound / (1 + bound) for bound in jaccard],
            "support": support,
            "predicted": predicted,
        }


class Comparison:
    """Sets of classes or values, compared report by report."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.counts = defaultdict(Counts, {name: Counts() for name in names})
        self.cells: dict[Cell, list[str]] = defaultdict(list)
        self.cases = self.all_right = 0

    def add(self, report_id: str, gold: Set[str], predicted: Set[str]) -> None:
        self.cases += 1
        self.all_right += gold == predicted
        for name in sorted(gold | predicted):
            self.counts[name].add(
                gold=name in gold, predicted=name in predicted, right=name in gold & predicted
            )
        agreed: list[Cell] = [(name, name) for name in gold & predicted]
        confused = zip_longest(sorted(gold - predicted), sorted(predicted - gold))
        for cell in [*agreed, *confused] or [(None, None)]:
            self.cells[cell].append(report_id)

    def rows(self) -> dict[str, Row]:
        return {name: counts.row(self.cases) for name, counts in self.counts.items()}


@dataclass(kw_only=True)
class Evaluation:
    """`summary`, `labels` and `values` are plain data. The rest points at reports by id."""

    summary: Row
    labels: dict[str, Row]
    values: dict[str, dict[str, Row]] = field(default_factory=dict)
    # By the label whose values are confused, or "" for the labels themselves.
    confusions: dict[str, dict[Cell, list[str]]] = field(default_factory=dict)
    # For each report, a (label, kind of mistake) for each mistake.
    mistakes: dict[str, list[tuple[str, str]]] = field(default_factory=dict)

    def to_json(self) -> Row:
        return self.summary | {"labels": self.labels, "values": self.values}


def total(counts: Iterable[Counts]) -> Counts:
    summed = Counts()
    for part in counts:
        summed.add(gold=part.hits + part.misses, predicted=part.hits + part.false_alarms, right=part.hits)
    return summed


def averages(counts: Sequence[Counts]) -> Row:
    """Micro scores under their plain names. Macro and weighted ones are over the labels in the gold."""
    present = [row for row in (part.row() for part in counts) if row["support"]]
    summary = total(counts).row() | {"f1": total(counts).f1}
    for name in ("precision", "recall", "f1"):
        summary[f"macro_{name}"] = mean([row[name] or 0 for row in present])
        weighted = sum((row[name] or 0) * row["support"] for row in present)
        summary[f"weighted_{name}"] = ratio(weighted, summary["support"])
    return summary


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def mean(values: Sequence[float]) -> float | None:
    return ratio(sum(values), len(values))


def wilson(successes: int, trials: int) -> list[float] | None:
    """The 95% interval of a proportion. It stays honest at 0 of 3 and at 3 of 3."""
    if not trials:
        return None
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    return [min(max((centre + sign * spread) / (trials + Z_95**2), 0), 1) for sign in (-1, 1)]
