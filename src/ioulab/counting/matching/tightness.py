"""TIoU (Liu et al., CVPR 2019): a match's IoU, less for cutting its word or touching others."""

import numpy as np
import shapely

from ioulab.array_types import Floats, Indices
from ioulab.counting.matching.overlaps import Pairs

_TOLERATED = 0.01  # a smaller share costs nothing


def tiou_credits(pairs: Pairs, matches: Indices, ious: Floats) -> tuple[Floats, Floats]:
    """What each of those pairs earns towards recall, and towards precision."""
    cut = 1 - pairs.intersections[matches] / pairs.truths.sizes[pairs.truth[matches]]
    intruding = _on_other_truths(pairs, matches) / pairs.detections.sizes[pairs.detection[matches]]
    recall, precision = (ious * np.where(s > _TOLERATED, 1 - s, 1) for s in (cut, intruding))
    return recall, precision


def _on_other_truths(pairs: Pairs, matches: Indices) -> Floats:
    """The area of each matched detection that lies on other truths, but not on its match.

    As in the authors' script, do-not-care regions are among the others.
    """
    true, detected = pairs.truths.polygons, pairs.detections.polygons
    assert true
    assert detected
    areas = np.zeros(len(matches))
    touching = np.flatnonzero(pairs.intersections)
    offsets = np.searchsorted(touching, pairs.offsets)
    crowded = np.flatnonzero(np.diff(offsets)[pairs.detection[matches]] > 1)
    detections = pairs.detection[matches[crowded]]
    # The union may hold the matched truth, since that is taken away again.
    touched = [
        shapely.union_all(true.shapes(pairs.truth[touching[offsets[row] : offsets[row + 1]]]))
        for row in detections.tolist()
    ]
    outside = shapely.difference(
        detected.shapes(detections), true.shapes(pairs.truth[matches[crowded]])
    )
    areas[crowded] = shapely.area(shapely.intersection(outside, np.array(touched, object)))
    return areas
