"""Areas of convex polygons, of their intersections and of what encloses them.

A polygon is an array of (x, y) rows, anticlockwise where y points up. Vertices may repeat.
"""

from typing import Any

import numpy as np

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel

# Passing a literal 0 would make Numba compile each callee twice.
_ZERO: Any = np.int64(0)


# An area below this share of the squared extent is the rounding error of a line segment.
_FLAT = 1e-12


@kernel
def convex_forms(polygons: Floats) -> tuple[Floats, Floats, Floats]:
    """Each polygon's hull, the hull's area, and the share of it that the polygon lacks."""
    hulls = np.empty_like(polygons)
    areas, dents = np.zeros(len(polygons)), np.zeros(len(polygons))
    for index in range(len(polygons)):
        hull = _hull(polygons[index])
        for vertex in range(hulls.shape[1]):
            _copy_vertex(hull, min(vertex, len(hull) - 1), hulls[index], vertex)
        areas[index] = _solid_area(hull)
        if areas[index] > 0:
            dents[index] = abs(1 - abs(_area(polygons[index])) / areas[index])
    return hulls, areas, dents


@kernel
def orient_quadrilaterals(corners: Floats) -> Floats:
    """Turn each strictly convex one anticlockwise, in place, and give its area. Others get 0."""
    areas = np.zeros(len(corners))
    for index in range(len(corners)):
        polygon, least, greatest = corners[index], np.inf, -np.inf
        for vertex in range(4):
            turn = _turn(polygon, vertex - 2, vertex - 1, polygon, vertex)
            least, greatest = min(least, turn), max(greatest, turn)
        if greatest < 0:
            for axis in range(2):
                polygon[1, axis], polygon[3, axis] = polygon[3, axis], polygon[1, axis]
        if least > 0 or greatest < 0:
            areas[index] = _area(polygon)
    return areas


@kernel
def bounds_of(polygons: Floats) -> Floats:
    """The least x and y of each polygon, and then the greatest."""
    bounds = np.empty((len(polygons), 4))
    for index in range(len(polygons)):
        for axis in range(2):
            low, high = np.inf, -np.inf
            for vertex in range(polygons.shape[1]):
                value = polygons[index, vertex, axis]
                low, high = min(low, value), max(high, value)
            bounds[index, axis], bounds[index, axis + 2] = low, high
    return bounds


@kernel
def intersection_areas(first: Floats, second: Floats, left: Indices, right: Indices) -> Floats:
    """The area that `first[left[i]]` shares with `second[right[i]]`, for each `i`."""
    areas = np.zeros(len(left))
    room = 2 * (first.shape[1] + second.shape[1])
    polygon, kept = np.empty((room, 2)), np.empty((room, 2))
    for pair in range(len(left)):
        window, count = second[right[pair]], first.shape[1]
        if _are_apart(first[left[pair]], window):
            continue
        for vertex in range(count):
            _copy_vertex(first[left[pair]], vertex, polygon, vertex)
        for edge in range(len(window)):
            if 2 * count > len(kept):  # an edge adds one vertex, or more only through rounding
                kept = np.empty((2 * count, 2))
            count = _clip(polygon, count, window, edge, kept)
            polygon, kept = kept, polygon
        areas[pair] = _area(polygon[:count])
    return areas


@kernel
def enclosure_areas(
    first: Floats, second: Floats, left: Indices, right: Indices, is_hull: bool, is_upright: bool
) -> Floats:
    """The area of each pair's hull, or of the smallest rectangle around it, upright or not."""
    areas = np.zeros(len(left))
    for pair in range(len(left)):
        hull = _hull(np.concatenate((first[left[pair]], second[right[pair]])))
        if is_upright:
            areas[pair] = _rectangle_area(hull, 1.0, 0.0)
        elif is_hull:
            areas[pair] = _solid_area(hull)
        elif _solid_area(hull) > 0:
            # The smallest rectangle has a side along one of the hull's edges.
            areas[pair] = np.inf
            for edge in range(len(hull)):
                dx, dy = hull[edge, 0] - hull[edge - 1, 0], hull[edge, 1] - hull[edge - 1, 1]
                areas[pair] = min(areas[pair], _rectangle_area(hull, dx, dy))
    return areas


@kernel
def _turn(line: Floats, start: int, end: int, points: Floats, point: int) -> float:
    """Twice the area of a triangle; positive if the point is left of the line."""
    x, y = line[start, 0], line[start, 1]
    return (line[end, 0] - x) * (points[point, 1] - y) - (line[end, 1] - y) * (points[point, 0] - x)


@kernel
def _copy_vertex(source: Floats, row: int, target: Floats, position: int) -> None:
    target[position, 0], target[position, 1] = source[row, 0], source[row, 1]


@kernel
def _area(polygon: Floats) -> float:
    """Signed, and summed over a fan from one vertex, to stay precise far from the origin."""
    total = 0.0
    for vertex in range(2, len(polygon)):
        total += _turn(polygon, _ZERO, vertex - 1, polygon, vertex)
    return total / 2


@kernel
def _solid_area(hull: Floats) -> float:
    extent_squared = 0.0
    for vertex in range(len(hull)):
        dx, dy = hull[vertex, 0] - hull[0, 0], hull[vertex, 1] - hull[0, 1]
        extent_squared = max(extent_squared, dx * dx + dy * dy)
    area = _area(hull)
    return area if area > _FLAT * extent_squared else 0.0


@kernel
def _span(polygon: Floats, origin: Floats, dx: float, dy: float) -> tuple[float, float]:
    """The least and the greatest projection on a direction, from the first vertex of `origin`."""
    low, high = np.inf, -np.inf
    for vertex in range(len(polygon)):
        along = (polygon[vertex, 0] - origin[0, 0]) * dx + (polygon[vertex, 1] - origin[0, 1]) * dy
        low, high = min(low, along), max(high, along)
    return low, high


@kernel
def _are_apart(first: Floats, second: Floats) -> bool:
    for dx, dy in ((1.0, 0.0), (0.0, 1.0)):
        low, high = _span(first, first, dx, dy)
        other_low, other_high = _span(second, first, dx, dy)
        if high <= other_low or other_high <= low:
            return True
    return False


@kernel
def _rectangle_area(polygon: Floats, dx: float, dy: float) -> float:
    back, front = _span(polygon, polygon, dx, dy)
    right, left = _span(polygon, polygon, -dy, dx)
    return (front - back) * (left - right) / (dx * dx + dy * dy)


@kernel
def _clip(polygon: Floats, vertices: int, window: Floats, edge: int, kept: Floats) -> int:
    """Keep the part of the polygon left of one edge of the window (Sutherland and Hodgman).

    The polygon is its first `vertices` rows. Returns the number of rows that `kept` then has.
    """
    count, previous = 0, vertices - 1
    before = _turn(window, edge - 1, edge, polygon, previous)
    for vertex in range(vertices):
        here = _turn(window, edge - 1, edge, polygon, vertex)
        if (before < 0) != (here < 0):
            for axis in range(2):
                step = polygon[vertex, axis] - polygon[previous, axis]
                kept[count, axis] = polygon[previous, axis] + step * before / (before - here)
            count += 1
        if here >= 0:
            _copy_vertex(polygon, vertex, kept, count)
            count += 1
        previous, before = vertex, here
    return count


@kernel
def _hull(points: Floats) -> Floats:
    """The convex hull, by Andrew's monotone chain."""
    order = np.arange(len(points))
    # An insertion sort, since polygons are small and a library sort takes seconds to compile.
    for done in range(1, len(points)):
        slot, x, y = done, points[done, 0], points[done, 1]
        while slot and (points[order[slot - 1], 0], points[order[slot - 1], 1]) > (x, y):
            order[slot] = order[slot - 1]
            slot -= 1
        order[slot] = done
    hull = np.empty((2 * len(points), 2))
    count = _ZERO
    for backwards in (False, True):
        chain_start = count
        for step in range(len(points)):
            point = order[-1 - step if backwards else step]
            while count > chain_start + 1 and _turn(hull, count - 2, count - 1, points, point) <= 0:
                count -= 1
            _copy_vertex(points, point, hull, count)
            count += 1
        count -= 1  # the other chain starts with this point
    return hull[:count]
