"""Reports from a table, one to a row or spread over several."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import Batch, Cell, Note, ReadOptions, Row
from annotations.formats.columns import USUAL_NAMES, guess_columns
from annotations.formats.table import NumberedRows, Table, scan_table
from annotations.records import Report

_COLUMN_OPTIONS = ("id_column", "text_column", "group_column", "label_column", "split_column", "order_column")


def open_table(file: InputFile, kind: str, options: ReadOptions) -> tuple[Table, NumberedRows]:
    named = (options.id_column, options.text_column, options.group_column)
    expected = [name for name in named if name]
    return scan_table(file, kind, sheet=options.sheet, expected=expected, usual=USUAL_NAMES)


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    table, rest = open_table(file, batch.format, options)
    chosen = batch.options = _as_spelled(table, guess_columns(table, replace(options, format=batch.format)))
    text_at = batch.text_column = table.index_of(chosen.text_column or "")
    if not options.text_column and len(table.columns[text_at].split()) > 8:
        raise UserError(f"{file.name} seems to have no header. Add a first row that names the columns.")
    id_at = table.index_of(chosen.id_column) if chosen.id_column else None
    # Text too long for one Excel cell is exported in further columns.
    part_name = re.compile(re.escape(table.columns[text_at]) + r" \(part \d+\)")
    parts = [n for n, name in enumerate(table.columns) if part_name.fullmatch(name)]
    kept = [n for n in range(len(table.columns)) if n not in parts]
    batch.columns, batch.sheets = [table.columns[n] for n in kept], table.sheets
    batch.ids_are_given = bool(options.id_column)
    if len(table.sheets) > 1 and not options.sheet:
        batch.left_out[f"sheets other than {table.sheets[0]!r}"] += len(table.sheets) - 1
    batch.left_out["rows above the header"] += table.rows_above_header
    also_used = (chosen.group_column, chosen.label_column, chosen.split_column)
    other = [n for n in kept if n not in (text_at, id_at) or table.columns[n] in also_used]
    rows: Iterable[tuple[int, list[Cell]]] = chain(table.rows.items(), rest)
    if options.join_rows or options.order_column:
        rows = _joined(rows, table, batch)
    for number, cells in rows:
        cells[text_at] = "".join(str(cells[n]) for n in (text_at, *parts))
        report = Report(
            id="" if id_at is None else str(cells[id_at]).strip(),
            text=str(cells[text_at]),
            meta={table.columns[n]: cell for n in other if (cell := str(cells[n]).strip())},
        )
        if number in table.short_rows and report.text.strip():
            short = (
                "It has fewer cells than the header. The rest were left blank; check that its text is whole."
            )
            batch.repaired.append(Note(f"row {number}", short))
        yield Row(where=f"row {number}", report=report, cells=[cells[n] for n in kept])


def _as_spelled(table: Table, options: ReadOptions) -> ReadOptions:
    spelled: dict[str, Any] = {
        key: table.columns[table.index_of(name)] for key in _COLUMN_OPTIONS if (name := getattr(options, key))
    }
    return replace(options, **spelled)


def _joined(rows: Iterable[tuple[int, list[Cell]]], table: Table, batch: Batch) -> NumberedRows:
    """One row for each id. A row without an id continues the one above it."""
    options = batch.options
    if not options.id_column:
        raise UserError(f"To join the rows of {batch.name}, name the column of report ids.")
    id_at = table.index_of(options.id_column)
    reports: dict[str, dict[int, list[Cell]]] = {}
    report_id = ""
    for number, cells in rows:
        report_id = str(cells[id_at]).strip() or report_id
        reports.setdefault(report_id, {})[number] = cells
    for by_number in reports.values():
        first, *more = by_number
        ordered = [by_number[number] for number in _in_order(by_number, table, batch)]
        joined: list[Cell] = []
        for name, column in zip(table.columns, zip(*ordered, strict=True), strict=True):
            values = list({text: cell for cell in column if (text := str(cell).strip())}.values())
            if name == options.text_column:
                joined.append("\n".join(map(str, column)))
            elif len(values) > 1 and name == options.group_column:
                raise UserError(f"Row {first} of {batch.name} shares its id with another patient's row.")
            else:
                joined.append(values[0] if len(values) == 1 else "; ".join(map(str, values)))
        if more:
            batch.repaired.append(Note(f"row {first}", f"Its {len(by_number)} rows were joined."))
        yield first, joined


def _in_order(rows: dict[int, list[Cell]], table: Table, batch: Batch) -> list[int]:
    if not batch.options.order_column:
        return list(rows)
    order_at = table.index_of(batch.options.order_column)

    def position(number: int) -> float:
        try:
            return float(rows[number][order_at])
        except ValueError:
            raise UserError(f"The line number in row {number} of {batch.name} is not a number.") from None

    return sorted(rows, key=position)
