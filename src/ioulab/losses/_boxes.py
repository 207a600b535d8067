"""Box regression losses: one minus a score of `ioulab.geometry`."""

import math
from typing import Literal, get_args

from array_api_compat import array_namespace

from ioulab.errors import input_error
from ioulab.geometry._arrays import Array, as_arrays, as_floats, check_choice, constant, ratio
from ioulab.geometry._overlap import (
    ASPECT_SCALE,
    CORNER_WEIGHTS,
    BoxFormat,
    BoxOverlap,
    BoxScore,
    Corners,
    check_boxes,
    corners_of,
    paired_boxes,
)

Reduction = Literal["mean", "sum", "none"]


def iou_loss(
    prediction: Array,
    truth: Array,
    *,
    box_format: BoxFormat = "xyxy",
    reduction: Reduction = "mean",
    return_gradient: bool = False,
) -> Array:
    """1 − IoU of each predicted box and its truth. It has no gradient where they are disjoint.

    Boxes are as in `ioulab.geometry.box_iou`. A prediction whose corners have crossed is read
    with them in order, and no boxes at all cost 0. With `reduction="none"`, each row of the
    gradient belongs to that row's loss.

    >>> loss, gradient = iou_loss([0, 0, 2, 2], [1, -1, 3, 3], return_gradient=True)
    >>> round(float(loss), 3), gradient.round(3).tolist()
    (0.8, [-0.04, 0.08, -0.2, -0.08])
    """
    return _box_loss("iou", prediction, truth, box_format, reduction, return_gradient)


def giou_loss(
    prediction: Array,
    truth: Array,
    *,
    box_format: BoxFormat = "xyxy",
    reduction: Reduction = "mean",
    return_gradient: bool = False,
) -> Array:
    """1 − GIoU, from 0 to 2, which still falls as disjoint boxes approach. See `iou_loss`.

    >>> float(giou_loss([0, 0, 1, 1], [3, 0, 4, 1]))
    1.5
    """
    return _box_loss("giou", prediction, truth, box_format, reduction, return_gradient)


def diou_loss(
    prediction: Array,
    truth: Array,
    *,
    box_format: BoxFormat = "xyxy",
    reduction: Reduction = "mean",
    return_gradient: bool = False,
) -> Array:
    """1 − DIoU, from 0 to 2, which also pulls the centres together. See `iou_loss`.

    >>> round(float(diou_loss([0, 0, 1, 3], [3, 0, 4, 3])), 3)  # 1 + 3² / 5²
    1.36
    """
    return _box_loss("diou", prediction, truth, box_format, reduction, return_gradient)


def ciou_loss(
    prediction: Array,
    truth: Array,
    *,
    box_format: BoxFormat = "xyxy",
    reduction: Reduction = "mean",
    return_gradient: bool = False,
) -> Array:
    """1 − CIoU, with the weight α held constant in the gradient. See `iou_loss`.

    It is `diou_loss` plus a penalty for a different aspect ratio:

    >>> round(float(ciou_loss([-1, -2, 1, 2], [-2, -1, 2, 1])), 3)
    0.7
    """
    return _box_loss("ciou", prediction, truth, box_format, reduction, return_gradient)


def _box_loss(
    measure: BoxScore,
    prediction: Array,
    truth: Array,
    box_format: BoxFormat,
    reduction: Reduction,
    return_gradient: bool,
) -> Array:
    check_choice("reduction", reduction, get_args(Reduction))
    prediction, truth = _checked_boxes(prediction, truth, box_format)
    xp = array_namespace(prediction)
    predicted = corners_of(prediction, box_format)
    crossed = predicted.high < predicted.low
    overlap = BoxOverlap(_swapped(predicted, crossed), corners_of(truth, box_format))
    losses = 1 - overlap.score(measure)
    divisor = max(math.prod(losses.shape), 1) if reduction == "mean" else 1
    loss = losses if reduction == "none" else xp.sum(losses) / divisor
    if not return_gradient:
        return loss
    by_low, by_high = _swapped(_score_gradient(overlap, measure), crossed)
    halves = [a * by_low + b * by_high for a, b in zip(*CORNER_WEIGHTS[box_format], strict=True)]
    return loss, constant(xp.concat(halves, axis=-1)) / -divisor


def _checked_boxes(prediction: Array, truth: Array, box_format: BoxFormat) -> tuple[Array, Array]:
    prediction, truth = map(as_floats, as_arrays(prediction=prediction, truth=truth))
    prediction, truth = paired_boxes({"prediction": prediction, "truth": truth}, pairwise=False)
    xp = array_namespace(prediction)
    if xp.broadcast_arrays(prediction, truth)[0].shape != prediction.shape:
        raise input_error(
            "truth",
            f"has shape {tuple(truth.shape)}, but the prediction {tuple(prediction.shape)}",
            "give each predicted box one true box.",
        )
    check_boxes("truth", truth, box_format)
    return prediction, xp.astype(truth, prediction.dtype)


def _swapped(corners: Corners, where: Array) -> Corners:
    xp = array_namespace(where)
    low, high = corners
    return Corners(xp.where(where, high, low), xp.where(where, low, high))


def _score_gradient(overlap: BoxOverlap, measure: BoxScore) -> Corners:
    """The derivatives of the score by the first box's corners.

    The score depends on them through four vectors, so it is first differentiated by those: the
    box's sides, its centre, the shared sides and the enclosing sides. `by_x` is the derivative
    of the score with respect to x.
    """
    xp, box, target = overlap.xp, overlap.first, overlap.second
    sides = box.high - box.low
    by_union = -ratio(overlap.iou, overlap.union)
    by_centre = by_enclosing = xp.zeros_like(sides)
    if measure == "giou":
        volume = overlap.enclosing_volume
        by_union = by_union + ratio(1, volume)
        by_enclosing = -_through_volume(
            ratio(ratio(overlap.union, volume), volume), overlap.enclosing_sides
        )
    elif measure != "iou":
        scale = ratio(2, overlap.diagonal_squared)[..., None]
        by_centre = -scale * overlap.centre_offset
        by_enclosing = scale * overlap.distance_penalty[..., None] * overlap.enclosing_sides
    by_sides = _through_volume(by_union, sides)
    if measure == "ciou":
        by_angle = -2 * ASPECT_SCALE * overlap.aspect_weight * overlap.aspect_gap
        turn = xp.stack([sides[..., 1], -sides[..., 0]], axis=-1)
        by_sides = by_sides + ratio(by_angle, xp.sum(sides**2, axis=-1))[..., None] * turn
    by_shared = _through_volume(ratio(1, overlap.union) - by_union, overlap.shared_sides)
    by_shared = xp.where((box.high < target.low) | (target.high < box.low), 0.0, by_shared)

    def by_outward_move(excess: Array) -> Array:
        # An edge that lies outside the target's (by `excess`) bounds the enclosing box, and one
        # inside it bounds the intersection. On a tie it gets half of each, as in PyTorch.
        outside = (1 + xp.sign(excess)) / 2
        return by_sides + outside * by_enclosing + (1 - outside) * by_shared

    return Corners(
        by_centre / 2 - by_outward_move(target.low - box.low),
        by_centre / 2 + by_outward_move(box.high - target.high),
    )


def _through_volume(by_volume: Array, sides: Array) -> Array:
    """Turn a derivative by a box's volume into derivatives by its sides."""
    xp = array_namespace(sides)
    others = (xp.roll(sides, shift, axis=-1) for shift in range(1, sides.shape[-1]))
    return by_volume[..., None] * math.prod(others)
