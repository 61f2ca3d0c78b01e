"""The cells of an Excel or OpenDocument workbook."""

import datetime
import io
import re
from collections.abc import Iterator
from decimal import Decimal

import python_calamine

from annotations.errors import UserError
from annotations.files import InputFile, check_size, open_zip, refusing_damage
from annotations.formats.batch import Cell
from annotations.limits import MAX_BYTES_IN_MEMORY, MAX_SHEET_CELLS

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def read_sheet(file: InputFile, sheet: str | None) -> tuple[Iterator[list[Cell]], list[str]]:
    """The named sheet or else the visible one with the most cells, and the names of all, that one first."""
    if file.head(2) == b"PK":
        _check_extent(file)
    with refusing_damage(file.name, "a workbook"):
        workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names
        }
        visible = python_calamine.SheetVisibleEnum.Visible
        hidden = {about.name for about in workbook.sheets_metadata if about.visible != visible}
        names = sorted(sheets, key=lambda name: (name in hidden, -sheets[name].height * sheets[name].width))
        if sheet is not None and sheet not in sheets:
            raise UserError(f"{file.name} has no sheet named {sheet!r}. Its sheets are: {', '.join(sheets)}.")
        rows = sheets[sheet or names[0]].to_python(skip_empty_area=False)
    return ([as_cell(value) for value in row] for row in rows), [
        name for name in names if sheets[name].height
    ]


def as_cell(value: object) -> Cell:
    """A typed value as a spreadsheet shows it: whole numbers without a point, and dates without midnight."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float | Decimal):
        return int(value) if abs(float(value)) < 1e15 and value == int(value) else float(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return value if isinstance(value, int) else str(value)


def _check_extent(file: InputFile) -> None:
    """The library sets memory aside for every cell up to the last, so one stray cell could exhaust it."""
    with open_zip(file, "a workbook") as archive, refusing_damage(file.name, "a workbook"):
        check_size(file.name, sum(m.file_size for m in archive.infolist()), file.size, MAX_BYTES_IN_MEMORY)
        for name in archive.namelist():
            with archive.open(name) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last is None:
                continue
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last[1])))
            if width * int(last[2]) > MAX_SHEET_CELLS:
                raise UserError(
                    f"A sheet of {file.name} reaches cell {(last[1] + last[2]).decode()}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the unused rows and columns, or save it as CSV."
                )
