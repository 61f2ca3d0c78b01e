"""The demo project."""

from pathlib import Path

from annotations.errors import UserError
from annotations.formats.batch import Batch, Row
from annotations.splits import assign_splits
from annotations.store.importing import import_batches
from annotations.store.project import Project
from annotations.store.reports import ReportFilter, count_by_split, find_keys
from annotations.synthetic import synthetic_reports
from annotations.templates import transplant_biopsy

REPORTS = 240
# The first ones, so that the Label page opens on work to do.
UNLABELLED = 20


def open_demo(folder: Path) -> Project:
    """Fills a new project. Synthetic reports are never added to real ones."""
    project = Project.open(folder, create=True)
    if count_by_split(project):
        if not find_keys(project, ReportFilter(meta=("origin", "synthetic"))):
            raise UserError(
                f"{folder} already holds other reports. Give the demo a new folder, or use `kbert serve`."
            )
        return project
    task = transplant_biopsy()
    reports = synthetic_reports(REPORTS, task.name)
    for report in reports[:UNLABELLED]:
        report.annotations = []
    splits = assign_splits(reports, {"train": 0.6, "dev": 0.2, "test": 0.2}, seed=0)
    for report in reports:
        report.split = splits[report.id]
    rows = [Row(where=report.id, report=report) for report in reports]
    import_batches(project, [Batch(name="synthetic reports", rows=rows, tasks=[task])])
    return project
