"""Identifying columns, and deleting a patient."""

import io
import json
import zipfile

import pytest

from annotations.errors import UserError
from annotations.exporting import EXPORT_FORMATS
from annotations.store.backups import roll, write_backup
from annotations.store.identifying import list_columns, set_identifying
from annotations.store.patients import delete_patient, find_patient
from annotations.store.reports import meta_values
from annotations.store.undoing import undo_import
from tests.annotations.samples import HOSPITAL, TEXT, bring, by_id, contents, exported, read, record

LAST_TEXT = HOSPITAL.splitlines()[-1].split(",")[-1]


def test_a_likely_identifying_column_is_pointed_out_and_can_be_hidden(project):
    assert '"Name"' in bring(project, "a.csv", HOSPITAL).warnings[0]
    set_identifying(project, ["name"])
    assert list_columns(project) == {"Accession": False, "MRN": False, "Name": True, "Site": False}
    assert by_id(project)["00017"].meta == {"Site": "left"}
    assert list(meta_values(project, most=9)) == ["Site"]


def test_a_misspelt_identifying_column_stops_the_import(project):
    with pytest.raises(UserError, match="No single column is named 'Nmae'"):
        bring(project, "a.csv", HOSPITAL, identifying=["Nmae"])
    assert by_id(project) == {}


@pytest.mark.parametrize("kind", EXPORT_FORMATS)
def test_no_export_holds_an_identifying_column(kind, project):
    bring(
        project, "a.csv", HOSPITAL + "00020,0042,Ada Quill,left,\n", identifying=["Name", "MRN", "Accession"]
    )
    bring(project, "a.jsonl", [record("00017", ("Grade", "Mild"))])
    name, content, account = exported(project, kind)
    batch = read(name, content)
    seen = repr(batch.rows).split("'")
    assert not {"Ada Quill", "0042", "00017", "00020"}.intersection(seen)
    assert "Quill" not in repr(batch.rows)
    assert account.losses["identifying columns are left out"] == 3
    if kind == "brat":
        assert "00017" not in "".join(zipfile.ZipFile(io.BytesIO(content)).namelist())


def test_stand_ins_keep_a_patients_reports_together_and_the_real_ids_can_be_asked_for(project):
    bring(project, "a.csv", HOSPITAL, identifying=["Name", "MRN"])
    first, second, third = (report.group for report in read(*exported(project, "jsonl")[:2]).reports)
    assert first == second != third
    asked = read(*exported(project, "jsonl", identifying=True)[:2]).reports[0]
    assert (asked.group, asked.meta["Name"]) == ("0042", "Ada Quill")


def test_deleting_a_patient_leaves_no_trace_in_the_database_and_lists_the_copies(project, tmp_path):
    bring(project, "early.csv", "".join(HOSPITAL.splitlines(keepends=True)[:3]))
    roll(project)
    write_backup(project, tmp_path / "early.zip")
    bring(project, "a.csv", HOSPITAL)
    bring(project, "a.jsonl", [record("00019", ("Lesion", "change"), text=LAST_TEXT)])
    holding = roll(project)
    write_backup(project, tmp_path / "late.zip")
    for run, report in (("with", {"id": "00019", "group": "0077"}), ("without", {"id": "1", "text": "0077"})):
        (project.runs / run).mkdir()
        (project.runs / run / "data.jsonl").write_text(json.dumps(report) + "\n")

    deleted = delete_patient(project, "0077")

    assert deleted.reports == ["00019"]
    for copies in (deleted, find_patient(project, "0077")):
        assert (copies.runs, copies.rolling_backups) == ([project.runs / "with"], [holding])
        assert copies.saved_backups == [tmp_path / "late.zip"]
    assert (list(by_id(project)), contents(project)["history"]) == (["00017", "00018"], [])
    on_disk = b"".join(path.read_bytes() for path in project.folder.glob("project.db*")).lower()
    assert TEXT.lower().encode() in on_disk
    assert [word for word in (b"anthogranulomatous", b"zephyr") if word in on_disk] == []
    with pytest.raises(UserError, match="no patient with that id"):
        delete_patient(project, "0077")


def test_a_row_that_was_set_aside_is_deleted_too(project):
    bring(project, "a.csv", HOSPITAL + "00020,0099,Cy Vane,left,\n")
    assert b"Cy Vane" in exported(project, "csv")[1]
    delete_patient(project, "0099")
    assert b"Cy Vane" not in project.database.read_bytes()


def test_a_backup_from_before_an_undone_import_is_listed(project, tmp_path):
    bring(project, "a.csv", HOSPITAL)
    write_backup(project, tmp_path / "b.zip")
    undo_import(project, 1)
    bring(project, "a.csv", HOSPITAL)
    assert find_patient(project, "0077").saved_backups == [tmp_path / "b.zip"]
