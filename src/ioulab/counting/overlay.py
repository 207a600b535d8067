"""Voiding parts of a mask, and cutting out columns, without making it dense."""

import numpy as np

from ioulab.counting.intervals import aligned
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.counting.tables import positions_in


def void_where(mask: Runs, is_void: Runs) -> Runs:
    mask, is_void = aligned(mask, is_void)
    return mask.relabelled(np.where(is_void.values, NO_PREDICTION, mask.values))


def cropped(mask: Runs, columns: range) -> Runs:
    """Some columns of a flat mask."""
    height, width = mask.shape
    starts = np.arange(height) * width + columns.start
    first = np.searchsorted(mask.ends, starts, "right")
    counts = np.searchsorted(mask.ends, starts + len(columns)) + 1 - first
    row, runs = np.repeat(np.arange(height), counts), positions_in(first, counts)
    ends = np.minimum(mask.ends[runs] - starts[row], len(columns)) + row * len(columns)
    return Runs((height, len(columns)), mask.values[runs], ends)
