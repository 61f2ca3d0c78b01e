"""Runs take turns, in the order in which they were started. Each waits in a light process of its own."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

import kbert_core
from annotations.errors import UserError
from kbert_core.runs.folder import Run, list_runs

POLL_SECONDS = 0.5
# On Windows: CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP.
_DETACHED_FLAGS = 0x08000200 if sys.platform == "win32" else 0


def start(run: Run) -> None:
    """Start or resume the run in a process that outlives this one. Returns once it is in the queue."""
    before = run.state
    if before.status == "done" or run.is_alive:
        return
    command, environment = own_python("kbert_core.runs.trainer")
    with (run.folder / "log.txt").open("ab") as log:
        process = subprocess.Popen(
            [*command, str(run.folder)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
            creationflags=_DETACHED_FLAGS,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    while process.returncode is None and run.state.queued_at == before.queued_at:
        time.sleep(0.02)
    if run.state.queued_at == before.queued_at:
        raise UserError(f"The trainer could not start. {run.folder / 'log.txt'} says why.")


def own_python(module: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment that run one of our modules from this very code, installed or not."""
    paths = [str(Path(kbert_core.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    return [sys.executable, "-P", "-m", module], {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }


def stop(run: Run) -> None:
    """Ask the run to save where it is and end. It does so after its current step."""
    run.stop_flag.touch()


@contextmanager
def taking_turn(run: Run) -> Iterator[bool]:
    """Wait until the project's other runs have had their turns. False if asked to stop meanwhile."""
    machine = FileLock(run.folder.parent / "queue.lock")
    while not run.stop_flag.exists():
        try:
            if _is_first(run):
                with machine.acquire(blocking=False):
                    yield True
                    return
        except Timeout:
            pass
        time.sleep(POLL_SECONDS)
    yield False


def _is_first(run: Run) -> bool:
    since = run.state.queued_at
    states = (other.state for other in list_runs(run.folder.parent) if other != run)
    return not any(state.status == "queued" and state.queued_at < since for state in states)
