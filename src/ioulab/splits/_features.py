"""What annealing balances: columns that sum to zero, and should do so within each fold too."""

from collections.abc import Sequence

import numpy as np

from ioulab.config.split import Objective
from ioulab.splits._units import Counts, Units, sum_rows
from ioulab.splits.columns import NUMBER, Column

# However rare a class is, its imbalance weighs at least this much of the commonest one's.
_LEAST_CLASS_WEIGHT = 0.25
# Equal totals weigh little: a fold with one huge sample needs other large ones to match shares.
_TOTAL_WEIGHT = 0.01

# A tail is the rarest eighth of the classes taken together, or the rarest two eighths, and so on.
_TAILS = 7
_TAIL_WEIGHT = 0.4

_LANDMARKS = 64
_SIMILARITY_WEIGHT = 3.0
# Samples count as alike if they are closer than all but this share of pairs.
_ALIKE_SHARE = 0.1


# Samples whose number is unknown are shared out too, but that matters less than the numbers.
_UNKNOWN_WEIGHT = 0.5


def features_to_balance(
    units: Units, objective: Objective | None, columns: Sequence[Column], rng: np.random.Generator
) -> Counts:
    features = [share_features(units, per_sample=objective == "counts")]
    if objective == "similarity":
        features.append(similarity_features(units, rng))
    features += (column_features(units, column) for column in columns)
    return np.hstack(features) if len(features) > 1 else features[0]


def column_features(units: Units, column: Column) -> Counts:
    """What each unit holds of a column beyond the average. It weighs as much as the largest class.

    A fold has the dataset's mean, or its share of each category, when these sum to zero in it.
    """
    unit_count = len(units.sizes)
    if column.kind != NUMBER:
        return _excess(units, column.category_counts(units.unit_of_sample, unit_count))
    is_unknown = np.isnan(column.values)
    filled = np.where(is_unknown, np.nan_to_num(column.mean), column.values)
    totals = sum_rows(
        np.transpose([filled - filled.min(), is_unknown]), units.unit_of_sample, unit_count
    )
    features = [_excess(units, totals[:, :1])]
    if is_unknown.any():
        features.append(_UNKNOWN_WEIGHT * _excess(units, totals[:, 1:]))
    return np.hstack(features)


def _excess(units: Units, totals: Counts) -> Counts:
    """Totals less those of as many average samples, scaled so that a typical row has length 1."""
    excess = totals - np.outer(units.sizes, totals.sum(0) / units.sizes.sum())
    spread = np.sqrt(np.einsum("uf,uf->", excess, excess) / len(excess))
    # Where all units are alike, only rounding errors are left.
    return excess / (spread if spread > 1e-13 * totals.max() else np.inf)


def share_features(units: Units, per_sample: bool = False) -> Counts:
    """What each unit holds of each class, less what that many counts hold on average.

    A fold has the dataset's class shares exactly when these residuals sum to zero in it. Further
    columns are the residuals of the rarest classes taken together, so that what cannot be divided
    does not gather in one fold, and last the unit's excess of counts of any class.

    With `per_sample`, the average is that of as many samples, so a fold gets its part of each
    class's total.
    """
    counts = units.counts
    class_totals, unit_totals = counts.sum(0), counts.sum(1)
    total = unit_totals.sum()
    labels = _classes(counts)
    tails = [len(labels) * part // (_TAILS + 1) for part in range(1, _TAILS + 1)]
    tails = tails if len(labels) > 2 * _TAILS else []
    features = np.zeros((len(counts), len(labels) + len(tails) + 1), order="F")
    extent = units.sizes if per_sample else unit_totals
    for column, label in enumerate(labels):
        features[:, column] = counts[:, label] - class_totals[label] / extent.sum() * extent
    for column, rarest in enumerate(tails, len(labels)):
        features[:, column] = features[:, :rarest].sum(1)
    features[:, -1] = unit_totals - units.sizes * (total / units.sizes.sum())
    spreads = np.array([np.sqrt(np.mean(column**2)) for column in features.T])
    # Where every sample has the same shares, only rounding errors are left.
    spreads[spreads < 1e-13 * unit_totals.mean()] = 0
    # In units of its own spread every class would weigh the same, and in pixels the rare ones
    # would weigh nothing. The square root lies halfway.
    weights = np.sqrt(spreads / (spreads[:-1].max(initial=0) or 1)).clip(_LEAST_CLASS_WEIGHT)
    weights[len(labels) :] *= _TAIL_WEIGHT
    # A fold that lacks a rare class could shrink that residual by holding little of anything, so
    # equal totals weigh more as more classes are too rare for every fold.
    holders = np.count_nonzero(counts, axis=0)[labels]
    weights[-1] = _TOTAL_WEIGHT + np.sum(holders < units.fold_count) / max(len(labels), 1)
    features *= weights / np.where(spreads > 0, spreads, np.inf)
    return features


def similarity_features(units: Units, rng: np.random.Generator) -> Counts:
    """Coordinates whose products approximate a Gaussian kernel between samples' class extents.

    Balancing them minimises the maximum mean discrepancy between a fold and the dataset. They come
    from a Cholesky factorisation with random pivots, which needs only a few rows of the kernel.
    """
    points = np.sqrt(units.sample_counts[:, _classes(units.sample_counts)])
    points /= np.where(points.std(0) > 0, points.std(0), 1)
    pairs = rng.integers(len(points), size=(2, 4096))
    distances = ((points[pairs[0]] - points[pairs[1]]) ** 2).sum(1)
    width = np.quantile(distances[distances > 0], _ALIKE_SHARE) if distances.any() else 1.0
    factor = np.zeros((len(points), _LANDMARKS))
    unexplained = np.ones(len(points))
    for column in range(_LANDMARKS):
        if not unexplained.any():
            break
        pivot = rng.choice(len(points), p=unexplained / unexplained.sum())
        row = np.exp(-((points - points[pivot]) ** 2).sum(1) / width)
        row -= (factor * factor[pivot]).sum(1)
        factor[:, column] = row / np.sqrt(row[pivot])
        unexplained -= factor[:, column] ** 2
        unexplained[unexplained < 1e-6] = 0
    centred = _SIMILARITY_WEIGHT * (factor - factor.mean(0))
    return sum_rows(centred, units.unit_of_sample, len(units.sizes))


def _classes(counts: Counts) -> list[int]:
    """The classes that occur, in an order that does not depend on their numbers."""
    totals = counts.sum(0)
    centres = np.einsum("u,uc->c", np.arange(len(counts), dtype=float), counts)
    return [label for label in np.lexsort((centres, totals)) if totals[label]]
