"""From a mask of 0 and 1 to the points of its surface, in time proportional to its runs.

The mask gets a margin of one pixel. A step along any axis is then a fixed shift of the flat index
that never wraps round, and neighbours are compared by merging the runs with a shifted copy.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.compiled import kernel
from ioulab.counting.intervals import flat_shift, with_margin
from ioulab.counting.runs import Runs
from ioulab.counting.surfaces.areas import element_areas
from ioulab.limits import MAX_SURFACE_POINTS

Codes = NDArray[np.int32]
# Along how many axes at once a voxel's neighbours may differ from it.
_REACH = {"faces": 1, "edges": 2, "corners": 3}


class TooManyPointsError(Exception):
    """A surface has more than `MAX_SURFACE_POINTS`."""


class SurfacePoints(NamedTuple):
    points: NDArray[np.int32]  # a row for each axis, in pixels
    areas: Floats | None = None  # None if all points weigh the same


class Outlines:
    """One mask's surface, by any definition."""

    def __init__(self, mask: Runs) -> None:
        self._mask, self._padded = mask, with_margin(mask, 1, 0)
        self._last = np.array(mask.shape)[:, None] - 1

    def surface(self, surface: str, border: str, spacing: Sequence[float]) -> SurfacePoints:
        """`surface` and `border` are the axes of a `SurfaceConvention`."""
        if surface != "elements":
            return self._voxels(_REACH[surface], border)
        points, codes = self._mixed_cubes
        if border == "foreground":
            points, codes = points[:, self._is_inside], codes[self._is_inside]
        return SurfacePoints(points, element_areas(spacing)[codes])

    def davis_contour(self) -> SurfacePoints:
        """The pixels that differ from their neighbour to the east, the south or the south-east."""
        points, codes = self._mixed_cubes
        in_last_row, in_last_column = points == self._last
        differs_east, differs_south = (codes ^ codes >> 1) & 1 > 0, (codes ^ codes >> 2) & 1 > 0
        at_edge = (differs_east & ~in_last_column) | (differs_south & ~in_last_row)
        is_kept = (points >= 0).all(axis=0) & (at_edge | ~(in_last_row | in_last_column))
        return SurfacePoints(points[:, is_kept])

    @property
    def touches_border(self) -> bool:
        return not self._is_inside.all()

    @cached_property
    def _is_inside(self) -> Flags:
        """Whether each of the mixed cubes lies wholly in the image."""
        points, _ = self._mixed_cubes
        return ((points >= 0) & (points < self._last)).all(axis=0)

    @cached_property
    def _mixed_cubes(self) -> tuple[NDArray[np.int32], Codes]:
        """The first corner and the code of each cube of side 2 that the surface passes through."""
        codes, axes = self._padded, len(self._mask.shape)
        for done, step in enumerate(np.eye(axes, dtype=int)[::-1].tolist()):
            codes = _with_neighbour(codes, codes, step, bit=2**done)
        return _pixels(codes, (codes.values > 0) & (codes.values < 2 ** (2**axes) - 1))

    def _voxels(self, reach: int, border: str) -> SurfacePoints:
        padded = with_margin(self._mask, 1, 1) if border == "foreground" else self._padded
        outside = exposed = Runs(padded.shape, 1 - padded.values, padded.ends)
        for step in itertools.product((-1, 0, 1), repeat=len(padded.shape)):
            if 0 < np.count_nonzero(step) <= reach:
                exposed = _with_neighbour(exposed, outside, step, bit=0)
        both = _with_neighbour(exposed, self._padded, (), bit=1)
        return SurfacePoints(_pixels(both, both.values == 0b11)[0])


def _with_neighbour(codes: Runs, other: Runs, step: Sequence[int], bit: int) -> Runs:
    """Add to each code, from that bit upwards, the value that `other` has one `step` further on."""
    shift = flat_shift(codes.shape, step)
    return Runs(
        codes.shape, *_merge(codes.values, codes.ends, other.values, other.ends, shift, bit)
    )


@kernel
def _merge(
    values: Codes, ends: Indices, other_values: Codes, other_ends: Indices, shift: int, bit: int
) -> tuple[Codes, Indices]:
    """The kernel of `_with_neighbour`.

    The shift leaves one end uncovered. The other mask's first or last run, which is margin, is
    stretched to cover it.
    """
    new_ends = np.empty(len(ends) + len(other_ends), np.int64)
    new_values = np.empty(len(new_ends), np.int32)
    run, other, last = 0, 0, len(other_ends) - 1
    while other < last and other_ends[other] <= shift:
        other += 1
    count, previous = -1, -1
    while run < len(ends):
        other_end = other_ends[other] - shift if other < last else ends[-1]
        end = min(ends[run], other_end)
        value = values[run] | other_values[other] << bit
        count += value != previous
        new_values[count], new_ends[count], previous = value, end, value
        run += ends[run] == end
        other += other_end == end
    return new_values[: count + 1], new_ends[: count + 1]


def _pixels(padded: Runs, is_chosen: Flags) -> tuple[NDArray[np.int32], Codes]:
    """The coordinates, without the margin, and the value of each pixel of the chosen runs."""
    if (count := _count_pixels(padded.ends, is_chosen)) > MAX_SURFACE_POINTS:
        raise TooManyPointsError(count)
    return _list_pixels(padded.values, padded.ends, is_chosen, np.array(padded.shape), count)


@kernel
def _count_pixels(ends: Indices, is_chosen: Flags) -> int:
    count = start = 0
    for run in range(len(ends)):
        count += (ends[run] - start) * is_chosen[run]
        start = ends[run]
    return count


@kernel
def _list_pixels(
    values: Codes, ends: Indices, is_chosen: Flags, shape: Indices, count: int
) -> tuple[NDArray[np.int32], Codes]:
    """The kernel of `_pixels`. No chosen run spans two lines, since the margin is never chosen."""
    last = len(shape) - 1
    points, codes = np.empty((len(shape), count), np.int32), np.empty(count, np.int32)
    line = np.zeros(len(shape), np.int64)
    point = start = line_start = 0
    for run in range(len(ends)):
        if is_chosen[run]:
            if start >= line_start + shape[last]:
                rest = start // shape[last]
                line_start = rest * shape[last]
                for axis in range(last - 1, -1, -1):
                    rest, line[axis] = divmod(rest, shape[axis])
            for position in range(start - line_start, ends[run] - line_start):
                for axis in range(last):
                    points[axis, point] = line[axis] - 1
                points[last, point], codes[point] = position - 1, values[run]
                point += 1
        start = ends[run]
    return points, codes
