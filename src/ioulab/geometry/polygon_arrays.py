"""Many polygons at once, each held as WKB, with their exact areas and intersections.

Shapely measures any shape. Convex quadrilaterals, which include all rotated boxes, come by the
million, so they are encoded and clipped without a Shapely object for each.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.geometry import _clipping

Wkb = NDArray[np.object_]  # of bytes
Shapes = NDArray[np.object_]  # of Shapely's geometries

# A little-endian polygon with one ring of five points, of which the last repeats the first.
_QUADRILATERAL_HEAD = np.void(b"\x01" + np.array([3, 1, 5], "<u4").tobytes())
_QUADRILATERAL = np.dtype([("head", _QUADRILATERAL_HEAD.dtype), ("ring", "<f8", (5, 2))])
# Clipping two shapes that only touch leaves a rounding error of less than this share of their area.
_SLIVER = 1e-12
_COLLECTION = shapely.GeometryType.GEOMETRYCOLLECTION


class Polygons:
    """Areas and intersections assume valid shapes, which `repaired` makes of any."""

    def __init__(self, wkb: Wkb) -> None:
        records = wkb.astype(f"S{_QUADRILATERAL.itemsize}").view(_QUADRILATERAL)  # cut or padded
        self.wkb, self._corners = wkb, records["ring"][:, :4].copy()
        self._corners[records["head"] != _QUADRILATERAL_HEAD] = 0
        self._convex_areas = _clipping.orient_quadrilaterals(self._corners)
        self._is_simple: Flags = self._convex_areas > 0  # a convex quadrilateral
        self._others = np.flatnonzero(~self._is_simple)
        self._shapes = np.full(len(wkb), None, object)

    def shapes(self, rows: Indices) -> Shapes:
        undecoded = np.unique(rows[shapely.is_missing(self._shapes[rows])])
        self._shapes[undecoded] = shapely.from_wkb(self.wkb[undecoded])
        return self._shapes[rows]

    def rings(self, row: int) -> list[Floats]:
        """The closed outlines of one shape's parts and holes."""
        parts = shapely.get_parts(self.shapes(np.array([row])))
        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(parts)]

    @cached_property
    def areas(self) -> Floats:
        areas = self._convex_areas.copy()
        areas[self._others] = shapely.area(self.shapes(self._others))
        return areas

    @cached_property
    def bounds(self) -> Floats:
        """The left, top, right and bottom of each, or zeros for an empty one."""
        bounds = _clipping.bounds_of(self._corners)
        bounds[self._others] = np.nan_to_num(shapely.bounds(self.shapes(self._others)))
        return bounds

    @property
    def reaches(self) -> Floats:
        """The greatest magnitude among each one's coordinates, or NaN if any is NaN."""
        reaches = np.abs(self._corners).reshape(-1, 8).max(1)
        points, owners = shapely.get_coordinates(self.shapes(self._others), return_index=True)
        np.maximum.at(reaches, self._others[owners], np.abs(points).max(1))
        return reaches

    def repaired(self) -> tuple["Polygons", Indices]:
        """The shapes made valid, and the rows of those that were not."""
        shapes = self.shapes(self._others)
        is_invalid = ~shapely.is_valid(shapes)
        is_changed = is_invalid | (shapely.get_type_id(shapes) == _COLLECTION)
        invalid = self._others[is_invalid]
        if not is_changed.any():
            return self, invalid
        wkb = self.wkb.copy()
        mended = np.array([_united([shape]) for shape in shapes[is_changed]], object)
        wkb[self._others[is_changed]] = as_wkb(mended)
        return Polygons(wkb), invalid

    def intersections(self, rows: Indices, other: "Polygons", other_rows: Indices) -> Floats:
        """The area that each of those rows shares with its row of `other`."""
        is_simple = self._is_simple[rows] & other._is_simple[other_rows]
        shared = np.empty(len(rows))
        shared[is_simple] = _clipping.intersection_areas(
            self._corners, other._corners, rows[is_simple], other_rows[is_simple]
        )
        shapes = self.shapes(rows[~is_simple]), other.shapes(other_rows[~is_simple])
        shared[~is_simple] = shapely.area(shapely.intersection(*shapes))
        smaller = np.minimum(self.areas[rows], other.areas[other_rows])
        return np.where(shared > _SLIVER * smaller, np.minimum(shared, smaller), 0)

    def scaled(self, factors: Floats) -> "Polygons":
        """Each shape with its x and y multiplied by its row of factors."""
        wkb = of_corners(self._corners * factors[:, None])
        shapes = self.shapes(self._others)
        by_point = np.repeat(factors[self._others], shapely.get_num_coordinates(shapes), axis=0)
        wkb[self._others] = as_wkb(shapely.transform(shapes, lambda points: points * by_point))
        return Polygons(wkb).repaired()[0]  # rounding may have moved a corner across a side


def as_wkb(shapes: Shapes) -> Wkb:
    return np.asarray(shapely.to_wkb(shapes, output_dimension=2, byte_order=1), object)


def of_corners(corners: Floats) -> Wkb:
    """Quadrilaterals, from an array of shape (n, 4, 2)."""
    records = np.empty(len(corners), _QUADRILATERAL)
    records["head"] = _QUADRILATERAL_HEAD
    records["ring"][:, :4], records["ring"][:, 4] = corners, corners[:, 0]
    return records.view(f"V{_QUADRILATERAL.itemsize}").astype(object)


def of_rings(rings: Sequence[Sequence[float]]) -> Wkb:
    """Polygons without holes, each from the x and y of its corners in turn."""
    wkb = np.empty(len(rings), object)
    has_four = np.array([len(ring) == 8 for ring in rings], bool)
    wkb[has_four] = of_corners(np.reshape([r for r in rings if len(r) == 8], (-1, 4, 2)))
    wkb[~has_four] = as_wkb(np.array([_polygon(r) for r in rings if len(r) != 8], object))
    return wkb


def of_parts(parts: Sequence[Sequence[float] | shapely.Geometry]) -> shapely.Geometry:
    """One object from shapes or rings, which may overlap until `repaired` unites them."""
    shapes = [part if isinstance(part, shapely.Geometry) else _polygon(part) for part in parts]
    return shapes[0] if len(shapes) == 1 else shapely.geometrycollections(shapes)


def _polygon(ring: Sequence[float]) -> shapely.Polygon:
    """Empty if it has fewer than three corners."""
    if len(ring) % 2:
        raise ValueError("a polygon has an odd count of numbers")
    return shapely.polygons(np.reshape(ring, (-1, 2))) if len(ring) >= 6 else shapely.Polygon()


def _united(shapes: Sequence[shapely.Geometry]) -> shapely.Geometry:
    """The union of the shapes' parts, each of which covers what the even-odd rule says."""
    parts = shapely.make_valid(shapely.get_parts(shapes))
    # The repair of a spike or a collapsed ring has lines in it, and may nest its polygons.
    pieces = shapely.get_parts(shapely.get_parts(parts))
    pieces = pieces[shapely.area(pieces) > 0]
    return shapely.union_all(pieces) if len(pieces) else shapely.Polygon()


def traced(pixels: Flags, left: int = 0, top: int = 0) -> shapely.Geometry:
    """The union of the squares of a bitmap's pixels."""
    rows, edges = np.nonzero(np.diff(pixels, axis=1, prepend=False, append=False))
    tops = rows[::2] + top
    return _united(shapely.box(edges[::2] + left, tops, edges[1::2] + left, tops + 1))
