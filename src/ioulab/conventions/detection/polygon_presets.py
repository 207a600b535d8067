"""The presets that are particular to polygons, as values on the axes of `ObjectConvention`."""

from collections.abc import Iterator
from typing import Any

from ioulab.config.detection import Detection

_OVER_HALF = {"thresholds": (0.5,), "strict": True, "equal_overlaps": "first"}
_DOTA = {
    **_OVER_HALF,
    "rule": "voc",
    "crowd": "ignore",
    "integration": "11-point",
    "without_truth": "zero",
    "tool": "DOTA_devkit 9938855",
}
_UNRANKED = {**_OVER_HALF, "crowd": "do-not-care"}
_ICDAR = {**_UNRANKED, "rule": "first", "tool": "TIoU-metric 1da1363"}
_FAMILIES = {
    "icdar": _ICDAR,
    "siou": {**_ICDAR, "credit": "iou"},
    "tiou": {**_ICDAR, "credit": "tiou"},
    "spacenet": {**_UNRANKED, "rule": "coco", "min_area": 20.0, "tool": "Solaris 5315390"},
}
# The score of the benchmark that each format of truth comes from.
_HEADLINES = {
    "dota": "dota-ap",
    "icdar": "icdar-f1",
    "polygon-table": "spacenet-f1",
    "geojson": "icdar-f1",
}


def polygon_axes(settings: Detection) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "dota-ap", _DOTA
    for threshold in settings.iou_thresholds:
        yield f"dota-ap{threshold * 100:g}", {**_DOTA, "thresholds": (threshold,)}
    for family, axes in _FAMILIES.items():
        for statistic in ("f1", "precision", "recall"):
            changes = {"statistic": statistic, "min_score": settings.min_score}
            yield f"{family}-{statistic}", {**axes, **changes}


def polygon_headline(truth_format: str, *, has_scores: bool, in_pixels: bool) -> str:
    usual = _HEADLINES.get(truth_format, "coco-ap")
    applies = in_pixels if usual == "spacenet-f1" else has_scores
    return usual if applies else "icdar-f1"
