"""How far each class's wrong pixels lie from the other side's centre, for PixIoU."""

from typing import Self

from ioulab.counting.pixiou import count_pixiou
from ioulab.counting.tables import Rows
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup
from ioulab.scales import SIGNED_FRACTION


class PixIoU(Measure):
    name = "pixiou"
    version = 1
    support = "distance-weighted"
    scale = SIGNED_FRACTION
    correction_columns = ("missed_distance", "false_distance")
    option = "--pixiou"

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        return cls(setup.space) if setup.dataset.pixiou else None

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        return count_pixiou(*self.read_classes(pair, start, stop))
