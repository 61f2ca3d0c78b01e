"""Reports from a spreadsheet, one to a row, and rows back into one."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import BinaryIO

import xlsxwriter

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions, Row, made_up_id
from annotations.formats.table import Cell, Table, name_key, read_table
from annotations.records import Annotation, Report, Split

_TEXT_NAMES = ("text", "report", "reporttext", "note", "notetext", "document", "content", "body")
_ID_NAMES = ("id", "reportid", "accession", "accessionnumber", "accessionno", "documentid", "docid", "caseid")
_PATIENT_NAMES = ("patient", "patientid", "mrn", "subjectid", "subject", "personid", "group")
_SPLIT_NAMES: dict[str, Split | None] = {
    "": None,
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
EXCEL_CELL_CHARACTERS = 32_767
EXCEL_ROWS = 1_048_576


def open_table(file: InputFile, options: ReadOptions) -> Table:
    named = (options.id_column, options.text_column, options.group_column)
    return read_table(file, sheet=options.sheet, expected=[name for name in named if name])


def guess_columns(table: Table, options: ReadOptions) -> ReadOptions:
    """Fill in the id, text, patient and split columns that `options` leaves open."""
    cells = {
        name: [str(row[n]).strip() for row in table.rows.values()] for n, name in enumerate(table.columns)
    }
    by_key = {name_key(name): name for name in reversed(table.columns)}

    def named(keys: Sequence[str]) -> list[str]:
        return [by_key[key] for key in keys if key in by_key]

    def size(name: str) -> int:
        return sum(map(len, cells[name]))

    longest = max(table.columns, key=size)
    # A column called "Report" may hold only its number.
    text = next((name for name in named(_TEXT_NAMES) if 5 * size(name) >= size(longest)), longest)
    patients = named(_PATIENT_NAMES[:-1]) or (
        named(["group"]) if "id" in by_key and "split" in by_key else []
    )
    one_per_row = [name for name in patients if len(set(cells[name])) == len(table.rows)]
    splits = [
        name for name in named(["split"]) if {cell.lower() for cell in cells[name]} <= set(_SPLIT_NAMES)
    ]
    guesses = {
        "text_column": [text],
        "id_column": named(_ID_NAMES) + one_per_row,
        "group_column": patients,
        "split_column": splits,
    }
    open_choices = {
        key: next(iter(names), "") for key, names in guesses.items() if getattr(options, key) is None
    }
    return replace(options, **open_choices)


def read(file: InputFile, options: ReadOptions) -> Batch:
    table = open_table(file, options)
    chosen = guess_columns(table, options)
    text_at = table.index_of(chosen.text_column or "")
    id_at, group_at, label_at, split_at = (
        table.index_of(name) if name else None
        for name in (chosen.id_column, chosen.group_column, chosen.label_column, chosen.split_column)
    )
    other = [n for n in range(len(table.columns)) if n not in (text_at, id_at, group_at, split_at)]
    batch = Batch(
        name=file.name, columns=table.columns, text_column=text_at, ids_are_given=bool(options.id_column)
    )
    for number, cells in table.rows.items():
        report_id, group, classes, split = (
            "" if at is None else str(cells[at]).strip() for at in (id_at, group_at, label_at, split_at)
        )
        if split.lower() not in _SPLIT_NAMES:
            raise UserError(f"The split in row {number} of {file.name} is not train, dev, test or blank.")
        text = str(cells[text_at])
        meta = {table.columns[n]: cell for n in other if (cell := str(cells[n]).strip())}
        report = Report(
            id=report_id or made_up_id(text, group, *meta.values()),
            text=text,
            group=group or None,
            split=_SPLIT_NAMES[split.lower()],
            meta=meta,
        )
        if names := [name.strip() for name in classes.split(";") if name.strip()]:
            report.annotations.append(Annotation(task=chosen.label_column or "", classes=names))
        batch.rows.append(Row(where=f"row {number}", report=report, cells=cells))
    return batch


def write_csv(columns: Sequence[str], rows: Iterable[Sequence[Cell]], stream: BinaryIO) -> None:
    # The byte-order mark tells Excel that this is UTF-8.
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(map(_not_a_formula, columns))
    writer.writerows(map(_not_a_formula, row) for row in rows)
    text.detach()


def write_xlsx(columns: Sequence[str], rows: Iterable[Sequence[Cell]], stream: BinaryIO) -> None:
    columns, body = _continue_long_cells(columns, [list(row) for row in rows])
    if len(body) >= EXCEL_ROWS:
        raise UserError(f"Excel holds at most {EXCEL_ROWS - 1:,} rows. Save as .csv instead.")
    # In memory, since the library's temporary files would put reports outside the project.
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Reports")
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        for column, name in enumerate(columns):
            sheet.write_string(0, column, name, bold)
            sheet.set_column(column, column, min(max(len(name) + 2, 14), 40))
        for number, row in enumerate(body, 1):
            for column, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write_number(number, column, cell)
                elif cell.startswith("<r>") and cell.endswith("</r>"):
                    # The library would take this for its own markup, and write it unescaped.
                    sheet.write_rich_string(number, column, cell[0], cell[1], cell[2:])
                elif cell:
                    sheet.write_string(number, column, cell)


def _not_a_formula(cell: Cell) -> Cell:
    """A CSV has no types, so only a leading apostrophe stops Excel from running a cell."""
    risky = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) and not re.fullmatch(r"[+-]?[\d.]*", cell)
    return f"'{cell}" if risky else cell


def _continue_long_cells(
    columns: Sequence[str], rows: list[list[Cell]]
) -> tuple[list[str], list[list[Cell]]]:
    """Text past Excel's cell limit goes on in further columns, at the right."""
    names = list(columns)
    for column, name in enumerate(columns):
        longest = max((len(str(row[column])) for row in rows), default=0)
        # Excel counts UTF-16 units, so leave room for a text made of emoji.
        if longest <= EXCEL_CELL_CHARACTERS // 2 or not any(
            len(str(row[column]).encode("utf-16-le")) // 2 > EXCEL_CELL_CHARACTERS for row in rows
        ):
            continue
        parts = [_excel_parts(row[column]) for row in rows]
        count = max(map(len, parts))
        names += [f"{name} (part {n})" for n in range(2, count + 1)]
        for row, (first, *rest) in zip(rows, parts, strict=True):
            row[column] = first
            row += rest + [""] * (count - 1 - len(rest))
    return names, rows


def _excel_parts(cell: Cell) -> list[Cell]:
    if not isinstance(cell, str) or not cell:
        return [cell]
    size = EXCEL_CELL_CHARACTERS if max(cell) <= "\uffff" else EXCEL_CELL_CHARACTERS // 2
    return [cell[start : start + size] for start in range(0, len(cell), size)]
