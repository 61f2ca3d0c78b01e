import os
import threading
from datetime import UTC, datetime, timedelta

import pytest

from annotations.errors import UserError
from annotations.store import backups
from annotations.store.history import report_history
from annotations.store.project import Project
from tests.annotations.samples import HOSPITAL, bring, by_id, contents, label_by_hand, record, zipped


@pytest.fixture(autouse=True)
def filled(project):
    bring(project, "a.csv", HOSPITAL)
    bring(project, "a.jsonl", [record("00017", ("Grade", "Mild"))])
    (project.runs / "one").mkdir()
    (project.runs / "one" / "model.safetensors").write_bytes(b"weights")
    (project.folder / "secret").write_text("the link's token")


def work_in(project):
    return contents(project) | {"backups": []}


def test_a_backup_brings_back_everything_but_the_secret(project, tmp_path):
    backups.write_backup(project, tmp_path / "b.zip")
    copy = backups.restore(tmp_path / "b.zip", tmp_path / "copy")
    assert work_in(copy) == work_in(project)
    assert (copy.runs / "one" / "model.safetensors").read_bytes() == b"weights"
    assert not (copy.folder / "secret").exists()
    if os.name == "posix":
        assert [path.stat().st_mode & 0o77 for path in (tmp_path / "b.zip", copy.folder, copy.database)] == [
            0
        ] * 3


def test_a_backup_made_while_someone_labels_is_of_one_moment(project, tmp_path):
    stop = threading.Event()

    def label():
        while not stop.is_set():
            label_by_hand(project, "00017", "Grade", "severe")

    labeller = threading.Thread(target=label)
    labeller.start()
    try:
        for n in range(4):
            backups.write_backup(project, tmp_path / f"{n}.zip")
    finally:
        stop.set()
        labeller.join()
    sizes = []
    for n in range(4):
        copy = backups.restore(tmp_path / f"{n}.zip", tmp_path / f"copy{n}")
        sizes.append(len(by_id(copy)["00017"].gold("lesions").spans))
        # Each edit adds one span and one version.
        assert len(report_history(copy, 1)) == sizes[-1]
    assert sizes == sorted(sizes)


def test_going_back_can_itself_be_taken_back(project):
    earlier, then = backups.roll(project), by_id(project)
    label_by_hand(project, "00018", "Grade", "No")
    now = by_id(project)
    with pytest.raises(UserError, match="is not empty"):
        backups.restore(earlier, project.folder)
    backups.restore(earlier, project.folder, replace=True)
    assert by_id(project) == then
    backups.restore(backups.rolling_backups(project)[0].path, project.folder, replace=True)
    assert by_id(project) == now != then


@pytest.mark.parametrize("damage", ["cut zip", "cut database", "other zip", "text"])
def test_a_damaged_backup_is_refused_and_changes_nothing(damage, project, tmp_path):
    path = tmp_path / "b.zip"
    backups.write_backup(project, path)
    content = {
        "cut zip": path.read_bytes()[:-50],
        "cut database": backups.roll(project).read_bytes()[:20_000],
        "other zip": zipped({"project.db": ""}),
        "text": b"hello",
    }
    path.write_bytes(content[damage])
    before = contents(project)
    for folder in (project.folder, tmp_path / "new"):
        with pytest.raises(UserError, match="damaged"):
            backups.restore(path, folder, replace=True)
    assert contents(project) == before
    assert sorted(found.name for found in tmp_path.iterdir()) == ["b.zip", "project"]


def test_a_backup_cannot_overwrite_the_database(project):
    with pytest.raises(UserError, match="project's own files"):
        backups.write_backup(project, project.database)


def test_an_automatic_backup_is_due_after_an_hour_and_a_change(project, monkeypatch):
    assert backups.roll_if_due(project)
    monkeypatch.setattr(backups, "ROLLING_SECONDS", 0)
    assert backups.roll_if_due(project) is None
    label_by_hand(project, "00018", "Grade", "No")
    assert backups.roll_if_due(project)
    monkeypatch.undo()
    label_by_hand(project, "00018", "Grade", "core")
    assert backups.roll_if_due(project) is None


def test_the_newest_backups_and_one_for_each_recent_day_are_kept(project):
    project.backups.mkdir()
    start = datetime(2020, 1, 1, tzinfo=UTC)
    for hours in range(0, 240, 8):
        (project.backups / f"{start + timedelta(hours=hours):%Y-%m-%dT%H%M%S.%fZ}.db").touch()
    backups.roll(project)
    kept = [(backup.at.day, backup.at.hour) for backup in backups.rolling_backups(project)[1:]]
    assert kept == [(10, 16), (10, 8), (10, 0), (9, 16), (8, 16), (7, 16), (6, 16), (5, 16)]


def test_a_project_or_backup_from_a_newer_release_is_refused(project, tmp_path):
    with project.write() as db:
        db["_sqlite_migrations"].insert({"migration_set": "kbert", "name": "later", "applied_at": "2999"})
    backups.write_backup(project, tmp_path / "b.zip")
    with pytest.raises(UserError, match="saved by a newer KBERT Studio"):
        Project.open(project.folder)
    with pytest.raises(UserError, match=r"^b\.zip was saved by a newer KBERT Studio"):
        backups.restore(tmp_path / "b.zip", tmp_path / "copy")
