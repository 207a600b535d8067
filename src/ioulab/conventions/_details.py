"""What is said of a model's label maps beside the scores: tables of pixels, and warnings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ioulab.array_types import Flags, Indices
from ioulab.conventions._pixels import Pixels, Policy
from ioulab.conventions._plan import Plan
from ioulab.conventions._sums import ExactSum
from ioulab.conventions.reduction import Totals
from ioulab.counting.cells import Cells, add_up
from ioulab.labels.maps import STRAY, VOID
from ioulab.phrases import some_names

_NAMES_SHOWN = 8
_SIZE_BINS = 32


def pixels_per_class(pooled: Pixels) -> list[Indices]:
    """Truth and predicted."""
    tally = pooled.under(Policy()).tally("classes")
    return [add_up(tally.cells.label, column, tally.cells.labels) for column in tally.columns[1:]]


def pixel_details(pooled: Pixels) -> dict[str, Any]:
    count = pooled.count
    details: dict[str, Any] = {
        "truth_pixels": pixels_per_class(pooled)[0].tolist(),
        "ignored_share": int(count[pooled.truth == VOID].sum()) / max(1, int(count.sum())),
    }
    if not pooled.space.overlaps:
        truth, prediction = (np.maximum(c, -1) + 1 for c in (pooled.truth, pooled.prediction))
        pairs, pair = Cells.of(truth, prediction, pooled.classes + 1)
        details["confusion"] = {
            "truth": (pairs.sample - 1).tolist(),
            "prediction": (pairs.label - 1).tolist(),
            "count": add_up(pair, count, len(pairs)).tolist(),
        }
    return details


def sum_by_size(plan: Plan) -> Totals:
    """A batch's objects and their IoU, in bins of area that are each four times the last."""
    kept = plan.scored[plan.objects.label]
    size = (np.frexp(plan.objects.area[kept])[1].astype(np.int64) - 1) // 2
    iou = ExactSum.of(plan.object_scores[kept]).mapped(lambda part: add_up(size, part, _SIZE_BINS))
    return Totals(objects=np.bincount(size, minlength=_SIZE_BINS), iou=iou)


def by_size(sums: Totals) -> list[dict[str, Any]]:
    """The mean IoU of the objects whose areas lie in [low, high)."""
    bins = zip(sums["objects"].tolist(), sums["iou"].value.tolist(), strict=True)
    return [
        {"low": 4**power, "high": 4 ** (power + 1), "objects": count, "iou": total / count}
        for power, (count, total) in enumerate(bins)
        if count
    ]


def pixel_warnings(pooled: Pixels, is_scored: Flags) -> Iterator[str]:
    truth, predicted = pixels_per_class(pooled)

    def named(chosen: Flags) -> str:
        names = [pooled.space.names[c] for c in np.flatnonzero(chosen)]
        kind = "class " if len(names) == 1 else "classes "
        return kind + some_names(names, _NAMES_SHOWN) if names else ""

    if not truth.any():
        yield "No truth pixel has a class, so there is nothing to score."
    elif names := named(is_scored & (truth == 0) & (predicted == 0)):
        yield (
            f"In neither the truth nor the predictions: {names}. The dataset score leaves such "
            "classes out; other conventions give them 0 or 1, or are undefined."
        )
    if names := named(is_scored & (truth == 0) & (predicted > 0)):
        yield (
            f"Predicted but never in the truth: {names}. The dataset score gives such classes "
            "0; detectron2, monai and others leave them out."
        )
    for side, classes in (("truth", pooled.truth), ("predicted", pooled.prediction)):
        if strays := int(pooled.count[classes == STRAY].sum()):
            yield (
                f"{strays:,} {side} pixels have undeclared values. "
                "Each convention applied its own rule to them."
            )
