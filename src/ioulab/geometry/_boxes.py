"""Scores of axis-aligned boxes, in two or three dimensions."""

from ioulab.geometry._arrays import Array, as_arrays, as_floats
from ioulab.geometry._overlap import (
    BoxFormat,
    BoxOverlap,
    Corners,
    check_boxes,
    corners_of,
    paired_boxes,
)


def box_iou(
    first: Array,
    second: Array,
    *,
    box_format: BoxFormat = "xyxy",
    pairwise: bool = False,
    extra_pixel: bool = False,
) -> Array:
    """Intersection over union, from 0 to 1. A box without area scores 0, even with itself.

    The last axis holds four numbers for each box, or six in 3-D. `box_format` says whether they
    are two corners, the low corner and the sides, or the centre and the sides. `extra_pixel`
    makes every side one longer, as Pascal VOC does. PyTorch tensors give a tensor.

    >>> box_iou([0, 0, 2, 2], [[1, 0, 4, 2], [5, 5, 6, 6]]).tolist()
    [0.25, 0.0]
    """
    return _overlap(first, second, box_format, pairwise, extra_pixel).score("iou")


def box_giou(
    first: Array,
    second: Array,
    *,
    box_format: BoxFormat = "xyxy",
    pairwise: bool = False,
    extra_pixel: bool = False,
) -> Array:
    """IoU less the empty share of the smallest enclosing box. Arguments are as in `box_iou`.

    >>> float(box_giou([0, 0, 1, 1], [3, 0, 4, 1]))  # half of the enclosing box is empty
    -0.5
    """
    return _overlap(first, second, box_format, pairwise, extra_pixel).score("giou")


def box_diou(
    first: Array,
    second: Array,
    *,
    box_format: BoxFormat = "xyxy",
    pairwise: bool = False,
    extra_pixel: bool = False,
) -> Array:
    """IoU less (distance of the centres / diagonal of the enclosing box)². See `box_iou`.

    >>> float(box_diou([0, 0, 1, 3], [3, 0, 4, 3]))  # -(3 / 5)²
    -0.36
    """
    return _overlap(first, second, box_format, pairwise, extra_pixel).score("diou")


def box_ciou(
    first: Array,
    second: Array,
    *,
    box_format: BoxFormat = "xyxy",
    pairwise: bool = False,
    extra_pixel: bool = False,
) -> Array:
    """DIoU less a penalty for unlike aspect ratios, in 2-D only. See `box_iou`.

    >>> round(float(box_ciou([0, 1, 4, 3], [1, 0, 3, 4])), 4)  # IoU and DIoU are 1/3
    0.2996
    """
    return _overlap(first, second, box_format, pairwise, extra_pixel).score("ciou")


def _overlap(
    first: Array, second: Array, box_format: BoxFormat, pairwise: bool, extra_pixel: bool
) -> BoxOverlap:
    first, second = map(as_floats, as_arrays(first=first, second=second))
    boxes = {"first": first, "second": second}
    pairs = paired_boxes(boxes, pairwise)
    for name, side in boxes.items():
        check_boxes(name, side, box_format)
    corners = [corners_of(side, box_format) for side in pairs]
    return BoxOverlap(*(Corners(low, high + int(extra_pixel)) for low, high in corners))
