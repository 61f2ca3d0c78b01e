"""Errors that can be shown and logged without giving away a report."""

import traceback


class UserError(Exception):
    """A problem that the user can fix. Its message is one line, names the cause and holds no report text."""


def describe_safely(error: BaseException) -> str:
    """Where an unexpected error came from, without its message, which might quote a report."""
    return f"{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}"
