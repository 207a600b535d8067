"""What is counted for a pair of label maps. A measure is one file, and one line in `MEASURES`."""

from ioulab.errors import input_error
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

__all__ = [
    "BY_SUPPORT",
    "MEASURES",
    "LabelPairs",
    "MaskPair",
    "Measure",
    "Setup",
    "requested_measures",
]

# Those that a dataset may ask for. `LabelPairs` is always counted.
MEASURES: tuple[type[Measure], ...] = (
    *(BoundaryBand, TrimapBand, LabelDifferences, Segments, PixIoU),
    *(Contours, Proposals, Surfaces, LesionCounts, Volumes, Errors),
)

# The measure that the conventions with each `support` are scored from.
BY_SUPPORT = {kind.support: kind for kind in MEASURES if kind.support}
BY_SUPPORT[LabelPairs.support] = LabelPairs


def requested_measures(setup: Setup) -> list[Measure]:
    measures = [measure for kind in MEASURES if (measure := kind.requested(setup))]
    refused = dict.fromkeys(m.option for m in measures if m.needs_one_class_a_pixel)
    if refused and setup.space.overlaps:
        raise input_error(
            setup.dataset.truth.path,
            f"has channels that overlap, but {', '.join(refused)} need one class a pixel",
            "turn them off, or evaluate each channel as a binary mask.",
        )
    return measures
