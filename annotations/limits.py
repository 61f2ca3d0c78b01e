"""Sizes past which input is refused. Each is far above real use."""

MAX_FILE_BYTES = 2_000_000_000
MAX_REPORT_CHARACTERS = 2_000_000
MAX_SPANS_PER_REPORT = 20_000
MAX_COLUMNS = 2_000
