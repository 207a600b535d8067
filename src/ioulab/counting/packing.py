"""Runs as they are stored: a value and a 16-bit length for each, and a histogram of the values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows
from ioulab.counting.vectors import pointer_to

_LONGEST = 2**16 - 1
_BYTE, _WORD = np.dtype(np.uint8), np.dtype(np.int32)


class Packed(NamedTuple):
    """16-bit lengths halve what must be compressed. A longer run is cut into several."""

    values: NDArray[Any]  # uint8 where they all fit, and otherwise int32
    lengths: NDArray[np.uint16]
    histogram: Rows  # columns `value` and `count`, sorted by the first


def pack(tile: Runs) -> Packed:
    room = len(tile.ends) + int(tile.ends[-1]) // _LONGEST
    lengths, totals = np.empty(room, np.uint16), np.empty(256, np.int64)
    for dtype in (_BYTE, _WORD):
        values = np.empty(room, dtype)
        if count := _pack(tile.values, tile.ends, values, lengths, totals):
            break
    if dtype is _BYTE:
        found = totals.nonzero()[0]
        histogram = {"value": found, "count": totals[found]}
    else:
        pairs = count_pairs(tile, Runs.filled(tile.shape, 0))
        histogram = {"value": pairs["truth"].astype(np.int64), "count": pairs["count"]}
    return Packed(values[:count], lengths[:count], histogram)


def unpack(shape: tuple[int, ...], packed: NDArray[Any], lengths: NDArray[np.uint16]) -> Runs:
    values, ends = np.empty(len(packed), np.int32), np.empty(len(packed), np.int64)
    count = _unpack(packed, lengths, values, ends)
    return Runs(shape, values[:count], ends[:count])


@kernel
def _pack(
    values: NDArray[np.int32],
    ends: NDArray[np.int64],
    packed_values: NDArray[Any],
    packed_lengths: NDArray[np.uint16],
    totals: NDArray[np.int64],
) -> int:
    """Cut runs into pieces of 16-bit length, and return how many; 0 if a value does not fit.

    The 256 `totals` get the pixels of each value, modulo 256.
    """
    packed, lengths = pointer_to(packed_values), pointer_to(packed_lengths)
    totals[:] = 0
    count = start = 0
    for run in range(len(ends)):
        value, left = values[run], ends[run] - start
        totals[value & 255] += left
        start += left
        while left > 0:
            packed[count], lengths[count] = value, min(left, _LONGEST)
            if packed[count] != value:
                return 0
            count += 1
            left -= _LONGEST
    return count


@kernel
def _unpack(
    packed: NDArray[Any],
    lengths: NDArray[np.uint16],
    values: NDArray[np.int32],
    ends: NDArray[np.int64],
) -> int:
    """Join the pieces again, and return the number of runs."""
    count = end = 0
    for piece in range(len(packed)):
        if piece == 0 or packed[piece] != packed[piece - 1]:
            count += 1
        end += lengths[piece]
        values[count - 1], ends[count - 1] = packed[piece], end
    return count
