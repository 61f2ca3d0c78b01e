"""The cells of a CSV or TSV file, whatever its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import Cell
from annotations.limits import MAX_LINE_CHARACTERS

SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 300_000
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[\d.]*")

csv.field_size_limit(MAX_LINE_CHARACTERS)


def read_rows(file: InputFile) -> Iterator[list[Cell]]:
    sample = file.text(SAMPLE_CHARACTERS)
    if "\0" in sample[:100]:
        raise UserError(f"{file.name} is not plain text. If it is UTF-16, name that encoding.")
    # Excel reads and writes a first line that names the separator.
    stated = re.match(r'"?sep=(.)"?\r?\n', sample, re.IGNORECASE)
    separator = stated[1] if stated else max(SEPARATORS, key=lambda mark: _regularity(sample, mark))
    unquoted = separator in "\t|" and _never_quotes(sample, separator)
    padded = f'{separator} "' in sample and f'{separator}"' not in sample and separator != "\t"
    reader = csv.reader(
        file.lines(),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=padded,
        strict=True,
    )
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield [] if stated and number == 1 else [_unguarded(cell) for cell in row]
    except csv.Error:
        raise UserError(
            f"Row {number + 1} of {file.name} has a quotation mark that is not closed or not doubled. "
            "The file may be cut short."
        ) from None


def guarded(cell: Cell) -> Cell:
    """A CSV has no types, so only a leading apostrophe stops Excel from running a cell."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell


def _regularity(sample: str, separator: str) -> tuple[bool, float, int]:
    """How well `separator` cuts the sample into rows of one width."""
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))
    share = count / max(widths.total(), 1)
    return share > 0.2, share if share > 0.2 else 0, width if share > 0.2 else 0


def _never_quotes(sample: str, separator: str) -> bool:
    """Database dumps put each row on one line, and a quotation mark in them is only text."""
    lines = [line for line in islice(io.StringIO(sample), 2000) if line.endswith("\n") and line.strip()]
    opened = [cell for line in lines for cell in line.rstrip("\n").split(separator) if cell.startswith('"')]
    stray = any(not re.fullmatch(r'"(?:[^"]|"")*+"\r?', cell) for cell in opened)
    return stray and len({line.count(separator) for line in lines}) == 1
