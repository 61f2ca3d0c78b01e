"""Rows and columns from a CSV, TSV or Excel file, however it was saved."""

import csv
import datetime
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import python_calamine

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.limits import MAX_COLUMNS, MAX_FILE_BYTES

Cell = str | int | float

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = ",;\t|"
SAMPLE_CHARACTERS = 300_000
HEADER_SEARCH_ROWS = 30
LONGEST_COLUMN_NAME = 120

csv.field_size_limit(MAX_FILE_BYTES)


@dataclass(kw_only=True)
class Table:
    columns: list[str]
    # By row number, as a spreadsheet shows it. Blank rows are left out, and all rows are as wide as the header.
    rows: dict[int, list[Cell]]
    header_row: int = 1
    sheets: list[str] = field(default_factory=list)

    def index_of(self, column: str) -> int:
        """Case and spacing do not matter, unless they are all that tells two columns apart."""
        if column in self.columns:
            return self.columns.index(column)
        matches = [n for n, name in enumerate(self.columns) if name_key(name) == name_key(column)]
        if len(matches) != 1:
            # Without a header row these "names" would be a report, which must not appear in a message.
            known = ", ".join(name if len(name.split()) <= 4 else "…" for name in self.columns[:30])
            raise UserError(f"No single column is named {column!r}. The columns are: {known}.")
        return matches[0]


def name_key(name: Cell) -> str:
    return re.sub(r"[\s_.-]+", "", str(name)).casefold()


def read_table(file: InputFile, *, sheet: str | None = None, expected: Sequence[str] = ()) -> Table:
    """Read a table, skipping any title above it. The names in `expected` help to find the header."""
    cells, sheets = _read_workbook(file, sheet) if file.suffix in WORKBOOK_SUFFIXES else (_read_csv(file), [])
    rows = {number: row for number, row in enumerate(cells, 1) if _filled(row)}
    if not rows:
        raise UserError(f"{file.name} is empty.")
    header_row = _find_header(rows, expected)
    header = rows[header_row]
    body = {number: row for number, row in rows.items() if number > header_row and row != header}
    for number, row in body.items():
        if _filled(row[len(header) :]):
            raise UserError(
                f"Row {number} of {file.name} has {len(row)} cells but the header has {len(header)}. "
                "Put quotes around text that holds the separator, or save the file as .xlsx."
            )
        row.extend([""] * (len(header) - len(row)))
    used = [
        n for n, name in enumerate(header) if _filled([name]) or _filled([row[n] for row in body.values()])
    ]
    if len(used) > MAX_COLUMNS:
        raise UserError(f"{file.name} has {len(used):,} columns. The limit is {MAX_COLUMNS:,}.")
    return Table(
        columns=distinct_names([str(header[n]).strip() or f"Column {n + 1}" for n in used]),
        rows={number: [row[n] for n in used] for number, row in body.items()},
        header_row=header_row,
        sheets=sheets,
    )


def distinct_names(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for name in names:
        candidate, copy = name, 1
        while candidate in distinct:
            copy += 1
            candidate = f"{name} ({copy})"
        distinct[candidate] = None
    return list(distinct)


def _filled(row: Sequence[Cell]) -> list[str]:
    return [text for cell in row if (text := str(cell)) and not text.isspace()]


def _find_header(rows: dict[int, list[Cell]], expected: Sequence[str]) -> int:
    top = dict(list(rows.items())[:HEADER_SEARCH_ROWS])
    widest = max(len(_filled(row)) for row in top.values())
    wanted = {name_key(name) for name in expected}
    for number, row in top.items():
        if wanted and wanted <= {name_key(cell) for cell in row} and len(_filled(row)) >= min(2, widest):
            return number
    for number, row in top.items():
        names = _filled(row)
        # pandas and R leave the name of their index column blank.
        unnamed_index = len(names) > 1 and not _filled(row[:1])
        if len(names) + unnamed_index > 0.7 * widest and max(map(len, names)) <= LONGEST_COLUMN_NAME:
            return number
    return next(iter(top))


def _read_csv(file: InputFile) -> list[list[Cell]]:
    text = file.text()
    sample = text[:SAMPLE_CHARACTERS]
    separator = max(SEPARATORS, key=lambda candidate: _regularity(sample, candidate))
    rows: list[list[Cell]] = []
    try:
        for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True):
            rows.append(list(row))
    except csv.Error as error:
        raise UserError(
            f"Row {len(rows) + 1} of {file.name} has a quotation mark that is not closed or not doubled."
        ) from error
    return rows


def _regularity(sample: str, separator: str) -> tuple[bool, float, int]:
    """How well `separator` cuts the sample into rows of one width."""
    rows = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
    widths = Counter(len(row) for row in rows if _filled(row))
    count, width = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))
    share = count / max(widths.total(), 1)
    return share > 0.2, share if share > 0.2 else 0, width if share > 0.2 else 0


def _read_workbook(file: InputFile, sheet: str | None) -> tuple[list[list[Cell]], list[str]]:
    """The named sheet or else the one with the most cells, and the names of all, that one first."""
    try:
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        sheets = {name: workbook.get_sheet_by_name(name) for name in workbook.sheet_names}
    except python_calamine.CalamineError as error:
        raise UserError(f"{file.name} is damaged, protected by a password, or not a workbook.") from error
    names = sorted(sheets, key=lambda name: -sheets[name].height * sheets[name].width)
    if sheet is not None and sheet not in sheets:
        raise UserError(f"{file.name} has no sheet named {sheet!r}. Its sheets are: {', '.join(sheets)}.")
    rows = sheets[sheet or names[0]].to_python(skip_empty_area=False)
    return [[_cell(value) for value in row] for row in rows], names


def _cell(value: object) -> Cell:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return value if isinstance(value, int) else str(value)
