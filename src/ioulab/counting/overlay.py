"""Laying masks of one shape over each other, and cutting out columns, without making them dense."""

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.counting.runs import NO_PREDICTION, Runs


def common_ends(*ends: Indices) -> Indices:
    """Where a run ends in any of several masks."""
    merged = np.sort(np.concatenate(ends), kind="stable")  # which is quick on sorted stretches
    return merged[np.append(merged[1:] != merged[:-1], True)]


def values_before(mask: Runs, ends: Indices) -> NDArray[np.int32]:
    """The mask's value in each of some finer runs."""
    return mask.values[np.searchsorted(mask.ends, ends)]


def void_where(mask: Runs, is_void: Runs) -> Runs:
    ends = common_ends(mask.ends, is_void.ends)
    values = np.where(values_before(is_void, ends), NO_PREDICTION, values_before(mask, ends))
    return Runs(mask.shape, values, ends).relabelled(values)


def cropped(mask: Runs, columns: range) -> Runs:
    """Some columns of a flat mask."""
    height, width = mask.shape
    starts = np.arange(height) * width + columns.start
    first = np.searchsorted(mask.ends, starts, "right")
    counts = np.searchsorted(mask.ends, starts + len(columns)) + 1 - first
    row = np.repeat(np.arange(height), counts)
    runs = np.arange(len(row)) + (first + counts - np.cumsum(counts))[row]
    ends = np.minimum(mask.ends[runs] - starts[row], len(columns)) + row * len(columns)
    return Runs((height, len(columns)), mask.values[runs], ends)
