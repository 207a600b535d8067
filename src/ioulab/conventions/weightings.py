"""Folds, slices and resamples are all rows of weights: how often each sample occurs.

A weighting is a recipe, from which a worker makes the weights of just the samples that it holds.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Indices
from ioulab.conventions.roster import Codes

# These three are part of the method: other values give other resamples.
MOST_UNITS_IN_ONE_BLOCK = 8192
_UNITS_PER_BLOCK = 2048
ROWS_PER_SEED = 32

# Enough rows to fill the vector units, and few enough that thousands of samples fit the cache.
_ROWS_AT_ONCE = 4 * ROWS_PER_SEED
_MOST_WEIGHTS_AT_ONCE = 2**25


class UnitWeights(Protocol):
    @property
    def rows(self) -> int: ...

    def of(self, units: Codes, rows: range) -> NDArray[np.integer]:
        """The weight of each of those units (columns) in each of those rows."""


@dataclass(frozen=True, eq=False)
class Weighting:
    """Each sample weighs what its unit does. A sample of unit -1 is always left out."""

    unit_of_sample: Codes
    unit_weights: UnitWeights

    @classmethod
    def once(cls, included: Flags) -> "Weighting":
        """One row, in which those samples occur once."""
        return cls(included.astype(np.int32) - 1, EachPart(1))

    @property
    def rows(self) -> int:
        return self.unit_weights.rows

    @property
    def included(self) -> Flags:
        return self.unit_of_sample >= 0

    def __getitem__(self, samples: slice) -> "Weighting":
        return Weighting(self.unit_of_sample[samples], self.unit_weights)

    def weights(self, rows: range | None = None) -> NDArray[np.integer]:
        """A row for each of `rows`, by default all, and a column for each sample."""
        rows, included = range(self.rows) if rows is None else rows, self.included
        if included.all():
            return self.unit_weights.of(self.unit_of_sample, rows)
        found = self.unit_weights.of(self.unit_of_sample[included], rows)
        weights = np.zeros((len(rows), len(included)), found.dtype)
        weights[:, included] = found
        return weights


def row_blocks(weighting: Weighting) -> Iterator[range]:
    """The rows, in blocks whose weights can be held at once."""
    is_large = _ROWS_AT_ONCE * len(weighting.unit_of_sample) > _MOST_WEIGHTS_AT_ONCE
    step = ROWS_PER_SEED if is_large else _ROWS_AT_ONCE
    return (range(weighting.rows)[first : first + step] for first in range(0, weighting.rows, step))


@dataclass(frozen=True)
class EachPart:
    """Row `r` holds unit `r` alone: a fold, a slice or a group."""

    rows: int

    def of(self, units: Codes, rows: range) -> NDArray[np.uint8]:
        return np.equal.outer(rows, units).view(np.uint8)


@dataclass(frozen=True, eq=False)
class Given:
    """Weights that are written out, with a column for each unit."""

    matrix: NDArray[np.integer]

    @property
    def rows(self) -> int:
        return len(self.matrix)

    def of(self, units: Codes, rows: range) -> NDArray[np.integer]:
        return self.matrix[rows.start : rows.stop].take(units, axis=1)


@dataclass(frozen=True)
class Resamples:
    """Each row picks as many units as there are, with replacement.

    Many units are drawn in two steps: how many picks fall in each block of consecutive units, and
    then, from the block's own seed, which units they are. That is the same multinomial, and a
    worker need draw only the blocks that it meets. A byte holds any count that occurs: the chance
    of a greater one is below 1e-500.
    """

    units: int
    rows: int
    seed: int

    def of(self, units: Codes, rows: range) -> NDArray[np.uint8]:
        if self.units <= MOST_UNITS_IN_ONE_BLOCK:
            return _draw_whole(self)[rows.start : rows.stop].take(units, axis=1)
        blocks, block_of_unit = np.unique(units // _UNITS_PER_BLOCK, return_inverse=True)
        columns = block_of_unit * _UNITS_PER_BLOCK + units % _UNITS_PER_BLOCK
        weights = np.empty((len(rows), len(units)), np.uint8)
        assert rows.start % ROWS_PER_SEED == 0
        for first in rows[::ROWS_PER_SEED] if len(units) else ():
            drawn = np.hstack([_draw_block(self, block, first) for block in blocks.tolist()])
            wanted = weights[first - rows.start :][:ROWS_PER_SEED]
            wanted[:] = drawn[: len(wanted)].take(columns, axis=1)
        return weights


@functools.lru_cache(maxsize=2)
def _draw_whole(resamples: Resamples) -> NDArray[np.uint8]:
    generator, units = np.random.default_rng(resamples.seed), resamples.units
    drawn = np.empty((resamples.rows, units), np.uint8)
    for row in drawn:
        row[:] = np.bincount(generator.integers(units, size=units), minlength=units)
    return drawn


@functools.lru_cache(maxsize=2)
def _picks_by_block(resamples: Resamples) -> Indices:
    sizes = np.diff([*range(0, resamples.units, _UNITS_PER_BLOCK), resamples.units])
    generator = np.random.default_rng(resamples.seed)
    return generator.multinomial(resamples.units, sizes / resamples.units, resamples.rows)


@functools.lru_cache(maxsize=512)  # 32 MB
def _draw_block(resamples: Resamples, block: int, first_row: int) -> NDArray[np.uint8]:
    picks = _picks_by_block(resamples)[first_row : first_row + ROWS_PER_SEED, block]
    units = min(_UNITS_PER_BLOCK, resamples.units - block * _UNITS_PER_BLOCK)
    seed = np.random.SeedSequence(resamples.seed, spawn_key=(block, first_row))
    chosen = np.random.default_rng(seed).integers(units, size=picks.sum(), dtype=np.uint16)
    cells = chosen + np.repeat(np.arange(len(picks)) * _UNITS_PER_BLOCK, picks)
    counts = np.bincount(cells, minlength=len(picks) * _UNITS_PER_BLOCK)
    return counts.astype(np.uint8).reshape(len(picks), _UNITS_PER_BLOCK)
