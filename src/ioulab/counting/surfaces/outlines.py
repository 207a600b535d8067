"""From a mask of 0 and 1 to the points of its surface, in time that follows its runs.

The mask gets a margin of one pixel. A step along any axis is then a fixed shift of the flat index
that never wraps round, and neighbours are compared by merging the runs with a shifted copy.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.counting.intervals import END, START, aligned, line_intervals, with_margin
from ioulab.counting.runs import Runs
from ioulab.counting.surfaces.areas import element_areas
from ioulab.limits import MAX_SURFACE_POINTS

# Along how many axes at once a voxel's neighbours may differ from it.
_REACH = {"faces": 1, "edges": 2, "corners": 3}


class TooManyPointsError(Exception):
    """A surface has more than `MAX_SURFACE_POINTS`."""


class Outline(NamedTuple):
    points: Indices  # a row for each axis, in pixels
    areas: Floats | None = None  # None if all points weigh the same


def surface_of(mask: Runs, surface: str, border: str, spacing: Sequence[float]) -> Outline:
    """`surface` and `border` are the axes of a `SurfaceConvention`."""
    if surface == "elements":
        return _elements(mask, border, spacing)
    padded = core = with_margin(mask, 1, int(border == "foreground"))
    for step in itertools.product((-1, 0, 1), repeat=len(mask.shape)):
        if 0 < np.count_nonzero(step) <= _REACH[surface]:
            core, neighbour = aligned(core, _shifted(padded, step))
            core = core.relabelled(core.values & neighbour.values)
    inside, core = aligned(with_margin(mask, 1, 0) if border == "foreground" else padded, core)
    return Outline(_pixels(inside, inside.values > core.values)[0])


def davis_contour(mask: Runs) -> Outline:
    """The pixels that differ from their neighbour to the east, the south or the south-east."""
    points, codes = _mixed_cubes(mask)
    in_last_row, in_last_column = points == np.array(mask.shape)[:, None] - 1
    differs_east, differs_south = (codes ^ codes >> 1) & 1 > 0, (codes ^ codes >> 2) & 1 > 0
    at_edge = (differs_east & ~in_last_column) | (differs_south & ~in_last_row)
    is_kept = (points >= 0).all(axis=0) & (at_edge | ~(in_last_row | in_last_column))
    return Outline(points[:, is_kept])


def touches_border(mask: Runs) -> bool:
    intervals = line_intervals(mask, 0)
    firsts, lasts = (
        np.unravel_index(intervals[:, end] - (end == END), mask.shape) for end in (START, END)
    )
    ends = zip(firsts, lasts, mask.shape, strict=True)
    return any((first == 0).any() or (last == size - 1).any() for first, last, size in ends)


def _elements(mask: Runs, border: str, spacing: Sequence[float]) -> Outline:
    points, codes = _mixed_cubes(mask)
    if border == "foreground":
        is_inside = ((points >= 0) & (points < np.array(mask.shape)[:, None] - 1)).all(axis=0)
        points, codes = points[:, is_inside], codes[is_inside]
    return Outline(points, element_areas(spacing)[codes])


def _mixed_cubes(mask: Runs) -> tuple[Indices, NDArray[np.int32]]:
    """The first corner and the code of each cube of side 2 that the surface passes through."""
    codes, axes = with_margin(mask, 1, 0), len(mask.shape)
    for done, step in enumerate(np.eye(axes, dtype=int)[::-1]):
        codes, following = aligned(codes, _shifted(codes, step))
        codes = codes.relabelled(codes.values | following.values << 2**done)
    return _pixels(codes, (codes.values > 0) & (codes.values < 2**2**axes - 1))


def _shifted(padded: Runs, step: Sequence[int] | Indices) -> Runs:
    """Each pixel takes the value of the one `step` further on. The margin's value fills the gap."""
    shift = sum(own * math.prod(padded.shape[axis + 1 :]) for axis, own in enumerate(step))
    ends = padded.ends - shift
    first, last = np.searchsorted(ends[:-1], [1, padded.size])
    ends[last] = padded.size
    return Runs(padded.shape, padded.values[first : last + 1], ends[first : last + 1])


def _pixels(padded: Runs, is_chosen: NDArray[np.bool_]) -> tuple[Indices, NDArray[np.int32]]:
    """The coordinates, without the margin, and the value of each pixel of the chosen runs."""
    lengths = padded.lengths[is_chosen]
    if (count := int(lengths.sum())) > MAX_SURFACE_POINTS:
        raise TooManyPointsError(count)
    # A chosen run stays within its line, so only its last coordinate changes.
    starts = np.array(np.unravel_index(padded.ends[is_chosen] - lengths, padded.shape)) - 1
    starts[-1] -= np.cumsum(lengths) - lengths
    points = np.repeat(starts, lengths, axis=1)
    points[-1] += np.arange(count)
    return points, np.repeat(padded.values[is_chosen], lengths)
