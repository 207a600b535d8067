"""The distances between the surfaces of two masks, and their statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Floats
from ioulab.counting.surfaces.nearest import Tree
from ioulab.counting.surfaces.outlines import SurfacePoints

# Headers hold spacings in single precision, so five voxels of 0.2 mm come to a hair over 1 mm.
_TOLERANCE_SLACK = 1 + 2e-7
_BINS = 1024


class Distances(NamedTuple):
    """From each point of one surface to the other surface."""

    values: Floats
    areas: Floats | None  # None if all points weigh the same

    @property
    def size(self) -> float:
        return len(self.values) if self.areas is None else float(self.areas.sum())

    @property
    def total(self) -> float:
        return float((self.values if self.areas is None else self.values * self.areas).sum())

    def size_within(self, tolerance: float) -> float:
        is_near = self.values <= tolerance * _TOLERANCE_SLACK
        return float((is_near if self.areas is None else self.areas * is_near).sum())

    def pooled_with(self, other: "Distances") -> "Distances":
        values = np.concatenate([self.values, other.values])
        if self.areas is None or other.areas is None:
            return Distances(values, None)
        return Distances(values, np.concatenate([self.areas, other.areas]))

    def percentile(self, percent: float) -> float:
        """A percentile of the distances, interpolated as NumPy's is if all points weigh the same.

        With areas it is the least distance within which that share of the area lies.
        """
        greatest = float(self.values.max(initial=0))
        if percent == 100 or greatest == 0:
            return greatest
        if self.areas is None:
            return float(np.percentile(self.values, percent))
        # Only the bin that holds the answer needs sorting.
        bins = (self.values * (_BINS / greatest)).astype(np.int64)
        below = np.cumsum(np.append(0, np.bincount(bins, self.areas)))
        wanted = below[-1] * percent / 100
        chosen = np.searchsorted(below, wanted) - 1
        values, areas = self.values[bins == chosen], self.areas[bins == chosen]
        order = np.argsort(values, kind="stable")
        rank = np.searchsorted(below[chosen] + np.cumsum(areas[order]), wanted)
        return float(values[order[min(rank, len(order) - 1)]])


def distances_between(
    first: SurfacePoints, second: SurfacePoints, spacing: Sequence[float]
) -> tuple[Distances, Distances]:
    """The distances from `first` to `second`, and back. If either is empty, all are left at 0."""
    if not (first.points.size and second.points.size):
        there, back = (Distances(np.zeros(s.points.shape[1]), s.areas) for s in (first, second))
        return there, back
    one, two = Tree.of(first.points, spacing), Tree.of(second.points, spacing)
    return _directed(first, one, two), _directed(second, two, one)


def _directed(surface: SurfacePoints, tree: Tree, other: Tree) -> Distances:
    areas = None if surface.areas is None else surface.areas[tree.order]
    return Distances(tree.distances_to(other), areas)
