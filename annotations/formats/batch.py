"""What every reader returns: the records of one file, and an account of what was wrong with it."""

import hashlib
from dataclasses import dataclass, field

from annotations.formats.table import Cell
from annotations.records import Report, Task


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns that are not named are guessed. An empty name says that the file has no such column."""

    format: str | None = None
    sheet: str | None = None
    id_column: str | None = None
    text_column: str | None = None
    group_column: str | None = None
    label_column: str | None = None
    split_column: str | None = None


@dataclass(frozen=True)
class Note:
    """Something that was repaired or set aside. It says where and why, and quotes no report."""

    where: str
    reason: str


@dataclass(kw_only=True)
class Row:
    """One entry of a file. `report` is None once it has been set aside."""

    where: str
    report: Report | None
    # For a spreadsheet, the row as it was.
    cells: list[Cell] = field(default_factory=list)


@dataclass(kw_only=True)
class Batch:
    name: str
    rows: list[Row] = field(default_factory=list)
    # Definitions that came with the file. Labels that it uses without defining are added on import.
    tasks: list[Task] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    text_column: int = 0
    # False where ids were made from titles or guessed, so that a clash is no sign of a repeated report.
    ids_are_given: bool = True
    repaired: list[Note] = field(default_factory=list)
    set_aside: list[Note] = field(default_factory=list)

    @property
    def reports(self) -> list[Report]:
        return [row.report for row in self.rows if row.report]

    def reject(self, row: Row, reason: str) -> None:
        row.report = None
        self.set_aside.append(Note(row.where, reason))


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]


def made_up_id(*content: object) -> str:
    """An id for a report that has none. It follows from the content, so importing again adds nothing."""
    return digest(*content)[:12]
