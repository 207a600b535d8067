"""Label maps as runs of equal values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Raw labels are int32. Two parts of that range have a meaning of their own.
NO_PREDICTION = -(2**31)  # fills the mask of a sample that has no prediction
COLOUR_BASE = 2**30  # an RGB pixel is stored as COLOUR_BASE + 0xRRGGBB

# Once mapped to classes, a label is a class index or one of these.
VOID = -1
STRAY = -2  # a value that nothing declares


def nearest_indices(given: int, wanted: int) -> NDArray[np.int64]:
    """To resize an axis: for each wanted pixel, the given one that lies under its centre."""
    return (2 * np.arange(wanted) + 1) * given // (2 * wanted)


@dataclass(frozen=True, eq=False)
class Runs:
    """A label map of any shape, flattened in C order; a run may span several rows.

    `ends[i]` is the flat index just past run `i`. Ends rise strictly, and the last is the
    number of pixels.
    """

    shape: tuple[int, ...]
    values: NDArray[np.int32]
    ends: NDArray[np.int64]

    @classmethod
    def filled(cls, shape: tuple[int, ...], value: int) -> "Runs":
        """A mask that holds one value."""
        ends = np.array([math.prod(shape)] if math.prod(shape) else [], np.int64)
        return cls(shape, np.full(len(ends), value, np.int32), ends)

    @classmethod
    def stacked(cls, tiles: Sequence["Runs"]) -> "Runs":
        """Join masks along their first axis."""
        if len(tiles) == 1:
            return tiles[0]
        starts = np.cumsum([0, *(tile.size for tile in tiles[:-1])])
        values = np.concatenate([tile.values for tile in tiles])
        ends = np.concatenate([t.ends + start for t, start in zip(tiles, starts, strict=True)])
        shape = (sum(tile.shape[0] for tile in tiles), *tiles[0].shape[1:])
        return cls(shape, values, ends).relabelled(values)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def lengths(self) -> NDArray[np.int64]:
        lengths = self.ends.copy()
        lengths[1:] -= self.ends[:-1]
        return lengths

    def dense(self) -> NDArray[np.int32]:
        return np.repeat(self.values, self.lengths).reshape(self.shape)

    def relabelled(self, values: NDArray[np.integer | np.bool_]) -> "Runs":
        """The same regions with a new value for each run; equal neighbours are merged."""
        is_last = np.ones(len(values), bool)
        is_last[:-1] = values[1:] != values[:-1]
        return Runs(self.shape, values[is_last].astype(np.int32, copy=False), self.ends[is_last])

    def rows(self, start: int, stop: int) -> "Runs":
        """The part `[start:stop]` along the first axis, which must not be empty."""
        if (start, stop) == (0, self.shape[0]):
            return self
        row_size = math.prod(self.shape[1:])
        first = np.searchsorted(self.ends, start * row_size, side="right")
        last = np.searchsorted(self.ends, stop * row_size, side="left") + 1
        ends = np.minimum(self.ends[first:last], stop * row_size) - start * row_size
        return Runs((stop - start, *self.shape[1:]), self.values[first:last], ends)

    def sampled(self, indices: Sequence[NDArray[np.integer]]) -> NDArray[np.int32]:
        """The dense grid `mask[np.ix_(*indices)]`, without decoding the rest."""
        flat = np.ravel_multi_index(np.ix_(*indices), self.shape)
        return self.values[np.searchsorted(self.ends, flat, side="right")]
