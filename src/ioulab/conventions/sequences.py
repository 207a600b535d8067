"""How samples stand in their groups, which for DAVIS are the frames of videos."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Flags, Indices
from ioulab.conventions.roster import Codes


class Frames(NamedTuple):
    """The place of each scored sample in its group, counting the truths that are not scored."""

    place: Codes
    length: Codes  # of its group
    # The greatest true class in its group's first sample, if that one is not scored; else -1.
    greatest_in_skipped_first: Codes

    @classmethod
    def of(cls, group: Codes) -> "Frames":
        """Where every truth is scored."""
        by_group, sizes = np.argsort(group, kind="stable"), np.bincount(group).astype(np.int32)
        place = np.empty(len(group), np.int32)
        place[by_group] = np.arange(len(group)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return cls(place, sizes[group], np.full(len(group), -1, np.int32))

    @classmethod
    def of_some(
        cls, group: Codes, is_scored: Flags, greatest_classes: Callable[[Indices], Sequence[int]]
    ) -> "Frames":
        """`group` is of every truth, and `greatest_classes` looks into some by their positions."""
        place, length, _ = cls.of(group)
        skipped = np.flatnonzero((place == 0) & ~is_scored & np.isin(group, group[is_scored]))
        greatest = np.full(group.max() + 1, -1, np.int32)
        greatest[group[skipped]] = greatest_classes(skipped)
        return cls(place[is_scored], length[is_scored], greatest[group[is_scored]])


class GroupContext(NamedTuple):
    """How the samples of a batch stand in their groups."""

    group: Codes
    frames: Frames
    is_shared: Flags  # its group has samples in other batches
    has_inner: bool  # in any batch
    # For each group, the proposal that each of its objects is matched with, from object 1 on.
    proposals: Mapping[int, Indices]

    def kept_by(self, samples: str) -> Flags:
        """For a value of the axis `samples` that goes by position."""
        index, count, _ = self.frames
        if samples in ("inner", "early", "late"):
            index, count = index - 1, count - 2
        # DAVIS rounds the quarters' ends to whole frames, and counts both ends.
        first = (3 * count - 1) // 4 if samples in ("late", "last-quarter") else 0
        last = (count + 1) // 4 if samples in ("early", "first-quarter") else count
        return (index >= np.maximum(first, 0)) & (index <= np.minimum(last, count - 1))

    def greatest_in_first(self, sample: Indices, true_class: Indices) -> Codes:
        """For each sample, the greatest class of its group's first frame, as far as it knows it.

        The arguments list the classes that each sample's truth has. The maximum over all of a
        group's samples is the number of its objects.
        """
        greatest = self.frames.greatest_in_skipped_first.copy()
        is_first = self.frames.place[sample] == 0
        np.maximum.at(greatest, sample[is_first], true_class[is_first])
        return greatest


def group_contexts(
    group: Codes, frames: Frames, proposals: Mapping[int, Indices], spans: Sequence[slice]
) -> Iterator[GroupContext]:
    by_group, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    starts = np.cumsum(sizes) - sizes
    first, last = by_group[starts.clip(max=len(group) - 1)], by_group[starts + sizes - 1]
    has_inner = bool(((frames.place > 0) & (frames.place < frames.length - 1)).any())
    for span in spans:
        codes = group[span]
        yield GroupContext(
            codes,
            Frames(*(column[span] for column in frames)),
            (first[codes] < span.start) | (last[codes] >= span.stop),
            has_inner,
            {code: proposals[code] for code in np.unique(codes).tolist()} if proposals else {},
        )
