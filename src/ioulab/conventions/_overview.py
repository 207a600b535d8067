"""What scoring any part of a dataset must know of the whole."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Flags
from ioulab.conventions._objects import has_instance_ids
from ioulab.conventions._sums import add_up
from ioulab.conventions.reduction import Batch, Tables
from ioulab.conventions.roster import Codes
from ioulab.counting.pairs import pooled_pairs
from ioulab.counting.runs import VOID
from ioulab.counting.tables import SampleTable
from ioulab.labels.space import LabelSpace


@dataclass(frozen=True, eq=False)
class Overview:
    """The facts that decide which conventions apply, and how. Those of batches add up."""

    pooled: SampleTable  # the raw pairs of all samples, as one sample
    first_sample: Tables  # enough to try a convention on
    rows: int
    is_all_labelled: bool  # no sample is wholly void
    has_instance_ids: bool

    @classmethod
    def of(cls, space: LabelSpace, batch: Batch) -> "Overview":
        tables = batch.load()
        return cls(
            SampleTable.of([pooled_pairs(tables["pairs"].columns)]),
            {name: table.take([0]) for name, table in tables.items()},
            sum(int(table.offsets[-1]) for table in tables.values()),
            bool(labelled_samples(tables["pairs"], space).all()),
            has_instance_ids(tables),
        )

    def __add__(self, other: "Overview") -> "Overview":
        return Overview(
            SampleTable.of([pooled_pairs(SampleTable.joined([self.pooled, other.pooled]).columns)]),
            self.first_sample,
            self.rows + other.rows,
            self.is_all_labelled and other.is_all_labelled,
            self.has_instance_ids or other.has_instance_ids,
        )


def labelled_samples(pairs: SampleTable, space: LabelSpace) -> Flags:
    return add_up(pairs.sample_of_row, space.truth.classes(pairs["truth"]) != VOID, len(pairs)) > 0


class GroupContext(NamedTuple):
    """How the samples of a batch stand in their groups."""

    group: Codes
    kept_by: Mapping[str, Flags]  # for the values of the axis `samples` that go by position
    is_shared: Flags  # its group has samples in other batches
    has_inner: bool  # in any batch


def group_contexts(group: Codes, spans: Sequence[slice]) -> Iterator[GroupContext]:
    by_group, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    first, last = by_group[starts.clip(max=len(group) - 1)], by_group[starts + sizes - 1]
    place = np.empty(len(group), np.int32)
    place[by_group] = np.arange(len(group)) - np.repeat(starts, sizes)
    has_inner = bool((sizes > 2).any())
    for span in spans:
        codes = group[span]
        # A sample's index among the inner ones of its group, and their number.
        index, inner = place[span] - 1, sizes[codes] - 2
        is_inner = (index >= 0) & (index < inner)
        # DAVIS rounds the quarters' ends to whole frames, and counts both ends.
        kept_by = {
            "inner": is_inner,
            "early": is_inner & (index <= (inner + 1) // 4),
            "late": is_inner & (index >= (3 * inner - 1) // 4),
        }
        is_shared = (first[codes] < span.start) | (last[codes] >= span.stop)
        yield GroupContext(codes, kept_by, is_shared, has_inner)
