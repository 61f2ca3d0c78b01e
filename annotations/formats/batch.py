"""What every reader returns: the records of one file, and an account of what was wrong with it."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field

from annotations.records import Annotation, Relation, Report, Span, Task

Cell = str | int | float

# The tasks that a file's labels go into when neither the file nor the user names one.
SPAN_TASK = "entities"
CLASS_TASK = "classes"
EMPTY_AS_UNREAD = "empty sets of marks, whose reports count as unread unless empty is said to be done"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Columns that are not named are guessed. An empty name says that the file has no such column."""

    format: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    id_column: str | None = None
    text_column: str | None = None
    group_column: str | None = None
    label_column: str | None = None
    label_separator: str | None = None
    split_column: str | None = None
    # Rows that share an id are one report, in the file's order or that of `order_column`.
    join_rows: bool = False
    order_column: str | None = None
    # brat and doccano do not tell a report with nothing to mark from one that nobody has opened.
    empty_is_done: bool = False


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
    # Whether its id is made up or another tool's row number, so that its text is what identifies it.
    anonymous: bool = False
    # Whose it was, if it has been set aside: deleting a patient has to find it.
    patient: str | None = None


@dataclass(kw_only=True)
class Batch:
    """A file's rows, or a part of them. Its reader fills in the other fields as it yields the rows."""

    name: str
    format: str = ""
    rows: list[Row] = field(default_factory=list)
    # How many of the file's rows came in earlier parts.
    offset: int = 0
    # Definitions that came with the file. Labels that it uses without defining are added on import.
    tasks: list[Task] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    text_column: int = 0
    sheets: list[str] = field(default_factory=list)
    # The options that were used, with the guessed columns filled in.
    options: ReadOptions = ReadOptions()
    # False where ids were made from titles or guessed, so that a clash is no sign of a repeated report.
    ids_are_given: bool = False
    repaired: list[Note] = field(default_factory=list)
    set_aside: list[Note] = field(default_factory=list)
    # What the file holds that a project has no place for, and how much of it.
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def reports(self) -> list[Report]:
        return [row.report for row in self.rows if row.report]

    def reject(self, row: Row, reason: str) -> None:
        row.patient = row.report.group if row.report else None
        row.report = None
        self.set_aside.append(Note(row.where, reason))


def entities(spans: list[Span], relations: list[Relation] | None = None) -> Annotation:
    return Annotation(task=SPAN_TASK, spans=spans, relations=relations or [])


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:32]


def made_up_id(*content: object) -> str:
    """An id for a report that has none. It follows from the content, so importing again adds nothing."""
    return digest(*content)[:12]
