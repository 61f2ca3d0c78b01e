"""Accuracy with default settings, beside its peers: `python -m benchmarks.accuracy DATA WORK CASE`.

Projects and runs are kept in WORK. The `trainer` arm takes its reports and settings from the case's
latest `ours` run. Each arm prints one line of JSON.
"""

import argparse
import json
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from annotations.records import SPLITS, Annotation, Report
from annotations.store.project import Project
from benchmarks.corpora import open_corpus
from kbert_core import hub
from kbert_core.evaluation.scoring import evaluate, pair_up
from kbert_core.runs import trainer
from kbert_core.runs.creating import Request, create_run
from kbert_core.runs.folder import Run, list_runs
from kbert_core.tasks.class_choice import choose_classes, class_thresholds
from kbert_core.tasks.classes import ENCODER_RATE_SHARE
from kbert_core.tasks.options import Options
from kbert_core.tasks.thresholds import best_threshold

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FEWEST_CLASS_EPOCHS = 4


@dataclass(frozen=True)
class Case:
    corpus: str
    task: str
    model: str = MINILM
    top_labels: int | None = None


CASES = {
    "phee": Case("phee", "phee", hub.DEFAULT_MODEL),
    "bc5cdr": Case("bc5cdr", "bc5cdr"),
    "bc5cdr-bert": Case("bc5cdr", "bc5cdr", "google-bert/bert-base-cased"),
    "ddi": Case("ddi", "ddi-relations"),
    **{name: Case("kidney", name) for name in ("cancer_type", "laterality", "grade")},
    "litcovid": Case("litcovid", "litcovid"),
    "hallmarks": Case("hallmarks", "hallmarks"),
    "codiesp-50": Case("codiesp", "codiesp", top_labels=50),
    "codiesp": Case("codiesp", "codiesp"),
}


def run_ours(project: Project, request: Request) -> dict[str, Any]:
    run = create_run(project, request)
    if trainer.train(run) != "done":
        raise SystemExit(run.state.message)
    return {split: round(scores["f1"], 4) for split, scores in run.metrics.items()} | run.state.details


def trainer_settings(like: Run) -> dict[str, Any]:
    """Ours, except that a [CLS] head has no warm start, so it needs the full rate and enough epochs."""
    settings = {name: like.state.details[name] for name in ("epochs", "learning_rate", "tokens_per_step")}
    if like.spec.kind in ("classes", "codes"):
        settings["learning_rate"] /= ENCODER_RATE_SHARE
        settings["epochs"] = max(settings["epochs"], FEWEST_CLASS_EPOCHS)
    return settings


def run_trainer(like: Run, **changes: float | None) -> dict[str, Any]:
    from benchmarks.plain_trainer import Baseline

    spec, reports = like.spec, like.reports()
    train, dev, test = ([report for report in reports if report.split == split] for split in SPLITS)
    settings = trainer_settings(like) | {name: value for name, value in changes.items() if value}
    baseline = Baseline(like.starting_model(), spec.task, settings)
    predict = getattr(baseline, "classes" if spec.kind == "codes" else spec.kind)(train)

    def f1(some: list[Report], made: Any) -> float:
        return float(evaluate(spec.kind, spec.task, pair_up(spec.task, some, made)).summary["f1"])

    def at(made: list[Annotation], threshold: float) -> list[Annotation]:
        return [
            choose_classes(spec.task, one.class_scores, threshold) if one.class_scores else one
            for one in made
        ]

    # Like ours, it may choose its threshold on dev.
    tuned = best_threshold(class_thresholds(spec.task), partial(at, predict(dev)), partial(f1, dev))
    on_test = f1(test, at(predict(test), tuned.threshold))
    return {"dev": round(tuned.score, 4), "test": round(on_test, 4), **settings}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("case", choices=CASES)
    parser.add_argument(
        "--arms", nargs="+", choices=["ours", "trainer", "tfidf"], default=["ours", "trainer"]
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--vocab")
    parser.add_argument("--trainer-epochs", type=int, help="fewer epochs for a baseline that is too slow")
    parser.add_argument("--trainer-rate", type=float, help="another rate for one that fails to learn")
    given = parser.parse_args()
    case = CASES[given.case]
    project = open_corpus(case.corpus, given.data, given.work)
    options = Options(top_labels=case.top_labels, seed=given.seed)
    request = Request(task=case.task, model=case.model, vocabulary=given.vocab, options=options)
    for arm in given.arms:
        started, processor = time.monotonic(), time.process_time()
        if arm == "trainer":
            wanted = (case.task, case.model, options, "done")
            runs = [run for run in list_runs(project.runs) if not run.spec.vocabulary]
            like = next(
                r for r in runs if (r.spec.goal, r.spec.model, r.spec.options, r.state.status) == wanted
            )
            result = run_trainer(like, epochs=given.trainer_epochs, learning_rate=given.trainer_rate)
        else:
            result = run_ours(
                project, request if arm == "ours" else replace(request, options=replace(options, method=arm))
            )
        seconds = {
            "seconds": round(time.monotonic() - started),
            "processor_seconds": round(time.process_time() - processor),
        }
        print(json.dumps({"case": given.case, "arm": arm, **result, **seconds}), flush=True)


if __name__ == "__main__":
    main()
