"""A run in a few words."""

from datetime import datetime
from pathlib import Path

from kbert_core import hub
from kbert_core.runs.folder import Run


def title(run: Run) -> str:
    spec = run.spec
    made = datetime.fromisoformat(spec.created)
    base = spec.lineage[0].description
    model = hub.title_of(base) if hub.title_of(base) != base else Path(base).name
    extras = [" + pre-training" for step in spec.lineage[:-1] if step.kind == "pre-training"][:1]
    extras += [f" + {spec.vocabulary}"] if spec.vocabulary else []
    return f"{spec.goal} · {model}{''.join(extras)} · {made.day} {made:%b %H:%M:%S}"


def headline(run: Run) -> str:
    """Empty until the run is done."""
    metrics = run.metrics
    if metrics and run.spec.kind == "pretraining":
        return f"Held-out loss {metrics['dev']['loss_before']:.2f} before, {metrics['dev']['loss']:.2f} after"
    return ", ".join(f"F1 {scores['f1']:.3f} on {split}" for split, scores in metrics.items())
