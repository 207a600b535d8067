"""The formulas of axis-aligned boxes, which scores and losses share."""

import math
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from array_api_compat import array_namespace

from ioulab.errors import input_error
from ioulab.geometry._arrays import Array, check_choice, check_each, constant, paired, ratio

BoxFormat = Literal["xyxy", "xywh", "cxcywh"]
BoxScore = Literal["iou", "giou", "diou", "ciou"]

# A box is two vectors. These are their weights in its low corner and in its high corner.
CORNER_WEIGHTS = {
    "xyxy": ((1, 0), (0, 1)),
    "xywh": ((1, 0), (1, 1)),
    "cxcywh": ((1, -0.5), (1, 0.5)),
}
ASPECT_SCALE = 4 / math.pi**2


class Corners(NamedTuple):
    low: Array
    high: Array


def paired_boxes(boxes: dict[str, Array], pairwise: bool) -> tuple[Array, Array]:
    """Check that two named arrays hold boxes of one kind, and pair them."""
    first, second = boxes.values()
    # An empty list has no last axis to tell its kind by.
    width = max((side.shape[-1] for side in (first, second) if side.ndim), default=0) or 4
    first, second = (
        side.reshape(0, width) if side.shape == (0,) else side for side in (first, second)
    )
    for name, side in zip(boxes, (first, second), strict=True):
        if width not in (4, 6) or tuple(side.shape[-1:]) != (width,):
            raise input_error(
                " and ".join(boxes) if width in (4, 6) else name,
                f"the shapes are {tuple(first.shape)} and {tuple(second.shape)}",
                "give every box four numbers along the last axis, or every 3-D box six.",
            )
    return paired(first, second, pairwise)


def corners_of(boxes: Array, box_format: BoxFormat) -> Corners:
    check_choice("box_format", box_format, get_args(BoxFormat))
    dimensions = boxes.shape[-1] // 2
    head, tail = boxes[..., :dimensions], boxes[..., dimensions:]
    return Corners(*(a * head + b * tail for a, b in CORNER_WEIGHTS[box_format]))


def check_boxes(name: str, boxes: Array, box_format: BoxFormat) -> None:
    xp = array_namespace(boxes)
    check_each(
        name,
        ~xp.all(xp.isfinite(boxes), axis=-1),
        "a coordinate is NaN or infinite",
        "remove or repair such boxes.",
    )
    low, high = corners_of(boxes, box_format)
    check_each(
        name,
        xp.any(high < low, axis=-1),
        f"a side is negative when read as {box_format}",
        "set box_format to xyxy, xywh or cxcywh to match the numbers, or repair the boxes.",
    )


class BoxOverlap:
    """Pairs of boxes and the terms of their scores. A term that would be 0/0 is 0."""

    def __init__(self, first: Corners, second: Corners) -> None:
        self.xp = xp = array_namespace(first.low)
        self.first, self.second = first, second
        extents = xp.minimum(first.high, second.high) - xp.maximum(first.low, second.low)
        self.shared_sides = xp.where(extents < 0, 0.0, extents)
        self.intersection = self._volume(self.shared_sides)
        volumes = self._volume(first.high - first.low) + self._volume(second.high - second.low)
        self.union = volumes - self.intersection
        self.iou = ratio(self.intersection, self.union)

    def score(self, measure: BoxScore) -> Array:
        if measure == "iou":
            return self.iou
        if measure == "giou":
            return self.iou - ratio(self.enclosing_volume - self.union, self.enclosing_volume)
        diou = self.iou - self.distance_penalty
        if measure == "diou":
            return diou
        return diou - self.aspect_weight * ASPECT_SCALE * self.aspect_gap**2

    @cached_property
    def enclosing_sides(self) -> Array:
        high = self.xp.maximum(self.first.high, self.second.high)
        return high - self.xp.minimum(self.first.low, self.second.low)

    @cached_property
    def enclosing_volume(self) -> Array:
        return self._volume(self.enclosing_sides)

    @cached_property
    def diagonal_squared(self) -> Array:
        return self.xp.sum(self.enclosing_sides**2, axis=-1)

    @cached_property
    def centre_offset(self) -> Array:
        return ((self.first.low - self.second.low) + (self.first.high - self.second.high)) / 2

    @cached_property
    def distance_penalty(self) -> Array:
        return ratio(self.xp.sum(self.centre_offset**2, axis=-1), self.diagonal_squared)

    @cached_property
    def aspect_gap(self) -> Array:
        """The first box's atan(w / h) less the second's; 0 if either is a point."""
        if self.first.low.shape[-1] != 2:
            raise input_error("CIoU", "is defined for 2-D boxes only", "use DIoU in 3-D.")
        xp = self.xp
        sides = [box.high - box.low for box in (self.first, self.second)]
        is_point = [xp.all(side == 0, axis=-1) for side in sides]
        first, second = (
            xp.atan2(side[..., 0], xp.where(point, 1.0, side[..., 1]))
            for side, point in zip(sides, is_point, strict=True)
        )
        return xp.where(is_point[0] | is_point[1], 0.0, first - second)

    @cached_property
    def aspect_weight(self) -> Array:
        """CIoU's α, which is a constant under differentiation."""
        penalty = ASPECT_SCALE * self.aspect_gap**2
        return constant(ratio(penalty, 1 - self.iou + penalty))

    @staticmethod
    def _volume(sides: Array) -> Array:
        return math.prod(sides[..., axis] for axis in range(sides.shape[-1]))
