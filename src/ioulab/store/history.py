"""The history of a dataset's refreshes: one JSON file a run, which is never written again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ioulab.errors import input_error
from ioulab.store.checked_json import read_checked, write_checked
from ioulab.store.folder import list_names

HISTORY_FOLDER = "history"
FORMAT = 1
_ENTRY = re.compile(r"(\d+)\.json")
# Kept with the stores. Without it, a history whose end was deleted would look whole.
_LAST_RUN_FILE = "last_run.json"

Run = Mapping[str, Any]


@dataclass(frozen=True)
class History:
    runs: Sequence[Run]  # oldest first
    damaged: Sequence[Path]
    lost_end: Path | None = None  # the newest entry, if it is damaged or gone

    @property
    def scored_runs(self) -> list[Run]:
        return [run for run in self.runs if run["models"]]

    @property
    def latest(self) -> Run:
        return self.runs[-1] if self.runs else {}

    @property
    def baselines(self) -> Mapping[str, Mapping[str, Any]]:
        """For each model, the last run that passed its gates."""
        baselines: Mapping[str, Mapping[str, Any]] = self.latest.get("baselines", {})
        return baselines


def read_history(out: Path, stores: str | None = None) -> History:
    """The history in a dataset's output folder, which need not have any.

    Given the dataset's `stores`, it also notices when the newest entries have been deleted.
    """
    paths = entry_files(out)
    runs = {number: run for number, path in paths.items() if (run := _read_entry(path))}
    last_run = read_checked(f"{stores}/{_LAST_RUN_FILE}") if stores else None
    newest = max([0, *paths, last_run["number"] if last_run else 0])
    return History(
        list(runs.values()),
        [path for number, path in paths.items() if number not in runs],
        _entry_file(out, newest) if newest and newest not in runs else None,
    )


def append_run(out: Path, stores: str, run: Run) -> None:
    """Add a run in one atomic step. The caller holds the folder's lock."""
    number = 1 + max(entry_files(out), default=0)
    write_checked(_entry_file(out, number), {"format": FORMAT, **run})
    write_checked(f"{stores}/{_LAST_RUN_FILE}", {"format": FORMAT, "number": number})


def entry_files(out: Path) -> dict[int, Path]:
    """The history's files by their numbers, oldest first."""
    folder = out / HISTORY_FOLDER
    matches = filter(None, map(_ENTRY.fullmatch, list_names(str(folder))))
    return dict(sorted((int(match[1]), folder / match[0]) for match in matches))


def _entry_file(out: Path, number: int) -> Path:
    return out / HISTORY_FOLDER / f"{number:06}.json"


def _read_entry(path: Path) -> Run | None:
    entry = read_checked(path)
    if entry and entry["format"] > FORMAT:
        cause = f"has history format {entry['format']}, and this ioulab reads up to {FORMAT}"
        raise input_error(path, cause, "upgrade ioulab, or use another output folder.")
    return entry
