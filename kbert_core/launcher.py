"""Starts the app on a project, from a checkout or from an installed wheel."""

import os
import runpy
import sys
from pathlib import Path

PROJECT_VARIABLE = "KBERT_PROJECT"
NO_BROWSER_VARIABLE = "KBERT_NO_BROWSER"


def app_file() -> Path:
    installed = Path(__file__).parent / "_app" / "app.py"
    return installed if installed.exists() else Path(__file__).parent.parent / "app.py"


def serve(project_folder: Path, *, port: int | None = None, open_browser: bool = True) -> None:
    """Serve until interrupted. Without a `port`, the first free one from 8501 is taken."""
    os.environ[PROJECT_VARIABLE] = str(project_folder)
    if not open_browser:
        os.environ[NO_BROWSER_VARIABLE] = "1"
    flags = ["--server.address=127.0.0.1", *([] if port is None else [f"--server.port={port}"])]
    sys.argv = ["streamlit", "run", str(app_file()), *flags]
    runpy.run_module("streamlit", run_name="__main__")
