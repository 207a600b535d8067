"""Each label less the least label near it, which detectron2 takes for a mask's boundary."""

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.compiled import kernel
from ioulab.counting.intervals import aligned, with_margin
from ioulab.counting.runs import Runs


def label_differences(labels: Runs, width: int) -> Runs:
    """An image less its minimum over squares of side 2·width + 1, in which the outside is 0.

    The labels must not be negative. The result has a margin of one pixel of 0 on every side.
    """
    # A window that leaves the image meets the margin, so shifts may wrap from line to line.
    padded = with_margin(labels, 1, 0)
    minima = _least_in_squares(padded.values, padded.ends, padded.shape[1], width)
    whole, least = aligned(padded, Runs(padded.shape, *minima))
    return whole.relabelled(whole.values - least.values)


@kernel
def _least_in_squares(
    values: NDArray[np.int32], ends: Indices, line_length: int, width: int
) -> tuple[NDArray[np.int32], Indices]:
    for stride in (1, -1, line_length, -line_length):
        # A window of `covered` pixels and its copy `step` further on make a longer window.
        covered = 1
        while covered <= width:
            step = min(covered, width + 1 - covered)
            values, ends = _least_with_shifted(values, ends, step * stride)
            covered += step
    return values, ends


@kernel
def _least_with_shifted(
    values: NDArray[np.int32], ends: Indices, shift: int
) -> tuple[NDArray[np.int32], Indices]:
    """The minimum of a mask and its copy moved so far in C order, whose end runs fill the gap."""
    runs, size = len(ends), ends[-1]
    least, least_ends = np.empty(2 * runs, np.int32), np.empty(2 * runs, np.int64)
    run = moved = count = position = 0
    while position < size:
        moved_end = ends[moved] + shift if moved < runs - 1 else size
        if moved_end > position:
            value, position = min(values[run], values[moved]), min(ends[run], moved_end)
            count += count == 0 or least[count - 1] != value
            least[count - 1], least_ends[count - 1] = value, position
            run += ends[run] == position
        moved += moved_end <= position
    return least[:count], least_ends[:count]
