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


def take_in(job: Job, sides: Sequence[Side]) -> dict[Side, Arrival]:
    """Ingest the sides whose files are at rest.

    A model that is still being written is left out whole, since half of one checkpoint's output
    and half of another's is neither model. Of the truth, only the newest files are left out.
    """
    known = {side: read_listing(job.store(side, LISTING_STORE)) for side in sides}
    files = {side: _files(job, side) for side in sides}
    changed = {side for side in sides if _listing(files[side]) != known[side]}
    # A command that has returned has finished writing.
    predicted = {name for name, model in job.dataset.models.items() if model.command}
    moving = _await_rest(job, files, changed - predicted)
    arrivals = {}
    for side in sides:
        listing, decoded = _listing(files[side]), 0
        if side not in moving:
            with contextlib.suppress(InputError):  # counting meets it again, and reports it
                decoded = task_of(job).ingest(side)
        elif not isinstance(side, str):
            careful = replace(job, settled_before=time.time() - job.config.refresh.settle)
            decoded = task_of(careful).ingest(side)
        is_whole = side not in moving and _listing(_files(job, side)) == listing
        arrivals[side] = Arrival(listing, _changes(known[side], listing, decoded), is_whole)
    return arrivals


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
