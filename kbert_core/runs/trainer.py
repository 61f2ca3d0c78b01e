"""`python -m kbert_core.runs.trainer RUN` trains or resumes a run. It needs only torch and transformers."""

import sys
import time
from collections.abc import Callable

from filelock import Timeout

from annotations.errors import UserError, describe_safely
from kbert_core.runs.folder import Run, Status
from kbert_core.runs.progress import Point, ProgressWriter
from kbert_core.runs.queue import taking_turn

# Long enough to outlast a page that is checking whether the run is alive.
LOCK_WAIT_SECONDS = 2


def train(run: Run, watch: Callable[[Point], None] | None = None) -> Status:
    """Wait for the run's turn, take it as far as it goes, and record how it ended."""
    try:
        lock = run.lock().acquire(timeout=LOCK_WAIT_SECONDS)
    except Timeout:
        raise UserError(f"The run {run.name} is already under way.") from None
    with lock:
        if run.state.status != "done":
            run.stop_flag.unlink(missing_ok=True)
            run.update(status="queued", message="", queued_at=time.time())
            with taking_turn(run) as has_turn:
                started = time.monotonic()
                status, message = _attempt(run, watch) if has_turn else ("stopped", "")
                run.update(
                    status=status, message=message, seconds=run.state.seconds + time.monotonic() - started
                )
        return run.state.status


def _attempt(run: Run, watch: Callable[[Point], None] | None) -> tuple[Status, str]:
    run.update(status="running", message="Loading the model")
    try:
        # Only now, so that a waiting run takes little memory.
        from kbert_core.runs.training import carry_out

        return ("done" if carry_out(run, ProgressWriter(run, watch)) else "stopped"), ""
    except KeyboardInterrupt:
        return "stopped", ""
    except UserError as error:
        return "failed", str(error)
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            return "failed", f"A file could not be read or written: {error.strerror}."
        with (run.folder / "log.txt").open("a", encoding="utf-8") as log:
            print(describe_safely(error), file=log)
        return "failed", f"Something went wrong ({type(error).__name__}). The run's log.txt shows where."


def main(arguments: list[str]) -> str | None:
    """What went wrong, if anything."""
    if len(arguments) != 1:
        return "Usage: python -m kbert_core.runs.trainer RUN"
    try:
        run = Run.open(arguments[0])
        return run.state.message if train(run) == "failed" else None
    except UserError as error:
        return str(error)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
