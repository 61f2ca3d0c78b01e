"""The spreadsheets that reports came from, kept so that results can go back into their rows."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlite_utils import Database

from annotations.formats.batch import Batch, Cell, digest
from annotations.store.project import Project

# A row's cells by column. None stands for the report's text, which is stored only once.
Cells = dict[str, Cell | None]


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    columns: list[str]
    text_column: str
    id_column: str | None
    group_column: str | None


class SourceWriter:
    def __init__(self, db: Database, import_id: int) -> None:
        self.sql, self.import_id = db.conn, import_id
        self.source: int | None = None
        self.digest = ""

    def add(self, batch: Batch, keys: Sequence[int | None]) -> None:
        if not batch.offset:
            self.finish()
        if not batch.columns:
            return
        if self.source is None:
            options = batch.options
            about = [json.dumps(batch.columns), batch.text_column, options.id_column, options.group_column]
            self.source = self.sql.execute(
                "insert into sources values (null, ?, ?, null, ?, ?, ?, ?)",
                [self.import_id, batch.name, *about],
            ).lastrowid
            self.digest = digest(*about)
        rows = [
            (
                position,
                key,
                None if key else row.report.group if row.report else row.patient,
                json.dumps([None if key and n == batch.text_column else c for n, c in enumerate(row.cells)]),
            )
            for position, (row, key) in enumerate(zip(batch.rows, keys, strict=True), batch.offset)
        ]
        self.digest = digest(self.digest, *rows)
        self.sql.executemany(
            "insert into source_rows values (?, ?, ?, ?, ?)", [(self.source, *r) for r in rows]
        )

    def finish(self) -> None:
        """A spreadsheet that is imported again, unchanged, is kept once."""
        self.sql.execute("update or ignore sources set digest = ? where id = ?", [self.digest, self.source])
        self.sql.execute("delete from sources where id = ? and digest is null", [self.source])
        self.source = None


def list_sources(project: Project) -> list[Source]:
    with project.read() as db:
        return read_sources(db)


def read_sources(db: Database) -> list[Source]:
    rows = db.execute(
        "select id, name, columns, text_column, id_column, group_column from sources order by id"
    )
    return [
        Source(source, name, columns := json.loads(names), columns[text_at], id_column, group_column)
        for source, name, names, text_at, id_column, group_column in rows
    ]


def source_rows(db: Database, sources: Sequence[Source]) -> Iterator[tuple[int | None, Cells]]:
    """Each row's report, if it was not set aside, and its cells.

    A report in several of the spreadsheets keeps its place in the first, and the others fill its blanks.
    """
    columns = {source.id: source.columns for source in sources}
    earlier: set[int | str] = set()
    for source in sources:
        seen: set[int | str] = set()
        rows = db.execute(
            "select report, cells from source_rows where source = ? order by position", [source.id]
        )
        for key, stored in rows:
            if (identity := key or digest(stored)) in earlier:
                continue
            seen.add(identity)
            cells: Cells = dict(zip(source.columns, json.loads(stored), strict=True))
            later = "select source, cells from source_rows where report = ? and source > ? order by source"
            for other, more in db.execute(later, [key, source.id]) if len(sources) > 1 else ():
                for name, cell in zip(columns.get(other, ()), json.loads(more), strict=False):
                    if cells.get(name, "") == "":
                        cells[name] = cell
            yield key, cells
        earlier |= seen
