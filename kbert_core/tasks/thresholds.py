"""Choosing, on dev, how sure a model must be before it speaks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from annotations.records import Annotation

Scorer = Callable[[Sequence[Annotation]], float]


@dataclass(frozen=True)
class Tuned:
    threshold: float
    score: float
    predictions: list[Annotation]


def best_threshold(
    thresholds: Sequence[float], decode: Callable[[float], list[Annotation]], scorer: Scorer
) -> Tuned:
    """A tie goes to the earlier threshold."""
    attempts = ((threshold, decode(threshold)) for threshold in thresholds)
    return max((Tuned(at, scorer(made), made) for at, made in attempts), key=lambda tuned: tuned.score)
