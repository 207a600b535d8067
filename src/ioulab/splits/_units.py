"""What the methods place: whole groups, or single samples where there are no groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.errors import Problem, input_error, refuse

FREE = -1  # in place of a fold: not pinned

Counts = NDArray[np.float64]  # a row for each sample, unit or fold, and a column for each class
Folds = NDArray[np.int64]  # a fold number for each sample or unit


def sum_rows(values: NDArray[Any], owner: NDArray[np.integer], owners: int) -> Counts:
    """Add up the rows of `values` that have the same owner."""
    from scipy.sparse import csr_array

    rows = np.arange(len(owner))
    return csr_array((np.ones(len(owner)), (owner, rows)), shape=(owners, len(owner))) @ values


@dataclass(frozen=True, eq=False)
class Units:
    """The units to place, and the folds to fill. A method returns a fold number for each unit."""

    sample_counts: Counts
    unit_of_sample: NDArray[np.int64]
    pins: Folds  # for each unit
    fractions: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        counts: Counts,
        parts: Mapping[str, float],
        groups: Sequence[str] | None = None,
        pins: Folds | None = None,
    ) -> "Units":
        """Gather samples into groups, and refuse a request that no split can meet."""
        names, unit_of_sample = _number_groups(groups, len(counts))
        noun = "samples" if groups is None else "groups"
        if len(parts) > len(names):
            raise input_error(
                f"{len(parts):,} folds",
                f"cannot be filled from {len(names):,} {noun if len(names) != 1 else noun[:-1]}",
                f"ask for no more folds than there are {noun}.",
            )
        unit_pins = np.full(len(names), FREE)
        if pins is not None:
            unit_pins = _pin_units(pins, unit_of_sample, names, list(parts))
        unfilled = len(parts) - len(set(unit_pins.tolist()) - {FREE})
        if unfilled > (unit_pins == FREE).sum():
            raise input_error(
                "pins",
                f"leave too few free {noun} to fill the {unfilled} folds that have none pinned",
                "pin fewer samples, or ask for fewer folds.",
            )
        return cls(counts, unit_of_sample, unit_pins, np.array(list(parts.values())))

    @property
    def fold_count(self) -> int:
        return len(self.fractions)

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return np.bincount(self.unit_of_sample)

    @cached_property
    def counts(self) -> Counts:
        if len(self.pins) == len(self.sample_counts):
            return self.sample_counts
        return sum_rows(self.sample_counts, self.unit_of_sample, len(self.pins))

    @cached_property
    def free(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.pins == FREE)

    @cached_property
    def targets(self) -> NDArray[np.float64]:
        """The samples that each fold should get, in 64ths so that sums and ties are exact."""
        return np.round(self.fractions * len(self.unit_of_sample) * 64) / 64

    def fold_sizes(self, folds: Folds) -> NDArray[np.float64]:
        placed = folds != FREE
        return np.bincount(folds[placed], self.sizes[placed], self.fold_count).astype(float)

    def dealt(self, rng: np.random.Generator) -> Folds:
        """A random split: each shuffled unit goes to the fold that is furthest below its size."""
        folds = self.pins.copy()
        order = rng.permutation(self.free)
        held = self.fold_sizes(folds)
        # Every empty fold gets a unit first, however small its fraction.
        empty = np.flatnonzero(held == 0)
        folds[order[: len(empty)]] = empty
        order = order[len(empty) :]
        wanting = self.targets - self.fold_sizes(folds)
        if (self.sizes[order] == 1).all():
            folds[order] = _neediest(wanting, len(order))
            return folds
        for unit in order:
            folds[unit] = fold = wanting.argmax()
            wanting[fold] -= self.sizes[unit]
        return folds


def _neediest(wanting: NDArray[np.float64], samples: int) -> Folds:
    """The folds that `samples` single samples go to, without a loop over the samples."""
    places = np.ceil(np.maximum(wanting, 0)).astype(int) + 1
    folds = np.repeat(np.arange(len(wanting)), places)
    taken = np.arange(len(folds)) - np.repeat(np.cumsum(places) - places, places)
    return folds[np.argsort(taken - wanting[folds], kind="stable")[:samples]]


def _number_groups(
    groups: Sequence[str] | None, samples: int
) -> tuple[Sequence[Any], NDArray[np.int64]]:
    """The groups in order of first appearance, and each sample's number among them."""
    if groups is None:
        return range(samples), np.arange(samples)
    numbers: dict[str, int] = {}
    unit_of_sample = [numbers.setdefault(group, len(numbers)) for group in groups]
    return list(numbers), np.array(unit_of_sample, np.int64)


def _pin_units(
    pins: Folds, unit_of_sample: NDArray[np.int64], groups: Sequence[Any], folds: list[str]
) -> Folds:
    unit_pins = np.full(len(groups), FREE)
    np.maximum.at(unit_pins, unit_of_sample, pins)
    torn = np.flatnonzero((pins != FREE) & (pins != unit_pins[unit_of_sample]))
    refuse(
        Problem(
            f"group {groups[unit]}",
            f"has samples pinned to fold {folds[pin]} and to fold {folds[unit_pins[unit]]}",
            "a group or block stays whole; pin it to one fold, or extend no split that divides it.",
        )
        for unit, pin in zip(unit_of_sample[torn], pins[torn], strict=True)
    )
    return unit_pins
