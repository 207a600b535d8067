"""Lovász extensions of the Jaccard loss (Berman et al., 2018) and of reconstructed PixIoU.

Take the pixels in order of falling error. A pixel's weight is what its misprediction adds to the
set loss of those before it, and the extension is the weighted sum of the errors.
"""

import math

from array_api_compat import array_namespace, device

from ioulab.errors import input_error
from ioulab.geometry._arrays import Array, as_arrays, constant, ratio, widest_float
from ioulab.losses._pixels import Classes, Ignore, PixelBatch, batch_of, check_probabilities


def lovasz_hinge_loss(
    logits: Array,
    labels: Array,
    *,
    per_image: bool = True,
    ignore: Ignore = None,
    return_gradient: bool = False,
) -> Array:
    """The Lovász extension of the foreground's Jaccard loss, at the hinge errors of the logits.

    `logits` has shape (image, ...) or (image, 1, ...), and `labels` holds 0 and 1.

    >>> round(float(lovasz_hinge_loss([[2.0, 0.5, -1.0, -0.5]], [[1, 0, 1, 0]])), 4)  # 31/24
    1.2917
    """
    logits, labels = as_arrays(logits=logits, labels=labels)
    shape = logits.shape
    if logits.ndim < 2 or (logits.ndim > labels.ndim and shape[1] != 1):
        raise input_error(
            "logits",
            f"have shape {tuple(shape)}, and the labels {tuple(labels.shape)}",
            "pass one foreground logit for each pixel, as (image, ...) or (image, 1, ...).",
        )
    batch = batch_of(
        logits if logits.ndim > labels.ndim else logits[:, None], labels, ignore, per_image
    )
    xp = array_namespace(logits)
    slopes = _error_slopes(batch)
    margins = 1 + slopes * batch.prediction
    slopes = xp.where(margins <= 0, 0.0, slopes)
    errors = xp.where(margins <= 0, 0.0, margins)
    loss, weights = _extension(batch, errors, "all", [batch.counted])
    return (loss, (weights * slopes).reshape(shape)) if return_gradient else loss


def lovasz_softmax_loss(
    probabilities: Array,
    labels: Array,
    *,
    per_image: bool = False,
    classes: Classes = "present",
    ignore: Ignore = None,
    return_gradient: bool = False,
) -> Array:
    """The Lovász extension of each class's Jaccard loss, averaged over classes.

    `probabilities` has shape (image, class, ...) and `labels` (image, ...). A single channel is
    the probability of class 1, and counts even where that class is absent. `per_image` averages
    the images' losses instead of pooling their pixels. `classes` is those `present` in the truth,
    `all`, or a list. Pixels whose label is in `ignore` take no part.

    >>> round(float(lovasz_softmax_loss([[[0.9, 0.6, 0.3, 0.2]]], [[1, 0, 1, 0]])), 4)  # 59/120
    0.4917
    """
    batch = batch_of(probabilities, labels, ignore, per_image)
    return _probability_loss(batch, classes, [batch.counted], return_gradient)


def lovasz_pixiou_reconstructed_loss(
    probabilities: Array,
    labels: Array,
    *,
    per_image: bool = False,
    classes: Classes = "present",
    ignore: Ignore = None,
    return_gradient: bool = False,
) -> Array:
    """The Lovász extension of 1 − `pixiou-reconstructed`, with the distances held fixed.

    The formula is rebuilt from the abstract of Yu et al. (2021), and is not known to be theirs.
    Arguments are as in `lovasz_softmax_loss`. A near miss costs less than a far one:

    >>> truth = [[1, 0, 0, 0]]
    >>> near = lovasz_pixiou_reconstructed_loss([[[0.0, 1.0, 0.0, 0.0]]], truth)
    >>> far = lovasz_pixiou_reconstructed_loss([[[0.0, 0.0, 0.0, 1.0]]], truth)
    >>> round(float(near), 3), round(float(far), 3)
    (1.4, 1.857)
    """
    batch = batch_of(probabilities, labels, ignore, per_image)
    return _probability_loss(batch, classes, [batch.counted, _distances(batch)], return_gradient)


def _probability_loss(
    batch: PixelBatch, classes: Classes, costs: list[Array], return_gradient: bool
) -> Array:
    check_probabilities("probabilities", batch.prediction)
    xp = array_namespace(batch.prediction)
    errors = xp.where(batch.truth, 1 - batch.prediction, batch.prediction)
    loss, weights = _extension(batch, errors, classes, costs)
    return (loss, weights * _error_slopes(batch)) if return_gradient else loss


def _error_slopes(batch: PixelBatch) -> Array:
    """How a pixel's error changes with its prediction: −1 if the pixel is true, and 1 if not."""
    xp = array_namespace(batch.prediction)
    return 1 - 2 * xp.astype(batch.truth, batch.prediction.dtype)


def _extension(
    batch: PixelBatch, errors: Array, classes: Classes, costs: list[Array]
) -> tuple[Array, Array]:
    """The loss, and the weight of each error in it, for a sum of set losses (a + b) / (G + b).

    G counts the true pixels. For each array of `costs`, a and b sum it over the missed and over
    the false pixels, so costs of 1 give the Jaccard loss.
    """
    xp = array_namespace(errors)
    errors = xp.where(batch.counted, errors, 0.0)
    keys, truth = batch.pooled(constant(errors)), batch.pooled(batch.truth)
    costs = [xp.broadcast_to(batch.pooled(cost), keys.shape) for cost in costs]
    class_weights = batch.class_weights(classes)
    weights = xp.zeros_like(keys)
    pools = xp.arange(keys.shape[0], device=device(keys))[:, None]
    # One class at a time bounds the memory, and spares sorting the absent ones.
    for label, is_used in enumerate(xp.any(class_weights > 0, axis=0).tolist()):
        if is_used:
            order = xp.argsort(-keys[:, label], axis=-1, stable=True)
            is_true = xp.take_along_axis(truth[:, label], order, axis=-1)
            gains = sum(
                _gains(is_true, xp.take_along_axis(cost[:, label], order, axis=-1))
                for cost in costs
            )
            weighted = gains * class_weights[:, label, None]
            weights[pools, label, order] = xp.astype(weighted, keys.dtype)
    weights = batch.unpooled(weights)
    return xp.sum(weights * errors), weights


def _gains(is_true: Array, costs: Array) -> Array:
    """What each pixel in turn adds to (a + b) / (G + b).

    The differences are taken in closed form: subtracting neighbouring values of the loss would
    leave mostly rounding error once there are millions of pixels.
    """
    xp = array_namespace(costs)
    costs = xp.astype(costs, widest_float(costs))
    missed, false = xp.where(is_true, costs, 0.0), xp.where(is_true, 0.0, costs)
    area = xp.astype(xp.count_nonzero(is_true, axis=-1), costs.dtype)[:, None]
    after = area + xp.cumulative_sum(false, axis=-1)
    before = after - false
    # For an absent class, the first false pixel takes the loss from 0 to 1.
    score = xp.where(before == 0, 1.0, ratio(area - xp.cumulative_sum(missed, axis=-1), before))
    return ratio(missed + false * score, after)


def _distances(batch: PixelBatch) -> Array:
    """The cost of each pixel's misprediction: its distance to the other side's centroid."""
    probabilities = constant(batch.prediction)
    xp = array_namespace(probabilities)
    channels, *space = probabilities.shape[1:]
    if not space:
        raise input_error("probabilities", "have no spatial axes", "pass (image, class, ...).")
    if channels == 1:
        predicted = probabilities > 0.5
    else:
        known = xp.arange(channels, device=device(probabilities)).reshape(-1, *[1] * len(space))
        predicted = xp.argmax(probabilities, axis=1, keepdims=True) == known
    distances = xp.where(
        batch.truth,
        _distances_to_centroid(predicted & batch.counted, probabilities.dtype),
        _distances_to_centroid(batch.truth, probabilities.dtype),
    )
    return xp.where(batch.counted, distances, 0.0)


def _distances_to_centroid(regions: Array, dtype: object) -> Array:
    """In shares of the diagonal, for each image and class; 1 where the region is empty."""
    xp = array_namespace(regions)
    axes = tuple(range(2, regions.ndim))
    members = xp.astype(regions, dtype)
    areas = xp.sum(members, axis=axes, keepdims=True)
    diagonal = math.hypot(*regions.shape[2:])
    squared = 0.0
    for axis in axes:
        positions = xp.arange(regions.shape[axis], dtype=dtype, device=device(regions)) / diagonal
        positions = positions.reshape(-1, *[1] * (regions.ndim - 1 - axis))
        centroids = ratio(xp.sum(members * positions, axis=axes, keepdims=True), areas)
        squared = squared + (positions - centroids) ** 2
    return xp.where(areas == 0, 1.0, xp.sqrt(squared))
