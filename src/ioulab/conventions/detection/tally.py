"""One model's matches, arranged so that any convention is cheap under any weighting."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.conventions._sums import ExactSum
from ioulab.conventions.detection import kernels
from ioulab.conventions.detection.kernels import ImageWeights
from ioulab.conventions.detection.presets import ObjectConvention
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.objects import IGNORED_SHIFT, Matches, Outcomes, by_falling_score
from ioulab.counting.tables import SampleTable

_METHODS = {
    "101-point": (kernels.SAMPLED, 100),
    "101-point-float32": (kernels.SAMPLED_FLOAT32, 100),
    "11-point": (kernels.SAMPLED, 10),
    "all-point": (kernels.EXACT, 1),
    "trapezoid": (kernels.TRAPEZOID, 100),
    "trapezoid-ramp": (kernels.TRAPEZOID_RAMP, 100),
}
POOLED_STATISTICS = ("object-iou", "pooled-iou")  # one ratio over all classes, not a mean of ratios


@dataclass(frozen=True, eq=False)
class Terms:
    """Values to add up, each with its image and class."""

    images: Indices
    labels: Indices
    values: Floats

    @classmethod
    def of(cls, *parts: tuple[SampleTable, NDArray[Any]]) -> "Terms":
        """The non-zero values of some tables' rows, summed within each image and class."""
        summed = [
            kernels.summed_by_image_and_class(table.offsets, table["label"], values.astype(float))
            for table, values in parts
        ]
        return cls(*map(np.concatenate, zip(*summed, strict=True)))

    @classmethod
    def mean_of_ratios(
        cls, fractions: Sequence[tuple["Terms", "Terms"]]
    ) -> tuple["Terms", "Terms"]:
        """Each image and class scores the mean of its ratios, and counts once."""
        places = [[t.images << 32 | t.labels for t in fraction] for fraction in fractions]
        cases = np.unique(np.concatenate([below for _, below in places]))
        ratios = np.zeros(len(cases))
        for fraction, of_sides in zip(fractions, places, strict=True):
            above, below = (
                np.bincount(np.searchsorted(cases, place), terms.values, len(cases))
                for terms, place in zip(fraction, of_sides, strict=True)
            )
            ratios += above / np.where(below > 0, below, 1)
        where = cases >> 32, cases & 0xFFFFFFFF
        return cls(*where, ratios / len(fractions)), cls(*where, np.ones(len(cases)))


class _Remembering:
    def __init__(self) -> None:
        self._remembered: dict[Hashable, Any] = {}

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._remembered:
            self._remembered.setdefault(key, compute())  # another thread may have been first
        return self._remembered[key]


class MatchTally(_Remembering):
    """The sorted matches and their sums, which every weighting of the images shares."""

    def __init__(self, matches: Matches, classes: int) -> None:
        super().__init__()
        self.truths, self.detections, self.classes = matches.truths, matches.detections, classes

    def extend(self, matches: Matches) -> None:
        """Take in further matchings of the same objects."""
        self.truths, self.detections = (
            SampleTable(old.offsets, {**more.columns, **old.columns})
            for old, more in ((self.truths, matches.truths), (self.detections, matches.detections))
        )

    @cached_property
    def order(self) -> Indices:
        """Detections by class and falling score. Ties keep the order of images and of files."""
        return by_falling_score(self.detections["score"], self.detections["label"])

    @cached_property
    def class_offsets(self) -> Indices:
        counts = np.bincount(self.detections["label"], minlength=self.classes)
        return np.concatenate([[0], np.cumsum(counts)])

    @cached_property
    def ranked_images(self) -> NDArray[np.int32]:
        return self.detections.sample_of_row[self.order].astype(np.int32)

    @cached_property
    def ties(self) -> Indices:
        """The start and the end of each run of equal scores within a class."""
        scores = self.detections["score"][self.order]
        continues = np.zeros(len(scores) + 1, np.int8)
        continues[1:-1] = scores[1:] == scores[:-1]
        continues[self.class_offsets] = 0
        edges = np.diff(continues)
        return np.stack([np.flatnonzero(edges > 0), np.flatnonzero(edges < 0) + 1], 1)

    @cached_property
    def detected(self) -> Terms:
        return Terms.of((self.detections, np.ones(self.detections.offsets[-1], bool)))

    def ranked(self, matching: Matching) -> Outcomes:
        return self._once(matching, lambda: self.detections[matching.key].take(self.order))

    def counted(self, matching: Matching) -> Terms:
        key = ("counted", matching)
        return self._once(key, lambda: Terms.of((self.truths, self.truths[matching.key])))

    def fraction(self, convention: ObjectConvention) -> tuple[Terms, Terms]:
        """The terms of the numerator and of the denominator, for every statistic but AP."""
        key = (convention.matching, convention.statistic, convention.at)
        return self._once(key, lambda: self._fraction(convention))

    def _fraction(self, convention: ObjectConvention) -> tuple[Terms, Terms]:
        truths, detections, matching = self.truths, self.detections, convention.matching
        outcomes, is_counted = detections[matching.key], truths[matching.key]
        if convention.statistic in ("precision", "f1") or matching.credit != "match":
            return self._credited(convention)
        if convention.statistic == "recall":
            levels = sum(1 << level for level in convention.levels)
            hits = np.bitwise_count(outcomes & ~(outcomes >> IGNORED_SHIFT) & levels)
            return Terms.of((detections, hits)), Terms.of(
                (truths, is_counted * len(convention.levels))
            )
        if convention.statistic == "cell-accuracy":
            return self._hits_and_objects(matching, convention.levels)
        if convention.statistic == "cell-ap":
            by_level = [self._hits_and_objects(matching, [level]) for level in convention.levels]
            return Terms.mean_of_ratios(by_level)
        takes_part = outcomes >> IGNORED_SHIFT & 1 == 0
        overlaps = truths[f"{matching.key}_overlap"]
        if convention.statistic == "aji":
            shared = truths[f"{matching.key}_intersection"]
            unions = np.rint(shared / np.where(overlaps > 0, overlaps, 1))
            below = Terms.of(
                (truths, np.where(overlaps > 0, unions, truths["size"] * is_counted)),
                (detections, detections["size"] * (takes_part & (outcomes & 1 == 0))),
            )
            return Terms.mean_of_ratios([(Terms.of((truths, shared)), below)])
        if convention.statistic == "pooled-iou":
            shared = truths[f"{matching.key}_intersection"]
            return Terms.of((truths, shared)), Terms.of(
                (truths, truths["size"] * is_counted - shared),
                (detections, detections["size"] * takes_part),
            )
        above = Terms.of((truths, overlaps > 0 if convention.statistic == "rq" else overlaps))
        if convention.statistic == "object-iou":
            return above, self.counted(matching)
        if convention.statistic == "sq":
            return above, Terms.of((truths, overlaps > 0))
        return above, Terms.of((truths, is_counted / 2), (detections, takes_part / 2))

    def _credited(self, convention: ObjectConvention) -> tuple[Terms, Terms]:
        """Precision, recall or F1 at one threshold. `per_class` completes TIoU's F1."""
        truths, detections, matching = self.truths, self.detections, convention.matching
        overlaps, statistic = truths[f"{matching.key}_overlap"], convention.statistic
        credits = overlaps > 0 if matching.credit == "match" else overlaps
        if matching.credit == "tiou" and statistic != "f1":
            credits = truths[f"{matching.key}_{statistic}"]
        share_of_truths = {"recall": 1.0, "f1": 0.5, "precision": 0.0}[statistic]
        takes_part = detections[matching.key] >> IGNORED_SHIFT & 1 == 0
        return Terms.of((truths, credits)), Terms.of(
            (truths, truths[matching.key] * share_of_truths),
            (detections, takes_part * (1 - share_of_truths)),
        )

    def _hits_and_objects(self, matching: Matching, levels: Sequence[int]) -> tuple[Terms, Terms]:
        """TP, and TP + FP + FN, each summed over those thresholds."""
        outcomes, chosen = self.detections[matching.key], sum(1 << level for level in levels)
        takes_part = ~(outcomes >> IGNORED_SHIFT) & chosen
        hits, false = (np.bitwise_count(takes_part & bits) for bits in (outcomes, ~outcomes))
        truths = self.truths[matching.key] * len(levels)
        return Terms.of((self.detections, hits)), Terms.of(
            (self.truths, truths), (self.detections, false)
        )


class Weighted(_Remembering):
    """The figures under some weightings of the images, which are the columns of `weights`.

    Without weights, every image counts once. Only then can `hits_first` reorder tied detections
    for the best or the worst.
    """

    def __init__(
        self, tally: MatchTally, weights: ImageWeights | None = None, hits_first: bool | None = None
    ) -> None:
        super().__init__()
        self._tally, self._weights, self._hits_first = tally, weights, hits_first

    def score(
        self, convention: ObjectConvention, among: NDArray[np.bool_]
    ) -> tuple[ExactSum, ExactSum]:
        """The numerator and denominator, summed over the chosen classes, for each weighting."""
        if convention.scores_every_class:
            per_class = self.per_class(convention)[among]
            parts = [per_class, np.ones(per_class.shape)]
        elif convention.statistic in POOLED_STATISTICS:
            parts = [self._sums(terms)[among] for terms in self._tally.fraction(convention)]
        else:
            per_class = self.per_class(convention)[among]
            parts = [np.where(np.isnan(per_class), 0, per_class), ~np.isnan(per_class)]
        above, below = (ExactSum.of(part).mapped(lambda x: x.sum(0)) for part in parts)
        return above, below

    @np.errstate(invalid="ignore", divide="ignore")
    def per_class(self, convention: ObjectConvention) -> Floats:
        if convention.statistic == "ap":
            key = (convention.matching, convention.integration)
            by_level = self._once(key, lambda: self._average_precisions(convention))
            has_truth = self._sums(self._tally.counted(convention.matching)) > 0
            return np.where(
                has_truth, by_level[:, convention.levels].mean(1), self._fill(convention)
            )
        above, below = map(self._sums, self._tally.fraction(convention))
        if convention.statistic == "sq":  # 0, not undefined, for a class with only errors
            quality = self.per_class(convention.changed(statistic="pq"))
            return np.where(below > 0, above / below, quality)
        if convention.statistic == "precision":  # 0 for a class whose truths were all missed
            has_truth = self._sums(self._tally.counted(convention.matching)) > 0
            return np.where((below == 0) & has_truth, 0, above / below)
        if convention.statistic == "f1" and convention.matching.credit == "tiou":
            recall = self.per_class(convention.changed(statistic="recall"))
            precision = self.per_class(convention.changed(statistic="precision"))
            return np.where(above > 0, 2 / (1 / recall + 1 / precision), above / below)
        return above / below

    def _fill(self, convention: ObjectConvention) -> Floats | float:
        """The AP of each class if it has no truth."""
        if convention.without_truth == "nan-if-detected":
            return np.where(self._sums(self._tally.detected) > 0, np.nan, 0)
        return 0.0 if convention.without_truth == "zero" else np.nan

    def _sums(self, terms: Terms) -> Floats:
        arguments = (terms.images, terms.labels, terms.values, self._weights, self._tally.classes)
        return self._once(terms, lambda: kernels.weighted_sums(*arguments))

    def _average_precisions(self, convention: ObjectConvention) -> Floats:
        tally, matching = self._tally, convention.matching
        outcomes, levels = tally.ranked(matching), len(matching.thresholds)
        if self._hits_first is not None:
            outcomes = kernels.reordered_ties(outcomes, tally.ties, levels, self._hits_first)
        truths = self._sums(tally.counted(matching))
        return kernels.average_precisions(
            *(tally.class_offsets, tally.ranked_images, outcomes, truths, self._weights, levels),
            *_METHODS[convention.integration],
        )
