"""Operations on runs that the boundary, segment and distance statistics share.

A *line* is a row of pixels along the last axis. An *interval* is a row `(start, end, label)` of
flat indices within one line; intervals are sorted, disjoint, and need not cover the mask.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.runs import Runs

Intervals = NDArray[np.int64]
START, END, LABEL = 0, 1, 2


def flat_shift(shape: tuple[int, ...], step: Sequence[int]) -> int:
    """How far the flat index moves with a step along each of the leading axes."""
    return sum(move * math.prod(shape[axis + 1 :]) for axis, move in enumerate(step))


def line_intervals(labels: Runs, omit: int) -> Intervals:
    """The longest stretches of one label within each line, except those of the label `omit`."""
    merged = labels.relabelled(labels.values)
    return _split_at_lines(merged.values, merged.ends, max(labels.shape[-1], 1), omit)


def painted(labels: Runs, intervals: Intervals) -> Runs:
    """The mask with each interval overwritten by its label."""
    return Runs(labels.shape, *_paint(labels.values, labels.ends, intervals))


def with_margin(mask: Runs, width: int, value: int) -> Runs:
    """The mask padded on every side with `width` pixels of `value`."""
    intervals = line_intervals(mask, value)
    shape = tuple(size + 2 * width for size in mask.shape)
    coordinates = np.array(np.unravel_index(intervals[:, START], mask.shape)) + width
    moves = np.ravel_multi_index(tuple(coordinates), shape) - intervals[:, START]
    intervals[:, [START, END]] += moves[:, None]
    return painted(Runs.filled(shape, value), intervals)


def aligned(first: Runs, second: Runs) -> tuple[Runs, Runs]:
    """Both masks cut wherever either one changes, so that their runs correspond."""
    if first.shape != second.shape:
        raise ValueError(f"masks of shapes {first.shape} and {second.shape} cannot be compared")
    first_values, second_values, ends = _align(first.values, first.ends, second.values, second.ends)
    return Runs(first.shape, first_values, ends), Runs(first.shape, second_values, ends)


@kernel
def _split_at_lines(
    values: NDArray[np.int32], ends: NDArray[np.int64], line_length: int, omit: int
) -> Intervals:
    lines = ends[-1] // line_length if len(ends) else 0
    intervals = np.empty((len(ends) + lines, 3), np.int64)
    count = start = line_end = 0
    for run in range(len(ends)):
        while start < ends[run]:
            if start == line_end:
                line_end += line_length
            end = min(ends[run], line_end)
            intervals[count, START] = start
            intervals[count, END] = end
            intervals[count, LABEL] = values[run]
            count += values[run] != omit
            start = end
    return intervals[:count]


@kernel
def _paint(
    values: NDArray[np.int32], ends: NDArray[np.int64], intervals: Intervals
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    new_values = np.empty(len(ends) + 2 * len(intervals), np.int32)
    new_ends = np.empty(len(new_values), np.int64)
    count = position = run = interval = 0
    size = ends[-1] if len(ends) else 0
    while position < size:
        next_start = intervals[interval, START] if interval < len(intervals) else size
        if position == next_start:
            value, position = intervals[interval, LABEL], intervals[interval, END]
            interval += 1
        else:
            while ends[run] <= position:
                run += 1
            value, position = values[run], min(ends[run], next_start)
        if count == 0 or new_values[count - 1] != value:
            count += 1
        new_values[count - 1] = value
        new_ends[count - 1] = position
    return new_values[:count], new_ends[:count]


@kernel
def _align(
    first_values: NDArray[np.int32],
    first_ends: NDArray[np.int64],
    second_values: NDArray[np.int32],
    second_ends: NDArray[np.int64],
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    ends = np.empty(len(first_ends) + len(second_ends), np.int64)
    of_first = np.empty(len(ends), np.int32)
    of_second = np.empty(len(ends), np.int32)
    count = first = second = 0
    while first < len(first_ends):
        end = min(first_ends[first], second_ends[second])
        of_first[count] = first_values[first]
        of_second[count] = second_values[second]
        ends[count] = end
        count += 1
        first += first_ends[first] == end
        second += second_ends[second] == end
    return of_first[:count], of_second[:count], ends[:count]
