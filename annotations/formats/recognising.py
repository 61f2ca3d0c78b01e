"""Telling a file's format from its content."""

import re
from typing import Any

from annotations.errors import UserError
from annotations.files import InputFile, open_zip
from annotations.formats import conll, jsonl, pubtator
from annotations.formats.batch import ReadOptions
from annotations.formats.columns import TEXT_NAMES
from annotations.formats.parsing import json_records
from annotations.formats.spreadsheet import open_table
from annotations.formats.table import name_key
from annotations.formats.workbook import WORKBOOK_SUFFIXES

SAMPLE_CHARACTERS = 20_000
_BINARY_SUFFIXES = {
    **dict.fromkeys(WORKBOOK_SUFFIXES, "xlsx"),
    **{".docx": "docx", ".pdf": "pdf", ".parquet": "parquet", ".spacy": "docbin"},
}
_SIGNATURES = {b"%PDF-": "pdf", b"PAR1": "parquet", b"x\x9c": "docbin"}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TEXT_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".conll", ".iob", ".iob2", ".bio"), "conll"),
    **dict.fromkeys((".txt", ".text"), "text"),
    ".pubtator": "pubtator",
}
# What is read in a folder or archive. A file that is named on its own may end in anything.
KNOWN_SUFFIXES = (*_BINARY_SUFFIXES, *_JSON_SUFFIXES, *_TEXT_SUFFIXES, ".xml", ".bioc")


def recognise(file: InputFile, options: ReadOptions) -> str:
    head = file.head(8)
    if file.suffix in _BINARY_SUFFIXES and not (
        file.suffix == ".xls" and head[:2] not in (b"PK", b"\xd0\xcf")
    ):
        return _BINARY_SUFFIXES[file.suffix]
    if kind := next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), None):
        return kind
    if head.startswith(b"PK\3\4"):
        with open_zip(file, "a workbook or Word file") as archive:
            return "docx" if "word/document.xml" in archive.namelist() else "xlsx"
    if head.startswith((b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise UserError(f"{file.name} is in an older Office format. Save it as .docx or .xlsx.")
    sample = file.text(SAMPLE_CHARACTERS).lstrip()
    if file.suffix in _JSON_SUFFIXES or re.match(r'(\[\s*)?\{\s*"', sample):
        return _json_format(file, options)
    if sample.startswith("<") and "<collection" in sample:
        return "bioc"
    if (passage := pubtator.PASSAGE.match(sample)) and passage[2] == "t":
        return "pubtator"
    by_suffix = _TEXT_SUFFIXES.get(file.suffix)
    if not options.text_column and file.suffix != ".csv" and conll.looks_like(sample):
        return "conll"
    if by_suffix not in (None, "text"):
        return str(by_suffix)
    if _is_table(file, options, sample):
        return "csv"
    if by_suffix is None:
        raise UserError(
            f"{file.name} is not in a format that can be recognised. If it is one, name the format."
        )
    return "text"


def _is_table(file: InputFile, options: ReadOptions, sample: str) -> bool:
    """Excel saves tables as .txt too. A table's header has a column that could be the text."""
    names = {name_key(options.text_column)} if options.text_column else set(TEXT_NAMES)
    lines = sample.splitlines()[:30]
    separators = "[\t,;|]" if options.text_column else "\t"
    for line in lines:
        cells = [name_key(cell.strip('" ')) for cell in re.split(separators, line)]
        if names.intersection(cells) and (options.text_column or (len(cells) > 1 and ":" not in line)):
            return True
    if not lines or not ("\t" in lines[0] or re.fullmatch(r'"?\w+"?([,;|]"?\w+"?)+', lines[0])):
        return False
    try:
        table, _ = open_table(file, "csv", options)
    except UserError:
        return False
    has_text = names.intersection(map(name_key, table.columns)) or len(table.rows) >= 3
    return bool(has_text and len(table.columns) > 1 and table.rows and not table.short_rows)


def _json_format(file: InputFile, options: ReadOptions) -> str:
    """The first record that only one tool could have written decides. Unlabelled ones look alike in all."""
    keys: set[str] = set()
    for _, record in json_records(file):
        if kind := _tool_of(record, options):
            return kind
        keys.update(record)
    named = {options.id_column or "id", options.text_column or "text"}
    return "jsonl" if "text" in keys and keys <= jsonl.KEYS and named == {"id", "text"} else "json"


def _tool_of(record: dict[str, Any], options: ReadOptions) -> str | None:
    def first(key: str) -> Any:
        return value[0] if isinstance(value := record.get(key), list) and value else None

    def holds(key: str, *inner: str) -> bool:
        return isinstance(item := first(key), dict) and any(name in item for name in inner)

    if (
        "paragraphs" in record
        or holds("data", "paragraphs", "context")
        or {"context", "question"} <= record.keys()
    ):
        return "squad"
    if isinstance(record.get("data"), dict):
        return "label-studio"
    if "passages" in record or holds("documents", "passages") or "PubTator3" in record:
        return "bioc"
    if holds("annotations", "label"):
        return "doccano"
    if first("annotations") is not None or isinstance(record.get("questions"), dict):
        return "jsonl"
    if record.keys() & {"_input_hash", "_task_hash", "_view_id"} or holds("spans", "start"):
        return "prodigy"
    if "text" in record and record.get("answer") in ("accept", "reject", "ignore"):
        return "prodigy"
    lists = [key for key in ("label", "labels", "entities", "cats") if isinstance(record.get(key), list)]
    if set(lists) - {options.label_column} and record.keys() & {"text", "data"}:
        return "doccano"
    return None
