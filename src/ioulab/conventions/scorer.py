"""What label maps and objects have in common once they are counted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.conventions.explain import AxisSpace
from ioulab.conventions.reduction import Batch, Figures
from ioulab.conventions.weightings import Given, Weighting
from ioulab.scales import Description, Scale

# For each score's name, its value under each row of weights.
Values = dict[str, Floats]

_WORST_SAMPLES = 8


class ValuesByClass(Values):
    """Values that also give some scores for each class, as (rows, classes). NaN is undefined."""

    def __init__(self, values: Values, by_class: Mapping[str, Floats]) -> None:
        super().__init__(values)
        self.by_class = by_class

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self), self.by_class)


def class_values(values: Values) -> Mapping[str, Floats]:
    return values.by_class if isinstance(values, ValuesByClass) else {}


class CaseValues(NamedTuple):
    """One score in each sample and label where it has a value. Infinity is worse than any."""

    sample: Indices
    label: Indices
    value: Floats
    absent: float = math.nan  # the score of a label in neither mask, if that is not skipped

    @classmethod
    def joined(cls, parts: Sequence["CaseValues"]) -> "CaseValues":
        sample, label, value, absent = zip(*parts, strict=True)
        return cls(np.concatenate(sample), np.concatenate(label), np.concatenate(value), absent[0])


@dataclass(frozen=True)
class Score:
    """One model's score under one convention. NaN stands for undefined."""

    value: float
    per_class: Floats | None = None  # NaN for a class that is not in the mean
    not_applicable: str | None = None  # why the convention cannot score this input
    per_region: Floats | None = None


@dataclass(frozen=True)
class SampleFigures:
    """Figures for each sample. They stay with their shards until loaded, except for the worst."""

    names: Sequence[str] = ()  # the first ranks the samples
    shards: tuple[Callable[[], Figures], ...] = ()
    worst: Sequence[tuple[float, int, float]] = ()  # merit, the sample's position, and its figure

    @classmethod
    def of(cls, batch: Batch, figures: Figures, scale: Scale) -> "SampleFigures":
        """`scale` is that of the first figure."""
        values = next(iter(figures.values()), np.empty(0))
        ranked = np.argsort(values * scale.merit(1), kind="stable")  # NaN sorts last
        worst = [
            (scale.merit(float(values[at])), batch.start + at, float(values[at]))
            for at in ranked[:_WORST_SAMPLES].tolist()
            if not np.isnan(values[at])
        ]
        return cls(list(figures), batch.keep(figures), worst)

    def __add__(self, other: "SampleFigures") -> "SampleFigures":
        worst = sorted([*self.worst, *other.worst])[:_WORST_SAMPLES]
        return SampleFigures(self.names or other.names, self.shards + other.shards, worst)

    def load(self) -> dict[str, Floats]:
        loaded = [load() for load in self.shards]
        return {name: np.concatenate([shard[name] for shard in loaded]) for name in self.names}


@dataclass(frozen=True)
class Observation:
    """All that follows from counting each sample once."""

    scores: Mapping[str, Score]
    figures: SampleFigures = field(default_factory=SampleFigures)
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON-ready, such as a matrix
    warnings: Sequence[str] = ()


class Scorer(ABC):
    """One model's counts, which it can score under any weighting: folds, slices or resamples."""

    def __init__(self, sample_ids: Sequence[str]) -> None:
        self.sample_ids = sample_ids
        self.region_names: Sequence[str] = ()  # of the unions of classes that some scores take
        self._observation: Observation | None = None

    @abstractmethod
    def descriptions(self) -> Mapping[str, Description]:
        """Every score that `scores` gives, in the order to show them; the headline first."""

    def scales(self) -> dict[str, Scale]:
        return {name: described.scale for name, described in self.descriptions().items()}

    @abstractmethod
    def _reduce(
        self, weightings: Sequence[Weighting], observes: bool
    ) -> tuple[list[Values], Observation | None]:
        """Make one pass over the counts, giving the scores under each weighting.

        If it `observes`, the first weighting counts every sample once, and gives the observation.
        """

    @abstractmethod
    def in_memory(self) -> Self:
        """A scorer that needs neither the stores nor the workers any more."""

    @abstractmethod
    def axis_space(self) -> AxisSpace:
        """What `explain` searches. That takes many passes, so is for a scorer in memory."""

    def cases(self, names: Sequence[str]) -> Mapping[str, CaseValues]:
        """Each case's value, for the named scores that have one. By default a case is a sample."""
        figures, samples = self.per_sample(), np.arange(len(self.sample_ids))
        return {n: CaseValues(samples, 0 * samples, figures[n]) for n in names if n in figures}

    def under(self, weightings: Sequence[Weighting]) -> list[Values]:
        """The scores that apply, in each row of each weighting.

        A group occurs as often as its most frequent member. Its first and last frame, and its
        objects, are those of the whole group, even where a weighting leaves some frames out.
        """
        if self._observation:
            return self._reduce(weightings, observes=False)[0] if weightings else []
        # The first pass also serves `observe`, which then costs no second one.
        values, self._observation = self._reduce([self._each_once, *weightings], observes=True)
        return values[1:]

    def reweighted(self, weights: NDArray[np.integer]) -> Values:
        """The scores had sample `i` occurred `weights[r, i]` times, for each `r`."""
        samples = np.arange(len(self.sample_ids), dtype=np.int32)
        return self.under([Weighting(samples, Given(np.asarray(weights)))])[0]

    def observe(self) -> Observation:
        self.under([])
        assert self._observation
        return self._observation

    def scores(self) -> Mapping[str, Score]:
        return self.observe().scores

    def per_sample(self) -> Figures:
        return self.observe().figures.load()

    def details(self) -> Mapping[str, Any]:
        return self.observe().details

    def warnings(self) -> Sequence[str]:
        return self.observe().warnings

    @property
    def _each_once(self) -> Weighting:
        return Weighting.once(np.ones(len(self.sample_ids), bool))
