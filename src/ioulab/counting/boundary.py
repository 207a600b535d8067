"""Counts near contours, for Boundary IoU and trimap IoU.

A pixel survives the erosion of its class exactly when its window holds no other label, so one
erosion of the label map serves every class. It is done on runs, one axis at a time, and costs
time in proportion to their number and to the logarithm of the width.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.intervals import END, LABEL, START, Intervals, line_intervals, painted
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import VOID, Runs
from ioulab.counting.tables import Rows

INTERIOR = -3  # the label of a pixel that is not in the band
# In pixels: one for all axes, or one for each.
Width = int | Sequence[int]


def band_width(shape: tuple[int, ...], width: float) -> int:
    """The width in pixels. Below 1 it is a share of the diagonal, with halves rounded to even."""
    if width >= 1:
        return int(width)
    return max(1, round(width * math.sqrt(sum(size**2 for size in shape))))


def boundary_band(labels: Runs, width: Width) -> Runs:
    """The mask with `INTERIOR` wherever a region survives erosion by a cube of side 2·width + 1.

    The edge of the image counts as a contour. `VOID` is no region, and stays as it is.
    """
    return _band(labels, width, edge_is_contour=True)


def count_boundary(
    truth: Runs, prediction: Runs, width: Width, core: tuple[int, int] | None = None
) -> Rows:
    """The areas of each class's two bands and of their intersection, where the truth is not void.

    `core` is the range of the first axis to count. The rows around it are a tile's halo.
    """
    return _count_classes(boundary_band(truth, width), boundary_band(prediction, width), core)


def count_trimap(
    truth: Runs, prediction: Runs, width: Width, core: tuple[int, int] | None = None
) -> Rows:
    """Each class's areas and intersection within `width` of any contour of the truth.

    The edge of the image is no contour here, since it has only one side.
    """
    zone = _band(truth, width, edge_is_contour=False)
    zone = zone.relabelled(np.where(zone.values == INTERIOR, VOID, zone.values))
    return _count_classes(zone, prediction, core)


def _count_classes(truth: Runs, prediction: Runs, core: tuple[int, int] | None) -> Rows:
    if core is not None:
        truth, prediction = truth.rows(*core), prediction.rows(*core)
    pairs = count_pairs(truth, prediction)
    is_labelled = pairs["truth"] != VOID
    return class_areas(*(pairs[name][is_labelled] for name in ("truth", "prediction", "count")))


def class_areas(
    true: NDArray[np.int32], predicted: NDArray[np.int32], count: NDArray[np.int64]
) -> Rows:
    """Each class's areas and intersection, from counted pairs. A negative label is no class."""
    labels = np.union1d(true[true >= 0], predicted[predicted >= 0])

    def total(side: NDArray[np.int32], kept: NDArray[np.bool_]) -> NDArray[np.int64]:
        totals = np.zeros(len(labels), np.int64)
        np.add.at(totals, np.searchsorted(labels, side[kept]), count[kept])
        return totals

    return {
        "label": labels,
        "intersection": total(true, (true >= 0) & (true == predicted)),
        "truth_area": total(true, true >= 0),
        "prediction_area": total(predicted, predicted >= 0),
    }


def _band(labels: Runs, widths: Width, edge_is_contour: bool) -> Runs:
    if labels.size == 0:
        return labels
    stride = labels.shape[-1]
    *across, along = np.broadcast_to(widths, len(labels.shape)).tolist()
    interior = _erode_lines(line_intervals(labels, VOID), stride, along, edge_is_contour)
    for size, width in zip(labels.shape[-2::-1], across[::-1], strict=True):
        for direction in (1, -1):
            # A window of `covered` pixels and its copy `step` further on make a longer window.
            covered = 1
            while covered <= min(width, size):
                step = min(covered, width + 1 - covered)
                interior = _agree(
                    interior, direction * step * stride, size * stride, edge_is_contour
                )
                covered += step
        stride *= size
    interior[:, LABEL] = INTERIOR
    return painted(labels, interior)


@kernel
def _erode_lines(
    intervals: Intervals, line_length: int, width: int, edge_is_contour: bool
) -> Intervals:
    """Shorten the intervals by `width` at each contour, in place."""
    count = 0
    for index in range(len(intervals)):
        start, end = intervals[index, START], intervals[index, END]
        if edge_is_contour or start % line_length:
            start += width
        if edge_is_contour or end % line_length:
            end -= width
        intervals[count, START] = start
        intervals[count, END] = end
        intervals[count, LABEL] = intervals[index, LABEL]
        count += start < end
    return intervals[:count]


@kernel
def _agree(intervals: Intervals, shift: int, block: int, edge_is_contour: bool) -> Intervals:
    """Keep the pixels whose label is also `shift` further on.

    A shift out of the pixel's `block`, the span of the axis being eroded, leaves the image.
    """
    total = len(intervals)
    kept = np.empty((2 * total, 3), np.int64)
    count = first = block_end = 0
    for index in range(total):
        start, end = intervals[index, START] + shift, intervals[index, END] + shift
        label = intervals[index, LABEL]
        while block_end <= start - shift:
            block_end += block
        if not block_end - block <= start < block_end:
            kept[count, START], kept[count, END] = start - shift, end - shift
            kept[count, LABEL] = label
            count += not edge_is_contour
            continue
        while first < total and intervals[first, END] <= start:
            first += 1
        other = first
        while other < total and intervals[other, START] < end:
            kept[count, START] = max(start, intervals[other, START]) - shift
            kept[count, END] = min(end, intervals[other, END]) - shift
            kept[count, LABEL] = label
            count += intervals[other, LABEL] == label
            other += 1
    return kept[:count]
