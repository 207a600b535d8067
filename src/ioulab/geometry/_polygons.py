"""Scores of convex polygons and of rotated boxes."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ioulab.array_types import Floats
from ioulab.errors import input_error
from ioulab.geometry._arrays import as_arrays, check_choice, check_each, constant, paired, ratio
from ioulab.geometry.corners import rotated_corners

Enclosure = Literal["hull", "box", "rotated-box"]

# A dent smaller than this share of the area is taken for the rounding of a straight edge.
_DENT_TOLERANCE = 1e-5


def polygon_iou(first: ArrayLike, second: ArrayLike, *, pairwise: bool = False) -> Floats:
    """The IoU of convex polygons. One without area scores 0.

    Each side is an array of shape `(..., vertices, 2)`, or a list of polygons of any lengths.
    Vertices go round in either direction, and the first may be repeated at the end.

    >>> float(polygon_iou([(0, 0), (2, 0), (2, 2), (0, 2)], [(0, 0), (2, 0), (0, 2)]))
    0.5
    """
    return _score(_vertices("first", first), _vertices("second", second), pairwise, None)


def polygon_giou(
    first: ArrayLike, second: ArrayLike, *, enclosure: Enclosure, pairwise: bool = False
) -> Floats:
    """IoU less the empty share of the smallest shape around both polygons.

    That shape changes the score, so `enclosure` has no default: the convex `hull`, an
    axis-aligned `box`, or a `rotated-box`.

    >>> left, right = [(0, 0), (1, 0), (0, 1)], [(4, 0), (3, 0), (4, 1)]
    >>> float(polygon_giou(left, right, enclosure="box"))
    -0.75
    """
    check_choice("enclosure", enclosure, get_args(Enclosure))
    return _score(_vertices("first", first), _vertices("second", second), pairwise, enclosure)


def rotated_box_iou(
    first: ArrayLike, second: ArrayLike, *, degrees: bool = False, pairwise: bool = False
) -> Floats:
    """The IoU of boxes given as (centre x, centre y, width, height, angle).

    The angle, in radians unless `degrees`, turns the x axis towards the y axis. That is
    clockwise in an image, as in OpenCV.

    >>> round(float(rotated_box_iou([0, 0, 4, 2, 0], [0, 0, 4, 2, 90], degrees=True)), 4)
    0.3333
    """
    corners = _corners("first", first, degrees), _corners("second", second, degrees)
    return _score(*corners, pairwise, None)


def rotated_box_giou(
    first: ArrayLike,
    second: ArrayLike,
    *,
    enclosure: Enclosure,
    degrees: bool = False,
    pairwise: bool = False,
) -> Floats:
    """The GIoU of rotated boxes. See `rotated_box_iou` and `polygon_giou`.

    >>> flat, upright = [0, 0, 4, 2, 0], [0, 0, 4, 2, 90]
    >>> round(float(rotated_box_giou(flat, upright, enclosure="box", degrees=True)), 4)
    0.0833
    """
    corners = _corners("first", first, degrees), _corners("second", second, degrees)
    return polygon_giou(*corners, enclosure=enclosure, pairwise=pairwise)


def _doubles(name: str, value: Any) -> Floats:
    return np.asarray(constant(as_arrays(**{name: value})[0]), np.float64)


def _vertices(name: str, polygons: Any) -> Floats:
    if isinstance(polygons, list | tuple):
        rows = [_doubles(name, polygon) for polygon in polygons]
        if not rows:
            return np.empty((0, 3, 2))
        if all(row.ndim == 2 and len(row) >= 3 for row in rows):
            # Repeating a vertex changes nothing, and makes the array regular.
            longest = max(map(len, rows))
            polygons = [row[np.minimum(np.arange(longest), len(row) - 1)] for row in rows]
    vertices = _doubles(name, polygons)
    if vertices.ndim < 2 or vertices.shape[-1] != 2 or vertices.shape[-2] < 3:
        raise input_error(
            name, f"has shape {vertices.shape}", "give each polygon three or more (x, y) rows."
        )
    _check_finite(name, np.isfinite(vertices).all(axis=(-2, -1)))
    return vertices


def _corners(name: str, value: ArrayLike, degrees: bool) -> Floats:
    boxes = _doubles(name, value)
    if boxes.shape == (0,):
        boxes = boxes.reshape(0, 5)
    if boxes.shape[-1:] != (5,):
        raise input_error(
            name, f"has shape {boxes.shape}", "give each box as (x, y, width, height, angle)."
        )
    _check_finite(name, np.isfinite(boxes).all(axis=-1))
    check_each(name, (boxes[..., 2:4] < 0).any(axis=-1), "a side is negative", "repair the boxes.")
    return rotated_corners(boxes, degrees=degrees)


def _check_finite(name: str, is_finite: Any) -> None:
    check_each(name, ~is_finite, "a number is NaN or infinite", "remove or repair such shapes.")


def _score(first: Floats, second: Floats, pairwise: bool, enclosure: Enclosure | None) -> Floats:
    from ioulab.geometry import _clipping  # late, since it imports Numba

    hulls, areas, numbers = [], [], []
    for name, vertices in (("first", first), ("second", second)):
        shape = vertices.shape[:-2]
        hull, area, dent = _clipping.convex_forms(vertices.reshape(-1, *vertices.shape[-2:]).copy())
        check_each(
            name,
            (dent > _DENT_TOLERANCE).reshape(shape),
            "is not convex, or its vertices are out of order",
            "pass convex polygons; score other shapes as masks.",
        )
        hulls.append(hull)
        areas.append(area)
        numbers.append(np.arange(len(hull)).reshape(*shape, 1))
    left, right = (
        side[..., 0] for side in np.broadcast_arrays(*paired(numbers[0], numbers[1], pairwise))
    )
    pairs = hulls[0], hulls[1], left.flatten(), right.flatten()
    left_area, right_area = areas[0][left], areas[1][right]
    # Rounding must not let the intersection exceed either polygon, nor the union its enclosure.
    intersection = np.clip(
        _clipping.intersection_areas(*pairs).reshape(left.shape),
        0,
        np.minimum(left_area, right_area),
    )
    union = left_area + right_area - intersection
    score = ratio(intersection, union)
    if enclosure is not None:
        around = _clipping.enclosure_areas(*pairs, enclosure == "hull", enclosure == "box")
        around = np.maximum(around.reshape(left.shape), union)
        score = score - ratio(around - union, around)
    return score[()]
