"""The changes to the `dataset` convention that `explain` tries."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from ioulab.config.conventions import Order
from ioulab.conventions._details import pixels_per_class
from ioulab.conventions._pixels import Pixels
from ioulab.conventions.explain import Axes, grid

_USUAL_ORDERS = ("dataset", "image", "class")
_MOST_CLASSES_SEARCHED = 64  # a paper is unlikely to drop one class of hundreds
_SEARCHED: Mapping[str, Sequence[Any]] = {
    "order": get_args(Order),
    "background": ("include", "exclude"),
    "absent": ("skip", 0.0, 1.0),
    "predicted_only": ("zero", "skip"),
    "weights": ("uniform", "truth"),
    "void_truth": ("drop", "background"),
    "stray_prediction": ("miss", "drop"),
    "samples": ("all", "inner"),
    "measure": ("iou", "dice"),
}


def variations_for(pooled: Pixels) -> list[Axes]:
    """The usual axes together, and each class excluded or void."""
    space, variations = pooled.space, list(grid(_SEARCHED))
    truth, predicted = pixels_per_class(pooled)
    if len(seen := np.flatnonzero(truth + predicted)) <= _MOST_CLASSES_SEARCHED:
        excluded = tuple(space.names[c] for c in sorted(space.excluded))
        for name, order in itertools.product((space.names[c] for c in seen), _USUAL_ORDERS):
            variations.append({"order": order, "exclude": (*excluded, name)})
            variations += [{"order": order, "ignore": (name,)}] * (order == "dataset")
    if space.excluded:
        variations += grid({"order": _USUAL_ORDERS, "exclude": [()]})
    return variations
