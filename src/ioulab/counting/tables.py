"""Per-sample statistics of varying length."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The rows of one sample, as columns of equal length.
Rows = Mapping[str, NDArray[Any]]


def offsets_of(sizes: ArrayLike) -> NDArray[np.int64]:
    """Where each of several consecutive spans starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def same_rows(first: Rows, second: Rows) -> bool:
    """NaN equals NaN here."""
    return first.keys() == second.keys() and all(
        np.array_equal(column, second[name], equal_nan=column.dtype.kind == "f")
        for name, column in first.items()
    )


def positions_in(starts: NDArray[np.int64], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    """Every position of some spans, one span after another."""
    return np.repeat(starts - offsets_of(sizes)[:-1], sizes) + np.arange(sizes.sum())


def numbered(values: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The distinct values in order, and each value's place among them.

    It equals `np.unique` with `return_inverse`, but does not sort numbers that lie close together.
    """
    size = int(values.max(initial=-1)) + 1
    if size > 8 * len(values) or values.min(initial=0) < 0:
        return np.unique(values, return_inverse=True)
    is_used = np.zeros(size, bool)
    is_used[values] = True
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[values]


@dataclass(frozen=True, eq=False)
class SampleTable:
    """The rows of many samples end to end: sample `i` has rows `offsets[i]:offsets[i + 1]`."""

    offsets: NDArray[np.int64]
    columns: Rows

    @classmethod
    def of(cls, samples: Sequence[Rows]) -> "SampleTable":
        """Join the rows of one or more samples."""
        names = list(samples[0])
        offsets = offsets_of([len(rows[names[0]]) for rows in samples])
        return cls(offsets, {n: np.concatenate([rows[n] for rows in samples]) for n in names})

    @classmethod
    def joined(cls, tables: Sequence["SampleTable"]) -> "SampleTable":
        """The samples of one or more tables, one table after another."""
        if len(tables) == 1:
            return tables[0]
        sizes = np.concatenate([np.diff(table.offsets) for table in tables])
        columns = {n: np.concatenate([table[n] for table in tables]) for n in tables[0].columns}
        return cls(offsets_of(sizes), columns)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    @cached_property
    def sample_of_row(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def rows(self, sample: int) -> Rows:
        span = slice(self.offsets[sample], self.offsets[sample + 1])
        return {name: column[span] for name, column in self.columns.items()}

    def between(self, first: int, stop: int) -> "SampleTable":
        """A view of the samples `[first:stop]`."""
        offsets = self.offsets[first : stop + 1]
        columns = {n: column[offsets[0] : offsets[-1]] for n, column in self.columns.items()}
        return SampleTable(offsets - offsets[0], columns)

    def where(self, kept: NDArray[np.bool_]) -> "SampleTable":
        """The same samples with only those rows."""
        rows = np.flatnonzero(kept)
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return SampleTable(np.searchsorted(rows, self.offsets), columns)

    def divided(self, part_of_row: NDArray[np.integer], parts: int) -> list["SampleTable"]:
        """For each of `range(parts)`, the same samples with only the rows of that part."""
        order = np.argsort(part_of_row.astype(np.min_scalar_type(parts)), kind="stable")
        places = part_of_row.astype(np.int64) * len(self) + self.sample_of_row
        # Each part's samples, one part after another.
        stacked = SampleTable(
            offsets_of(np.bincount(places, minlength=parts * len(self))),
            {name: column.take(order) for name, column in self.columns.items()},
        )
        return [stacked.between(part * len(self), (part + 1) * len(self)) for part in range(parts)]

    def blocks(self, rows: int) -> Iterator["SampleTable"]:
        """Consecutive views of whole samples, with about that many rows each."""
        starts = np.searchsorted(self.offsets, np.arange(rows, self.offsets[-1], rows))
        spans = pairwise(sorted({0, *starts.tolist(), len(self)}))
        return (self.between(first, stop) for first, stop in spans)

    def take(self, samples: ArrayLike) -> "SampleTable":
        """The table of those samples, in that order. It is a view if they are consecutive."""
        chosen = np.asarray(samples, np.int64)
        if len(chosen) and (np.diff(chosen) == 1).all():
            return self.between(chosen[0], chosen[-1] + 1)
        sizes = np.diff(self.offsets)[chosen]
        offsets = offsets_of(sizes)
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        return SampleTable(offsets, {name: column[rows] for name, column in self.columns.items()})
