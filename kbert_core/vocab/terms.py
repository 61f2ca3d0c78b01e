"""Concept names from a file: UMLS, RxNorm, OBO, a table with a name column, or a name a line."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.table import SEPARATORS, WORKBOOK_SUFFIXES, name_key, read_table
from kbert_core.vocab.rrf import read_rrf
from kbert_core.vocab.words import WORD

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
LIST_SUFFIXES = (".txt", ".lst", "")
# Best first. A column that only ends in one of these, such as "Drug name", comes after them all.
_NAME_COLUMNS = (
    "preferredlabel",
    "preferredname",
    "commonname",
    "name",
    "term",
    "label",
    "description",
    "title",
)
_HEADING_ROWS = 10
_SYNONYM_COLUMNS = ("synonyms", "synonym")
_OBO_NAME = re.compile(r'^(?:name:(.*?)(?: +!.*)?|synonym: *"((?:[^"\\\n]|\\.)*)" +EXACT.*)$', re.MULTILINE)


def merge_terms(lists: Iterable[tuple[str, list[str]]]) -> dict[str, list[str]]:
    """By semantic type, the distinct names in its lists. A type may have several."""
    terms: dict[str, list[str]] = {}
    for semantic_type, names in lists:
        terms[semantic_type] = list(dict.fromkeys([*terms.get(semantic_type, ()), *names]))
    return terms


def read_terms(path: Path, semantic_type: str, *, column: str | None = None) -> list[str]:
    """The distinct names in a file. `semantic_type` narrows UMLS, and `column` picks a table's column."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    names = _read_streamed(path, semantic_type) if ".rrf" in path.name.lower() else _read_whole(path, column)
    distinct = list(dict.fromkeys(" ".join(name.split()) for name in names if WORD.search(name)))
    if not distinct:
        raise UserError(f"{path.name} holds no terms.")
    return distinct


def _read_streamed(path: Path, semantic_type: str) -> Iterator[str]:
    try:
        yield from read_rrf(path, semantic_type)
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not UTF-8 as UMLS and RxNorm ship it"
        raise UserError(f"{path} cannot be read: {cause}.") from error


def _read_whole(path: Path, column: str | None) -> Iterable[str]:
    file = InputFile.open(path)
    if file.suffix in WORKBOOK_SUFFIXES:
        return _table_names(file, column)
    if file.suffix not in (".obo", *TABLE_SUFFIXES, *LIST_SUFFIXES):
        raise UserError(f"{file.name} is not a term list. Use .txt, .csv, .tsv, .xlsx, .obo or .RRF.")
    lines = file.text().splitlines()
    if file.suffix == ".obo" or "[Term]" in lines:
        return _obo_names(lines)
    lines = [line for line in lines if line.strip()]
    top = [re.split(f"[{SEPARATORS}]", line.replace('"', "")) for line in lines[:_HEADING_ROWS]]
    # "Pregnancy, term" is no header, since the lines below it have fewer cells.
    headers = [
        cells
        for row, cells in enumerate(top)
        if any(map(_is_heading, cells)) and len(cells) == min(map(len, top[row:]))
    ]
    # In a list, even one saved as .csv, a comma is part of its term.
    if headers and max(map(len, headers)) == 1 and column is None:
        return _below_heading([line.strip().strip('"') for line in lines])
    # Excel saves tab-separated tables as .txt.
    if file.suffix in TABLE_SUFFIXES or headers or column or any("\t" in line.strip() for line in lines):
        return _table_names(file, column)
    return lines


def _is_heading(cell: str) -> bool:
    return name_key(cell) in _NAME_COLUMNS


def _below_heading(names: list[str]) -> list[str]:
    """A one-column list without its heading and any title above that."""
    top = enumerate(names[:_HEADING_ROWS], start=1)
    return names[next((row for row, name in top if _is_heading(name)), 0) :]


def _obo_names(lines: list[str]) -> Iterator[str]:
    """Names and exact synonyms of the terms that are not obsolete."""
    for stanza in "\n".join(["", *map(str.strip, lines)]).split("\n["):
        if stanza.startswith("Term]") and "\nis_obsolete: true" not in stanza:
            for name, synonym in _OBO_NAME.findall(stanza):
                yield re.sub(r"\\(.)", r"\1", name or synonym)


def _table_names(file: InputFile, column: str | None) -> Iterator[str]:
    table = read_table(file, expected=[column] if column else [])
    place = table.index_of(column) if column else _name_column(table.columns)
    if place is None and len(table.columns) > 1:
        raise UserError(
            f'{file.name} has no column headed "name", "term", "label" or "description". '
            "Rename the column that holds the terms, or say which it is."
        )
    if place is None:
        # What looked like a header is a title, or the first term of a bare list.
        yield from _below_heading([*table.columns, *(str(row[0]) for row in table.rows.values())])
        return
    synonyms = [at for at, name in enumerate(table.columns) if name_key(name) in _SYNONYM_COLUMNS]
    for row in table.rows.values():
        yield str(row[place])
        for at in synonyms:
            yield from str(row[at]).split("|")


def _name_column(columns: list[str]) -> int | None:
    last_words = [re.split(r"[\s_.-]+", name.casefold())[-1] for name in columns]
    for keys in (list(map(name_key, columns)), last_words):
        for wanted in _NAME_COLUMNS:
            for place, key in enumerate(keys):
                if key in (wanted, f"{wanted}s"):
                    return place
    return None
