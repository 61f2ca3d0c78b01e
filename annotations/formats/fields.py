"""A report's id, patient and split, carried among the free-form fields that other tools allow."""

from typing import Any

from annotations.formats.batch import ReadOptions, Row
from annotations.formats.columns import SPLIT_NAMES
from annotations.records import Report


def flat_fields(report: Report) -> dict[str, Any]:
    own = {"report_id": report.id, "patient_id": report.group, "split": report.split}
    return report.meta | {key: value for key, value in own.items() if value}


def row_from_fields(
    where: str, text: str, fields: dict[str, Any], options: ReadOptions, *, tool_id: str = ""
) -> Row:
    """`tool_id` is the other tool's own id, which is only a row number if it is all digits."""
    meta = {key: value for key, value in fields.items() if value not in (None, "")}
    given = str(meta.pop(options.id_column or "report_id", "")).strip()
    report = Report(id=given or tool_id, text=text, meta=meta)
    if options.group_column is None and "patient_id" in meta:
        report.group = str(meta.pop("patient_id"))
    if options.split_column is None and "split" in meta and str(meta["split"]) in SPLIT_NAMES:
        report.split = SPLIT_NAMES[meta.pop("split")]
    return Row(where=where, report=report, anonymous=not given and tool_id.isdigit())
