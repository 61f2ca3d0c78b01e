"""Choosing files, saying which column is which, and seeing how they read."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from annotations.files import InputFile
from annotations.formats.batch import Batch, ReadOptions
from annotations.formats.reading import FORMATS, read_batch, read_parts
from annotations.records import Report
from annotations.wording import counted
from pages.widgets.common import plain
from pages.widgets.data.feedback import remembered, show_notes, showing_mistakes

PREVIEW_ROWS = 5
PREVIEW_CHARACTERS = 400
_ENCODINGS = ("utf-8", "cp1252", "utf-16", "cp1250", "cp1251", "mac_roman", "cp850", "gb18030", "shift_jis")
_COLUMNS = {
    "text_column": ("Report text", None),
    "id_column": ("Report id", "Without one, ids are made up."),
    "group_column": ("Patient id", "Keeps each patient's reports on one side of a split."),
    "label_column": ("Classes or codes", "Labels that you already have. Blank means unlabelled."),
    "split_column": ("Split", "A column that says train, dev or test."),
}


@dataclass(frozen=True)
class Upload:
    files: list[InputFile]
    options: ReadOptions
    # The start of the first file, as those options read it.
    head: Batch
    # Changes whenever the files or the options do.
    signature: object


def upload_batch(key: str) -> Batch | None:
    """A new file for a model to read. None until one has been chosen and reads without error."""
    if upload := choose_files(key, labels=False):
        with showing_mistakes():
            batch = remembered(
                f"{key}-batch", upload.signature, lambda: read_batch(upload.files, upload.options)
            )
            st.caption(f"Read {counted(len(batch.reports), 'report')}.")
            show_notes({"Set aside": batch.set_aside})
            return batch
    return None


def choose_files(key: str, *, labels: bool) -> Upload | None:
    """With `labels`, it also asks for the columns of classes and splits."""
    chosen = st.file_uploader(
        "Spreadsheets, text, Word or PDF files, a zip of them, or another tool's export",
        accept_multiple_files=True,
        key=f"{key}-files",
    )
    if not chosen:
        for slot in ("first", "sheet", "head", "batch"):
            st.session_state.pop(f"{key}-{slot}", None)
        return None
    files = [InputFile(file.name, file.getvalue()) for file in chosen]
    ids = [file.file_id for file in chosen]
    # New files get new widgets, so that one file's choices never apply to the next.
    prefix = f"{key}-{ids[0]}"
    main = st.container()
    more = st.expander("If it does not look right")

    def head(slot: str, options: ReadOptions) -> Batch:
        return remembered(f"{key}-{slot}", (ids, options), lambda: next(read_parts(files, options)))

    options = _ask_how(more, prefix)
    with main, showing_mistakes():
        first = head("first", options)
        if len(first.sheets) > 1:
            sheet = st.selectbox("Sheet", first.sheets, key=f"{prefix}-sheet", width=320)
            options = replace(options, sheet=sheet)
            first = head("sheet", options)
        if first.columns:
            options = _ask_columns(first, options, more, f"{prefix}-{options.sheet}-{options.format}", labels)
        elif labels and first.format in ("brat", "doccano"):
            done = st.checkbox(
                "Reports with no marks have been read, and have nothing to mark", key=f"{prefix}-empty"
            )
            options = replace(options, empty_is_done=done)
        shown = head("head", options)
        _preview(shown)
        return Upload(files, options, shown, (ids, options))
    return None


def _ask_how(place: Any, prefix: str) -> ReadOptions:
    left, right = place.columns(2)
    return ReadOptions(
        format=left.selectbox("Format", FORMATS, None, placeholder="Recognise it", key=f"{prefix}-format"),
        encoding=right.selectbox(
            "Encoding",
            _ENCODINGS,
            None,
            placeholder="Detect it",
            accept_new_options=True,
            help="Try another if accents look wrong.",
            key=f"{prefix}-encoding",
        ),
    )


def _ask_columns(first: Batch, options: ReadOptions, more: Any, prefix: str, labels: bool) -> ReadOptions:
    names = list(_COLUMNS)[: None if labels else 3]
    choices: dict[str, Any] = {}
    for name, place in zip(names, st.columns(len(names)), strict=True):
        title, hint = _COLUMNS[name]
        guess = getattr(first.options, name) or ""
        offered = first.columns if name == "text_column" else ["", *first.columns]
        choice = place.selectbox(
            title, offered, offered.index(guess), lambda column: column or "(none)", f"{prefix}-{name}", hint
        )
        # A guess is left as one, so that further files may head their columns differently.
        if choice != guess:
            choices[name] = choice
    left, right = more.columns(2)
    if left.checkbox("Rows with the same id are parts of one report", key=f"{prefix}-join"):
        order = left.selectbox(
            "Line numbers", first.columns, None, placeholder="In the file's order", key=f"{prefix}-order"
        )
        choices |= {"join_rows": True, "order_column": order}
    if "label_column" in choices:
        choices["label_separator"] = right.text_input(
            "Between a report's classes", ";", key=f"{prefix}-separator"
        )
    return replace(options, **choices)


def _preview(batch: Batch) -> None:
    rows = [
        {
            "Report id": report.id,
            "Patient": report.group or "",
            "Labels": _labels(report),
            "Text": " ".join(report.text[:PREVIEW_CHARACTERS].split()),
        }
        for report in batch.reports[:PREVIEW_ROWS]
    ]
    shown = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    st.caption(f"The first reports of {plain(batch.name)}, read as {batch.format}:")
    st.dataframe(
        rows,
        hide_index=True,
        column_order=shown,
        column_config={"Text": st.column_config.Column(width="large")},
    )


def _labels(report: Report) -> str:
    spans = sum(len(annotation.spans) for annotation in report.annotations)
    classes = [name for annotation in report.annotations for name in annotation.classes]
    return "; ".join([f"{spans:,} marked"] * bool(spans) + classes)
