"""Rows and columns from a CSV, Excel, Parquet or JSON file, however it was saved."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from annotations.errors import UserError
from annotations.files import InputFile, check_size, refusing_damage
from annotations.formats.batch import Cell
from annotations.formats.delimited import SEPARATORS, read_rows
from annotations.formats.parsing import json_records
from annotations.formats.workbook import WORKBOOK_SUFFIXES, as_cell, read_sheet
from annotations.limits import MAX_COLUMNS

__all__ = [
    "SEPARATORS",
    "WORKBOOK_SUFFIXES",
    "Table",
    "distinct_names",
    "name_key",
    "read_table",
    "scan_table",
]

HEADER_SEARCH_ROWS = 30
SAMPLE_ROWS = 2000
LONGEST_COLUMN_NAME = 120

NumberedRows = Iterator[tuple[int, list[Cell]]]


@dataclass(kw_only=True)
class Table:
    columns: list[str]
    # By row number, as a spreadsheet shows it. Blank rows are left out; all are as wide as the header.
    rows: dict[int, list[Cell]]
    header_row: int = 1
    rows_above_header: int = 0
    sheets: list[str] = field(default_factory=list)
    # The rows that had fewer cells than the header.
    short_rows: set[int] = field(default_factory=set)

    def index_of(self, column: str) -> int:
        """Case and spacing do not matter, unless they are all that tells two columns apart."""
        if column in self.columns:
            return self.columns.index(column)
        matches = [n for n, name in enumerate(self.columns) if name_key(name) == name_key(column)]
        if len(matches) != 1:
            # Without a header row these "names" would be a report, which must not appear in a message.
            known = ", ".join(name if len(name.split()) <= 3 else "…" for name in self.columns[:30])
            raise UserError(f"No single column is named {column!r}. The columns are: {known}.")
        return matches[0]


def name_key(name: Cell) -> str:
    return re.sub(r"[\s_.#*:-]+", "", str(name)).casefold()


def read_table(file: InputFile, *, sheet: str | None = None, expected: Sequence[str] = ()) -> Table:
    """Read a table, skipping any title above it. The names in `expected` help to find the header."""
    kind = "xlsx" if file.suffix in WORKBOOK_SUFFIXES else "csv"
    table, rest = scan_table(file, kind, sheet=sheet, expected=expected)
    table.rows.update(rest)
    return table


def scan_table(
    file: InputFile,
    kind: str,
    *,
    sheet: str | None = None,
    expected: Sequence[str] = (),
    usual: Sequence[str] = (),
) -> tuple[Table, NumberedRows]:
    """A table with its first rows, and the rest as they are read. Two `usual` names make a header."""
    cells, sheets = read_sheet(file, sheet) if kind == "xlsx" else (_CELL_READERS[kind](file), [])
    # JSON and Parquet have no header row to count.
    numbered = enumerate(cells, 1 if kind in ("csv", "xlsx") else 0)
    rows = ((number, row) for number, row in numbered if _any_filled(row))
    top = dict(islice(rows, HEADER_SEARCH_ROWS))
    if not top:
        raise UserError(f"{file.name} is empty.")
    header_row = 0 if 0 in top else _find_header(top, expected, usual)
    header = top[header_row]
    table = Table(
        columns=[],
        rows={},
        header_row=header_row,
        rows_above_header=list(top).index(header_row),
        sheets=sheets,
    )
    body = _as_wide_as(header, chain(top.items(), rows), file, table)
    first = dict(islice(body, SAMPLE_ROWS))
    # A nameless column is dropped only if it is known to be empty.
    used = [
        n
        for n, name in enumerate(header)
        if len(first) == SAMPLE_ROWS or _any_filled([name, *(row[n] for row in first.values())])
    ]
    if len(used) > MAX_COLUMNS:
        raise UserError(f"{file.name} has {len(used):,} columns. The limit is {MAX_COLUMNS:,}.")
    table.columns = distinct_names([str(header[n]).strip() or f"Column {n + 1}" for n in used])
    table.rows = {number: [row[n] for n in used] for number, row in first.items()}
    return table, body


def distinct_names(names: Sequence[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for name in names:
        candidate, copy = name, 1
        while candidate in distinct:
            copy += 1
            candidate = f"{name} ({copy})"
        distinct[candidate] = None
    return list(distinct)


def _any_filled(row: Sequence[Cell]) -> bool:
    return any((text := str(cell)) and not text.isspace() for cell in row)


def _filled(row: Sequence[Cell]) -> list[str]:
    return [str(cell) for cell in row if _any_filled([cell])]


def _as_wide_as(header: list[Cell], rows: NumberedRows, file: InputFile, table: Table) -> NumberedRows:
    width = len(header)
    named = max(n for n, name in enumerate(header, 1) if _any_filled([name]))
    for number, row in rows:
        if number <= table.header_row or (row == header and table.header_row):
            continue
        if len(row) > width and _any_filled(row[width:]):
            raise UserError(
                f"Row {number} of {file.name} has {len(row)} cells but the header has {width}. "
                "Put quotes around text that holds the separator, or save the file as .xlsx."
            )
        if len(row) < named:
            table.short_rows.add(number)
        yield number, row[:width] + [""] * (width - len(row))


def _find_header(top: dict[int, list[Cell]], expected: Sequence[str], usual: Sequence[str]) -> int:
    # A row that a stray separator has made too wide must not pass for the header.
    lengths = Counter(len(row) for row in top.values() if len(row) > 1)
    commonest = max(lengths, key=lambda length: (lengths[length], length), default=1)
    widest = min(commonest, max(len(_filled(row)) for row in top.values()))
    wanted = {name_key(name) for name in expected}
    for number, row in top.items():
        if wanted and wanted <= {name_key(cell) for cell in row} and len(_filled(row)) >= min(2, widest):
            return number
    for number, row in top.items():
        names = _filled(row)
        # pandas and R leave the name of their index column blank.
        unnamed_index = len(names) > 1 and not _filled(row[:1])
        full = len(names) + unnamed_index > 0.7 * widest and max(map(len, names)) <= LONGEST_COLUMN_NAME
        if full or len(set(map(name_key, names)).intersection(usual)) > 1:
            return number
    return next(iter(top))


def _nested_cell(value: Any) -> Cell:
    """A list of names reads as a spreadsheet would hold it, so that it can be a column of labels."""
    if isinstance(value, list) and all(isinstance(item, str | int) for item in value):
        return "; ".join(map(str, value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.decode() if isinstance(value, bytes) else as_cell(value)


def _json_objects(file: InputFile) -> Iterator[dict[str, Any]]:
    for _, record in json_records(file):
        lists = [v for v in record.values() if isinstance(v, list) and v and all(type(i) is dict for i in v)]
        has_text = any(isinstance(value, str) and len(value) > 60 for value in record.values())
        # A wrapper, such as {"count": 2, "reports": [...]}.
        for item in lists[0] if len(lists) == 1 and not has_text and "text" not in record else [record]:
            meta = item.pop("meta") if isinstance(item.get("meta"), dict) else {}
            yield item | {key: value for key, value in meta.items() if key not in item}


def _json_rows(file: InputFile) -> Iterator[list[Cell]]:
    columns = list(dict.fromkeys(key for record in _json_objects(file) for key in record))
    if len(columns) > MAX_COLUMNS:
        raise UserError(f"{file.name} has {len(columns):,} keys. The limit is {MAX_COLUMNS:,}.")
    yield list(columns)
    for record in _json_objects(file):
        yield [_nested_cell(record.get(column)) for column in columns]


def _parquet_rows(file: InputFile) -> Iterator[list[Cell]]:
    from pyarrow import parquet

    with file.stream() as stream, refusing_damage(file.name, "a Parquet file"):
        source = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        check_size(file.name, sum(group.total_byte_size for group in groups), file.size)
        yield list(source.schema_arrow.names)
        for part in source.iter_batches(batch_size=500, use_threads=False):
            for row in zip(*(column.to_pylist() for column in part.columns), strict=True):
                yield [_nested_cell(value) for value in row]


_CELL_READERS = {"csv": read_rows, "json": _json_rows, "parquet": _parquet_rows}
