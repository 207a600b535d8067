"""What detectron2 reports as Boundary IoU, which scores differences of labels as classes."""

import math
from typing import Self

import numpy as np

from ioulab.counting.boundary import band_width, class_areas
from ioulab.counting.label_differences import label_differences
from ioulab.counting.pairs import count_pairs
from ioulab.counting.tables import Rows
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup

_SHARE_OF_DIAGONAL = 0.02
_BYTE = 256


class LabelDifferences(Measure):
    name = support = "label-difference"
    version = 1
    merge_keys = ("label",)
    overlap_columns = ("intersection", "truth_area", "prediction_area")
    option = "--set boundary.detectron2=true on 2-D masks of fewer than 255 classes"
    makes_up_labels = True

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        space, boundary = setup.space, setup.dataset.boundary
        applies = setup.dimensions == {2} and len(space.names) < _BYTE - 1 and not space.overlaps
        return cls(space) if boundary and boundary.detectron2 and applies else None

    @property
    def settings(self) -> tuple[int]:
        assert self.space
        return (len(self.space.names),)

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        (void,) = self.settings  # detectron2 numbers void after the last class
        width = band_width(pair.shape, _SHARE_OF_DIAGONAL)
        first, last = max(start - width, 0), min(stop + width, pair.shape[0])
        sides = []
        for side in self.read_classes(pair, first, last):
            labels = side.relabelled(np.where(side.values < 0, void, side.values))
            sides.append(label_differences(labels, width).rows(start - first + 1, stop - first + 1))
        pairs = count_pairs(*sides)
        in_margin = math.prod(sides[0].shape) - (stop - start) * pair.shape[1]
        count = pairs["count"] - in_margin * ((pairs["truth"] == 0) & (pairs["prediction"] == 0))
        # detectron2 finds a pair's cell in a byte, which overflows from 16 classes on.
        cell = ((void + 1) * pairs["prediction"] + pairs["truth"]) % _BYTE
        predicted, true = np.divmod(cell, void + 1)
        kept = (true != void) & (predicted != void) & (count > 0)
        return class_areas(true[kept], predicted[kept], count[kept])
