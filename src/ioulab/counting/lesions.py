"""Lesions as BraTS 2023 finds and matches them, on runs."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.counting.intervals import END, START, aligned, flat_shift, line_intervals, with_margin
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import VOID, Runs
from ioulab.counting.segments import connected_components


class MatchedLesions(NamedTuple):
    pixels: Indices  # of each true lesion
    is_found: Flags
    dice: Floats  # against all the predicted lesions that found it, together
    false: int  # predicted lesions that found none


def match_lesions(truth: Runs, prediction: Runs, dilation: int) -> MatchedLesions:
    """Match the lesions of two masks of 0 and 1.

    The truth is dilated, and each connected part of the result is the *zone* of one true lesion.
    A connected part of the prediction finds every lesion whose zone it reaches into.
    """
    # The margin keeps a dilated line from wrapping into the next. It joins no further zones, since
    # two that meet in the margin also meet inside the image.
    truth, prediction = (with_margin(mask, dilation + 1, 0) for mask in (truth, prediction))
    grown = truth
    for _ in range(dilation):
        grown = _dilated(grown)
    zones, parts = _components(grown), _components(prediction)
    part_pixels = _sum_by(parts.values, parts.lengths, parts.values.max() + 1)
    lesions = zones.values.max() + 1

    pairs = count_pairs(zones, parts)
    meet = (pairs["truth"] != VOID) & (pairs["prediction"] != VOID)
    zone, part = pairs["truth"][meet], pairs["prediction"][meet]
    predicted = _sum_by(zone, part_pixels[part], lesions)

    zones, is_true = aligned(zones, truth)
    pairs = count_pairs(zones.relabelled(np.where(is_true.values, zones.values, VOID)), prediction)
    pixels = _sum_by(pairs["truth"], pairs["count"], lesions)
    shared = _sum_by(pairs["truth"], pairs["count"] * pairs["prediction"], lesions)
    false = len(part_pixels) - len(np.unique(part))
    return MatchedLesions(pixels, predicted > 0, 2 * shared / (pixels + predicted), false)


def _components(mask: Runs) -> Runs:
    return connected_components(mask.relabelled(np.where(mask.values, 0, VOID)))


def _sum_by(owner: NDArray[np.integer], values: Indices, owners: int) -> Indices:
    """Sum the values by owner, leaving out those of `VOID`."""
    return np.bincount(owner - VOID, values, owners + 1)[1:].astype(np.int64)


def _dilated(mask: Runs) -> Runs:
    """Dilate once, by the neighbours across a face or an edge: 18 in 3-D, and 8 in 2-D."""
    intervals = line_intervals(mask, 0)
    if not len(intervals):
        return mask
    starts, ends = [], []
    for step in itertools.product((-1, 0, 1), repeat=len(mask.shape) - 1):
        shift = flat_shift(mask.shape, step)
        along_line = int(np.count_nonzero(step) < 2)
        starts.append(intervals[:, START] + shift - along_line)
        ends.append(intervals[:, END] + shift + along_line)
    # Once both are sorted, a gap opens wherever the next start lies beyond an end.
    start, end = np.sort(np.concatenate(starts)), np.sort(np.concatenate(ends))
    has_gap = start[1:] > end[:-1]
    edges = np.column_stack([start[np.append(True, has_gap)], end[np.append(has_gap, True)]])
    run_ends = np.append(edges, mask.size)
    return Runs(mask.shape, np.arange(len(run_ends), dtype=np.int32) % 2, run_ends)
