"""What a detector gives at each confidence threshold, and whether its confidences are honest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.conventions._sums import ExactSum
from ioulab.conventions.detection import kernels
from ioulab.conventions.detection.tally import MatchTally, Terms
from ioulab.conventions.reduction import Totals
from ioulab.conventions.scorer import Description
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.objects import IGNORED_SHIFT
from ioulab.counting.tables import SampleTable
from ioulab.scales import ERROR_FRACTION

CALIBRATION_ERROR = "calibration-error"
CALIBRATION = Description(
    "the expected calibration error: how far the confidence of detections lies from their "
    "precision at IoU 0.5, in ten bins of equal width",
    "Σ over bins of |Σ confidence − TP| / (TP + FP)",
    is_convention=False,
    scale=ERROR_FRACTION,
)
_BINS = 10
# The best threshold for all classes is sought among so many steps; every tenth is kept for curves.
_STEPS, _STEPS_PER_POINT = 1000, 10


class ScoreRange(NamedTuple):
    """Holds every confidence: 0 to 1, unless they are logits or percentages."""

    low: float = 0
    high: float = 1

    @classmethod
    def around(cls, scores: Floats) -> "ScoreRange":
        return cls(float(np.floor(scores.min(initial=0))), float(np.ceil(scores.max(initial=1))))

    @property
    def thresholds(self) -> Floats:
        steps = np.arange(_STEPS + 1)
        return (self.low * (_STEPS - steps) + self.high * steps) / _STEPS


def sweep_confidence(
    tally: MatchTally, matching: Matching, scores: ScoreRange, labels: Indices, among: Flags
) -> Totals:
    """Counts of the detections at or above each threshold, for those classes of a bucket.

    `labels` are the dataset's numbers of the bucket's classes.
    """
    thresholds, offsets = scores.thresholds, tally.class_offsets
    confidences, outcomes = tally.detections["score"][tally.order], tally.ranked(matching)
    counted = tally.counted(matching)
    truths = np.bincount(counted.labels, counted.values, tally.classes).astype(np.int64)
    levels = np.arange(len(matching.thresholds), dtype=np.uint32)[:, None]
    pooled, by_class = np.zeros((2, len(levels), len(thresholds)), np.int64), Totals()
    for label in np.flatnonzero(among).tolist():
        span = slice(offsets[label], offsets[label + 1])
        # Most detections are false at every level, so it is quicker to count the others.
        rows = np.flatnonzero(outcomes[span] != 0)
        bits = outcomes[span][rows] >> levels & (1 << IGNORED_SHIFT | 1)
        above = np.searchsorted(-confidences[span], -thresholds, "right")
        kept = np.stack([_hits_and_false(rows, of_level, above) for of_level in bits], axis=1)
        pooled += kept
        # F1 rises only at a hit, and a threshold takes all of equal confidence.
        at_hits = confidences[span][rows[bits[0] == 1]]
        ranks = np.searchsorted(-confidences[span], -at_hits, "right")
        by_class[int(labels[label])] = {
            "truths": int(truths[label]),
            **_as_lists(kept[:, 0]),
            "best": _best(at_hits, _hits_and_false(rows, bits[0], ranks), int(truths[label])),
        }
    return Totals(pooled=pooled, truths=int(truths[among].sum()), classes=by_class)


def _hits_and_false(rows: Indices, bits: NDArray[np.uint32], ranks: Indices) -> Indices:
    """The hits and the false detections among the top `rank`, for each of `ranks`.

    `bits` are the outcomes of those `rows`, and all other detections are false.
    """
    hits, not_false = (np.searchsorted(rows[f], ranks) for f in (bits == 1, bits != 0))
    return np.stack([hits, ranks - not_false])


def confidence_details(
    sweep: Totals, matching: Matching, scores: ScoreRange, classes: int
) -> dict[str, Any]:
    """The curves of all classes together, at each IoU threshold, and of each class at the first."""
    thresholds, truths = scores.thresholds, sweep["truths"]
    pooled = [
        {
            "iou": round(iou, 6),
            "truths": truths,
            **_as_lists(sweep["pooled"][:, level]),
            "best": _best(thresholds[::-1], sweep["pooled"][:, level, ::-1], truths),
        }
        for level, iou in enumerate(matching.thresholds)
    ]
    return {
        "thresholds": thresholds[::_STEPS_PER_POINT].tolist(),
        "pooled": pooled,
        "classes": [sweep["classes"].get(label) for label in range(classes)],
    }


def _as_lists(counts: Indices) -> dict[str, list[int]]:
    hits, false = counts[:, ::_STEPS_PER_POINT].tolist()
    return {"tp": hits, "fp": false}


def _best(falling: Floats, counts: Indices, truths: int) -> dict[str, float] | None:
    """The highest of the thresholds that give the greatest F1; None if nothing is ever found."""
    hits, false = counts
    if not hits.any():
        return None
    at = int(np.argmax(2 * hits / (hits + false + truths)))
    tp, fp = int(hits[at]), int(false[at])
    return {
        "threshold": float(falling[at]),
        "tp": tp,
        "fp": fp,
        "fn": truths - tp,
        "precision": tp / (tp + fp),
        "recall": tp / truths,
        "f1": 2 * tp / (tp + fp + truths),
    }


@dataclass(frozen=True, eq=False)
class Calibration:
    """Sums within each image and bin of confidence. A bin takes the place of a class."""

    terms: Mapping[str, Terms]

    @classmethod
    def of(cls, tally: MatchTally, matching: Matching, among: Flags) -> "Calibration":
        detections = tally.detections
        outcomes = detections[matching.key]
        scores = detections["score"]
        takes_part = among[detections["label"]] & (outcomes >> IGNORED_SHIFT & 1 == 0)
        bins = np.searchsorted(np.arange(1, _BINS) / _BINS, scores, "right").astype(np.int32)
        binned = SampleTable(detections.offsets, {"label": bins})
        columns = {"detections": 1, "confidence": scores, "tp": outcomes & 1}
        return cls({name: Terms.of((binned, takes_part * v)) for name, v in columns.items()})

    def sums(self, weights: kernels.ImageWeights | None) -> Totals:
        """Each column's sums, with a row for each weighting and a column for each bin."""
        return Totals(
            {
                ("calibration", name): ExactSum.of(
                    kernels.weighted_sums(
                        terms.images, terms.labels, terms.values, weights, _BINS
                    ).T
                )
                for name, terms in self.terms.items()
            }
        )


@np.errstate(invalid="ignore")
def calibration_error(sums: Mapping[Any, Floats]) -> Floats:
    gaps = np.abs(sums["calibration", "confidence"] - sums["calibration", "tp"])
    return gaps.sum(1) / sums["calibration", "detections"].sum(1)


@np.errstate(invalid="ignore")
def calibration_details(sums: Totals) -> dict[str, Sequence[float]]:
    """The reliability diagram. An empty bin has no confidence and no precision."""
    count, confidence, hits = (
        sums["calibration", name].value[0] for name in ("detections", "confidence", "tp")
    )
    return {
        "edges": (np.arange(_BINS + 1) / _BINS).tolist(),
        "detections": count.astype(int).tolist(),
        "confidence": (confidence / count).tolist(),
        "precision": (hits / count).tolist(),
    }
