"""The error that users are meant to read."""


class UserError(Exception):
    """A problem that the user can fix. Its message is one line, names the cause and holds no report text."""
