"""How much of each class's contour lies near the other side's, for DAVIS's F."""

import math
from typing import Self

import numpy as np

from ioulab.counting.runs import VOID
from ioulab.counting.surfaces.distances import distances_between
from ioulab.counting.surfaces.outlines import Outlines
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
        radius = math.ceil(_SHARE_OF_DIAGONAL * math.hypot(*pair.shape))
        labels = np.union1d(truth.values, prediction.values)
        labels = labels[labels >= 0]
        counts = np.zeros((len(self.overlap_columns), len(labels)), np.int64)
        for column, label in zip(counts.T, labels, strict=True):
            contours = (
                Outlines(m.relabelled(m.values == label)).davis_contour()
                for m in (truth, prediction)
            )
            true, predicted = distances_between(next(contours), next(contours), (1, 1))
            column[1:3] = true.size, predicted.size
            if true.size and predicted.size:
                column[[0, 3]] = np.sum(true.values <= radius), np.sum(predicted.values <= radius)
        return {"label": labels, **dict(zip(self.overlap_columns, counts, strict=True))}
