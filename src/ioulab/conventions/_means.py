"""Ratios and their means, with the rules for what is empty or undefined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats
from ioulab.config.conventions import Convention


def divide(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """Divide, with 0/0 as 0. The caller must keep track of which entries those were."""
    return top / (bottom + (bottom == 0))


def row_sums(values: NDArray[Any]) -> Floats:
    """Summed left to right, so that a row's result depends neither on layout nor on other rows."""
    return np.cumsum(values, axis=-1, dtype=np.float64)[..., -1]


class Mean(NamedTuple):
    """A mean not yet divided. With no weight it is empty; with a NaN total, undefined."""

    total: NDArray[Any]
    weight: NDArray[Any]

    def including(self, fill: str | float, weight: NDArray[Any]) -> "Mean":
        """Add members of that weight, which all score `fill`; with "skip", add none."""
        if fill == "skip":
            return self
        return Mean(
            self.total + np.where(weight > 0, float(fill) * weight, 0), self.weight + weight
        )

    def member(self, empty: str | float) -> "Mean":
        """This mean as one item of an outer mean. `empty` is its score if it has no members."""
        has_weight = self.weight > 0
        return Mean(divide(self.total, self.weight), has_weight).including(empty, ~has_weight)

    def where(self, kept: Flags) -> "Mean":
        return Mean(np.where(kept, self.total, 0), self.weight * kept)

    def values(self) -> Floats:
        return np.where(self.weight > 0, divide(self.total, self.weight), np.nan)


class Ratios(NamedTuple):
    score: Floats  # 0 unless counted
    counted: Flags
    present: Flags  # not 0/0

    def mean(self, absent: str | float) -> Mean:
        return Mean(self.score, self.counted).including(absent, ~self.present)


def ratios(rule: Convention, columns: Sequence[NDArray[Any]]) -> Ratios:
    """The ratio of each cell of a tally's columns, or of their sums."""
    hits, truth, predicted, *further = columns
    if rule.support == "contour":
        return _contour_ratios(rule, hits, truth, predicted, *further)
    if rule.measure == "recall":
        top, bottom = hits, truth
    elif rule.measure == "precision":
        top, bottom = hits, predicted
    elif rule.measure == "dice":
        top, bottom = 2 * hits, truth + predicted
    else:
        top, bottom = hits, truth + predicted - hits
    score, present = divide(top, bottom + rule.union_epsilon), bottom > 0
    if further:  # PixIoU's two sums of distances
        missed, false = further
        score = np.where(truth > 0, divide(truth - missed, truth + false) + score - 1, 0)
    needs_truth = rule.predicted_only == "skip" or bool(further)
    counted = present & (truth > 0) if needs_truth else present
    return _with_pass_mark(rule, score, counted, present)


def _contour_ratios(rule: Convention, *columns: NDArray[Any]) -> Ratios:
    """Contours match within a tolerance, so each side has its own count of matched pixels."""
    true_matched, truth, predicted, predicted_matched = columns
    recall, precision = divide(true_matched, truth), divide(predicted_matched, predicted)
    score, present = {
        "recall": (recall, truth > 0),
        "precision": (precision, predicted > 0),
        "dice": (divide(2 * precision * recall, precision + recall), truth + predicted > 0),
    }[rule.measure]
    counted = present & (truth > 0) if rule.predicted_only == "skip" else present
    return _with_pass_mark(rule, score, counted, present)


def _with_pass_mark(rule: Convention, score: Floats, counted: Flags, present: Flags) -> Ratios:
    if rule.pass_mark is not None:
        score = (score > rule.pass_mark).astype(np.float64)
    return Ratios(score, counted, present)
