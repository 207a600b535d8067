"""How a large mask is cut, and how the counts of its tiles add up."""

import math
from collections.abc import Sequence

import numpy as np

from ioulab.counting.tables import Rows, SampleTable

# Part of the store format: stored masks are cut by this rule.
TILE_PIXELS = 2**24


def tile_height(shape: tuple[int, ...]) -> int:
    """Tiles are bands along the first axis; a power of two lines up with files' own blocks."""
    fitting = TILE_PIXELS // math.prod(shape[1:])
    return shape[0] if fitting >= shape[0] else 2 ** (max(fitting, 1).bit_length() - 1)


def tile_spans(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    height = tile_height(shape)
    return [(start, min(start + height, shape[0])) for start in range(0, shape[0], height)]


def add_rows(partial: Sequence[Rows], keys: Sequence[str]) -> Rows:
    """Add up the rows that agree in their key columns; the result is sorted by those."""
    return partial[0] if len(partial) == 1 else summed_by(SampleTable.of(partial).columns, keys)


def summed_by(columns: Rows, keys: Sequence[str]) -> Rows:
    """The same for one table, in which a key may repeat."""
    _, first, inverse = np.unique(
        np.stack([columns[key] for key in keys], axis=1),
        axis=0,
        return_index=True,
        return_inverse=True,
    )
    totals = {}
    for name, column in columns.items():
        if name in keys:
            totals[name] = column[first]
        else:
            totals[name] = np.zeros(len(first), column.dtype)
            np.add.at(totals[name], inverse.reshape(-1), column)
    return totals
