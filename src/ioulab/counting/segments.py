"""What was predicted on each object of the truth."""

import itertools

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.intervals import (
    END,
    LABEL,
    START,
    Intervals,
    aligned,
    flat_shift,
    line_intervals,
    painted,
)
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import VOID, Runs
from ioulab.counting.tables import Rows

_NO_INSTANCE = -1


def count_segments(
    truth_raw: Runs, prediction_raw: Runs, truth_classes: Runs, instances: Runs | None
) -> Rows:
    """The counts of raw (truth, prediction) pairs within each segment of the truth.

    A segment is the part of one class that has one instance id, or without ids a connected
    component of one class. Void and stray pixels belong to no segment.
    """
    classes = truth_classes.relabelled(np.maximum(truth_classes.values, VOID))
    if instances is None:
        segments = connected_components(classes)
        instance_ids = np.full(segments.values.max(initial=VOID) + 1, _NO_INSTANCE, np.int32)
    else:
        segments, _, instance_ids = _number_pairs(classes, instances)
    # Several raw values may make one class, so each segment is first cut by raw value.
    parts, segment_of_part, truth_of_part = _number_pairs(segments, truth_raw)
    pairs = count_pairs(parts, prediction_raw)
    counted = pairs["truth"] != VOID
    part = pairs["truth"][counted]
    return {
        "segment": segment_of_part[part],
        "instance": instance_ids[segment_of_part[part]],
        "truth": truth_of_part[part],
        "prediction": pairs["prediction"][counted],
        "count": pairs["count"][counted],
    }


def connected_components(labels: Runs) -> Runs:
    """Number the regions of one label from 0, in order of their first pixel. `VOID` stays.

    Pixels that share only a corner are connected: 8 neighbours in 2-D, and 26 in 3-D.
    """
    intervals = line_intervals(labels, VOID)
    *line_grid, line_length = labels.shape
    if len(intervals):
        lines = intervals[:, START] // line_length
        position = np.unravel_index(lines, line_grid) if line_grid else ()
        parents = np.arange(len(intervals))
        for offset in itertools.product((-1, 0, 1), repeat=len(line_grid)):
            if offset <= (0,) * len(line_grid):
                continue  # the line at the opposite offset makes the same joins
            has_neighbour = np.ones(len(intervals), bool)
            for axis, step in enumerate(offset):
                neighbour = position[axis] + step
                has_neighbour &= (neighbour >= 0) & (neighbour < line_grid[axis])
            shift = flat_shift(labels.shape, offset)
            _join_touching(intervals, lines, has_neighbour, shift, line_length, parents)
        _number_roots(parents)
        intervals[:, LABEL] = parents
    return painted(labels, intervals)


def _number_pairs(first: Runs, second: Runs) -> tuple[Runs, NDArray[np.int32], NDArray[np.int32]]:
    """Number the distinct pairs of labels where `first` is not void.

    Return the mask of those numbers, and each number's label in `first` and in `second`.
    """
    first, second = aligned(first, second)
    counted = first.values != VOID
    keys = (first.values[counted].astype(np.int64) << 32) | second.values[counted].view(np.uint32)
    distinct, number = np.unique(keys, return_inverse=True)
    numbers = np.full(len(counted), VOID, np.int32)
    numbers[counted] = number
    return first.relabelled(numbers), (distinct >> 32).astype(np.int32), distinct.astype(np.int32)


@kernel
def _root(parents: NDArray[np.int64], node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join_touching(
    intervals: Intervals,
    lines: NDArray[np.int64],
    has_neighbour: NDArray[np.bool_],
    shift: int,
    line_length: int,
    parents: NDArray[np.int64],
) -> None:
    """Join each interval to those of its label that it touches in the line `shift` further on."""
    first = 0
    for index in range(len(intervals)):
        if not has_neighbour[index]:
            continue
        line_start = lines[index] * line_length
        start = max(intervals[index, START] - 1, line_start) + shift
        end = min(intervals[index, END] + 1, line_start + line_length) + shift
        while first < len(intervals) and intervals[first, END] <= start:
            first += 1
        other = first
        while other < len(intervals) and intervals[other, START] < end:
            if intervals[other, LABEL] == intervals[index, LABEL]:
                one, two = _root(parents, index), _root(parents, other)
                parents[max(one, two)] = min(one, two)
            other += 1


@kernel
def _number_roots(parents: NDArray[np.int64]) -> None:
    """Replace each parent by the number of its tree. A parent always precedes its children."""
    trees = 0
    for node in range(len(parents)):
        if parents[node] == node:
            parents[node] = trees
            trees += 1
        else:
            parents[node] = parents[parents[node]]
