"""Bootstrap intervals for any scorer, and paired differences between two of them."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ioulab.array_types import Flags, Floats
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.roster import Codes, Partition, Roster
from ioulab.conventions.scorer import Scorer, Values
from ioulab.conventions.weightings import MOST_UNITS_IN_ONE_BLOCK, Resamples, Weighting
from ioulab.ordering import in_natural_order
from ioulab.scales import Scale

# Two or three folders are more often "train" and "val" than independent scenes.
_FEWEST_FOLDER_GROUPS = 5
# Scores closer than this differ by rounding alone.
TIE = 1e-12

Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """One model's score minus another's, on the samples that both cover. NaN is undefined."""

    value: float
    interval: Interval | None
    significant: bool | None  # whether the interval excludes 0; None where it cannot tell
    samples: int
    p_value: float | None = None


class Bootstrap:
    """The resamples of the `chosen` among a roster's samples. They depend on the ids alone.

    `scales` are those of the scores, by name.
    """

    def __init__(
        self, roster: Roster, chosen: Flags, settings: Uncertainty, scales: Mapping[str, Scale]
    ) -> None:
        self.roster, self.chosen, self.settings, self._scales = roster, chosen, settings, scales
        samples = np.flatnonzero(chosen)
        groups = roster.groups.among(samples)
        self.samples, self.groups = len(samples), len(groups.names)
        fewest = 2 if roster.groups_declared else _FEWEST_FOLDER_GROUPS
        units: NDArray[np.integer]
        if fewest <= self.groups < self.samples:
            self.unit, self.units, units = "groups", self.groups, groups.codes
            names: Iterable[str] = groups.names
        else:
            self.unit, self.units, units = "samples", self.samples, np.arange(self.samples)
            names = itertools.compress(roster.ids, chosen)
        # Several blocks follow the natural order, as shards do. A single one is alphabetical.
        if self.units <= MOST_UNITS_IN_ONE_BLOCK:
            units = np.argsort(np.argsort(np.array(list(names), object)))[units]
        self._unit_of_sample = np.full(len(chosen) + 1, -1, np.int32)  # position -1 has no unit
        self._unit_of_sample[samples] = units

    @property
    def enabled(self) -> bool:
        return self.settings.resamples > 0 and self.units > 1

    def weighting(self, positions: Codes) -> Weighting:
        """The resamples, for a model whose samples have those positions in the roster."""
        resamples = Resamples(self.units, self.settings.resamples, self.settings.seed)
        return Weighting(self._unit_of_sample[positions], resamples)

    def score(self, scorer: Scorer, *, resample: bool = True) -> tuple[dict[str, float], Values]:
        """The scores on just these samples, and on their resamples."""
        once, draws = self.values(scorer, resample=resample)
        return {name: float(row[0]) for name, row in once.items()}, draws

    def values(self, scorer: Scorer, *, resample: bool = True) -> tuple[Values, Values]:
        """Like `score`, but as the scorer's `Values`, which may also hold scores by class."""
        resamples = self.weighting(self.roster.positions(scorer.sample_ids))
        wanted = [resamples] if resample and self.enabled else []
        once, *draws = scorer.under([Weighting.once(resamples.included), *wanted])
        return once, draws[0] if draws else {}

    def intervals(
        self, observed: Mapping[str, float], draws: Values, *, of_differences: bool = False
    ) -> dict[str, Interval]:
        """Percentile intervals, expanded for few units and corrected for bias.

        A score that is undefined, or that most resamples leave undefined, has none.
        """
        if not draws:
            return {}
        scores = np.array([observed.get(name, math.nan) for name in draws])
        scales = [self._scales[name] for name in draws]
        ends = self._ends(scores, np.array(list(draws.values())), scales, of_differences)
        return {name: interval for name, interval in zip(draws, ends, strict=True) if interval}

    def class_intervals(
        self, name: str, observed: Floats, draws: Floats, *, of_differences: bool = False
    ) -> list[Interval | None]:
        """The same for one score's value in each class. `draws` has a column for each."""
        return self._ends(observed, draws.T, [self._scales[name]], of_differences)

    def _ends(
        self, scores: Floats, draws: Floats, scales: Sequence[Scale], of_differences: bool
    ) -> list[Interval | None]:
        lowest, highest = np.array([(scale.lowest, scale.highest) for scale in scales]).T
        # The correction may widen an interval as far as these, but never makes a score negative.
        lowest = np.maximum(lowest, 0)
        least, most = (lowest - highest, highest - lowest) if of_differences else (lowest, highest)
        ordered = np.sort(draws, axis=1)  # NaN sorts last
        defined = np.count_nonzero(~np.isnan(ordered), axis=1)
        last = np.maximum(defined - 1, 0)
        skipped = (_expanded_tail(self.settings.level, self.units) * last).astype(int)
        low, high = ordered[np.arange(len(draws)), np.array([skipped, last - skipped])]
        holds_zero = (low <= TIE) & (high >= -TIE)
        # Resamples of a small set lose rare classes, which biases AP upwards. Subtracting the bias
        # once centres the interval on the score. The score is about as biased against the true
        # value, so the interval is widened to cover subtracting it twice too.
        bias = np.nansum(ordered, axis=1) / (last + 1) - scores
        low = np.clip(low - np.maximum(bias, 2 * bias), np.minimum(least, low), scores)
        high = np.maximum(np.minimum(high - np.minimum(bias, 2 * bias), most), scores)
        # Where models differ on few samples, many resamples give exactly 0. No shift may hide that.
        low = np.where(holds_zero, np.minimum(low, 0), low)
        high = np.where(holds_zero, np.maximum(high, 0), high)
        has_interval = (2 * defined >= ordered.shape[1]) & ~np.isnan(scores)
        ends = zip(low.tolist(), high.tolist(), strict=True)
        return [pair if has else None for pair, has in zip(ends, has_interval, strict=True)]

    def differences(
        self,
        observed: Sequence[Mapping[str, float]],
        draws: Sequence[Values],
        tested: Collection[str] = (),
    ) -> dict[str, Difference]:
        """The first of two models minus the second, for each score that applies to both.

        Those that are `tested` also get a p-value.
        """
        values = {n: observed[0][n] - observed[1][n] for n in observed[0] if n in observed[1]}
        drawn = {n: draws[0][n] - draws[1][n] for n in values if n in draws[0] and n in draws[1]}
        intervals = self.intervals(values, drawn, of_differences=True)
        differences = {}
        for name, value in values.items():
            interval = intervals.get(name)
            significant = self.excludes_zero(interval)
            p_value = self._p_value(value, drawn[name]) if interval and name in tested else None
            differences[name] = Difference(value, interval, significant, self.samples, p_value)
        return differences

    def compare(self, first: Scorer, second: Scorer) -> dict[str, Difference]:
        """Score both on these samples and resamples, and return their `differences`."""
        observed, draws = zip(*map(self.score, (first, second)), strict=True)
        return self.differences(observed, draws)

    def _p_value(self, difference: float, draws: Floats) -> float:
        """Two-sided, from Student's t with the bootstrap's standard error.

        Counting n resamples gives no p-value below 2 / n, which is too coarse for Holm's method.
        """
        if abs(difference) <= TIE:
            return 1.0
        error = np.nanstd(draws) * math.sqrt(self.units / (self.units - 1))
        student = -abs(difference) / error if error else -math.inf
        return max(2 * float(special.stdtr(self.units - 1, student)), self._chance_of_unanimity)

    @property
    def _chance_of_unanimity(self) -> float:
        """By luck alone, all of n units favour the same model with probability 2 / 2^n."""
        return 0.5 ** (self.units - 1)

    def excludes_zero(self, interval: Interval | None) -> bool | None:
        if interval is None or self._chance_of_unanimity > 1 - self.settings.level:
            return None
        return interval[0] > TIE or interval[1] < -TIE


class BlockBootstrap(Bootstrap):
    """The resamples of one scene's blocks, for scorers that have those blocks as their samples."""

    def __init__(
        self, scorers: Iterable[Scorer], settings: Uncertainty, scales: Mapping[str, Scale]
    ) -> None:
        blocks = in_natural_order({block for scorer in scorers for block in scorer.sample_ids})
        roster = Roster(blocks, Partition.of(["scene"] * len(blocks)))
        super().__init__(roster, np.ones(len(blocks), bool), settings, scales)
        self.unit, self.samples = "blocks", 1


def shared_bootstrap(
    first: Scorer,
    second: Scorer,
    roster: Roster,
    uncertainty: Uncertainty,
    among: Iterable[str] | None = None,
) -> Bootstrap | None:
    """The resamples of the samples that both scorers have; None if there are none.

    `among` narrows the samples further.
    """
    shared = roster.marked(first.sample_ids) & roster.marked(second.sample_ids)
    if among is not None:
        shared &= roster.marked(among)
    return Bootstrap(roster, shared, uncertainty, first.scales()) if shared.any() else None


def _expanded_tail(level: float, units: int) -> float:
    """The share of resamples to cut from each end.

    Plain percentiles are too narrow for few units. Hesterberg's expansion widens them by as much
    as Student's t, with an unbiased variance, widens a normal interval.
    """
    student = special.stdtrit(units - 1, (1 + level) / 2)
    return float(special.ndtr(-student * math.sqrt(units / (units - 1))))
