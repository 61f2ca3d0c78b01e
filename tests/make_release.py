"""`python -m tests.make_release VERSION` saves a synthetic project that every later release must open."""

import json
import sys
import tempfile
from pathlib import Path

from annotations.records import to_json
from annotations.store.backups import write_backup
from annotations.store.project import Project
from annotations.store.reports import iter_reports
from annotations.store.tasks import list_tasks
from kbert_core.runs.applying import apply_to_project
from kbert_core.vocab.build import Target, build_from_keywords, build_from_terms
from kbert_core.vocab.folder import list_vocabularies
from kbert_core.vocab.knowledge import KSettings
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.kbert_core.vocab.samples import TERMS
from tests.tiny_models import make_tiny_model
from tests.toy_project import fill, toy_report, trained

RELEASES = Path(__file__).parent / "releases"
SENTENCE = "mild fibrosis on timolol"


def contents(project):
    """What a user would miss if it were lost, as plain data."""
    tokenizers = {
        info.name: load_tokenizer(project.vocabularies / info.name)
        for info in list_vocabularies(project.vocabularies)
    }
    found = {
        "tasks": [to_json(task) for task in list_tasks(project)],
        "reports": [to_json(report) for report in iter_reports(project)],
        "ids": {name: tokenizer.encode([SENTENCE])[0].ids for name, tokenizer in tokenizers.items()},
    }
    return json.loads(json.dumps(found))


def main(version):
    RELEASES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        model = make_tiny_model(Path(scratch) / "tiny-bert")
        project = Project.open(Path(scratch) / "project", create=True)
        fill(project, [toy_report(number) for number in range(40)])
        place = {"parent": project.vocabularies, "model": str(model)}
        build_from_keywords(Target(name="keywords", **place), ["fibrosis"])
        build_from_terms(Target(name="terms", **place), TERMS, KSettings())
        settings = {"precision": "fp32", "epochs": 30}
        apply_to_project(project, trained(project, "ask", model, vocabulary="terms", **settings))
        for task in ("find", "find-relations", "code"):
            trained(project, task, model, **settings)
        trained(project, "sort", model, method="tfidf")
        (RELEASES / f"{version}.json").write_text(json.dumps(contents(project)) + "\n")
        write_backup(project, RELEASES / f"{version}.zip")


if __name__ == "__main__":
    main(sys.argv[1])
