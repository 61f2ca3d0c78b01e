"""The tables. A released migration never changes: add another after it."""

from sqlite_utils import Database, Migrations

migrations = Migrations("kbert")

# A `body` is JSON with the spans, no_answer, relations and classes of an Annotation, naming labels by id.
_FIRST_TABLES = """
create table reports (
    key integer primary key autoincrement,
    id text not null unique,
    patient text,
    split text check (split in ('train', 'dev', 'test')),
    digest text not null,
    meta text not null,
    text text not null
);
create index reports_by_split on reports (split);
create index reports_by_patient on reports (patient, split);
create index reports_by_digest on reports (digest, split, patient);

create table sources (
    id integer primary key autoincrement,
    name text not null,
    digest text not null unique,
    columns text not null,
    text_column integer not null,
    imported_at text not null
);
create table source_rows (
    source integer not null references sources on delete cascade,
    position integer not null,
    report integer references reports on delete cascade,
    cells text not null,
    primary key (source, position)
);
create index source_rows_by_report on source_rows (report);

create table tasks (
    id integer primary key autoincrement,
    name text not null unique,
    kind text not null,
    definition text not null
);
create table labels (
    id integer primary key autoincrement,
    task integer not null references tasks on delete cascade,
    is_relation integer not null,
    position integer not null,
    name text not null,
    definition text not null
);
create index labels_by_task on labels (task, position);
create table own_questions (
    report integer not null references reports on delete cascade,
    task integer not null references tasks on delete cascade,
    label integer not null references labels on delete cascade,
    unique (report, task, label)
);

create table annotations (
    report integer not null references reports on delete cascade,
    task integer not null references tasks,
    author text not null,
    status text not null check (status in ('draft', 'done', 'skipped')),
    revision integer not null,
    settled integer not null,
    body text not null,
    unique (task, report, author)
);
create index annotations_by_report on annotations (report, task, revision);
create view latest_annotations as
    select * from annotations a where not exists (
        select 1 from annotations later
        where later.report = a.report and later.task = a.task and later.revision > a.revision
    );

create table suggestions (
    report integer not null references reports on delete cascade,
    task integer not null references tasks on delete cascade,
    author text not null,
    body text not null,
    unique (report, task, author)
);

create table history (
    id integer primary key,
    operation text unique,
    report integer not null references reports on delete cascade,
    task integer not null references tasks,
    author text not null,
    status text not null,
    revision integer not null,
    body text not null,
    at text not null default (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
create index history_by_report on history (report, task);

create virtual table report_words using fts5 (id, patient, text, content=reports, content_rowid=key)
"""

_FIRST_TRIGGERS = (
    """create trigger index_report after insert on reports begin
        insert into report_words (rowid, id, patient, text) values (new.key, new.id, new.patient, new.text);
    end""",
    """create trigger forget_report after delete on reports begin
        insert into report_words (report_words, rowid, id, patient, text)
        values ('delete', old.key, old.id, old.patient, old.text);
    end""",
)


@migrations()
def create_tables(db: Database) -> None:
    # One statement at a time, because `executescript` would commit the migration's transaction.
    for statement in (*_FIRST_TABLES.split(";"), *_FIRST_TRIGGERS):
        db.execute(statement)
