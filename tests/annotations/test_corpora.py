"""Real files from ../shared. These tests skip where that folder is absent."""

import json

import pytest
from click.testing import CliRunner

from annotations.formats.batch import ReadOptions
from annotations.formats.reading import read_parts
from annotations.store.importing import import_batches
from benchmarks.files import CORPORA, count
from kbert_core.cli import main
from tests.annotations.samples import shared

# Each sample's reports, spans, relations and reports with classes.
SAMPLES = {
    "brat": (3, 48, 25, 0),
    "brat/060-relation_annotation.ann": (1, 10, 1, 0),
    "conll/spacy_ner-sent-per-line.iob": (2, 7, 0, 0),
    "conll/spacy_ner-token-per-line-conll2003.iob": (2, 7, 0, 0),
    "conll/spacy_ner-token-per-line.iob": (1, 7, 0, 0),
    "doccano/upstream_classification_export_example.jsonl": (3, 0, 0, 3),
    "doccano/upstream_overlapping.jsonl": (1, 1, 0, 0),
    "doccano/upstream_relations_export_example.json": (1, 4, 3, 0),
    "doccano/upstream_relations_import.jsonl": (1, 4, 3, 0),
    "label-studio/sdk_choices_2024.json": (1, 0, 0, 1),
    "prodigy/ner_manual_headlines.jsonl": (2, 4, 0, 0),
    "prodigy/relations_bio.jsonl": (4, 8, 4, 0),
    "prodigy/textcat_binary.jsonl": (4, 0, 0, 4),
    "pubtator/tmvar.txt": (1, 5, 0, 0),
    "spacy-docbin/demo.jsonl": (1, 1, 0, 0),
    "spacy-docbin/demo.spacy": (1, 1, 0, 0),
    "squad2/farm_noanswer.json": (1, 0, 0, 0),
    "squad2/farm_train-sample.json": (1, 1, 0, 0),
    "squad2/farm_vanilla.json": (1, 2, 0, 0),
}


def test_awkward_inputs_give_their_expected_results(tmp_path):
    inputs = shared("inputs")
    for name, case in json.loads((inputs / "expected.json").read_bytes()).items():
        folder, out = str(tmp_path / name), tmp_path / "out.jsonl"
        for arguments in (
            ["import", folder, str(inputs / name), *case["options"]],
            ["export", folder, str(out)],
        ):
            assert CliRunner().invoke(main, arguments).exit_code == 0, name
        for line, expected in zip(out.read_bytes().splitlines(), case["documents"], strict=True):
            found = json.loads(line)
            spans = [span for work in found.get("annotations", ()) for span in work["spans"]]
            found["spans"] = [found["text"][span["start"] : span["end"]] for span in spans]
            assert {key: found[key] for key in expected} == expected, name


@pytest.mark.parametrize("name", SAMPLES)
def test_other_tools_samples(name, project):
    account = import_batches(project, read_parts([shared(f"formats/{name}")], ReadOptions()))
    assert (account.added, account.spans, account.relations, account.classified) == SAMPLES[name]
    assert account.set_aside == []


@pytest.mark.parametrize("name", CORPORA)
def test_corpora_have_their_stated_counts(name, tmp_path):
    found, stated = count(CORPORA[name], shared("data"), tmp_path), CORPORA[name].stated
    assert {what: found[what] for what in stated} == stated
    assert found["set aside"] == 0
