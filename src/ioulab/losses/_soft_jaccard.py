"""The Jaccard loss with probabilities in place of pixel counts."""

from typing import Literal

from array_api_compat import array_namespace

from ioulab.errors import input_error
from ioulab.geometry._arrays import Array, check_choice, constant, ratio
from ioulab.losses._pixels import Classes, Ignore, batch_of, check_probabilities, soft_batch_of


def soft_jaccard_loss(
    probabilities: Array,
    labels: Array,
    *,
    per_image: bool = False,
    classes: Classes = "present",
    ignore: Ignore = None,
    smooth: float = 0.0,
    soft_labels: Literal["l1", "product"] | None = None,
    return_gradient: bool = False,
) -> Array:
    """1 − (I + smooth) / (Σp + Σy − I + smooth), averaged over classes.

    Arguments are as in `lovasz_softmax_loss`. With `soft_labels`, the labels are probabilities in
    the shape of the prediction, and I is Σ min(p, y) for `l1` or Σ p·y for `product`. Only `l1`
    is then zero at p = y. On class numbers the two agree.

    >>> float(soft_jaccard_loss([[[1.0, 0.5, 0.5, 0.0]]], [[1, 1, 0, 0]]))  # 1 − 1.5 / 2.5
    0.4
    """
    if not smooth >= 0:
        raise input_error("smooth", f"is {smooth}", "give zero or a positive number.")
    if soft_labels is None:
        batch = batch_of(probabilities, labels, ignore, per_image)
    else:
        check_choice("soft_labels", soft_labels, ("l1", "product"))
        if ignore is not None:
            raise input_error("ignore", "has no meaning for soft labels", "leave it out.")
        batch = soft_batch_of(probabilities, labels, per_image)
    check_probabilities("probabilities", batch.prediction)
    xp = array_namespace(batch.prediction)
    counted = batch.pooled(batch.counted)
    predicted = xp.where(counted, batch.pooled(batch.prediction), 0.0)
    true = xp.astype(batch.pooled(batch.truth), predicted.dtype)
    shared = xp.minimum(predicted, true) if soft_labels == "l1" else predicted * true
    wrong = xp.sum(predicted + true - 2 * shared, axis=-1)
    union = wrong + xp.sum(shared, axis=-1) + smooth
    losses, class_weights = ratio(wrong, union), batch.class_weights(classes)
    loss = xp.sum(class_weights * losses)
    if not return_gradient:
        return loss
    shared_slope = (1 + xp.sign(true - predicted)) / 2 if soft_labels == "l1" else true
    slope = 1 - 2 * shared_slope - losses[..., None] * (1 - shared_slope)
    gradient = xp.where(counted, ratio(class_weights, union)[..., None] * slope, 0.0)
    return loss, constant(batch.unpooled(gradient))
