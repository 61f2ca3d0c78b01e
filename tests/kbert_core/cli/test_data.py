import gzip
import json

import pytest
from click.testing import CliRunner

from annotations.store.project import Project
from annotations.store.tasks import list_tasks
from kbert_core.cli import main
from tests.annotations.samples import HOSPITAL, SECRET, add, awkward_reports, by_id, lesion_task


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(HOSPITAL + "00020,0099,Cy Vane,left,\n")


def kbert(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in line else result.stdout.splitlines()


def test_an_import_gives_its_account():
    assert kbert("import p a.csv --identifying-column Name --label-column Site --task side --split dev") == [
        "4 reports read, 3 added, 1 set aside. Labels: 3 classified reports.",
        "Set aside: a.csv, row 5. It has no text.",
    ]
    again = kbert("import p a.csv --json")
    assert (again["added"], again["merged"], again["set_aside"][0]["where"]) == (0, 3, "a.csv, row 5")
    report = by_id(Project.open("p"))["00018"]
    assert (report.group, report.split, report.gold("side").classes) == ("0042", "dev", ["right"])


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz"])
def test_jsonl_travels_with_its_task_definitions(name, project, tmp_path):
    task = lesion_task()
    task.guidelines, task.labels[1].short_name = "Mark every lesion.", "Where"
    add(project, awkward_reports(0, 5), task)
    assert kbert(f"export project {name}") == [f"Wrote 5 reports to {name} as jsonl."]
    with (gzip.open if name.endswith(".gz") else open)(tmp_path / name, "rb") as lines:
        assert list(json.loads(next(lines))) == ["id", "text", "group", "split", "meta", "annotations"]
    kbert(f"import copy {name}")
    copy = Project.open("copy")
    assert (by_id(copy), list_tasks(copy)) == (by_id(project), list_tasks(project))


@pytest.mark.parametrize(
    ("out", "kind"),
    [("a.xlsx", "xlsx"), ("a.json", "label-studio"), ("a.xml", "bioc"), ("marks --format brat", "brat")],
)
def test_the_format_follows_the_extension(out, kind, project):
    add(project, awkward_reports(0, 6), lesion_task())
    account = kbert(f"export project {out} --split test --json")
    assert (account["format"], account["reports"]) == (kind, 2)
    assert kbert(f"import copy {out.split()[0]} --json")["added"] == 2


def test_split_undo_backup_and_restore():
    kbert("import p a.csv")
    assert kbert("split p --dev 0 --test 50 --json")["added"].keys() == {"train", "test"}
    kbert("backup p b.zip")
    assert kbert("undo-import p --list --json")["imports"][0]["name"] == "a.csv"
    assert kbert("undo-import p") == ["Undoing the import removed 3 reports."]
    assert kbert("restore b.zip copy") == ["Restored 3 reports into copy."]
    assert kbert("restore b.zip p --replace --json")["reports"] == 3


def test_a_patient_is_deleted_only_with_yes(tmp_path):
    kbert("import p a.csv")
    kbert("backup p b.zip")
    held = f"Still held in: {tmp_path / 'b.zip'}"
    assert kbert("delete-patient p 0042") == ["The patient has 2 reports. Add --yes to delete them.", held]
    assert kbert("delete-patient p 0042 --yes") == ["Deleted 2 reports.", held]
    assert list(by_id(Project.open("p"))) == ["00019"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import new missing.csv", "missing.csv cannot be read"),
        ("import new a.csv --text-column Words", "No single column is named 'Words'"),
        ("import new a.csv --format excel", "no format named 'excel'"),
        ("import new a.csv --format squad", "not valid JSON"),
        ("import new a.csv --encoding klingon", "no encoding named"),
        ("import p a.csv --identifying-column Nmae", "No single column is named 'Nmae'"),
        ("export new a.jsonl", "no project in new"),
        ("export p a.doc", "one of these endings"),
        ("export p nowhere/a.csv", "no folder nowhere"),
        ("export p b.csv --task banff", "no task named 'banff'"),
        ("export p a.conll", "holds only labelled reports"),
        ("export p a.jsonl --per-patient", "are a table"),
        ("split p --dev 80 --test 80", "100"),
        ("backup p p", "is a folder"),
        ("restore a.csv new", "not a backup"),
        ("undo-import p 9", "no such import"),
        ("delete-patient p 9 --yes", "no patient with that id"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(line, cause, tmp_path):
    kbert("import p a.csv")
    result = CliRunner().invoke(main, line.split())
    (message,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in message
    assert SECRET not in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "p"]


def test_a_dry_run_makes_no_project(tmp_path):
    assert kbert("import new a.csv --dry-run")[0].endswith("3 added, 1 set aside. Nothing was changed.")
    assert not (tmp_path / "new").exists()
