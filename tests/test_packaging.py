import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import httpx
import pytest

from benchmarks.serving import Server

ROOT = Path(__file__).parent.parent
SOURCES = ("annotations", "kbert_core", "pages", ".streamlit")


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    """Built from a copy of the checkout in which someone has left patients' files."""
    copy = tmp_path_factory.mktemp("checkout")
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name)
        (copy / name / "stray.csv").write_text("id,text")
    for name in ("app.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    (copy / "stray.csv").write_text("id,text")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation"], cwd=copy, check=True, capture_output=True
    )
    return next(copy.glob("dist/*.tar.gz")), next(copy.glob("dist/*.whl"))


def test_no_stray_file_is_published_and_no_source_is_missing(archives):
    with tarfile.open(archives[0]) as source, zipfile.ZipFile(archives[1]) as wheel:
        assert [
            name for name in source.getnames() + wheel.namelist() if "stray" in name or name.endswith(".pyc")
        ] == []
        packed = {name.removeprefix("kbert_core/_app/") for name in wheel.namelist()}
        assert {name.partition("/")[0].partition("-")[0] for name in wheel.namelist()} == {
            "annotations",
            "kbert_core",
            "kbert_studio",
        }
    files = (path for name in SOURCES for path in (ROOT / name).rglob("*") if path.is_file())
    assert {
        path.relative_to(ROOT).as_posix() for path in files if path.suffix not in (".pyc", ".ts")
    } <= packed


def test_the_wheel_serves_the_demo_and_trains_outside_the_checkout(
    archives, tmp_path, tiny_bert, monkeypatch
):
    with zipfile.ZipFile(archives[1]) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    kbert, folder = [sys.executable, "-m", "kbert_core"], tmp_path / "demo"
    with (
        Server(folder, [*kbert, "demo", str(folder), "--port=0"]) as server,
        httpx.Client(trust_env=False) as client,
    ):
        assert client.get(server.link, follow_redirects=True).status_code == 200
    where = [sys.executable, "-c", "from kbert_core.launcher import app_file; print(app_file())"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(os.fspath(tmp_path / "site"))
    train = [*kbert, "train", str(folder), "--task=banff", f"--model={tiny_bert}", "--epochs=1"]
    assert "on test" in subprocess.check_output(train, cwd=tmp_path, text=True)
