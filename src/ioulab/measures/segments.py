"""The label pairs within each true object, for scores that are fair to small ones."""

from typing import Self

from ioulab.counting.segments import count_segments
from ioulab.counting.tables import Rows
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup


class Segments(Measure):
    name = "segments"
    version = 1
    support = "instance-weighted"
    option = "--objects"

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        return cls(setup.space) if setup.dataset.objects or setup.dataset.instances else None

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        assert self.space
        truth, prediction = pair.read(start, stop)
        classes = truth.relabelled(self.space.truth.classes(truth.values))
        return count_segments(truth, prediction, classes, pair.instances())
