"""The outlines in COCO's JSON: segmentation polygons, and the rotated boxes that tools add."""

from collections.abc import Callable, Mapping

import msgspec
import numpy as np
import shapely
from pycocotools import mask as coco_mask

from ioulab.array_types import Flags, Floats
from ioulab.errors import Problem, input_error
from ioulab.geometry.corners import rotated_corners, turned_corners
from ioulab.geometry.polygon_arrays import Wkb, as_wkb, of_corners, of_parts, traced
from ioulab.readers.annotations.attributes import Attributes
from ioulab.readers.annotations.model import Request, refuse_some
from ioulab.readers.annotations.polygons import masks_error
from ioulab.readers.coco_schema import SEGMENTATION, Content, Rle
from ioulab.readers.drawing import MAX_POLYGON_PIXELS, compressed, measured

# The length and layout of each field that tools add for a rotated box.
ROTATED_FIELDS = {
    "poly": (8, "x and y of four corners"),
    "obb": (5, "[centre x, centre y, width, height, clockwise angle in radians]"),
}
_REMEDY = "give each object polygons of three or more points, an obb or a bbox."


def read_outlines(
    content: Content,
    boxes: Floats,
    has_box: Flags,
    attributes: Mapping[int, Attributes],
    where: Callable[[int], str],
    request: Request,
) -> Wkb:
    """Each entry's outline, or nothing where it has only an upright box."""
    wkb = np.full(len(boxes), b"", object)
    rows = np.array([row for row in attributes if attributes[row].is_rotated], np.int64)
    degrees = np.array([attributes[row].rotation(where(row)) for row in rows.tolist()])
    wkb[rows] = of_corners(turned_corners(boxes[rows], degrees))
    is_stated = np.zeros(len(wkb), bool)
    for field, (length, layout) in ROTATED_FIELDS.items():
        lengths, numbers = content.lists[field]
        refuse_some(
            Problem(where(row), f"has {lengths[row]} numbers as its {field}", f"write {layout}.")
            for row in np.flatnonzero((lengths != 0) & (lengths != length)).tolist()
        )
        if field == "obb" and (is_negative := (numbers.reshape(-1, 5)[:, 2:4] < 0).any(1)).any():
            row = int(np.flatnonzero(lengths)[is_negative.argmax()])
            raise input_error(where(row), "has a negative width or height", f"write {layout}.")
        with np.errstate(all="ignore"):  # what is not finite is refused later
            corners = rotated_corners(numbers.reshape(-1, 5)) if field == "obb" else numbers
        wkb[lengths > 0] = of_corners(corners.reshape(-1, 4, 2))
        is_stated |= lengths > 0
    problems = []
    for row in np.flatnonzero(~is_stated).tolist():
        try:
            if given := SEGMENTATION.decode(content.segmentations[row] or b"null"):
                wkb[row] = as_wkb(_shape(given, request)).item()
            elif not has_box[row]:
                problems.append(Problem(where(row), "has no outline", _REMEDY))
        except (ValueError, msgspec.DecodeError) as error:
            problems.append(Problem(where(row), f"has a bad segmentation: {error}", _REMEDY))
    refuse_some(problems)
    return wkb


def _shape(given: Rle | list[list[float]], request: Request) -> shapely.Geometry:
    if not isinstance(given, Rle):
        return of_parts(given)
    # COCO's truth has run lengths among its polygons, for crowds. In results, they mean masks.
    if not request.is_truth:
        raise masks_error(request)
    height, width = given.size
    if height * width > MAX_POLYGON_PIXELS:
        raise ValueError(f"run lengths are traced only up to {MAX_POLYGON_PIXELS:,} pixels")
    counts = given.counts
    text = counts.encode() if isinstance(counts, str) else compressed(counts, given.size)
    if measured(np.array([text], object), np.array([height]))[2] != height * width:
        raise ValueError("its run lengths do not add up to its size")
    return traced(coco_mask.decode({"size": [height, width], "counts": text}) > 0)
