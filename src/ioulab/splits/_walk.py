"""The inner loop of annealing: a random walk over splits at one temperature."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel

# How many random allowances `walk` is given; twelve bits of each step's draw choose one.
ALLOWANCES = 4096


class Pieces(NamedTuple):
    """The units that may move."""

    features: NDArray[np.int32]  # what each adds to its fold's residual
    neighbours: NDArray[np.int32]  # units with similar features
    turns: NDArray[np.int64]  # the order in which they are tried; some occur many times
    sizes: NDArray[np.float64]
    class_starts: NDArray[np.int64]  # unit i holds classes[class_starts[i]:class_starts[i + 1]]
    classes: NDArray[np.int64]


class Goal(NamedTuple):
    """A split's imbalance is the weighted sum of its folds' squared residuals. Its defects are the
    missing (fold, class) pairs, plus the weighted squares of size errors beyond the slack."""

    weights: NDArray[np.float64]
    targets: NDArray[np.float64]
    slack: NDArray[np.float64]
    size_weight: float


class State(NamedTuple):
    """The fold of each piece, and for each fold the sums over its units, pinned ones included."""

    folds: NDArray[np.int64]
    residuals: NDArray[np.int64]
    sizes: NDArray[np.float64]
    holders: NDArray[np.int64]


@kernel
def walk(
    pieces: Pieces,
    goal: Goal,
    state: State,
    balancing: bool,
    allowances: NDArray[np.float64],
    steps: int,
    seed: int,
) -> None:
    """Try `steps` swaps and moves, and keep each one that costs no more than a random allowance.

    The cost is the rise in defects, or if `balancing` the rise in imbalance, in which case
    defects may never rise.
    """
    features, neighbours, turns, sizes, starts, classes = pieces
    weights, targets, slack, size_weight = goal
    folds, residuals, fold_sizes, holders = state
    bits, turn = seed, seed % len(turns)
    for _ in range(steps):
        # xorshift64; the mask makes the right shift a logical one.
        bits ^= bits << 13
        bits ^= (bits >> 7) & 0x01FFFFFFFFFFFFFF
        bits ^= bits << 17
        # Of the 16 kinds of step, 0 moves a unit and the others swap two.
        draw, kind = (bits >> 32) & 0x7FFFFFFF, bits & 15
        allowed = allowances[(bits >> 4) & (ALLOWANCES - 1)]
        turn = turn + 1 if turn + 1 < len(turns) else 0
        one = turns[turn]
        # Once a split is good, only an exchange of similar units is small enough to improve it.
        if balancing and kind >= 4:
            other = np.int64(neighbours[one, (draw * neighbours.shape[1]) >> 31])
        else:
            other = turns[(draw * len(turns)) >> 31]
        swaps = 1 if kind else 0
        source = folds[one]
        target = folds[other] if swaps else (draw * len(targets)) >> 31
        gained = swaps * sizes[other] - sizes[one]
        if source == target or fold_sizes[source] + gained == 0:
            continue

        if balancing:
            towards_source = towards_target = length = 0
            for column in range(features.shape[1]):
                change = swaps * features[other, column] - features[one, column]
                towards_source += change * residuals[source, column]
                towards_target -= change * residuals[target, column]
                length += change * change
            rise = weights[source] * (2 * towards_source + length)
            if rise + weights[target] * (2 * towards_target + length) > allowed:
                continue
            allowed = 0.0

        defects = size_weight * (
            _size_rise(fold_sizes[source] - targets[source], gained, slack[source])
            + _size_rise(fold_sizes[target] - targets[target], -gained, slack[target])
        )
        defects += _shift(holders, classes, starts[one], starts[one + 1], source, target)
        end = starts[other + swaps]
        defects += _shift(holders, classes, starts[other], end, target, source)
        if defects > allowed:
            _shift(holders, classes, starts[other], end, source, target)
            _shift(holders, classes, starts[one], starts[one + 1], target, source)
            continue

        for column in range(features.shape[1]):
            change = swaps * features[other, column] - features[one, column]
            residuals[source, column] += change
            residuals[target, column] -= change
        fold_sizes[source] += gained
        fold_sizes[target] -= gained
        folds[one] = target
        if swaps:
            folds[other] = source


@kernel
def _size_rise(error: float, change: float, slack: float) -> float:
    before, after = max(abs(error) - slack, 0.0), max(abs(error + change) - slack, 0.0)
    return after * after - before * before


@kernel
def _shift(
    holders: NDArray[np.int64],
    classes: NDArray[np.int64],
    start: int,
    stop: int,
    source: int,
    target: int,
) -> int:
    """Move one holder of each of these classes, and return the rise in missing pairs."""
    rise = 0
    for index in range(start, stop):
        label = classes[index]
        holders[source, label] -= 1
        holders[target, label] += 1
        rise += (holders[source, label] == 0) - (holders[target, label] == 1)
    return rise
