"""Matches boxes whatever their classes, to tell when the two sides number them differently."""

import numpy as np

from ioulab.counting.matching.objects import BOX, VOID_LABEL
from ioulab.counting.matching.overlaps import Pairs, SortedObjects
from ioulab.counting.tables import SampleTable


def class_agreement(truth: SampleTable, prediction: SampleTable) -> tuple[int, int]:
    """How many true boxes have a detection of any class at IoU 0.5, and for how many of those
    the most confident one is of the right class."""
    truths = SortedObjects(_classless(truth), np.arange(truth.offsets[-1]))
    detections = SortedObjects(
        _classless(prediction), np.argsort(-prediction["score"], kind="stable")
    )
    pairs = Pairs(truths, detections, [], None, may_grow=False)
    true_labels = truth["label"][truths.rows][pairs.truth]
    close = np.flatnonzero((pairs.measured("iou", False)[0] >= 0.5) & (true_labels != VOID_LABEL))
    best = close[np.unique(pairs.truth[close], return_index=True)[1]]
    labels = prediction["label"][detections.rows][pairs.detection[best]]
    return len(best), int(np.count_nonzero(labels == true_labels[best]))


def _classless(objects: SampleTable) -> SampleTable:
    columns = {name: objects[name] for name in (*BOX, "area", "flags")}
    return SampleTable(objects.offsets, columns | {"label": np.zeros_like(objects["label"])})
