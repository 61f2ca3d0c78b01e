"""Reports that are a file each: plain text, with or without brat marks, Word, and PDF with a text layer."""

import io
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from annotations.errors import UserError
from annotations.files import InputFile, check_size, open_zip, refusing_damage
from annotations.formats import brat
from annotations.formats.batch import Batch, Row
from annotations.formats.columns import SPLIT_NAMES
from annotations.limits import MAX_BYTES_IN_MEMORY, MAX_REPORT_CHARACTERS
from annotations.records import Report

DOCUMENT_FORMATS = ("text", "brat", "docx", "pdf")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read(
    files: Sequence[tuple[InputFile, str]], marks: Mapping[PurePosixPath, InputFile], batch: Batch
) -> Iterator[Row]:
    """A file's name is its report's id, and a folder called train, dev or test is its split."""
    stems = Counter(file.path.stem for file, _ in files)
    for file, kind in files:
        path = file.path
        splits = [split for part in path.parent.parts if (split := SPLIT_NAMES.get(part.lower()))]
        report = Report(
            id=path.stem if stems[path.stem] == 1 else str(path.with_suffix("")),
            text="",
            split=splits[-1] if splits else None,
            meta={"folder": str(path.parent)} if path.parent.name else {},
        )
        row = Row(where=file.name, report=report)
        try:
            report.text = _TEXT_READERS.get(kind, _plain_text)(file)
        except UserError as error:
            batch.reject(row, str(error))
        if row.report and (standoff := marks.get(path.with_suffix(""))):
            report.annotations = brat.read_marks(standoff, report.text, batch)
        yield row


def _plain_text(file: InputFile) -> str:
    text = file.text(MAX_REPORT_CHARACTERS + 2)
    if text.count("\0") > len(text) / 10:
        raise UserError(f"{file.name} is not plain text. If it is UTF-16, name that encoding.")
    return text


def _word_text(file: InputFile) -> str:
    import docx

    with open_zip(file, "a Word file") as archive:
        check_size(file.name, sum(m.file_size for m in archive.infolist()), file.size, MAX_BYTES_IN_MEMORY)
    with refusing_damage(file.name, "a Word file"):
        return _word_element(docx.Document(io.BytesIO(file.content)).element.body).removesuffix("\n")


def _word_element(element: Any) -> str:
    """The library's own `text` skips tracked insertions and form fields, which may hold the diagnosis."""
    name = str(element.tag).removeprefix(_WORD)
    if name == "t":
        return str(element.text or "")
    if name in ("del", "moveFrom", "pPr") or name.endswith("}Fallback"):
        return ""
    parts = [_word_element(child) for child in element]
    if name == "tr":
        return "".join(parts).removesuffix("\t") + "\n"
    if name == "tc":
        return "".join(parts).removesuffix("\n") + "\t"
    return "".join(parts) + ("\n" if name == "p" else _WORD_MARKS.get(name, ""))


def _pdf_text(file: InputFile) -> str:
    import pypdf

    # Its warnings quote the file.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages: list[str] = []
    with refusing_damage(file.name, "a PDF file"):
        for number, page in enumerate(pypdf.PdfReader(io.BytesIO(file.content)).pages, 1):
            pages.append(page.extract_text())
            if not pages[-1].strip() and len(page.images):
                raise UserError(f"Page {number} of {file.name} is a scan with no text layer. Run OCR on it.")
            if sum(map(len, pages)) > MAX_REPORT_CHARACTERS:
                break
    if not any(map(str.strip, pages)):
        raise UserError(f"{file.name} has no text layer. If it is a scan, run OCR on it.")
    return "\n".join(pages)


_TEXT_READERS = {"docx": _word_text, "pdf": _pdf_text}
