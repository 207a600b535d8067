"""The table that papers print: a row for each class, and a column for each chosen figure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ioulab.report.findings import Findings

# Short names for columns, each with its heading and the score that has it by class.
_OF_LABEL_MAPS = {
    "iou": ("IoU", "dataset"),
    "precision": ("Precision", "mean-precision"),
    "recall": ("Recall", "mean-accuracy"),
    "f1": ("F1", "dice"),
}
# Those of a detector, at each class's threshold of greatest F1.
_AT_BEST_THRESHOLD = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "threshold": "Threshold",
    **{count: count.upper() for count in ("tp", "fp", "fn")},
}
_COUNTS = ("tp", "fp", "fn")
THRESHOLD_NOTE = "Precision, recall and F1 are at each class's best threshold, chosen on this data."


@dataclass(frozen=True)
class ClassColumn:
    key: str  # as the user chooses it
    heading: str
    unit: str  # a score's, or "count" or "confidence"
    values: Sequence[float | None]
    intervals: Sequence[Sequence[float] | None]
    mean: float | None = None
    mean_interval: Sequence[float] | None = None
    is_tuned: bool = False  # it depends on a threshold that was chosen on this data

    def plain(self, value: float | None) -> str | None:
        """The text of a count or a confidence. None for a score, which has an interval."""
        if value is None or self.unit not in ("count", "confidence"):
            return None
        return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"


@dataclass(frozen=True)
class PerClassTable:
    model: str
    columns: Sequence[ClassColumn]
    rows: Mapping[int, str]  # the name of each class, and then region, that has any value

    @property
    def note(self) -> str:
        return THRESHOLD_NOTE if any(column.is_tuned for column in self.columns) else ""

    def weakest_first(self, findings: Findings) -> list[int]:
        """By the first column."""
        first = self.columns[0]
        return sorted(self.rows, key=lambda at: findings.weakest_first(first.key, first.values[at]))


def class_table(findings: Findings, model: str) -> PerClassTable | None:
    offered = offered_columns(findings, model)
    chosen = [offered[key] for key in _asked(findings) if key in offered]
    columns = chosen or [offered[key] for key in _usual(findings, model) if key in offered]
    rows = {
        at: name
        for at, name in enumerate(findings.row_names)
        if any(column.values[at] is not None for column in columns)
    }
    return PerClassTable(model, columns, rows) if rows else None


def class_tables(findings: Findings) -> Iterator[PerClassTable]:
    """The best model's first."""
    return filter(None, (class_table(findings, model) for model in findings.models))


def unknown_columns(findings: Findings) -> Iterator[str]:
    """A warning, if any chosen column has no values by class."""
    if not _asked(findings) or not findings.models:
        return
    offered = {key for model in findings.models for key in offered_columns(findings, model)}
    if unknown := [key for key in _asked(findings) if key not in offered]:
        examples = ", ".join(_usual(findings, findings.best))
        yield (
            f"The per-class table has no column {', '.join(unknown)}. Choose from {examples}, or "
            "any score in classes.csv."
        )


def _asked(findings: Findings) -> list[str]:
    described = findings.document["descriptions"]
    return [key if key in described else key.lower() for key in findings.setting("columns") or ()]


def _usual(findings: Findings, model: str) -> list[str]:
    results = findings.models[model]
    if "dataset" in results["per_class"]:
        return [*([] if findings.headline == "dataset" else [findings.headline]), *_OF_LABEL_MAPS]
    if "confidence" in results["details"]:
        return [*findings.key_figures[:2], *_AT_BEST_THRESHOLD]
    return findings.key_figures


def offered_columns(findings: Findings, model: str) -> dict[str, ClassColumn]:
    """Every figure that the model has by class, under the name that chooses it."""
    results = findings.models[model]
    by_class, by_region = results["per_class"], results.get("per_region", {})
    no_classes, no_regions = [None] * len(findings.class_names), [None] * len(findings.region_names)
    named = {name: (findings.label(name), name) for name in (*by_class, *by_region)}
    columns = {
        key: ClassColumn(
            key,
            heading,
            findings.unit(name),
            # Regions have their IoU under the convention `regions`, and not under `dataset`.
            [
                *by_class.get(name, no_classes),
                *by_region.get("regions" if key == "iou" else name, no_regions),
            ],
            [*results.get("class_intervals", {}).get(name, no_classes), *no_regions],
            findings.value(model, name),
            findings.interval(model, name),
        )
        for key, (heading, name) in (named | _OF_LABEL_MAPS).items()
        if name in named
    }
    if curves := results["details"].get("confidence"):
        points = [curve and best_point(curve) for curve in curves["classes"]]
        for key, heading in _AT_BEST_THRESHOLD.items():
            unit = "count" if key in _COUNTS else "confidence" if key == "threshold" else "fraction"
            values = [point[key] if point else None for point in points]
            columns[key] = ClassColumn(key, heading, unit, values, no_classes, is_tuned=True)
    return columns


def best_point(curve: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """A curve's point of greatest F1. If it never finds a truth, that is to keep no detection."""
    if curve["best"] or not curve["truths"]:
        best: Mapping[str, Any] | None = curve["best"]
        return best
    counts = {"tp": 0, "fp": 0, "fn": curve["truths"]}
    return {**counts, "threshold": None, "precision": None, "recall": 0.0, "f1": 0.0}
