"""The workers' half of count: matches one shard's objects, and stores the matches."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.diagnosis import Diagnosis
from ioulab.counting.matching.matcher import Matcher
from ioulab.counting.matching.objects import SHAPE_COLUMNS, Matches
from ioulab.counting.tables import SampleTable
from ioulab.execution.sharing import Sharing
from ioulab.steps import Unfinished, then
from ioulab.store.manifests import ShardEntry
from ioulab.store.tables import TableUpdate

# The tables of `Matches`.
TABLES = ("truths", "detections")
# Raise this when the same objects and matchings would give other matches.
VERSION = 2
# With few boxes at once, threads would mostly wait for each other's turn at Python.
_IMAGES_AT_ONCE, _IMAGES_OF_BOXES_AT_ONCE = 128, 1024


class Images(NamedTuple):
    """Both sides' objects in the same images."""

    truth: SampleTable
    prediction: SampleTable
    layouts: Sequence[tuple[int, ...]]

    def take(self, rows: Sequence[int]) -> "Images":
        layouts = [self.layouts[row] for row in rows]
        return Images(self.truth.take(rows), self.prediction.take(rows), layouts)

    def portions(self, rows: Sequence[int]) -> list["Images"]:
        """Those images, in sets that are small enough to match at once."""
        has_shapes = any(name in self.truth.columns for name in SHAPE_COLUMNS)
        size = _IMAGES_AT_ONCE if has_shapes else _IMAGES_OF_BOXES_AT_ONCE
        return [self.take(rows[start : start + size]) for start in range(0, len(rows), size)]


@dataclass(frozen=True)
class MatchOrder:
    images: Images
    keys: Mapping[str, str]  # by sample id
    matchings: Sequence[Matching]
    diagnosed: Matching | None  # the one of them whose errors are told apart
    boundary_width: float | None
    stores: Mapping[str, str]  # these two by table
    earlier: Mapping[str, Sequence[ShardEntry]]
    sharing: Sharing


# A shard of each table.
Written = dict[str, ShardEntry]


def match_shard(order: MatchOrder) -> Written | Unfinished[Written]:
    """Match only the images whose objects or matchings have changed."""
    updates = {t: TableUpdate(order.stores[t], order.earlier[t], order.keys) for t in TABLES}
    stale = {sample_id for update in updates.values() for sample_id in update.stale}
    ids = list(order.keys)
    rows = [row for row, sample_id in enumerate(ids) if sample_id in stale]
    work = functools.partial(match_portions, order.matchings, order.diagnosed, order.boundary_width)
    write = functools.partial(_write, updates, [ids[row] for row in rows])
    return then(order.sharing.run(work, order.images.portions(rows)), write)


def match_portions(
    matchings: Sequence[Matching],
    diagnosed: Matching | None,
    width: float | None,
    portions: Iterable[Images],
) -> list[Matches]:
    found = []
    for matcher in (Matcher(*images, width) for images in portions):
        matches = matcher.match(matchings)
        found.append(Diagnosis(matcher, diagnosed).added_to(matches) if diagnosed else matches)
    return found


def _write(updates: Mapping[str, TableUpdate], ids: Sequence[str], found: list[Matches]) -> Written:
    written = {}
    for name, update in updates.items():
        tables = [getattr(matches, name) for matches in found]
        written[name] = update.write(ids, SampleTable.joined(tables) if tables else None)
    return written
