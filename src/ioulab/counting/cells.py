"""Sparse arrays of samples by labels, which have a *cell* only where a sample has a label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.counting.tables import numbered


@dataclass(frozen=True, eq=False)
class Cells:
    """Distinct (sample, label) pairs, sorted. `labels` is the number of possible labels."""

    sample: Indices
    label: Indices
    labels: int

    @classmethod
    def of(cls, sample: Indices, label: Indices, labels: int) -> tuple["Cells", Indices]:
        """The distinct pairs, and the cell of each pair given."""
        distinct, cell = numbered(sample * labels + label)
        return cls(distinct // labels, distinct % labels, labels), cell

    def __len__(self) -> int:
        return len(self.sample)

    def find(self, sample: Indices, label: Indices) -> Indices:
        """The positions of pairs that are known to be among the cells."""
        return np.searchsorted(self.sample * self.labels + self.label, sample * self.labels + label)


def add_up(owner: Indices, values: NDArray[Any], owners: int) -> NDArray[Any]:
    """Sum the last axis of `values` by owner. Whole numbers stay whole, and exact to 2**53."""
    if values.ndim == 2:
        rows = len(values)
        flat = owner if rows == 1 else (np.arange(rows)[:, None] * owners + owner).ravel()
        return add_up(flat, values.ravel(), rows * owners).reshape(rows, owners)
    sums = np.bincount(owner, values, owners)
    return sums.astype(np.float64 if values.dtype.kind == "f" else np.int64, copy=False)
