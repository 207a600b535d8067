"""Every wrong pixel as a boundary, extent or segment error (Bernhard et al., WACV 2024).

A wrong pixel is two errors: one of its true class, which is missed, and one of its predicted
class, which is false. For either class:

    boundary  It lies in a narrow band between the class's true positives and true negatives.
    extent    Otherwise, if its connected region of that class holds any true positive.
    segment   Otherwise: the whole region is missed, or false.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Indices
from ioulab.counting.intervals import LABEL, START, Intervals, aligned, line_intervals, painted
from ioulab.counting.nearness import Ball, Targets
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import VOID, Runs
from ioulab.counting.segments import connected_components
from ioulab.counting.tables import Rows

NO_ERROR, BOUNDARY, EXTENT, SMALL_SEGMENT, LARGE_SEGMENT = range(5)
_SMALL_SHARE = 0.02  # a segment is small if it covers less than this share of its mask
_KIND_BITS = 3  # a class and a kind of error share one label, with the kind in the lowest bits


def error_width(shape: tuple[int, ...], width: float) -> int:
    """The band's width in pixels. Below 1, `width` is a share of the diagonal; it may give 0."""
    diagonal = math.hypot(*shape)
    return int(min(width, diagonal + 1)) if width >= 1 else round(width * diagonal)


def _classify(truth: Runs, prediction: Runs, width: int) -> tuple[Runs, Runs]:
    """Two masks of kinds of error: for each pixel's true class, and for its predicted class.

    Negative labels are no class. Predictions on void truth still connect regions, as they do in the
    authors' program, and get a kind too, which the caller must disregard.
    """
    # A row of points is an image one pixel high.
    shape = (1,) * (2 - len(truth.shape)) + truth.shape
    sides = [
        replace(side, shape=shape).relabelled(np.maximum(side.values, VOID))
        for side in (truth, prediction)
    ]
    true, predicted = aligned(*sides)
    cut = line_intervals(Runs(shape, np.arange(len(true.ends), dtype=np.int32), true.ends), VOID)
    run = cut[:, LABEL]
    both = Targets(
        np.column_stack([cut[:, :LABEL], true.values[run], predicted.values[run]]), shape
    )
    is_right = true.values == predicted.values
    hits = cut[(is_right & (true.values != VOID))[run], START]
    missed, false = (
        _kinds(side, pieces.relabelled(np.where(is_right, VOID, pieces.values)), hits, both, width)
        for side, pieces in zip(sides, (true, predicted), strict=True)
    )
    return replace(missed, shape=truth.shape), replace(false, shape=truth.shape)


def error_runs(truth: Runs, prediction: Runs, width: int) -> tuple[Rows, Indices]:
    """Runs with the columns `truth`, `prediction`, `missed` and `false`, and their ends."""
    kinds = _classify(truth, prediction, width)
    true, predicted = aligned(*map(_with_kinds, (truth, prediction), kinds))
    return _unpacked(true.values, predicted.values), true.ends


def count_errors(truth: Runs, prediction: Runs, width: int) -> Rows:
    """The `count` of pixels for each combination of the columns of `error_runs`.

    Void truth is left out. Stray values, and void predictions, are counted as `VOID`.
    """
    kinds = _classify(truth, prediction, width)
    pairs = count_pairs(*map(_with_kinds, (truth, prediction), kinds))
    is_counted = pairs["truth"] >> _KIND_BITS != VOID
    true, predicted, count = (pairs[name][is_counted] for name in ("truth", "prediction", "count"))
    return {**_unpacked(true, predicted), "count": count}


def _unpacked(true: NDArray[np.int32], predicted: NDArray[np.int32]) -> Rows:
    return {
        "truth": np.maximum(true >> _KIND_BITS, VOID),
        "prediction": np.maximum(predicted >> _KIND_BITS, VOID),
        "missed": (true % (1 << _KIND_BITS)).astype(np.int8),
        "false": (predicted % (1 << _KIND_BITS)).astype(np.int8),
    }


def _with_kinds(labels: Runs, kinds: Runs) -> Runs:
    labels, kinds = aligned(labels, kinds)
    return labels.relabelled(labels.values << _KIND_BITS | kinds.values)


def _kinds(labels: Runs, wrong: Runs, hits: Indices, both: Targets, width: int) -> Runs:
    """The kind of error of each pixel of one side.

    `wrong` is `labels` where the other side differs, and `VOID` elsewhere. `hits` has the flat
    index of one pixel in each interval of true positives.
    """
    regions = connected_components(labels)
    areas = np.bincount(regions.values + 1, regions.lengths)[1:]
    kind_of_region = np.where(areas < _SMALL_SHARE * labels.size, SMALL_SEGMENT, LARGE_SEGMENT)
    kind_of_region[_values_at(regions, hits)] = EXTENT
    errors = line_intervals(wrong, VOID)
    boundary = _boundary(errors, both, labels.shape, width)
    errors[:, LABEL] = kind_of_region[_values_at(regions, errors[:, START])]
    boundary[:, LABEL] = BOUNDARY
    return painted(painted(Runs.filled(labels.shape, NO_ERROR), errors), boundary)


def _boundary(errors: Intervals, both: Targets, shape: tuple[int, ...], width: int) -> Intervals:
    """The parts of `errors` in a narrow band that touches a true positive and a true negative."""
    ball, touching = Ball.of(width, shape), Ball.touching(len(shape))
    between = both.near(both.near(errors, ball, both_hold=True), ball, both_hold=False)
    # A band twice the width has only its middle near both sides, so that middle is widened.
    seeds = Targets(np.column_stack([between, between[:, LABEL]]), shape)
    bands = seeds.near(errors, ball, both_hold=True)
    regions = connected_components(painted(Runs.filled(shape, VOID), bands))
    region = _values_at(regions, bands[:, START])

    def touches(both_hold: bool) -> Flags:
        touched = _values_at(regions, both.near(bands, touching, both_hold=both_hold)[:, START])
        return np.bincount(touched, minlength=len(bands))[region] > 0

    return bands[touches(True) & touches(False)]


def _values_at(mask: Runs, positions: Indices) -> NDArray[np.int32]:
    return mask.values[np.searchsorted(mask.ends, positions, "right")]
