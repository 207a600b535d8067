"""Labelled polygons as flat arrays, and the pixels that they take."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.config.source import Burn
from ioulab.counting.encode import encode
from ioulab.counting.runs import Runs
from ioulab.counting.tables import offsets_of, positions_in
from ioulab.readers.maps.grid import Bounds, MapGrid, moved

# rasterio takes a polygon as Python lists, which need about 150 bytes a vertex.
_POLYGONS_AT_ONCE = 2**13


class FlatPolygons(NamedTuple):
    feature: Indices  # each one's place in its file; later ones cover earlier ones
    label: NDArray[np.int32]
    rings: Indices  # how many each has: its outline, and then its holes
    vertices: Indices  # how many each ring has
    x: Floats
    y: Floats

    @classmethod
    def joined(cls, parts: Sequence["FlatPolygons"]) -> "FlatPolygons":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Indices) -> "FlatPolygons":
        rings = _members(self.rings, chosen)
        vertices = _members(self.vertices, rings)
        of_polygons = self.feature[chosen], self.label[chosen], self.rings[chosen]
        return FlatPolygons(*of_polygons, self.vertices[rings], self.x[vertices], self.y[vertices])

    def bounds(self) -> Floats:
        """A row of `Bounds` for each."""
        starts = offsets_of(self.vertices)[offsets_of(self.rings)[:-1]]
        ends = [
            end.reduceat(at, starts) for end in (np.minimum, np.maximum) for at in (self.x, self.y)
        ]
        return np.transpose(ends)


def in_patches(polygons: FlatPolygons, vertices: int) -> Iterator[FlatPolygons]:
    """Groups of nearby polygons with about `vertices` each, cut from west-east strips."""
    patches = -(-len(polygons.x) // vertices)
    strips = math.ceil(math.sqrt(patches))
    west, south = polygons.bounds().T[:2]
    for strip in np.array_split(np.argsort(south, kind="stable"), strips):
        from_west = strip[np.argsort(west[strip], kind="stable")]
        for patch in np.array_split(from_west, -(-patches // strips)):
            if len(patch):
                yield polygons.take(np.sort(patch))


def meeting(bounds: Floats, box: Bounds) -> Flags:
    """Which rows of `Bounds` meet a box."""
    return np.asarray(((bounds[:, :2] <= box[2:]) & (bounds[:, 2:] >= box[:2])).all(axis=1))


def burn(
    polygons: FlatPolygons, system: str | None, grid: MapGrid, rows: range, rule: Burn, fill: int
) -> Runs:
    """Those rows of the grid, as GDAL would burn the whole of it."""
    from rasterio import Affine, features

    # An outline of under four points has no area. If one came first in a MultiPolygon, rasterio
    # would skip all the polygons after it too.
    has_area = polygons.vertices[offsets_of(polygons.rings)[:-1]] >= 4
    order = np.argsort(polygons.feature, kind="stable")
    polygons = polygons.take(order[has_area[order]])
    labels, codes = np.unique(polygons.label, return_inverse=True)
    canvas = np.zeros((len(rows), grid.shape[1]), np.uint8 if len(labels) < 256 else np.int32)
    for first in range(0, len(codes), _POLYGONS_AT_ONCE):
        chosen = np.arange(first, min(first + _POLYGONS_AT_ONCE, len(codes)))
        _, _, ring_counts, vertex_counts, x, y = polygons.take(chosen)
        x, y = moved(x, y, system, grid.system)
        if not np.isfinite([x, y]).all():
            raise ValueError("a polygon reaches beyond the rasters' coordinate system; clip it")
        # Positions in the whole grid make every window round alike. GDAL's rule for an edge through
        # pixel centres depends on which way a ring turns, so y still points up.
        down, across = grid.positions(x, y)
        points = list(zip(across.tolist(), (-down).tolist(), strict=True))
        shapes = zip(
            codes[chosen].tolist(), _cut(_cut(points, vertex_counts), ring_counts), strict=True
        )
        features.rasterize(
            [
                ({"type": "MultiPolygon", "coordinates": [rings for _, rings in alike]}, code + 1)
                for code, alike in groupby(shapes, key=itemgetter(0))
            ],
            out=canvas,
            transform=Affine(1, 0, 0, 0, -1, -rows.start),
            all_touched=rule == "all-touched",
        )
    burned = encode(canvas)
    return burned.relabelled(np.append(fill, labels)[burned.values])


def _members(sizes: Indices, chosen: Indices) -> Indices:
    """The positions of the chosen groups' members, where groups of those sizes lie end to end."""
    return positions_in(offsets_of(sizes)[chosen], sizes[chosen])


def _cut(items: list[Any], sizes: Indices) -> list[list[Any]]:
    return [items[start:stop] for start, stop in pairwise(offsets_of(sizes).tolist())]
