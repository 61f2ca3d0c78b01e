"""Adding files' records to a project: all or nothing, and never over anyone's labels."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from sqlite_utils import Database

from annotations.errors import UserError
from annotations.formats.batch import Batch, Note, Row, digest, made_up_id
from annotations.formats.checking import name_spans
from annotations.records import Annotation, Report, Split
from annotations.store.bodies import TaskCodec, write_annotation, write_suggestion
from annotations.store.definitions import define_tasks, rename_tasks
from annotations.store.project import Project

IMPORTED_AUTHOR = "imported"


@dataclass(kw_only=True)
class Account:
    """What became of an import's rows."""

    read: int = 0
    added: int = 0
    merged: int = 0
    spans: int = 0
    tasks: list[str] = field(default_factory=list)
    repaired: list[Note] = field(default_factory=list)
    set_aside: list[Note] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = {
            "already in the project": self.merged,
            "spans imported": self.spans,
            "repaired": len(self.repaired),
            "set aside": len(self.set_aside),
        }
        rest = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        return f"{self.read:,} read, {self.added:,} added{rest}."


def import_batches(
    project: Project, batches: Sequence[Batch], *, task: str | None = None, split: Split | None = None
) -> Account:
    """Add the batches' reports. `task` names the task for their labels, and `split` overrides their own."""
    account = Account()
    with project.write() as db:
        for batch in batches:
            rename_tasks(batch, task)
            codecs = {defined.name: TaskCodec(defined) for defined in define_tasks(db, batch)}
            importer = _Importer(db, batch, codecs, account)
            keys = [
                importer.add(row, replace(row.report, split=split or row.report.split))
                if row.report
                else None
                for row in batch.rows
            ]
            if batch.columns:
                _keep_rows(db, batch, keys)
            account.read += len(batch.rows)
            account.tasks += [name for name in codecs if name not in account.tasks]
            for notes, found in ((account.repaired, batch.repaired), (account.set_aside, batch.set_aside)):
                notes += [Note(f"{batch.name}, {note.where}", note.reason) for note in found]
        _follow_patients(db)
    return account


@dataclass
class _Importer:
    db: Database
    batch: Batch
    codecs: dict[str, TaskCodec]
    account: Account

    def add(self, row: Row, report: Report) -> int | None:
        """The key of the row's report, whether new or already there. None if the row is set aside."""
        text_digest = digest(report.text)
        stored = self._find(report.id)
        if stored and self._differs(stored, text_digest, report) and not self.batch.ids_are_given:
            report.id = f"{report.id}~{made_up_id(report.text, report.group)[:6]}"
            stored = self._find(report.id)
        if stored is None:
            key = self._insert(row, report, text_digest)
        elif self._differs(stored, text_digest, report):
            self.batch.set_aside.append(Note(row.where, "Another report already has its id."))
            return None
        else:
            key = stored[0]
            self._merge(row, report, key, stored[3])
        for task, questions in report.questions.items():
            codec = self.codecs[task]
            self.db.conn.executemany(
                "insert or ignore into own_questions values (?, ?, ?)",
                [(key, codec.task.id, codec.ids[question]) for question in questions],
            )
        # Each goes beneath what is stored, so the one that should count goes first: the last that is done.
        for annotation in sorted(reversed(report.annotations), key=lambda a: a.status != "done"):
            self._add_annotation(row, report, key, annotation)
        return key

    def _find(self, report_id: str) -> tuple[int, str, str | None, Split | None] | None:
        query = "select key, digest, patient, split from reports where id = ?"
        found: tuple[int, str, str | None, Split | None] | None = self.db.conn.execute(
            query, [report_id]
        ).fetchone()
        return found

    @staticmethod
    def _differs(stored: tuple[int, str, str | None, Split | None], text_digest: str, report: Report) -> bool:
        other_patient = bool(stored[2] and report.group) and stored[2] != report.group
        return stored[1] != text_digest or other_patient

    def _insert(self, row: Row, report: Report, text_digest: str) -> int:
        self.account.added += 1
        try:
            meta = json.dumps(report.meta, allow_nan=False)
            cursor = self.db.conn.execute(
                "insert into reports (id, patient, split, digest, meta, text) values (?, ?, ?, ?, ?, ?)",
                [report.id, report.group or None, report.split, text_digest, meta, report.text],
            )
        except ValueError:
            raise UserError(f"In {self.batch.name}, {row.where} holds NaN or a broken character.") from None
        return cursor.lastrowid or 0

    def _merge(self, row: Row, report: Report, key: int, stored_split: Split | None) -> None:
        self.account.merged += 1
        if stored_split and report.split not in (None, stored_split):
            self.batch.repaired.append(
                Note(row.where, f"It stays in {stored_split}, because splits are frozen.")
            )
        self.db.conn.execute(
            "update reports set split = coalesce(split, ?), meta = json_patch(?, meta) where key = ?",
            [report.split, json.dumps(report.meta), key],
        )

    def _add_annotation(self, row: Row, report: Report, key: int, annotation: Annotation) -> None:
        codec = self.codecs[annotation.task]
        annotation = replace(annotation, author=annotation.author or IMPORTED_AUTHOR)
        if annotation.status == "suggested":
            write_suggestion(self.db, codec, key, annotation)
            return
        stored = {
            author: (status, revision, body)
            for author, status, revision, body in self.db.conn.execute(
                "select author, status, revision, body from annotations where report = ? and task = ?",
                [key, codec.task.id],
            )
        }
        revisions = [revision for _, revision, _ in stored.values()]
        revision = min(revisions, default=2) - 1
        added = len(annotation.spans)
        if annotation.author in stored:
            status, own_revision, body = stored[annotation.author]
            existing = codec.decode(json.loads(body), report.text, author=annotation.author, status=status)
            annotation = self._fill_gaps(row, existing, annotation)
            if annotation == existing:
                return
            revision = own_revision + 1 if own_revision == max(revisions) else own_revision
            added = len(annotation.spans) - len(existing.spans)
        self.account.spans += added
        write_annotation(self.db, codec, key, annotation, revision=revision)

    def _fill_gaps(self, row: Row, existing: Annotation, incoming: Annotation) -> Annotation:
        """`existing`, plus the incoming answers to questions that it left unread."""
        settled = existing.settled

        def marks(annotation: Annotation) -> set[object]:
            spans = {(s.label, s.start, s.end) for s in annotation.spans if s.label in settled}
            return {*spans, *settled.intersection(annotation.no_answer), *annotation.classes}

        if marks(incoming) - marks(existing):
            self.batch.set_aside.append(
                Note(row.where, "Its labels differ from those stored, which were kept.")
            )
        spans = existing.spans + [replace(span) for span in incoming.spans if span.label not in settled]
        name_spans(spans)
        no_answer = existing.no_answer + [name for name in incoming.no_answer if name not in settled]
        return replace(existing, spans=spans, no_answer=no_answer)


def _keep_rows(db: Database, batch: Batch, keys: Sequence[int | None]) -> None:
    """Remember a spreadsheet's columns and rows, so that results can go back into them."""
    texts_left_out = [
        json.dumps([None if key and n == batch.text_column else cell for n, cell in enumerate(row.cells)])
        for row, key in zip(batch.rows, keys, strict=True)
    ]
    source = db.conn.execute(
        "insert or ignore into sources values (null, ?, ?, ?, ?, ?) returning id",
        [
            batch.name,
            digest(*batch.columns, *keys, *texts_left_out),
            json.dumps(batch.columns),
            batch.text_column,
            datetime.now(UTC).isoformat(timespec="seconds"),
        ],
    ).fetchone()
    if source:
        db.conn.executemany(
            "insert into source_rows values (?, ?, ?, ?)",
            (
                (source[0], n, key, cells)
                for n, (key, cells) in enumerate(zip(keys, texts_left_out, strict=True))
            ),
        )


def _follow_patients(db: Database) -> None:
    """A new report of a patient who already has a split joins it."""
    db.execute(
        """update reports set split = (
            select max(split) from reports same where same.patient = reports.patient
        ) where split is null and patient in (select patient from reports where split is not null)"""
    )
