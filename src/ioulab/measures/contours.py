"""How much of each class's contour lies near the other side's, for DAVIS's F."""

import math
from typing import Self

import numpy as np

from ioulab.counting.runs import VOID, Runs
from ioulab.counting.surfaces.distances import distances_between
from ioulab.counting.surfaces.outlines import Outlines, SurfacePoints
from ioulab.counting.tables import Rows
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup

_SHARE_OF_DIAGONAL = 0.008


class Contours(Measure):
    name = support = "contour"
    version = 1
    overlap_columns = ("truth_matched", "truth_length", "prediction_length", "prediction_matched")
    void_truth = "background"
    option = "--surface on 2-D masks"

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        applies = setup.dimensions == {2} and not setup.space.overlaps
        return cls(setup.space) if setup.dataset.surface and applies else None

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        assert self.space
        truth, prediction = self.read_classes(pair, start, stop)
        truth = truth.relabelled(
            np.where(truth.values == VOID, self.space.background, truth.values)
        )
        labels = np.union1d(truth.values, prediction.values)
        labels = labels[labels >= 0]
        counts = np.zeros((len(self.overlap_columns), len(labels)), np.int64)
        for column, label in zip(counts.T, labels, strict=True):
            true, predicted = (
                contour_of(m.relabelled(m.values == label)) for m in (truth, prediction)
            )
            column[:] = match_contours(true, predicted, pair.shape)
        return {"label": labels, **dict(zip(self.overlap_columns, counts, strict=True))}


def contour_of(mask: Runs) -> SurfacePoints:
    return Outlines(mask).davis_contour()


def match_contours(
    truth: SurfacePoints, prediction: SurfacePoints, shape: tuple[int, ...]
) -> list[int]:
    """The counts that `Contours.overlap_columns` names, for an image of that shape."""
    radius = math.ceil(_SHARE_OF_DIAGONAL * math.hypot(*shape))
    true, predicted = (side.values for side in distances_between(truth, prediction, (1, 1)))
    if not (len(true) and len(predicted)):
        return [0, len(true), len(predicted), 0]
    true_matched, predicted_matched = (int(np.sum(side <= radius)) for side in (true, predicted))
    return [true_matched, len(true), len(predicted), predicted_matched]
