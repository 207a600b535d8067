"""IoU against the threshold of a score map, from how many thresholds each pixel exceeds."""

from typing import Any

import numpy as np

from ioulab.counting.runs import VOID
from ioulab.counting.tables import Rows
from ioulab.labels.space import LabelSpace

# The scales that scores come on. They are fixed in advance, so that the counts of shards add up.
_PROBABILITIES = np.arange(101) / 100
_BYTES = np.arange(256.0)
_LOGITS = np.arange(-100, 101) / 10
_WORDS = np.arange(257.0) * 256


def candidate_thresholds(declared: float) -> tuple[float, ...]:
    """The thresholds of every scale, since the data's scale is known only once it is counted."""
    every = np.concatenate([_PROBABILITIES, _BYTES, _LOGITS, _WORDS, [declared]])
    return tuple(np.unique(every).tolist())


@np.errstate(invalid="ignore", divide="ignore")
def threshold_curve(
    counts: Rows, candidates: tuple[float, ...], declared: float, space: LabelSpace
) -> dict[str, Any] | None:
    """Pooled scores at each threshold of the data's scale. None if the maps were already masks.

    `counts` pairs raw truths with how many of the candidates the score exceeds.
    """
    below, above = space.prediction.classes(np.array([0, 1])).tolist()
    truth = space.truth.classes(counts["truth"])
    level, count = counts["prediction"], counts["count"]
    has_score = (truth != VOID) & (level >= 0)
    occurring = np.unique(level[has_score])
    if {below, above} != {0, 1} or len(occurring) <= 2:
        return None
    thresholds = np.union1d(_scale(np.array(candidates), occurring, declared), declared)
    exceeds = level[:, None] > np.searchsorted(candidates, thresholds)

    def tally(label: int) -> tuple[Any, Any, Any]:
        """The class's hits, true pixels and predicted pixels, at each threshold."""
        is_predicted = has_score[:, None] & (exceeds == (label == above))
        true = count * (truth == label)
        return true @ is_predicted, true.sum(), count @ is_predicted

    tallies = [tally(label) for label in (1 - space.background, space.background)]
    ious = np.array([hits / (true + predicted - hits) for hits, true, predicted in tallies])
    hits, true, predicted = tallies[0]
    if not true:
        return None
    # Of equally good thresholds, the nearest to the declared one.
    best = np.lexsort((np.abs(thresholds - declared), -ious[0]))[0]
    curves = {
        "iou": ious[0],
        "mean_iou": np.nanmean(ious, axis=0),
        "precision": hits / predicted,
        "recall": hits / true,
    }
    return {
        "thresholds": thresholds.tolist(),
        **{name: [None if np.isnan(v) else v for v in c.tolist()] for name, c in curves.items()},
        "declared": declared,
        "best": {"threshold": float(thresholds[best]), "iou": float(ious[0, best])},
    }


def _scale(candidates: Any, levels: Any, declared: float) -> Any:
    """The thresholds of the scale that the scores seem to be on, from the levels that occur.

    A score of level `k` lies above candidate `k - 1`, and not above candidate `k`.
    """
    ceilings = np.append(candidates, np.inf)
    lowest, highest = ceilings[levels[0]], ceilings[levels[-1]]
    if lowest < 0:
        return _LOGITS
    if highest <= 1:
        return _PROBABILITIES
    if highest <= _LOGITS[-1] and declared < _LOGITS[-1]:
        return _LOGITS[_LOGITS >= 0]
    return _BYTES if highest <= _BYTES[-1] else _WORDS
