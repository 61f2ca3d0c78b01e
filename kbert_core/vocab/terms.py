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
    distinct = list(dict.fromkeys(filter(None, (" ".join(name.split()) for name in names))))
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
    if file.suffix in TABLE_SUFFIXES:
        return _table_names(file, column)
    if file.suffix not in (".obo", *LIST_SUFFIXES):
        raise UserError(f"{file.name} is not a term list. Use .txt, .csv, .tsv, .xlsx, .obo or .RRF.")
    lines = file.text().splitlines()
    if file.suffix == ".obo" or "[Term]" in lines:
        return _obo_names(lines)
    lines = [line for line in lines if line.strip()]
    header = re.split(f"[{SEPARATORS}]", lines[0].replace('"', "")) if lines else []
    headed = not set(map(name_key, header)).isdisjoint(_NAME_COLUMNS)
    # Excel saves tab-separated tables as .txt. In a list, a comma is part of its term.
    if (headed and len(header) > 1) or any("\t" in line.strip() for line in lines):
        return _table_names(file, column)
    return lines[1:] if headed else lines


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
        # A bare list: what looked like a header is its first term.
        yield table.columns[0]
    synonyms = [at for at, name in enumerate(table.columns) if name_key(name) in _SYNONYM_COLUMNS]
    for row in table.rows.values():
        yield str(row[place or 0])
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
