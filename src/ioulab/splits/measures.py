"""How far the class shares of folds lie from the dataset's.

Functions take `totals`, the counts of each class (last axis) in each fold (the axis before it).
Further leading axes hold separate splits. A measure is NaN where it is undefined.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ioulab.array_types import Floats
from ioulab.splits._units import sum_rows


def fold_totals(counts: ArrayLike, folds: ArrayLike) -> Floats:
    """The totals of a split, from each sample's class counts and fold number.

    >>> fold_totals([[3, 1], [1, 3], [2, 2]], [0, 1, 1]).tolist()
    [[3.0, 1.0], [3.0, 5.0]]
    """
    folds = np.asarray(folds)
    return sum_rows(np.asarray(counts, float), folds, int(folds.max()) + 1)


def shares(totals: Floats) -> Floats:
    """Each class's share of the counts along the last axis."""
    with np.errstate(invalid="ignore"):
        return totals / totals.sum(-1, keepdims=True)


def size_deviation(sizes: ArrayLike, fractions: ArrayLike) -> Any:
    """SD: the mean distance of a fold's number of samples from the number asked for.

    >>> float(size_deviation([6, 4], [0.5, 0.5]))
    1.0
    """
    sizes = np.asarray(sizes)
    return np.abs(sizes - np.asarray(fractions) * sizes.sum(-1, keepdims=True)).mean(-1)


def pixel_label_distance(totals: Floats) -> Any:
    """PLD: the mean distance between a class's odds in a fold and in the dataset.

    >>> round(float(pixel_label_distance(np.array([[4, 16], [16, 4]]))), 3)
    1.875
    """
    in_fold, overall = shares(totals), shares(totals.sum(-2, keepdims=True))
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = np.abs(in_fold / (1 - in_fold) - overall / (1 - overall)).mean((-2, -1))
    return np.where(np.isfinite(distance), distance, np.nan)[()]


def label_wasserstein_distance(totals: Floats) -> Any:
    """LWD: the mean cost of turning a fold's shares into the dataset's, with class c lying at c.

    >>> round(float(label_wasserstein_distance(np.array([[4, 16], [16, 4]]))), 3)
    0.3
    """
    difference = shares(totals) - shares(totals.sum(-2, keepdims=True))
    return np.abs(difference.cumsum(-1)).sum(-1).mean(-1)


def coverage(totals: Floats) -> Any:
    """The share of (fold, class) pairs that occur, among the classes that occur at all.

    >>> float(coverage(np.array([[4, 0], [16, 4]])))
    0.75
    """
    present = totals > 0
    with np.errstate(invalid="ignore"):
        return present.sum(-1).mean(-1) / present.any(-2).sum(-1)


def entropy(totals: Floats) -> Floats:
    """The entropy of the class shares along the last axis, in bits."""
    share = shares(totals)
    return (share * np.log2(1 / np.where(share > 0, share, 1))).sum(-1)


def entropy_gap(totals: Floats) -> Any:
    """The mean distance between a fold's class entropy and the dataset's."""
    return np.abs(entropy(totals) - entropy(totals.sum(-2, keepdims=True))).mean(-1)
