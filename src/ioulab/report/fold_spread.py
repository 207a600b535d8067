"""Each model's scores over the folds of each split, with the repeats of a split taken together."""

import statistics
from dataclasses import dataclass
from typing import Any

from ioulab.report.findings import Findings


@dataclass(frozen=True)
class FoldSpread:
    model: str
    split: str
    folds: int
    values: dict[str, list[float]]  # for each key figure, its value in the folds that have one

    def mean(self, name: str) -> float | None:
        return statistics.fmean(self.values[name]) if self.values[name] else None

    def deviation(self, name: str) -> float | None:
        return statistics.stdev(self.values[name]) if len(self.values[name]) > 1 else None


def fold_spreads(findings: Findings) -> list[FoldSpread]:
    """The best model's first."""
    qualities, spreads = findings.document.get("splits", {}), []
    for model, results in findings.models.items():
        repeats: dict[str, list[Any]] = {}
        for split, folds in results["folds"].items():
            repeats.setdefault(qualities.get(split, {}).get("repeat_of") or split, []).append(folds)
        for split, parts in repeats.items():
            values = {
                name: [v for part in parts for v in part["values"].get(name, ()) if v is not None]
                for name in findings.key_figures
            }
            spreads.append(FoldSpread(model, split, sum(len(p["names"]) for p in parts), values))
    return spreads
