"""What is counted for a pair of label maps. A measure is one file, and one line in `MEASURES`."""

from ioulab.measures.bands import Boundary, Trimap
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.pairs import LabelPairs
from ioulab.measures.pixiou import PixIoU
from ioulab.measures.segments import Segments

__all__ = ["BY_SUPPORT", "MEASURES", "LabelPairs", "MaskPair", "Measure"]

# Those that a dataset may ask for. `LabelPairs` is always counted.
MEASURES: tuple[type[Measure], ...] = (Boundary, Trimap, Segments, PixIoU)

# The measure that the conventions with each `support` are scored from.
BY_SUPPORT = {kind.support: kind for kind in MEASURES} | {LabelPairs.support: LabelPairs}
