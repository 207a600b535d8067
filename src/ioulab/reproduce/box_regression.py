"""The box regressions of the DIoU paper (Zheng et al., 2020), under two update rules.

The authors' rule is not the gradient of their losses, which is why it is here and not in
`ioulab.losses`. The true gradient is here as well, because billions of steps need a compiled
loop; a test holds it equal to that of `ioulab.losses`.
"""

import itertools
import math

import numpy as np

from ioulab.array_types import Floats
from ioulab.compiled import kernel

LOSSES = ("iou", "giou", "diou", "ciou")
RATES = np.repeat([0.1, 0.01, 0.001], [160, 20, 20])

_IOU, _GIOU, _DIOU, _CIOU = range(len(LOSSES))
_ASPECTS = (1 / 4, 1 / 3, 1 / 2, 1, 2, 3, 4)
_ANCHOR_AREAS = (0.5, 0.67, 0.75, 1, 1.33, 1.5, 2)
_RADIUS = 3


def anchor_centres(count: int) -> Floats:
    """Points spread evenly over the disc around the targets, whose centre is the origin.

    The paper draws them at random. A sunflower spiral samples the same disc without that noise.
    """
    number = np.arange(count) + 0.5  # the half keeps the first point off an axis, where edges tie
    angles = number * math.pi * (3 - math.sqrt(5))
    radii = _RADIUS * np.sqrt(number / count)
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)


def box_sizes() -> tuple[Floats, Floats]:
    """The widths and heights of the anchors and of the targets, in all 343 combinations."""
    area, aspect, target = np.array([*itertools.product(_ANCHOR_AREAS, _ASPECTS, _ASPECTS)]).T
    return np.sqrt([area * aspect, area / aspect]), np.sqrt([target, 1 / target])


def regression_errors(centres: Floats, loss: str, authors_rule: bool) -> Floats:
    """The summed L1 error of each centre's regressions, at the start and after each step."""
    errors = np.empty((len(centres), len(RATES) + 1))
    _regress(np.ascontiguousarray(centres), *box_sizes(), LOSSES.index(loss), authors_rule, errors)
    return errors


@kernel
def _regress(
    centres: Floats, anchors: Floats, targets: Floats, loss: int, authors_rule: bool, errors: Floats
) -> None:
    cases = anchors.shape[1]
    x, y, gaps = np.empty(cases), np.empty(cases), np.zeros(cases)
    true_w, true_h = targets[0], targets[1]
    for centre in range(len(centres)):
        x[:], y[:] = centres[centre, 0], centres[centre, 1]
        w, h = anchors[0].copy(), anchors[1].copy()
        for step in range(len(RATES) + 1):
            error = 0.0
            for i in range(cases):
                error += abs(x[i]) + abs(y[i]) + abs(w[i] - true_w[i]) + abs(h[i] - true_h[i])
            errors[centre, step] = error
            if step == len(RATES):
                break
            if loss == _CIOU:
                # atan2 is kept out of `_step`, whose loop can then use vector instructions.
                for i in range(cases):
                    gaps[i] = math.atan2(
                        true_w[i] * h[i] - true_h[i] * w[i], true_h[i] * h[i] + true_w[i] * w[i]
                    )
            _step(x, y, w, h, true_w, true_h, gaps, RATES[step], loss, authors_rule)


@kernel
def _step(
    xs: Floats,
    ys: Floats,
    ws: Floats,
    hs: Floats,
    true_ws: Floats,
    true_hs: Floats,
    gaps: Floats,
    rate: float,
    loss: int,
    authors_rule: bool,
) -> None:
    """Move each box one step down its loss, in place.

    `gaps` holds the target's atan(w / h) less the box's. "Shared" extents are those of the
    intersection, and "around" those of the smallest enclosing box. A name such as `by_union` is the
    derivative of the overlap (one less the loss) by that area.
    """
    for i in range(len(xs)):
        x, y, w, h = xs[i], ys[i], ws[i], hs[i]
        shared_w, around_w, left, right = _along_axis(x, w, true_ws[i])
        shared_h, around_h, top, bottom = _along_axis(y, h, true_hs[i])
        overlaps = (shared_w > 0) & (shared_h > 0)
        # The authors' GIoU keeps the negative extents of boxes that are apart.
        uses_extents = overlaps | (authors_rule & (loss == _GIOU))
        intersection = shared_w * shared_h if uses_extents else 0.0
        union = w * h + true_ws[i] * true_hs[i] - intersection
        by_overlap = 1 / union if overlaps else 0.0
        iou = intersection * by_overlap
        by_enclosure = 1 / (around_w * around_h) if loss == _GIOU else 0.0
        by_union = by_enclosure - iou * by_overlap
        by_shared = by_overlap - by_union if uses_extents else 0.0
        by_around = -union * by_enclosure**2
        dx, dw = _area_slopes(by_union * h, by_shared * shared_h, by_around * around_h, left, right)
        dy, dh = _area_slopes(by_union * w, by_shared * shared_w, by_around * around_w, top, bottom)
        # The authors double the derivatives of the area terms by the sizes.
        dw, dh = (2 * dw, 2 * dh) if authors_rule else (dw, dh)

        # DIoU's penalty pulls the centres together, and pushes the enclosing box to grow.
        pull = 2 / (around_w**2 + around_h**2) if loss >= _DIOU else 0.0
        push = (x * x + y * y) * pull**2 / 2
        x_push, w_push = _diagonal_slopes(around_w, around_h, left, right, authors_rule)
        y_push, h_push = _diagonal_slopes(around_h, around_w, top, bottom, authors_rule)

        # The authors leave out the divisor of the aspect term's gradient.
        penalty = 4 / math.pi**2 * gaps[i] ** 2
        divisor = (1 - iou + penalty + 1e-7) * (1.0 if authors_rule else w * w + h * h)
        turn = 8 / math.pi**2 * gaps[i] * penalty / divisor

        length = rate * (2 - iou)
        xs[i] = x + length * (dx - pull * x + push * x_push)
        ys[i] = y + length * (dy - pull * y + push * y_push)
        ws[i] = w + length * (dw + push * w_push + turn * h)
        hs[i] = h + length * (dh + push * h_push - turn * w)


@kernel
def _along_axis(centre: float, size: float, true_size: float) -> tuple[float, float, float, float]:
    """The shared and the enclosing extent, and 1 for each edge that is outside the target."""
    low, high, edge = centre - size / 2, centre + size / 2, true_size / 2
    shared, around = min(high, edge) - max(low, -edge), max(high, edge) - min(low, -edge)
    return shared, around, 1.0 if low < -edge else 0.0, 1.0 if high > edge else 0.0


@kernel
def _area_slopes(
    by_size: float, by_shared: float, by_around: float, low: float, high: float
) -> tuple[float, float]:
    """The derivatives of the area terms by the centre and by the size, along one axis."""
    by_outside = by_around - by_shared
    return by_outside * (high - low), by_size + by_shared + by_outside * (low + high) / 2


@kernel
def _diagonal_slopes(
    around: float, across: float, low: float, high: float, authors_rule: bool
) -> tuple[float, float]:
    """The derivatives of half the squared diagonal by the centre and by the size."""
    if not authors_rule:
        return around * (high - low), around * (low + high) / 2
    # The authors mix the two axes, and reverse the first sign.
    both = around + across
    return both * (low - high), across - around if low + high == 2 else both * (low + high) / 2
