"""The workers' half of scoring objects. AP ranks a whole class, so classes are the unit of work."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.conventions._sums import ExactSum
from ioulab.conventions.detection import tide
from ioulab.conventions.detection.analysis import Analysis
from ioulab.conventions.detection.confidence import (
    CALIBRATION_ERROR,
    Calibration,
    calibration_error,
    sweep_confidence,
)
from ioulab.conventions.detection.presets import ObjectConvention
from ioulab.conventions.detection.tally import MatchTally, Weighted
from ioulab.conventions.reduction import Batch, Reduced, Summary, Totals
from ioulab.conventions.scorer import SampleFigures, Values, ValuesByClass
from ioulab.counting.matching.diagnosis import ERROR_KINDS
from ioulab.counting.matching.objects import CUT, IGNORED_SHIFT, VOID_LABEL, Matches
from ioulab.counting.tables import SampleTable, numbered
from ioulab.scales import FRACTION

_OF_EACH_IMAGE = ("pq", "object-iou", "icdar-f1", "spacenet-f1")
RECALLS = np.linspace(0, 1, 101)
_MOST_CLASSES_RESAMPLED = 256  # every bucket gives each a value in every resample


@dataclass(frozen=True, eq=False)
class Bucket:
    """All the objects of some classes. The tally numbers only the classes that occur."""

    labels: Indices
    tally: MatchTally
    unweighted: Weighted
    calibration: Calibration | None = None
    mended: tide.Mended | None = None


@dataclass(frozen=True, eq=False)
class ClassRanker:
    """A `Ranker`. Each score is the ratio of its sums (name, "above") and (name, "below")."""

    conventions: Mapping[str, ObjectConvention]
    among: Mapping[str | None, Flags]  # the classes that a convention's `among` averages over
    buckets: int
    analysis: Analysis

    @property
    def ranked_names(self) -> list[str]:
        return [name for name, rule in self.conventions.items() if rule.statistic == "ap"]

    @property
    def curve_name(self) -> str | None:
        """The convention whose precision is drawn against recall: the first, at 50% if it can."""
        names = self.ranked_names
        return next(name for name in (f"{names[0]}50", *names) if name in names) if names else None

    def summarise(self, batch: Batch, observes: bool) -> Summary:
        matches, totals = Matches(**batch.load()), Totals()
        if observes:
            totals["figures"] = SampleFigures.of(batch, self._per_sample(matches), FRACTION)
        truths, detections = (
            table.divided(table["label"] % self.buckets, self.buckets)
            for table in (matches.truths, matches.detections)
        )
        return Summary(totals, list(map(Matches, truths, detections)))

    def gather(self, *members: Matches) -> Bucket:
        truths = SampleTable.joined([matches.truths for matches in members])
        detections = SampleTable.joined([matches.detections for matches in members])
        found = np.concatenate([truths["label"], detections["label"]])
        labels = numbered(found[found != VOID_LABEL])[0]
        renumbered = (_renumbered(table, labels) for table in (truths, detections))
        tally = MatchTally(Matches(*renumbered), len(labels))
        analysis, calibration, mended = self.analysis, None, None
        if analysis.has_probabilities:
            matching = self.conventions[analysis.convention].matching
            calibration = Calibration.of(tally, matching, self.among[None][labels])
        if analysis.diagnosed and analysis.has_costs:
            matches = Matches(tally.truths, tally.detections)
            mended = tide.Mended.of(matches, analysis.diagnosed, len(labels))
        unweighted = Weighted(tally)
        # This also sorts and sums the tally once, before it goes to the workers that weigh it.
        for rule in self.conventions.values():
            unweighted.per_class(rule)
        return Bucket(labels, tally, unweighted, calibration, mended)

    def rank(self, bucket: Bucket, weights: NDArray[np.integer]) -> Totals:
        """The sums under each weighting. Resampled copies of a detection rank side by side."""
        narrowest: Any = np.uint8 if weights.max(initial=0) < 256 else np.int32
        by_image = np.ascontiguousarray(weights.T, narrowest)
        is_unweighted = len(weights) == 1 and (weights == 1).all()
        weighted = bucket.unweighted if is_unweighted else Weighted(bucket.tally, by_image)
        sums = self._sums(bucket, weighted, list(self.conventions))
        for name in self._names_by_class:
            # Each class is in one bucket, and adds zeros to the columns of the others.
            among = self.among[self.conventions[name].among]
            values = np.full((len(weights), len(among)), np.nan)
            values[:, bucket.labels] = weighted.per_class(self.conventions[name]).T
            is_defined = ~np.isnan(values) & among
            sums[name, "by class"] = ExactSum({1.0: np.where(is_defined, values, 0)})
            sums[name, "defined"] = ExactSum.of(is_defined)
        if bucket.calibration:
            sums += bucket.calibration.sums(by_image)
        if bucket.mended:
            sums += bucket.mended.sums(by_image, self.among[None][bucket.labels])
        return sums

    def describe(self, bucket: Bucket) -> Totals:
        """The details of a bucket. Those by class are ((labels, values),), which add by joining."""
        tally, labels = bucket.tally, bucket.labels
        weighted, true_labels = bucket.unweighted, tally.truths["label"]
        true_objects = np.bincount(true_labels[true_labels != VOID_LABEL], minlength=len(labels))
        totals = Totals(
            truth_objects=((labels, true_objects),),
            predicted_objects=((labels, np.diff(tally.class_offsets)),),
            tied=int(np.diff(tally.ties).sum()),
        )
        for name, rule in self.conventions.items():
            totals["per class", name] = ((labels, weighted.per_class(rule)[:, 0]),)
            totals["cut", name] = int(np.count_nonzero(tally.detections[rule.matching.key] == CUT))
        for hits_first in (False, True):
            reordered = Weighted(tally, hits_first=hits_first) if len(tally.ties) else weighted
            totals["hits first", hits_first] = self._sums(bucket, reordered, self.ranked_names)
        if self.curve_name:
            totals["curves"] = Totals(self._curves(bucket, self.conventions[self.curve_name]))
        return totals + self._analysed(bucket)

    def finish(self, reduced: Reduced) -> tuple[list[Values], Totals]:
        return list(map(self._values, reduced.ranked)), reduced.totals

    def mean(self, rule: ObjectConvention, above: Floats, below: Floats) -> Floats:
        """A score from its sums. A class without any object is in no bucket, but may score 0."""
        if rule.scores_every_class:
            below = np.full_like(below, self.among[rule.among].sum())
        return ratio(above, below)

    def _values(self, sums: Mapping[Any, Floats]) -> Values:
        def ratios(names: Iterable[str]) -> Values:
            return {name: ratio(sums[name, "above"], sums[name, "below"]) for name in names}

        values = {
            name: self.mean(rule, sums[name, "above"], sums[name, "below"])
            for name, rule in self.conventions.items()
        }
        if self.analysis.has_probabilities:
            values[CALIBRATION_ERROR] = calibration_error(sums)
        if self.analysis.has_costs:
            values |= tide.as_costs(ratios(tide.DESCRIPTIONS))
        by_class = {n: ratio(sums[n, "by class"], sums[n, "defined"]) for n in self._names_by_class}
        return ValuesByClass(values, by_class)

    @property
    def _names_by_class(self) -> list[str]:
        """The conventions whose classes get intervals: those that a table of classes shows."""
        return (
            list(self.conventions)[:3] if len(self.among[None]) <= _MOST_CLASSES_RESAMPLED else []
        )

    def _analysed(self, bucket: Bucket) -> Totals:
        analysis, tally, totals = self.analysis, bucket.tally, Totals()
        among = self.among[None][bucket.labels]
        if analysis.scores:
            matching = self.conventions[analysis.convention].matching
            totals["sweep"] = sweep_confidence(
                tally, matching, analysis.scores, bucket.labels, among
            )
        if bucket.calibration:
            totals += bucket.calibration.sums(None)
        if analysis.diagnosed:
            matches = Matches(tally.truths, tally.detections)
            counts = tide.count_errors(matches, analysis.diagnosed, among, by_image=False)
            for kind, column in zip(ERROR_KINDS, counts.T, strict=True):
                totals["errors", kind] = ((bucket.labels, column),)
        return totals

    def _sums(self, bucket: Bucket, weighted: Weighted, names: list[str]) -> Totals:
        sums = Totals()
        for name in names:
            rule = self.conventions[name]
            among = self.among[rule.among][bucket.labels]
            sums[name, "above"], sums[name, "below"] = weighted.score(rule, among)
        return sums

    def _per_sample(self, matches: Matches) -> dict[str, Floats]:
        """Each figure pools the image's objects of all classes."""
        scored, images = self.among[None], len(matches.truths)
        tally, figures = MatchTally(matches, len(scored)), {}
        for name in (name for name in self.conventions if name in _OF_EACH_IMAGE):
            above, below = (
                np.bincount(terms.images, terms.values * scored[terms.labels], images)
                for terms in tally.fraction(self.conventions[name])
            )
            figures[name] = np.divide(above, below, out=np.full(images, np.nan), where=below > 0)
        if diagnosed := self.analysis.diagnosed:
            counts = tide.count_errors(matches, diagnosed, scored, by_image=True).T.astype(float)
            figures |= {
                f"{kind}-errors": column for kind, column in zip(ERROR_KINDS, counts, strict=True)
            }
        return figures

    def _curves(self, bucket: Bucket, convention: ObjectConvention) -> dict[int, Floats]:
        """The precision envelope of each class, with a row for each threshold of the matching."""
        tally, offsets = bucket.tally, bucket.tally.class_offsets
        ranked, counted = tally.ranked(convention.matching), tally.counted(convention.matching)
        truths = np.bincount(counted.labels, counted.values, tally.classes)
        levels = range(len(convention.matching.thresholds))
        curves = {}
        for label in np.flatnonzero(truths * self.among[convention.among][bucket.labels]):
            outcomes = ranked[offsets[label] : offsets[label + 1]]
            rows = np.flatnonzero(outcomes != 0)
            outcomes = outcomes[rows]
            envelopes = [_envelope(rows, outcomes >> level, truths[label]) for level in levels]
            curves[int(bucket.labels[label])] = np.array(envelopes)
        return curves


def _envelope(rows: Indices, outcomes: NDArray[np.integer], truths: float) -> Floats:
    """The greatest precision at or beyond each of `RECALLS`, at the outcomes' lowest level.

    The outcomes are those of `rows`, and all other detections are false.
    """
    is_ignored = outcomes >> IGNORED_SHIFT & 1 == 1
    ranks = (rows + 1 - np.cumsum(is_ignored))[~is_ignored & (outcomes & 1 == 1)]
    hits = np.arange(1, len(ranks) + 1)
    envelope = np.maximum.accumulate(np.append(hits / ranks, 0)[::-1])[::-1]
    return envelope[np.searchsorted(hits / truths, RECALLS)]


@np.errstate(invalid="ignore", divide="ignore")
def ratio(above: Floats, below: Floats) -> Floats:
    return above / below


def _renumbered(table: SampleTable, labels: Indices) -> SampleTable:
    places = np.full(labels.max(initial=0) + 2, VOID_LABEL, np.int32)  # the void takes the last
    places[labels] = np.arange(len(labels))
    return SampleTable(table.offsets, {**table.columns, "label": places.take(table["label"])})
