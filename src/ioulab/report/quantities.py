"""Which conventions measure the same thing, so that a range over them compares like with like."""

from collections.abc import Mapping
from typing import Any

# These say what is measured. The other axes say only how it is matched, averaged or filled in.
_OF_LABEL_MAPS = ("measure", "support", "labels", "tail")
_OF_OBJECTS = ("statistic", "overlap", "thresholds", "area_range", "among")


def quantity(description: Mapping[str, Any]) -> list[Any]:
    """Equal for two entries of a document's `descriptions` that measure the same thing."""
    axes = description["axes"]
    # A limit on detections is a detail of AP, but recall at 1 and at 100 are different figures.
    limit = axes.get("limit") if axes.get("statistic") == "recall" else None
    return [description.get("unit"), limit, *map(axes.get, (*_OF_LABEL_MAPS, *_OF_OBJECTS))]
