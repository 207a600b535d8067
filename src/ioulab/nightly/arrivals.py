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
# A copy that ends during the first wait is confirmed by the second.
_WAITS = 2

# The stamp of each file, by its location.
Listing = Mapping[str, str]


@dataclass(frozen=True)
class Changes:
    """Numbers of files, against the last refresh that took this side in."""

    new: int
    changed: int
    removed: int
    decoded: int


@dataclass(frozen=True)
class Arrival:
    """The files of one side. They are whole if they were at rest until they had been read."""

    listing: Listing
    changes: Changes
    is_whole: bool


@dataclass(frozen=True)
class Sighting:
    """The files of one side before they are read, and as the last refresh knew them."""

    listing: Listing
    known: Listing
    is_at_rest: bool

    def arrival(self, job: Job, side: Side, decoded: int) -> Arrival:
        """Call this once they have been read."""
        is_whole = self.is_at_rest and _listing(_files(job, side)) == self.listing
        return Arrival(self.listing, _changes(self.known, self.listing, decoded), is_whole)


def await_files(job: Job, sides: Sequence[Side]) -> dict[Side, Sighting]:
    """List the files of those sides, having given any that changed the time to settle."""
    known = {side: read_listing(job.store(side, LISTING_STORE)) for side in sides}
    files = {side: _files(job, side) for side in sides}
    changed = {side for side in sides if _listing(files[side]) != known[side]}
    # A command that has returned has finished writing.
    predicted = {name for name, model in job.dataset.models.items() if model.command}
    moving = _await_rest(job, files, changed - predicted)
    return {s: Sighting(_listing(files[s]), known[s], s not in moving) for s in sides}


def only_settled(job: Job) -> Job:
    """The job, leaving the newest files for the next run."""
    return replace(job, settled_before=time.time() - job.config.refresh.settle)


def remember(job: Job, arrivals: Mapping[Side, Arrival]) -> None:
    """Keep the listings for the next refresh to compare with."""
    for side, arrival in arrivals.items():
        changes = arrival.changes
        if arrival.is_whole and (changes.new or changes.changed or changes.removed):
            write_listing(
                job.store(side, LISTING_STORE), arrival.listing, job.config.cluster.chunk_size
            )


def _await_rest(job: Job, files: dict[Side, Sequence[SourceFile]], sides: set[Side]) -> set[Side]:
    """The sides that keep changing. `files` is brought up to date.

    Dates only shorten the wait. What decides is that two listings agree, so a wrong clock can
    put nothing off for ever.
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


def _changes(before: Listing, now: Listing, decoded: int) -> Changes:
    changed = sum(before.get(file, stamp) != stamp for file, stamp in now.items())
    return Changes(len(now.keys() - before), changed, len(before.keys() - now), decoded)
