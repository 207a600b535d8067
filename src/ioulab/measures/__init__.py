"""What is counted for a pair of label maps. A measure is one file, and one line in `MEASURES`."""

from ioulab.measures.bands import BoundaryBand, TrimapBand
from ioulab.measures.contours import Contours
from ioulab.measures.errors import Errors
from ioulab.measures.label_differences import LabelDifferences
from ioulab.measures.lesions import LesionCounts
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.pairs import LabelPairs
from ioulab.measures.pixiou import PixIoU
from ioulab.measures.proposals import Proposals
from ioulab.measures.segments import Segments
from ioulab.measures.setup import Setup
from ioulab.measures.surfaces import Surfaces
from ioulab.measures.volumes import Volumes

__all__ = ["BY_SUPPORT", "MEASURES", "LabelPairs", "MaskPair", "Measure", "Setup"]

# Those that a dataset may ask for. `LabelPairs` is always counted.
MEASURES: tuple[type[Measure], ...] = (
    *(BoundaryBand, TrimapBand, LabelDifferences, Segments, PixIoU),
    *(Contours, Proposals, Surfaces, LesionCounts, Volumes, Errors),
)

# The measure that the conventions with each `support` are scored from.
BY_SUPPORT = {kind.support: kind for kind in MEASURES if kind.support}
BY_SUPPORT[LabelPairs.support] = LabelPairs
