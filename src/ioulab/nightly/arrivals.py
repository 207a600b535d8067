"""Which files have changed since the last refresh, and whether they are still changing."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ioulab.errors import InputError
from ioulab.job.job import Job, Side
from ioulab.pipeline.tasks import task_of
from ioulab.readers.files import SourceFile
from ioulab.store.listings import read_listing, write_listing

LISTING_STORE = "files"
# If a copy ends during the first wait, the second shows that the files have settled.
_WAITS = 2

# The stamp of each file, by its location.
Listing = Mapping[str, str]


@dataclass(frozen=True)
class FileChanges:
    """Numbers of files, compared with the last refresh that read this side."""

    new: int
    changed: int
    removed: int
    decoded: int


@dataclass(frozen=True)
class IngestedFiles:
    """One side's files after ingest. They are complete if none changed while they were read."""

    listing: Listing
    changes: FileChanges
    is_complete: bool


@dataclass(frozen=True)
class ListedFiles:
    """One side's files before ingest."""

    listing: Listing
    previous: Listing  # at the last refresh
    is_settled: bool

    def after_ingest(self, job: Job, side: Side, decoded: int) -> IngestedFiles:
        """List the files again, to learn whether any changed while they were read."""
        is_complete = self.is_settled and _listing(_files(job, side)) == self.listing
        return IngestedFiles(
            self.listing, _changes(self.previous, self.listing, decoded), is_complete
        )


def await_files(job: Job, sides: Sequence[Side]) -> dict[Side, ListedFiles]:
    """List the files of those sides, having given any that changed the time to settle."""
    previous = {side: read_listing(job.store(side, LISTING_STORE)) for side in sides}
    files = {side: _files(job, side) for side in sides}
    changed = {side for side in sides if _listing(files[side]) != previous[side]}
    # A command that has returned has finished writing.
    by_command = {name for name, model in job.dataset.models.items() if model.command}
    unsettled = _await_settling(job, files, changed - by_command)
    return {s: ListedFiles(_listing(files[s]), previous[s], s not in unsettled) for s in sides}


def only_settled(job: Job) -> Job:
    """The job, leaving the newest files for the next run."""
    return replace(job, settled_before=time.time() - job.config.refresh.settle)


def save_listings(job: Job, ingested: Mapping[Side, IngestedFiles]) -> None:
    """Keep the listings for the next refresh to compare with."""
    for side, files in ingested.items():
        changes = files.changes
        if files.is_complete and (changes.new or changes.changed or changes.removed):
            write_listing(
                job.store(side, LISTING_STORE), files.listing, job.config.cluster.chunk_size
            )


def _await_settling(
    job: Job, files: dict[Side, Sequence[SourceFile]], sides: set[Side]
) -> set[Side]:
    """Wait for the sides to settle, updating `files`, and return those that keep changing.

    A side has settled when two listings agree. The files' dates can only shorten the wait, so a
    wrong clock cannot postpone a side for ever.
    """
    settle = job.config.refresh.settle
    for attempt in range(_WAITS):
        ages = {side: 0 if attempt else _age(files[side]) for side in sides}
        sides = {side for side in sides if ages[side] < settle}
        if not sides:
            break
        wait = settle - min(ages.values())
        if sys.stderr.isatty():
            print(f"Waiting {wait:.0f} s for new files to settle", file=sys.stderr)
        time.sleep(wait)
        before = {side: _listing(files[side]) for side in sides}
        files |= {side: _files(job, side) for side in sides}
        sides = {side for side in sides if _listing(files[side]) != before[side]}
    return sides


def _age(files: Sequence[SourceFile]) -> float:
    """Seconds since the last write.

    Folders' times count too: they change when a file is deleted, or copied in with its old date.
    """
    times = [file.modified for file in files]
    for folder in {file.location.rpartition("/")[0] for file in files}:
        with contextlib.suppress(OSError):  # inside an archive or a bucket
            times.append(os.stat(folder).st_mtime)  # noqa: PTH116
    return max(0.0, time.time() - max(times, default=time.time()))


def _files(job: Job, side: Side) -> Sequence[SourceFile]:
    try:
        return task_of(job).files(side)
    except InputError:
        return []


def _listing(files: Iterable[SourceFile]) -> Listing:
    return {file.location: file.stamp for file in files}


def _changes(before: Listing, now: Listing, decoded: int) -> FileChanges:
    changed = sum(before.get(file, stamp) != stamp for file, stamp in now.items())
    return FileChanges(len(now.keys() - before), changed, len(before.keys() - now), decoded)
