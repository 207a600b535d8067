"""Report: results to the HTML page and the tables beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ioulab.job.job import Job
from ioulab.report.files import render_files
from ioulab.store.folder import write_file
from ioulab.store.history import read_history
from ioulab.tasks.counted import Counted

REPORT_FILE = "report.html"
REPORT_FILES = (REPORT_FILE, "tables.md", "tables.tex", "scores.csv")
# These exist only for some results, and must not outlive them.
OPTIONAL_FILES = ("classes.csv", "comparisons.csv", "fold_scores.csv", "slice_scores.csv")


def write_report(
    job: Job, document: Mapping[str, Any], counted: Mapping[str, Counted]
) -> list[str]:
    """Return the names of the files written."""
    overlays = {
        model: own.overlays({sample["id"] for sample in document["models"][model]["worst"]})
        for model, own in counted.items()
        if own.overlays and model in document["models"] and not job.config.public
    }
    history = read_history(job.out).scored_runs
    files = render_files(document, overlays=overlays, history=history, public=job.config.public)
    replace_report(job.out, files)
    return list(files)


def replace_report(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        write_file(folder / name, text)
    for name in set(OPTIONAL_FILES) - set(files):
        (folder / name).unlink(missing_ok=True)
