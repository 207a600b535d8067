"""Polygons and bitmaps as COCO's compressed run lengths. Faults raise ValueError."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from ioulab.array_types import Floats, Indices
from ioulab.counting.matching.masks import Masks

# COCO's rasteriser keeps lengths in 30 bits, and takes memory in proportion to a polygon's sides.
MAX_POLYGON_PIXELS = 2**28
MAX_POLYGON_SIDE = 2**17
MAX_RUN_PIXELS = 2**34
_MASKS_AT_ONCE = 10_000
_ELLIPSE_CORNERS = 180  # a multiple of four, so that the polygon has the ellipse's box

Polygon = Sequence[float]  # x and y of each corner in turn


@dataclass(frozen=True)
class Bitmap:
    """A small bitmap, and where it lies in its image."""

    pixels: NDArray[np.bool_]
    left: int
    top: int

    @classmethod
    def of_runs(
        cls, lengths: Sequence[int], shape: tuple[int, ...], left: int = 0, top: int = 0
    ) -> "Bitmap":
        """The lengths run along the rows, starting with the background."""
        if min(*lengths, *shape) < 0 or not sum(lengths) == math.prod(shape) <= MAX_POLYGON_PIXELS:
            raise ValueError("does not fit: the run lengths must add up to width × height")
        return cls(np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(shape), left, top)


def ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> Polygon:
    """The outline of an ellipse with that centre and those radii, turned clockwise."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
    with np.errstate(all="ignore"):  # what is not finite is refused when it is measured or drawn
        points = across * np.cos(angles) + 1j * down * np.sin(angles)
        points = points * np.exp(1j * math.radians(degrees)) + complex(x, y)
    return list(points.view(np.float64))


def corners_around(parts: Sequence[Polygon | Bitmap]) -> list[float]:
    """The left, top, right and bottom of the box around them all."""
    points = np.concatenate([_extremes(part) for part in parts])
    if not len(points):
        raise ValueError("it covers nothing")
    return [*points.min(0), *points.max(0)]


def _extremes(part: Polygon | Bitmap) -> Floats:
    if not isinstance(part, Bitmap):
        return np.reshape(part, (-1, 2))
    pixels = np.argwhere(part.pixels)[:, ::-1] + np.array([part.left, part.top], np.float64)
    return np.concatenate([pixels, pixels + 1])


def drawn(parts: Sequence[Polygon | Bitmap], shape: tuple[int, ...]) -> bytes:
    """The union of the parts. A polygon of fewer than three points covers nothing."""
    if len(shape) != 2:
        raise ValueError("polygons need the image's height and width, which the truth lacks")
    if math.prod(shape) > MAX_POLYGON_PIXELS or max(shape) > MAX_POLYGON_SIDE:
        raise ValueError(
            f"polygons are limited to images of {MAX_POLYGON_PIXELS:,} pixels and sides of "
            f"{MAX_POLYGON_SIDE:,}"
        )
    polygons = [part for part in parts if not isinstance(part, Bitmap)]
    for polygon in polygons:
        if len(polygon) % 2:
            raise ValueError("a polygon has an odd count of numbers")
        if not max(map(abs, polygon), default=0) <= 2 * max(shape) or math.isnan(sum(polygon)):
            raise ValueError("a polygon reaches far beyond its image")
    # pycocotools takes four numbers for a box. This triangle stands for no pixels at all.
    drawable = [polygon for polygon in polygons if len(polygon) >= 6] or [[0.0] * 6]
    masks = coco_mask.frPyObjects(drawable, *shape)
    masks += [coco_mask.encode(_placed(part, shape)) for part in parts if isinstance(part, Bitmap)]
    return bytes(coco_mask.merge(masks)["counts"])


def _placed(bitmap: Bitmap, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    if max(abs(bitmap.left), abs(bitmap.top)) > 2 * max(shape):
        raise ValueError("a bitmap lies far beyond its image")
    whole = np.zeros(shape, np.uint8, order="F")
    places = np.argwhere(bitmap.pixels) + np.array([bitmap.top, bitmap.left])
    whole[tuple(places[((places >= 0) & (places < shape)).all(1)].T)] = 1
    return whole


def compressed(lengths: Sequence[int], shape: tuple[int, ...]) -> bytes:
    """The lengths run down the columns, starting with the background."""
    if not sum(lengths) == math.prod(shape) < MAX_RUN_PIXELS:
        raise ValueError("its run lengths do not add up to its size")
    edges = np.cumsum(lengths, dtype=np.int64)
    spans = edges[: len(edges) // 2 * 2].reshape(-1, 2)
    return Masks(np.array([0, len(spans)]), spans, edges[-1:].copy()).encoded()[0]


def measured(texts: NDArray[np.object_], heights: Indices) -> tuple[Floats, Indices, Indices]:
    """Each mask's box, its pixels, and the pixels of the image that its run lengths describe."""
    boxes, pixels, totals = np.empty((len(texts), 4)), *np.empty((2, len(texts)), np.int64)
    for start in range(0, len(texts), _MASKS_AT_ONCE):
        part = slice(start, start + _MASKS_AT_ONCE)
        masks = Masks.decoded(texts[part])
        boxes[part] = masks.boxes(np.ascontiguousarray(heights[part]))
        pixels[part], totals[part] = masks.areas, masks.totals
    return boxes, pixels, totals
