"""What a score measures: its usual name, and which others it may be compared with."""

from collections.abc import Mapping
from typing import Any

# These say what is measured. The other axes say only how it is matched, averaged or filled in.
_OF_LABEL_MAPS = ("measure", "support", "labels", "tail")
_OF_OBJECTS = ("statistic", "overlap", "thresholds", "area_range", "among", "credit")
_MEASURES = {"iou": "IoU", "dice": "Dice", "recall": "Recall", "precision": "Precision"}
_STATISTICS = {"ap": "AP", "recall": "AR", "pq": "PQ", "sq": "SQ", "rq": "RQ"}


def label(name: str, description: Mapping[str, Any]) -> str:
    """Such as 'mIoU (dataset)' or 'hd95 (mm)': the name, with its quantity or its unit."""
    axes, unit = description["axes"], description.get("unit", "fraction")
    if unit != "fraction":
        return name if unit in name else f"{name} ({unit})"
    word = _STATISTICS.get(axes.get("statistic")) or _MEASURES.get(axes.get("measure"))
    if word and name == word.lower():
        return word
    if not word or (word.lower() in name and word != "IoU") or name.endswith(("iou", "accuracy")):
        return name
    if word == "AR" and name.endswith("recall"):
        return name
    if word == "IoU" and not name.startswith("foreground") and "micro" not in axes.get("order", ""):
        word = "mIoU"
    return f"{word} ({name})"


def quantity(description: Mapping[str, Any]) -> list[Any]:
    """Equal for two entries of a document's `descriptions` that measure the same thing."""
    if stated := description.get("quantity"):
        return [stated, description["unit"]]
    axes = description["axes"]
    # A limit on detections is a detail of AP, but recall at 1 and at 100 are different figures.
    limit = axes.get("limit") if axes.get("statistic") == "recall" else None
    return [description.get("unit"), limit, *map(axes.get, (*_OF_LABEL_MAPS, *_OF_OBJECTS))]
