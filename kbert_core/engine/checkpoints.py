"""Training state on disk."""

import time
from pathlib import Path
from typing import Any

import torch

from annotations.errors import UserError
from annotations.replacing import replacing

# Saving may take this share of a run's time.
TIME_SHARE = 0.04
LEAST_INTERVAL_SECONDS = 2
ASSUMED_BYTES_PER_SECOND = 7e8


class Checkpoint:
    """One file, always whole, that says when it is due to be written again."""

    def __init__(self, path: Path, expected_bytes: int = 0) -> None:
        self.path = path
        self._wait_for(expected_bytes / ASSUMED_BYTES_PER_SECOND)

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        self.path.parent.mkdir(exist_ok=True)
        try:
            with replacing(self.path) as stream:
                torch.save(state, stream)
        except (RuntimeError, OSError) as error:
            raise UserError(
                "A checkpoint could not be written. Free some disk space, then resume."
            ) from error
        self._wait_for(time.monotonic() - started)

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            state: dict[str, Any] = torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception as error:  # What a damaged file raises depends on where the damage is.
            raise UserError(
                f"{self.path} is damaged. Delete its folder to train again from the start."
            ) from error
        return state

    def _wait_for(self, saving_seconds: float) -> None:
        self._due = time.monotonic() + max(saving_seconds / TIME_SHARE, LEAST_INTERVAL_SECONDS)
