"""Where samples lie: the block that each is in, and the gaps between them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ioulab.array_types import Flags, Floats, Indices
from ioulab.config.spacing import Length
from ioulab.errors import input_error

# WGS 84, in metres.
_EQUATORIAL_RADIUS, _MEAN_RADIUS = 6_378_137.0, 6_371_008.8
_ECCENTRICITY_SQUARED = 0.00669437999014
# Rounding must not decide whether tiles touch, or whether they are exactly a buffer apart.
_ROUNDING = 1e-6
_PAIRS_AT_ONCE = 200_000


class Gap(NamedTuple):
    """The distance between two samples, which are given by their rows."""

    distance: float
    one: int
    other: int


@dataclass(frozen=True, eq=False)
class Places:
    """The four corners of each sample, as points in space. A point's corners coincide.

    They lie in the plane z = 0 or, where no one plane keeps their distances, on the Earth's
    surface. Distances run from edge to edge, in metres if the coordinate system is known.
    """

    corners: Floats  # samples by 4 by 3
    is_metric: bool
    on_globe: bool = False
    # What a distance without a unit is multiplied by. None if it could mean several things.
    bare_unit: float | None = 1.0

    @cached_property
    def centres(self) -> Floats:
        return self.corners.mean(1)

    @cached_property
    def radii(self) -> Floats:
        return np.linalg.norm(self.corners - self.centres[:, None], axis=2).max(1)

    def take(self, rows: Indices) -> "Places":
        return replace(self, corners=self.corners[rows])

    def measure(self, setting: str, size: float | Length) -> float:
        """A size that the user gave, in the unit of `corners`."""
        if isinstance(size, Length):
            if self.is_metric:
                return size.converted_to("m") or 0.0
            cause = "has a unit, but the unit of the samples' coordinates is not known"
            remedy = "name their system with 'crs', or give a bare number in their own unit."
        elif size == 0 or self.bare_unit:
            return size * (self.bare_unit or 0)
        else:
            cause = "has no unit, and the samples' coordinates are in degrees or in several units"
            remedy = "give a distance on the ground, such as 500m or 2km."
        raise input_error(f"{setting} {size}", cause, remedy)

    def blocks(self, size: float) -> list[str]:
        """The name of the square that holds each sample's centre.

        The grid starts at the origin of the coordinates, so new samples do not shift it. On the
        globe, each band of latitude is cut into as many squares as fit round it.
        """
        across, up = self.centres[:, :2].T / size
        if self.on_globe:
            longitude, latitude = _angles(self.centres)
            up = latitude * _MEAN_RADIUS / size
            circle = 2 * np.pi * _MEAN_RADIUS * np.cos((np.floor(up) + 0.5) * size / _MEAN_RADIUS)
            across = (longitude / (2 * np.pi) % 1) * np.maximum(np.round(circle / size), 1)
        cells = np.floor(np.transpose([across, up]) + _ROUNDING).tolist()
        return [f"block ({column:.0f}, {row:.0f})" for column, row in cells]

    def are_near(self, rows: Indices, targets: Indices, distance: float) -> Flags:
        """Whether each of `rows` is less than `distance` from any of `targets`."""
        near = np.zeros(len(self.corners), bool)
        for tree, members in self._trees(targets) if distance else ():
            reach = distance + self.radii[members].max() + self.radii[rows].max(initial=0)
            spans, nearest = tree.query(self.centres[rows], distance_upper_bound=reach)
            # Most samples are settled by the target whose centre is closest.
            in_reach = spans < reach
            candidates = rows[in_reach]
            gaps = self._gaps(candidates, members[nearest[in_reach]])
            near[candidates] |= is_within(gaps, distance)
            for ones, others in self._pairs(candidates[~near[candidates]], tree, members, distance):
                near[ones[is_within(self._gaps(ones, others), distance)]] = True
        return near[rows]

    def least_gap(self, rows: Indices, targets: Indices) -> Gap:
        """The closest pair of one of `rows` and one of `targets`, neither of which is empty."""
        best = Gap(np.inf, -1, -1)
        for tree, members in self._trees(targets):
            spans, nearest = tree.query(self.centres[rows])
            slack = self.radii[rows] + self.radii[members].max()
            first = spans.argmin(keepdims=True)
            best = min(best, self._least_of(rows[first], members[nearest[first]]))
            rivals = rows[(spans - slack < best.distance) & (slack > 0)]
            for ones, others in self._pairs(rivals, tree, members, best.distance):
                if best.distance == 0:
                    return best
                best = min(best, self._least_of(ones, others))
        return best

    def _least_of(self, ones: Indices, others: Indices) -> Gap:
        gaps = self._gaps(ones, others)
        at = gaps.argmin()
        return Gap(float(gaps[at]), int(ones[at]), int(others[at]))

    def _trees(self, targets: Indices) -> Iterator[tuple[Any, Indices]]:
        """A tree of centres for each size of sample, so that one vast scene widens no search."""
        from scipy.spatial import KDTree

        sizes = np.frexp(self.radii[targets])[1] // 2
        for size in np.unique(sizes):
            members = targets[sizes == size]
            yield KDTree(self.centres[members]), members

    def _pairs(
        self, rows: Indices, tree: Any, members: Indices, distance: float
    ) -> Iterator[tuple[Indices, Indices]]:
        """In batches, every pair of a row and a member that may be within `distance`."""
        reach = distance + self.radii[rows] + self.radii[members].max()
        counts = tree.query_ball_point(self.centres[rows], reach, return_length=True)
        batch_of_row = np.cumsum(counts) // _PAIRS_AT_ONCE
        for batch in np.unique(batch_of_row[counts > 0]):
            chosen = batch_of_row == batch
            found = tree.query_ball_point(self.centres[rows[chosen]], reach[chosen])
            others = np.fromiter(itertools.chain.from_iterable(found), np.int64)
            yield np.repeat(rows[chosen], counts[chosen]), members[others]

    def _gaps(self, ones: Indices, others: Indices) -> Floats:
        """The distance between the samples of each pair."""
        radii = self.radii[ones] + self.radii[others]
        gaps = np.linalg.norm(self.centres[ones] - self.centres[others], axis=1) - radii
        if radii.any():
            gaps = np.maximum(gaps, _outline_gaps(*self._flattened(ones, others)))
            gaps[gaps < _ROUNDING * radii] = 0
        if self.on_globe:  # from the straight line through the Earth to the way over it
            return 2 * _MEAN_RADIUS * np.arcsin(np.minimum(gaps / (2 * _MEAN_RADIUS), 1))
        return gaps

    def _flattened(self, ones: Indices, others: Indices) -> list[Floats]:
        """The corners of both sides of each pair, seen from above the point between them."""
        if not self.on_globe:
            return [self.corners[side, :, :2] for side in (ones, others)]
        longitude, latitude = _angles(self.centres[ones] + self.centres[others])
        east = np.transpose([-np.sin(longitude), np.cos(longitude), np.zeros(len(ones))])
        axes = np.stack([east, np.cross(_vertical(longitude, latitude), east)], axis=2)
        return [self.corners[side] @ axes for side in (ones, others)]


def is_within(gaps: Any, distance: float) -> Any:
    """A gap of exactly that distance is not within it."""
    return gaps < distance * (1 - _ROUNDING)


def on_earth(degrees: Floats) -> Floats:
    """Longitudes and latitudes (the last axis) as metres from the Earth's centre."""
    vertical = _vertical(*np.moveaxis(np.radians(degrees), -1, 0))
    radius = _EQUATORIAL_RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * vertical[..., 2:] ** 2)
    return radius * vertical * [1, 1, 1 - _ECCENTRICITY_SQUARED]


def _vertical(longitude: Floats, latitude: Floats) -> Floats:
    level = np.cos(latitude)
    return np.stack([level * np.cos(longitude), level * np.sin(longitude), np.sin(latitude)], -1)


def _angles(points: Floats) -> tuple[Floats, Floats]:
    """The inverse of `on_earth`, in radians."""
    x, y, z = points.T
    return np.arctan2(y, x), np.arctan2(z, (1 - _ECCENTRICITY_SQUARED) * np.hypot(x, y))


def _outline_gaps(ones: Floats, others: Floats) -> Floats:
    import shapely

    return shapely.distance(shapely.polygons(ones), shapely.polygons(others))
