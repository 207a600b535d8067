"""Sums over samples under many weightings at once, as matrix products that never round.

A BLAS adds in an order that depends on its threads and the processor. Here it only ever adds
whole numbers below 2**53, so every order gives the same bits: fractions are first split into
fixed-point parts. Their units never vary, so the sums of shards add up exactly too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.counting.cells import Cells

# The units of a fraction's two parts, which leave room to add 16 million of them exactly.
_HIGH, _LOW = 2.0**-29, 2.0**-59
_UNDEFINED = 0.0  # in place of a unit, for the part that counts NaNs
_BLOCK_CELLS = 2**18  # bounds the dense form of the values, and of the weights
_FEWEST_SAMPLES = 64  # in a block, or adding up the products would take longer than making them
# Multiplications that a matrix product does in the time of one step of bincount.
_PRODUCT_SPEEDUP = 100


def widened(keys: Indices, all_keys: Indices, values: NDArray[Any]) -> NDArray[Any]:
    """Values with a column for each of the sorted keys, and zeros for the rest of `all_keys`."""
    placed = np.zeros((*values.shape[:-1], len(all_keys)), values.dtype)
    placed[..., np.searchsorted(all_keys, keys)] = values
    return placed


@dataclass(frozen=True, eq=False)
class ExactSum:
    """An array as whole-number parts by their units, so that adding never rounds."""

    parts: Mapping[float, Floats]

    @classmethod
    def of(cls, values: NDArray[Any]) -> "ExactSum":
        """How a value is split depends on that value alone, and not on its neighbours."""
        if values.dtype.kind != "f":
            return cls({1.0: values.astype(np.float64)})
        is_nan = np.isnan(values)
        values = np.where(is_nan, 0, values)
        whole = np.trunc(values) * (np.abs(values) > 1)
        scaled = (values - whole) / _HIGH
        high = np.rint(scaled)
        others = {1.0: whole, _LOW: np.rint((scaled - high) * (_HIGH / _LOW)), _UNDEFINED: is_nan}
        used = {unit: np.asarray(part, np.float64) for unit, part in others.items() if part.any()}
        return cls({_HIGH: high, **used})

    def __add__(self, other: "ExactSum") -> "ExactSum":
        shared = {u: self.parts[u] + other.parts[u] for u in self.parts.keys() & other.parts.keys()}
        return ExactSum({**self.parts, **other.parts, **shared})

    def mapped(self, function: Callable[[Floats], Floats]) -> "ExactSum":
        """Apply a function to each part. It must be linear, and keep whole numbers whole."""
        return ExactSum({unit: function(part) for unit, part in self.parts.items()})

    @cached_property
    def value(self) -> Floats:
        total = np.asarray(sum(self.parts[unit] * unit for unit in sorted(self.parts)))
        has_nan = _UNDEFINED in self.parts
        return np.where(self.parts[_UNDEFINED] > 0, np.nan, total) if has_nan else total


class Weights:
    """How often each sample occurs (columns) in each of several datasets (rows)."""

    def __init__(self, counts: NDArray[np.integer]) -> None:
        self.counts = counts
        self.rows, self.samples = counts.shape
        self._each_sample = Cells(np.arange(self.samples), np.zeros(self.samples, np.int64), 1)
        self._known: dict[tuple[Cells, str, bytes], ExactSum] = {}

    @cached_property
    def by_sample(self) -> NDArray[np.integer]:
        """The counts as (samples, rows), in the smallest integer type that holds them."""
        narrow = self.counts.astype(np.min_scalar_type(self.counts.max(initial=0)), copy=False)
        return np.ascontiguousarray(narrow.T)

    def totals(self, *columns: NDArray[Any]) -> list[ExactSum]:
        """For each column of one value per sample, its weighted sum in each row."""
        return [sums.mapped(np.ravel) for sums in self.sums(self._each_sample, *columns)]

    def sums(self, cells: Cells, *columns: NDArray[Any]) -> list[ExactSum]:
        """For each column, its weighted sums (rows, labels). A NaN of weight 0 is left out."""
        # Many conventions come down to the same sums.
        keys = [
            (cells, c.dtype.str, xxhash.xxh3_128_digest(np.ascontiguousarray(c).data))
            for c in columns
        ]
        new = {key: c for key, c in zip(keys, columns, strict=True) if key not in self._known}
        split = {key: ExactSum.of(column).parts for key, column in new.items()}
        parts = [part for by_unit in split.values() for part in by_unit.values()]
        products = iter(self._products(cells, parts) if parts else [])
        for key, units in split.items():
            self._known[key] = ExactSum({unit: next(products) for unit in units})
        return [self._known[key] for key in keys]

    def _products(self, cells: Cells, parts: Sequence[Floats]) -> Sequence[Floats]:
        """The weighted sums of each part, by bincount or by matrix products, as is cheaper."""
        dense_cost = self.samples * cells.labels * (self.rows / _PRODUCT_SPEEDUP + 1)
        if self.rows * len(cells) <= dense_cost or not cells.labels:
            sparse = np.zeros((len(parts), self.rows, cells.labels))
            for row, weights in enumerate(self.counts):
                weight_of_cell = weights[cells.sample]
                for sums, part in zip(sparse, parts, strict=True):
                    sums[row] = np.bincount(cells.label, weight_of_cell * part, cells.labels)
            return list(sparse)
        width = len(parts) * cells.labels
        total = np.zeros((self.rows, width))
        step = max(_FEWEST_SAMPLES, _BLOCK_CELLS // (width + self.rows))
        for start in range(0, self.samples, step):
            weights = self.counts[:, start : start + step].astype(np.float64)
            span = slice(*np.searchsorted(cells.sample, [start, start + step]))
            position = (cells.sample[span] - start) * width + cells.label[span]
            dense = np.zeros((weights.shape[1], width))
            for index, part in enumerate(parts):
                dense.ravel()[position + index * cells.labels] = part[span]
            total += weights @ dense
        return np.split(total, len(parts), axis=1)
