"""The distance sums of `pixiou-reconstructed`.

A missed pixel costs its distance to the centroid of the class's prediction, and a false one its
distance to the centroid of the truth. Distances are shares of the image's diagonal, and 1 where
the other side is empty. Pixels that are void in the truth take no part, not even in a centroid.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.intervals import END, LABEL, START, Intervals, aligned, line_intervals
from ioulab.counting.runs import VOID, Runs
from ioulab.counting.tables import Rows


def count_pixiou(truth: Runs, prediction: Runs) -> Rows:
    """The summed distances of the missed and of the false pixels of each class that occurs."""
    truth, prediction = aligned(truth, prediction)
    true = np.maximum(truth.values, VOID)
    predicted = np.where(truth.values == VOID, VOID, np.maximum(prediction.values, VOID))
    labels = np.union1d(true[true >= 0], predicted[predicted >= 0])
    shape = np.array(truth.shape, np.int64)

    def pixels(values: NDArray[np.int32]) -> Intervals:
        intervals = line_intervals(truth.relabelled(values), VOID)
        intervals[:, LABEL] = np.searchsorted(labels, intervals[:, LABEL])
        return intervals

    def distances(side: NDArray[np.int32], other: NDArray[np.int32]) -> NDArray[np.float64]:
        centroids = _centroids(pixels(other), shape, len(labels))
        return _sum_distances(pixels(np.where(side == other, VOID, side)), shape, centroids)

    return {
        "label": labels,
        "missed_distance": distances(true, predicted),
        "false_distance": distances(predicted, true),
    }


@kernel
def _centroids(intervals: Intervals, shape: NDArray[np.int64], classes: int) -> NDArray[np.float64]:
    """The mean position of each class; NaN for one without pixels."""
    sums = np.zeros((classes, len(shape)))
    areas = np.zeros(classes)
    for index in range(len(intervals)):
        rest, label = intervals[index, START], intervals[index, LABEL]
        length = intervals[index, END] - rest
        areas[label] += length
        sums[label, -1] += length * (length - 1) / 2
        for axis in range(len(shape) - 1, -1, -1):
            sums[label, axis] += length * (rest % shape[axis])
            rest //= shape[axis]
    for label in range(classes):
        for axis in range(len(shape)):
            sums[label, axis] /= areas[label]
    return sums


@kernel
def _sum_distances(
    intervals: Intervals, shape: NDArray[np.int64], centroids: NDArray[np.float64]
) -> NDArray[np.float64]:
    diagonal = 0.0
    for size in shape:
        diagonal = math.hypot(diagonal, size)
    sums = np.zeros(len(centroids))
    for index in range(len(intervals)):
        start, label = intervals[index, START], intervals[index, LABEL]
        length = intervals[index, END] - start
        if math.isnan(centroids[label, 0]):
            sums[label] += length
            continue
        along = start % shape[-1] - centroids[label, -1]
        rest = start // shape[-1]
        across_squared = 0.0
        for axis in range(len(shape) - 2, -1, -1):
            across_squared += (rest % shape[axis] - centroids[label, axis]) ** 2
            rest //= shape[axis]
        total = 0.0
        for step in range(length):
            total += math.sqrt(across_squared + (along + step) ** 2)
        sums[label] += total / diagonal
    return sums
