"""An open file, before and after its values are understood as labels."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.runs import Runs
from ioulab.errors import input_error
from ioulab.limits import MAX_PIXELS
from ioulab.readers.source_file import SourceFile

# Given an axis, a start and a stop, that range of that axis and the whole of every other. A window
# is a masked array where the file marks pixels as having no data.
Window = Callable[[int, int, int], NDArray[Any]]


@dataclass(frozen=True)
class Mask:
    """An open label map."""

    shape: tuple[int, ...]
    read: Callable[[int, int], Runs]  # the raw labels in a range of the first axis
    grid: str = ""  # where it lies in the world, for `grids_disagree`
    windowed: bool = False  # whether a range can be read without the rest
    notes: tuple[str, ...] = ()  # warnings, each of which follows the file's name: "has ..."


@dataclass(frozen=True)
class Raster:
    """What every format is opened as: stored values, and what the file says about them."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    window: Window
    chunks: tuple[int, ...] | None = None  # the unit of decoding; None if it is all in memory
    channel_axis: int | None = None  # where the file names one
    is_colour: bool = False  # its channels are red, green, blue and perhaps alpha
    is_lossy: bool = False
    is_volume: bool = False  # the file says that every other axis is spatial
    nodata: tuple[float, ...] = ()  # stored values that stand for no data
    scale: tuple[float, float] = (1, 0)  # the slope and offset that give stored values meaning
    palette: NDArray[np.uint8] | None = None  # an RGB row for each stored value
    grid: str = ""
    flipped: tuple[int, ...] = ()  # axes to reverse, to reach the orientation of `grid`
    notes: tuple[str, ...] = ()  # warnings, as in `Mask.notes`

    @classmethod
    def of(cls, array: Any, **facts: Any) -> "Raster":
        """From anything that is sliced as a NumPy array is."""
        return cls(tuple(array.shape), np.dtype(array.dtype), partial(_slice_of, array), **facts)

    def noting(self, *notes: str) -> "Raster":
        return replace(self, notes=(*self.notes, *notes))

    def mapped(self, change: Callable[[NDArray[Any]], NDArray[Any]], **facts: Any) -> "Raster":
        """The same raster, with a change that is made to each window as it is read."""
        return replace(self, window=lambda *span: change(self.window(*span)), **facts)


def along(axis: int, start: int, stop: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(start, stop))


def _slice_of(array: Any, axis: int, start: int, stop: int) -> NDArray[Any]:
    window = array[along(axis, start, stop)]
    is_lazy = hasattr(window, "__dask_graph__") and window.__dask_graph__() is not None
    # This already runs inside a task, so compute here unless the data lives on a Dask cluster.
    distributed = sys.modules.get("distributed")
    if is_lazy and not (distributed and distributed.futures_of(window)):
        window = window.compute(scheduler="synchronous")
    return window if isinstance(window, np.ma.MaskedArray) else np.asarray(window)


def check_size(subject: object, shape: tuple[int, ...], piece: str = "") -> None:
    """Refuse, before decoding it, what would have to be decoded in one piece and is too large."""
    if math.prod(shape) > MAX_PIXELS:
        raise input_error(
            subject,
            f"has {piece}{' x '.join(f'{n:,}' for n in shape)} values, over the limit of "
            f"{MAX_PIXELS:,} for one piece",
            "save it as a tiled TIFF or a Zarr array with smaller chunks.",
        )


def uncompressed_window(
    file: SourceFile, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Window:
    """Windows of an array that lies in a file in C order.

    A memory map would be simpler, but it serves only local files, and a file that is cut short
    while mapped kills the process.
    """
    if offset + math.prod(shape) * dtype.itemsize > file.size:
        raise EOFError("it is shorter than its header says")

    def window(axis: int, start: int, stop: int) -> NDArray[Any]:
        block = np.empty((*shape[:axis], stop - start, *shape[axis + 1 :]), dtype)
        step = math.prod(shape[axis + 1 :]) * dtype.itemsize
        pieces = 1 if stop - start == shape[axis] else math.prod(shape[:axis])
        stream: Any
        with file.open() as stream:
            for index, piece in enumerate(block.reshape(pieces, -1).view(np.uint8)):
                stream.seek(offset + (index * shape[axis] + start) * step)
                if stream.readinto(piece) != len(piece):
                    raise EOFError("it is shorter than its header says")
        return block

    return window
