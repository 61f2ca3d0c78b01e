"""Concept names from the Rich Release Format of UMLS and RxNorm. Streamed: the files are gigabytes."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from annotations.errors import UserError

# The paper's groups: Pharmacologic Substance and Clinical Drug; Sign or Symptom and Disease or Syndrome.
PRESETS = {"drug": {"t121", "t200"}, "disease": {"t184", "t047"}}
_NAME_FIELDS, _TYPE_FIELDS = 18, 6
_CONCEPT, _LANGUAGE, _NAME, _SUPPRESSED = 0, 1, 14, 16
_TYPE_CODE, _TYPE_NAME = 1, 3


def read_rrf(path: Path, semantic_type: str) -> Iterator[str]:
    """English names in current use. UMLS is narrowed to the semantic type, while RxNorm is all drugs."""
    concepts = None
    for row in _rows(path, _NAME_FIELDS):
        # A UMLS concept is C and a number, and an RxNorm concept a bare number.
        if concepts is None and row[_CONCEPT].startswith("C"):
            concepts = _concepts_of(_types_file(path), semantic_type)
        wanted = concepts is None or row[_CONCEPT] in concepts
        if wanted and row[_LANGUAGE] == "ENG" and row[_SUPPRESSED] in ("N", ""):
            yield row[_NAME]


def is_types_file(name: str) -> bool:
    return name.upper().startswith("MRSTY.RRF")


def _types_file(names: Path) -> Path:
    found = next((path for path in sorted(names.parent.iterdir()) if is_types_file(path.name)), None)
    if found is None:
        raise UserError(f"{names.name} needs MRSTY.RRF beside it, which gives each concept's semantic type.")
    return found


def _concepts_of(types_file: Path, semantic_type: str) -> set[str]:
    """`semantic_type` joins presets, type names and codes with +, as in "Disease+T191"."""
    parts = [part.strip().casefold() for part in semantic_type.split("+")]
    wanted = {part: PRESETS.get(part, {part}) for part in parts}
    keys = set().union(*wanted.values())
    concepts, seen = set(), set()
    for row in _rows(types_file, _TYPE_FIELDS):
        if matched := keys & {row[_TYPE_CODE].casefold(), row[_TYPE_NAME].casefold()}:
            concepts.add(row[_CONCEPT])
            seen |= matched
    if missing := [part for part, own in wanted.items() if not own & seen]:
        raise UserError(
            f"{types_file.name} has no semantic type {missing[0]!r}. Name the type Drug, Disease, or as UMLS "
            "does (Neoplastic Process, or T191)."
        )
    return concepts


def _rows(path: Path, fields: int) -> Iterator[list[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, start=1):
            row = line.split("|")
            if len(row) >= fields:
                yield row
            elif line.strip():
                raise UserError(
                    f"{path.name}, line {number}: expected {fields} fields separated by |. "
                    "Concept names are in MRCONSO.RRF or RXNCONSO.RRF."
                )
