"""The checking and arranging of a batch that all mask losses share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

from array_api_compat import array_namespace, device

from ioulab.errors import input_error
from ioulab.geometry._arrays import Array, as_arrays, as_floats, check_choice, constant, ratio

Classes = Literal["present", "all"] | Sequence[int]
Ignore = int | Sequence[int] | None

_PROBABILITY_SLACK = 1e-2  # room for the rounding of a softmax in half precision


@dataclass(frozen=True)
class PixelBatch:
    """Predictions and truth of shape (image, class, *space). One channel is the foreground."""

    prediction: Array
    truth: Array  # Boolean unless the labels are soft, and never true where ignored
    counted: Array  # Boolean with a single channel; false where ignored
    per_image: bool

    def pooled(self, array: Array) -> Array:
        """The array as (pool, class, pixel). A pool is one image, or else the whole batch."""
        images, channels, *space = array.shape
        if self.per_image:
            return array.reshape(images, channels, math.prod(space))
        by_class = array_namespace(array).moveaxis(array, 1, 0)
        return by_class.reshape(1, channels, images * math.prod(space))

    def unpooled(self, array: Array) -> Array:
        """The inverse of `pooled`."""
        images, channels, *space = self.prediction.shape
        if self.per_image:
            return array.reshape(images, channels, *space)
        return array_namespace(array).moveaxis(array.reshape(channels, images, *space), 0, 1)

    def class_weights(self, classes: Classes) -> Array:
        """The weight of each (pool, class) in the loss: a mean over classes, then over pools."""
        xp = array_namespace(self.prediction)
        present = xp.any(self.pooled(self.truth) != 0, axis=-1)
        pools, channels = present.shape
        if isinstance(classes, str):
            check_choice("classes", classes, ("present", "all"))
            chosen = present if classes == "present" and channels > 1 else xp.ones_like(present)
        else:
            known = range(channels) if channels > 1 else [1]
            if len(classes) == 0 or any(label not in known for label in classes):
                raise input_error(
                    "classes",
                    f"{list(classes)} is not a choice among the classes {known[0]} to {known[-1]}",
                    "list the classes to average, or say 'present' or 'all'.",
                )
            listed = xp.asarray([label in classes for label in known], device=device(present))
            chosen = xp.broadcast_to(listed, present.shape)
        weights = xp.astype(chosen, self.prediction.dtype)
        return ratio(weights, xp.sum(weights, axis=1, keepdims=True) * pools)


def batch_of(prediction: Array, labels: Array, ignore: Ignore, per_image: bool) -> PixelBatch:
    """A batch whose labels are class numbers."""
    prediction, labels = as_arrays(prediction=prediction, labels=labels)
    xp = array_namespace(prediction)
    label_shape = (*prediction.shape[:1], *prediction.shape[2:])
    with_channel = (*label_shape[:1], 1, *label_shape[1:])
    if prediction.ndim < 2 or tuple(labels.shape) not in (label_shape, with_channel):
        raise input_error(
            "labels",
            f"have shape {tuple(labels.shape)}, and the prediction {tuple(prediction.shape)}",
            "pass predictions as (image, class, ...) and class numbers as (image, ...). A "
            "foreground probability needs a class axis of length 1: prediction[:, None].",
        )
    if not xp.isdtype(labels.dtype, "real floating"):
        labels = xp.astype(labels, xp.int64)  # PyTorch would wrap an ignore value to fit bytes
    labels = labels.reshape(with_channel)
    counted = xp.ones_like(labels, dtype=xp.bool)
    ignored: Any = [ignore] if isinstance(ignore, Integral) else ignore
    for value in () if ignored is None else ignored:
        counted = counted & (labels != value)
    channels = prediction.shape[1]
    known = xp.arange(max(channels, 2), device=device(labels))
    truth = labels == known.reshape(-1, *[1] * (prediction.ndim - 2))
    stray = counted & ~xp.any(truth, axis=1, keepdims=True)
    if xp.any(stray):
        raise input_error(
            "labels",
            f"hold {float(labels[stray][0]):g}, but the classes are 0 to {len(known) - 1}",
            "pass the value of unlabelled pixels as ignore, or map the labels to class numbers.",
        )
    return PixelBatch(as_floats(prediction), (truth & counted)[:, -channels:], counted, per_image)


def soft_batch_of(prediction: Array, labels: Array, per_image: bool) -> PixelBatch:
    """A batch whose labels are probabilities, in the shape of the prediction."""
    prediction, labels = map(as_floats, as_arrays(prediction=prediction, labels=labels))
    xp = array_namespace(prediction)
    if prediction.ndim < 2 or labels.shape != prediction.shape:
        raise input_error(
            "labels",
            f"have shape {tuple(labels.shape)}, and the prediction {tuple(prediction.shape)}",
            "pass both as (image, class, ...).",
        )
    check_probabilities("labels", labels)
    counted = xp.ones_like(labels[:, :1], dtype=xp.bool)
    return PixelBatch(prediction, xp.astype(labels, prediction.dtype), counted, per_image)


def check_probabilities(name: str, values: Array) -> None:
    """Refuse logits, which would give a plausible wrong loss. NaN passes, and shows in the loss."""
    xp = array_namespace(values)
    if xp.any(xp.abs(constant(values) - 0.5) > 0.5 + _PROBABILITY_SLACK):
        raise input_error(name, "lie outside 0 to 1", "apply a softmax or a sigmoid first.")
