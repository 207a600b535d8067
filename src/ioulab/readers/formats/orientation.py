"""The Orientation tag of TIFF and Exif, which says how stored rows and columns are shown."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.readers.raster import Raster

ORIENTATION_TAG = 274
# Whether to swap rows and columns, and then whether to reverse the rows and the columns.
_TURNS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def is_turned(orientation: object, source: Source) -> bool:
    return orientation in _TURNS and source.checks_geometry


def upright(raster: Raster, orientation: Any, source: Source, row_axis: int = 0) -> Raster:
    """The raster as a viewer shows it. Its columns are the axis after its rows."""
    if not is_turned(orientation, source):
        return raster
    swaps, *reverses = _TURNS[orientation]
    flipped = tuple(row_axis + step for step, reverse in enumerate(reverses) if reverse)
    return replace(_swapped(raster, row_axis) if swaps else raster, flipped=flipped).noting(
        f"has the Orientation tag {orientation:d} and is turned upright, though many programs "
        "disregard that tag; to take its pixels as stored, declare 'geometry: ignore'."
    )


def _swapped(raster: Raster, row_axis: int) -> Raster:
    order = list(range(len(raster.shape)))
    order[row_axis : row_axis + 2] = row_axis + 1, row_axis

    def window(axis: int, start: int, stop: int) -> NDArray[Any]:
        return np.transpose(raster.window(order[axis], start, stop), order)

    return replace(
        raster,
        window=window,
        shape=tuple(raster.shape[axis] for axis in order),
        chunks=raster.chunks and tuple(raster.chunks[axis] for axis in order),
    )
