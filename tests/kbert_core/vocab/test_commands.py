import json

import pytest
from click.testing import CliRunner

from kbert_core.cli import main
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.kbert_core.vocab.samples import TERMS, pieces


@pytest.fixture
def kbert(project, tmp_path, monkeypatch):
    """Runs a command on a project of six reports on timolol, and six test reports on sirolimus."""
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "reports.jsonl").open("w") as file:
        for n in range(12):
            drug, split = ("timolol", "train") if n < 6 else ("sirolimus", "test")
            span = {"label": "Which medication?", "start": 0, "end": len(drug), "text": drug}
            annotation = {"task": "drugs", "author": "ana", "status": "done", "spans": [span]}
            report = {"id": str(n), "text": f"{drug} for {n}", "split": split, "annotations": [annotation]}
            print(json.dumps(report), file=file)
    for name, terms in TERMS.items():
        (tmp_path / f"{name}.txt").write_text("\n".join(terms))

    def run(command, *arguments):
        return CliRunner().invoke(
            main, [command, str(project.folder), *map(str, arguments)], catch_exceptions=False
        )

    assert run("import", "reports.jsonl").exit_code == 0
    return run


def test_keywords_then_tokenize(kbert, tiny_folder):
    built = kbert("vocab", "mine", "--keywords", "fibrosis", "T-cell", "--base", tiny_folder, "--json")
    assert json.loads(built.stdout)["added"] == 2
    split = kbert("tokenize", "mild T-cell fibrosis", "--tokenizer", "mine", "--json")
    assert json.loads(split.stdout)["pieces"] == ["mild", "T-cell", "fibrosis"]
    assert kbert("tokenize", "tubular", "--tokenizer", tiny_folder).stdout == "tub ##ular\n"


@pytest.mark.parametrize(
    ("options", "shortened"),
    [
        ("--from-questions", {"medication"}),
        ("--from-corpus 10", {"timolol"}),
        ("--from-labels drugs --without knowledge-bpe", {"timolol"}),
        ("--terms Drug=Drug.txt --in-reports --without knowledge-bpe pool", {"timolol"}),
        (
            "--terms Drug=Drug.txt Disease=Disease.txt --without knowledge-bpe",
            {"timolol", "sirolimus", "sarcoma"},
        ),
        ("--terms Drug=Drug.txt --threshold 0", set()),
    ],
)
def test_each_source(kbert, project, tiny, tiny_folder, options, shortened):
    assert kbert("vocab", "mine", "--base", tiny_folder, *options.split()).exit_code == 0
    built = load_tokenizer(project.vocabularies / "mine")
    words = {"medication", "timolol", "sirolimus", "sarcoma"}
    assert {word for word in words if len(pieces(built, word)) < len(pieces(tiny, word))} == shortened


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "exactly one of"),
        ("--keywords a --from-corpus 5", "exactly one of"),
        ("--keywords fibrosis --threshold 0", "--threshold does not go with --keywords"),
        ("--keywords mild", "nothing to add"),
        ("--terms Drug.txt", "TYPE=FILE"),
        ("--terms Drug=absent.txt", "cannot be read"),
        ("--from-corpus 5 --min-patients 7", "7 or more patients"),
        ("--from-corpus 5 --min-patients 4", "at least 5 patients"),
        ("--from-labels drugs --min-patients 0", "at least 5 patients"),
        ("--from-labels absent", "no task named"),
    ],
)
def test_a_mistake_gets_one_line(kbert, project, tiny_folder, options, cause):
    result = kbert("vocab", "mine", "--base", tiny_folder, *options.split())
    assert result.exit_code != 0
    [line] = result.stderr.splitlines()
    assert cause in line
    assert list(project.vocabularies.iterdir()) == []
