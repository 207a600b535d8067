"""Report: results to the HTML page and the tables beside it."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ioulab.job.job import Job
from ioulab.report.files import render_files
from ioulab.report.object_table import OBJECT_COLUMNS, OBJECTS_FILE
from ioulab.report.tables import to_csv
from ioulab.store.folder import write_file
from ioulab.store.history import read_history
from ioulab.tasks.counted import Counted
from ioulab.tasks.inspector import Inspector
from ioulab.tasks.label_maps.error_rasters import ERROR_RASTERS_FOLDER

REPORT_FILE = "report.html"
REPORT_FILES = (REPORT_FILE, "tables.md", "tables.tex", "scores.csv")
# These exist only for some results, and must not outlive them.
OPTIONAL_FILES = (
    *("classes.csv", "class_table.csv", "comparisons.csv", "fold_scores.csv", "slice_scores.csv"),
    *("errors.csv", "confidence.csv", "thresholds.csv", OBJECTS_FILE),
)


def write_report(
    job: Job, document: Mapping[str, Any], counted: Mapping[str, Counted]
) -> list[str]:
    """Return the names of the files written."""
    inspectors = {
        model: inspector
        for model in document["models"]
        if model in counted and (inspector := counted[model].inspector) and not job.config.public
    }
    gallery = {
        model: inspector.cases(document["models"][model]) for model, inspector in inspectors.items()
    }
    history = read_history(job.out).scored_runs
    files: dict[str, str | Iterable[bytes]] = {
        **render_files(document, gallery=gallery, history=history, public=job.config.public)
    }
    if tables := [rows for inspector in inspectors.values() if (rows := inspector.object_rows())]:
        files[OBJECTS_FILE] = itertools.chain([to_csv([OBJECT_COLUMNS]).encode()], *tables)
    replace_report(job.out, files)
    return [*files, *_replace_error_rasters(job.out, inspectors.values())]


def _replace_error_rasters(folder: Path, inspectors: Iterable[Inspector]) -> list[str]:
    names = [name for inspector in inspectors for name in inspector.write_error_rasters()]
    present = set((folder / ERROR_RASTERS_FOLDER).rglob("*.tif"))
    for stale in present - {folder / name for name in names}:
        stale.unlink()
    return names


def replace_report(folder: Path, files: Mapping[str, str | Iterable[bytes]]) -> None:
    for name, text in files.items():
        write_file(folder / name, text)
    for name in set(OPTIONAL_FILES) - set(files):
        (folder / name).unlink(missing_ok=True)
