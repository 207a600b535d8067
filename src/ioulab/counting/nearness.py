"""Which wrong pixels of a class lie near its true positives, or near its true negatives.

This gives what a dilation by a ball would give, but works on intervals and for all classes at once.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.compiled import kernel
from ioulab.counting.intervals import END, LABEL, START, Intervals

OTHER_LABEL = 3  # a fourth column, in which targets have the label of the other mask


class Ball(NamedTuple):
    """A pixel's neighbourhood, listed by the lines that it crosses, the nearest first."""

    steps: Indices  # to each line, along every axis but the last
    reach: Indices  # how far it extends along that line, either way

    @classmethod
    @functools.lru_cache(maxsize=16)
    def of(cls, radius: int, shape: tuple[int, ...]) -> "Ball":
        """The pixels whose rounded Euclidean distance is at most `radius`, cut to fit `shape`."""
        limit = radius * (radius + 1)  # the greatest whole number below (radius + ½)²
        farthest = (min(radius, size - 1) for size in shape[:-1])
        steps = itertools.product(*(range(-most, most + 1) for most in farthest))
        squares = sorted((sum(s * s for s in step), step) for step in steps)
        inside = [(step, math.isqrt(limit - square)) for square, step in squares if square <= limit]
        return cls(*(np.array(column, np.int64) for column in zip(*inside, strict=True)))

    @classmethod
    def touching(cls, axes: int) -> "Ball":
        """The pixels that share a side or a corner."""
        steps = sorted(itertools.product((0, -1, 1), repeat=axes - 1), key=any)
        return cls(np.array(steps, np.int64), np.ones(len(steps), np.int64))


class Targets:
    """Intervals with a label for each of two masks, indexed by line."""

    def __init__(self, intervals: NDArray[np.int64], shape: tuple[int, ...]) -> None:
        self._intervals, self._shape = intervals, np.array(shape, np.int64)
        starts = np.arange(math.prod(shape[:-1]) + 1) * shape[-1]
        self._first_of_line = np.searchsorted(intervals[:, START], starts)

    def near(self, queries: Intervals, ball: Ball, *, both_hold: bool) -> Intervals:
        """The parts of each query that have a target within `ball`.

        With `both_hold`, a target counts if both masks have the query's label there (a true
        positive), and otherwise if neither has (a true negative).
        """
        index = (self._intervals, self._first_of_line, self._shape)
        return _near(queries, *index, *ball, both_hold)


@kernel
def _near(
    queries: Intervals,
    targets: NDArray[np.int64],
    first_of_line: Indices,
    shape: Indices,
    steps: Indices,
    reach: Indices,
    both_hold: bool,
) -> Intervals:
    length, axes = shape[-1], len(shape) - 1
    found, count = np.empty((2 * len(queries) + length, 3), np.int64), 0
    position = np.empty(axes, np.int64)
    # For a covered stretch that touches neither end of the query: its end, indexed by its start.
    covered_until = np.zeros(length, np.int64)
    for query in range(len(queries)):
        if count + length > len(found):
            found = np.concatenate((found, found))
        label, line = queries[query, LABEL], queries[query, START] // length
        origin = line * length
        start, end = queries[query, START] - origin, queries[query, END] - origin
        for axis in range(axes - 1, -1, -1):
            line, position[axis] = line // shape[axis], line % shape[axis]
        # Targets cover the query from both ends, leaving [low, high). The nearest lines usually
        # cover all of it, which ends the search.
        low, high, has_middle = start, end, False
        for step in range(len(steps)):
            line, is_inside = 0, True
            for axis in range(axes):
                at = position[axis] + steps[step, axis]
                is_inside &= 0 <= at < shape[axis]
                line = line * shape[axis] + at
            if not is_inside:
                continue
            before, after = line * length + reach[step], line * length - reach[step]
            target, stop = first_of_line[line], first_of_line[line + 1]
            target = _first_ending_after(targets, target, stop, low + after)
            while target < stop and targets[target, START] - before < high and low < high:
                one, other = targets[target, LABEL] == label, targets[target, OTHER_LABEL] == label
                if one == both_hold and other == both_hold:
                    left, right = targets[target, START] - before, targets[target, END] - after
                    if left <= low:
                        low = max(low, right)
                    elif right >= high:
                        high = left
                    else:
                        covered_until[left], has_middle = max(covered_until[left], right), True
                target += 1
            if low >= high:
                break
        # Write the covered stretches in order, joining those that overlap.
        left, right = start, end if low >= high else low
        for at in range(start, end if has_middle else start):
            if covered_until[at] and at < high:
                if at > right:
                    count = _add(found, count, origin + left, origin + right, label)
                    left = at
                right = max(right, covered_until[at])
            covered_until[at] = 0
        if right < high:
            count = _add(found, count, origin + left, origin + right, label)
            left = high
        count = _add(found, count, origin + left, origin + end, label)
    return found[:count]


@kernel
def _first_ending_after(intervals: NDArray[np.int64], first: int, stop: int, place: int) -> int:
    while first < stop:
        middle = (first + stop) >> 1
        if intervals[middle, END] <= place:
            first = middle + 1
        else:
            stop = middle
    return first


@kernel
def _add(intervals: Intervals, count: int, start: int, end: int, label: int) -> int:
    """Append an interval to the first `count`, unless it is empty, and return the new count."""
    intervals[count, START], intervals[count, END], intervals[count, LABEL] = start, end, label
    return count + (start < end)
