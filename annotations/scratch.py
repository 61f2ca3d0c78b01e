"""Room for unfinished files. They hold reports, so they stay beside their destination and never linger."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".kbert-unfinished-"


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A private folder that goes when the block ends. Any that a killed process left in `folder` goes now."""
    for lock in folder.glob(f"{_PREFIX}*/lock"):
        # Still in use, or someone else's.
        with suppress(OSError):
            with FileLock(lock, timeout=0):
                pass
            shutil.rmtree(lock.parent)
    with tempfile.TemporaryDirectory(dir=folder, prefix=_PREFIX) as name, FileLock(Path(name, "lock")):
        yield Path(name)
