"""The default method: first cover every class and even out the sizes, then balance features.

The work is a number of steps, never a time, and the sums are integers, so a seed gives one split.
"""

from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from ioulab.splits._neighbours import arrange
from ioulab.splits._units import Counts, Folds, Units, sum_rows
from ioulab.splits._walk import ALLOWANCES, Goal, Pieces, State, walk

_NEIGHBOURS = 32
_TEMPERATURES = 100
_MAX_RESTARTS = 16
# The budget of a search, as steps times the cost of a step: its features, plus an overhead.
_WORK = 1_500_000_000
_STEP_OVERHEAD = 30
# Whole groups may put a fold this far off its size, if that improves its class shares.
_SIZE_SLACK = 0.05


def anneal(units: Units, features: Counts, rng: np.random.Generator) -> Folds:
    """Each unit's fold, chosen so that every column of `features` sums to about zero in each."""
    if not len(units.free):
        return units.pins
    search = _Search(units, _as_integers(features))
    # Small problems have rough landscapes, in which many short searches beat a long one.
    budget = _WORK // (features.shape[1] + _STEP_OVERHEAD)
    movable = len(units.free)
    steps = max(min(40 * movable**2 + 5000, budget), 400 * movable)
    restarts = min(max(budget // (8 * steps), 1), _MAX_RESTARTS)
    states = (search.run(steps, rng) for _ in range(restarts))
    best = min(states, key=lambda state: (search.defects(state), search.imbalance(state)))
    folds = units.pins.copy()
    folds[search.movable] = best.folds
    return folds


def _as_integers(features: Counts) -> NDArray[np.int32]:
    """Scale and round, keeping as many digits as `arrange` and the 64-bit sums of `walk` allow."""
    lengths = np.sqrt(np.einsum("uf,uf->u", features, features))
    longest = lengths.max() or 1.0
    limit = min(2**22 / longest, np.sqrt(2**60 / (longest * max(lengths.sum(), longest))))
    scaled = features * 2 ** np.floor(np.log2(limit))
    return np.rint(scaled, out=scaled).astype(np.int32, order="C")


class _Search:
    """Annealing in two phases: remove defects (see `Goal`), then imbalance without adding any."""

    def __init__(self, units: Units, features: NDArray[np.int32]) -> None:
        self.units, self.features, self.present = units, features, units.counts > 0
        order, neighbours = arrange(features[units.free], _NEIGHBOURS)
        self.movable = units.free[order]
        owners, classes = np.nonzero(self.present[self.movable])
        self.pieces = Pieces(
            features[self.movable],
            neighbours,
            _turns(features[self.movable]),
            units.sizes[self.movable].astype(float),
            np.searchsorted(owners, np.arange(len(order) + 1)),
            np.ascontiguousarray(classes),
        )
        self.goal = _goal(units)
        self.unavoidable = np.maximum(units.fold_count - self.present.sum(0), 0).sum()

    def run(self, steps: int, rng: np.random.Generator) -> State:
        state = self._without_defects(self._state(self.units.dealt(rng)), steps // 4, rng)
        for temperature in self._balancing_temperatures():
            self._walk(state, temperature, steps, rng, balancing=True)
        return state

    def defects(self, state: State) -> float:
        return self._missing(state) + self.goal.size_weight * (self._oversize(state) ** 2).sum()

    def imbalance(self, state: State) -> float:
        return (self.goal.weights * (state.residuals.astype(float) ** 2).sum(1)).sum()

    def _missing(self, state: State) -> int:
        return (state.holders == 0).sum() - self.unavoidable

    def _oversize(self, state: State) -> NDArray[np.float64]:
        return np.maximum(np.abs(state.sizes - self.goal.targets) - self.goal.slack, 0)

    def _state(self, folds: Folds) -> State:
        residuals, holders = (
            sum_rows(values, folds, self.units.fold_count).astype(np.int64, order="C")
            for values in (self.features, self.present)
        )
        return State(folds[self.movable], residuals, self.units.fold_sizes(folds), holders)

    def _without_defects(self, state: State, steps: int, rng: np.random.Generator) -> State:
        """The state with the fewest defects that annealing them alone finds."""
        best = deepcopy(state)
        for temperature in np.geomspace(0.4, 0.05 * min(self.goal.size_weight, 1), _TEMPERATURES):
            if not self._missing(best) and self._oversize(best).max() < 1:
                break
            self._walk(state, temperature, steps, rng, balancing=False)
            if self.defects(state) < self.defects(best):
                best = deepcopy(state)
        return best

    def _balancing_temperatures(self) -> NDArray[np.float64]:
        """At first even the largest unit moves freely; in the end not even similar ones swap."""
        features, neighbours = self.pieces.features, self.pieces.neighbours
        lengths = _squared_lengths(features - features[neighbours[:, neighbours.shape[1] // 4]])
        hottest = _squared_lengths(features).max() + 1.0
        coldest = 0.003 * np.quantile(lengths[lengths > 0], 0.1) if lengths.any() else 1.0
        weights = self.goal.weights
        return np.geomspace(0.3 * hottest * weights.max(), coldest * weights.min(), _TEMPERATURES)

    def _walk(
        self,
        state: State,
        temperature: float,
        steps: int,
        rng: np.random.Generator,
        *,
        balancing: bool,
    ) -> None:
        # Metropolis's rule: a rise is accepted if it is below an exponential draw.
        allowances = temperature * rng.standard_exponential(ALLOWANCES)
        seed = int(rng.integers(1, 2**62))
        walk(self.pieces, self.goal, state, balancing, allowances, steps // _TEMPERATURES, seed)


def _squared_lengths(rows: NDArray[np.int32]) -> NDArray[np.int64]:
    return np.einsum("uf,uf->u", rows, rows, dtype=np.int64)


def _turns(features: NDArray[np.int32]) -> NDArray[np.int64]:
    """The order in which units are tried. Large ones are hardest to place, so occur most often."""
    lengths = _squared_lengths(features)
    extra = (2 * lengths / (lengths.mean() or 1)).astype(int)
    return np.repeat(np.arange(len(features)), 1 + extra)


def _goal(units: Units) -> Goal:
    largest, smallest = units.sizes.max(), units.sizes.min()
    slack = np.floor(np.minimum(_SIZE_SLACK * units.targets, (largest - smallest) / 2))
    # Without groups, fold sizes outweigh everything. With groups, covering one more class is
    # worth two folds that are each off by the largest group. Powers of two keep ties exact.
    size_weight = 2.0**30 if largest == 1 else 2 ** -np.ceil(np.log2(4.0 * largest**2))
    weights = (units.fractions.max() / units.fractions) ** 2
    return Goal(weights, units.targets, slack, float(size_weight))
