"""A table of codes with their descriptions and chapters, such as ICD-10."""

import re
from collections.abc import Mapping

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.table import name_key, read_table
from annotations.records import Label


def read_codes(file: InputFile) -> dict[str, Label]:
    """By each code without its dots and case."""
    table = read_table(file)
    names = [name_key(name) for name in table.columns]

    def column(*parts: str) -> int | None:
        return next((n for n, name in enumerate(names) if any(part in name for part in parts)), None)

    places = column("code"), column("description", "title", "name"), column("chapter", "category")
    if places[0] is None or places[1:] == (None, None):
        raise UserError(
            f'{file.name} needs a column headed "code", and one headed "description" or "chapter".'
        )
    if not table.rows:
        raise UserError(f"{file.name} lists no codes.")
    rows = (["" if at is None else str(row[at]).strip() for at in places] for row in table.rows.values())
    return {
        _bare(code): Label(name=code, guidelines=description, chapter=chapter)
        for code, description, chapter in rows
        if code
    }


def describe(label: Label, codes: Mapping[str, Label]) -> None:
    """Fill in what the label lacks. A code that is not listed takes its nearest parent's chapter."""
    code = _bare(label.name)
    # ICD-10-CM pads a code with X.
    if listed := codes.get(code) or codes.get(code.rstrip("X")):
        label.guidelines = label.guidelines or listed.guidelines
    parents = (codes[code[:length]] for length in range(len(code), 2, -1) if code[:length] in codes)
    if nearest := listed or next(parents, None):
        label.chapter = label.chapter or nearest.chapter


def _bare(code: str) -> str:
    return re.sub(r"[.\s]", "", code).upper()
