"""The workers' half of scoring objects. AP ranks a whole class, so classes are the unit of work."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.conventions.detection.presets import ObjectConvention
from ioulab.conventions.detection.tally import MatchTally, Weighted
from ioulab.conventions.reduction import Batch, Reduced, Summary, Totals
from ioulab.conventions.scorer import SampleFigures, Values
from ioulab.counting.matching.objects import CUT, IGNORED_SHIFT, VOID_LABEL, Matches
from ioulab.counting.tables import SampleTable
from ioulab.scales import FRACTION

RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, eq=False)
class Bucket:
    """All the objects of some classes. The tally numbers only the classes that occur."""

    labels: Indices
    tally: MatchTally


@dataclass(frozen=True, eq=False)
class ClassRanker:
    """A `Ranker`. Each score is the ratio of its sums (name, "above") and (name, "below")."""

    conventions: Mapping[str, ObjectConvention]
    among: Mapping[str | None, Flags]  # the classes that a convention's `among` averages over
    buckets: int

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
        tables = (matches.truths, matches.detections)
        members = [
            Matches(*(table.where(table["label"] % self.buckets == bucket) for table in tables))
            for bucket in range(self.buckets)
        ]
        return Summary(totals, members)

    def gather(self, *members: Matches) -> Bucket:
        truths = SampleTable.joined([own.truths for own in members])
        detections = SampleTable.joined([own.detections for own in members])
        labels = np.setdiff1d(np.concatenate([truths["label"], detections["label"]]), VOID_LABEL)
        renumbered = (_renumbered(table, labels) for table in (truths, detections))
        tally = MatchTally(Matches(*renumbered), len(labels))
        tally.prepare(self.conventions.values())
        return Bucket(labels, tally)

    def rank(self, bucket: Bucket, weights: NDArray[np.integer]) -> Totals:
        """The copies of a detection are ranked side by side."""
        narrowest: Any = np.uint8 if weights.max(initial=0) < 256 else np.int32
        by_image = np.ascontiguousarray(weights.T, narrowest)
        return self._sums(bucket, Weighted(bucket.tally, by_image), list(self.conventions))

    def describe(self, bucket: Bucket) -> Totals:
        """Tuples hold (classes, their values), since no other bucket has those classes."""
        tally, labels = bucket.tally, bucket.labels
        once = np.ones((len(tally.truths), 1), np.uint8)
        weighted, true_labels = Weighted(tally, once), tally.truths["label"]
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
            reordered = Weighted(tally, once, hits_first) if len(tally.ties) else weighted
            totals["hits first", hits_first] = self._sums(bucket, reordered, self.ranked_names)
        if self.curve_name:
            totals["curves"] = Totals(self._curves(bucket, self.conventions[self.curve_name]))
        return totals

    def finish(self, reduced: Reduced) -> tuple[list[Values], Totals]:
        values = [
            {name: ratio(sums[name, "above"], sums[name, "below"]) for name in self.conventions}
            for sums in reduced.ranked
        ]
        return values, reduced.totals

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
        for name in (name for name in self.conventions if name in ("pq", "object-iou")):
            above, below = (
                np.bincount(terms.images, terms.values * scored[terms.labels], images)
                for terms in tally.fraction(self.conventions[name])
            )
            figures[name] = np.divide(above, below, out=np.full(images, np.nan), where=below > 0)
        return figures

    def _curves(self, bucket: Bucket, convention: ObjectConvention) -> dict[int, Floats]:
        """The precision envelope of each class at the convention's first threshold."""
        tally, offsets = bucket.tally, bucket.tally.class_offsets
        bits = tally.ranked(convention.matching) >> convention.levels[0]
        counted = tally.counted(convention.matching)
        truths = np.bincount(counted.labels, counted.values, tally.classes)
        curves = {}
        for label in np.flatnonzero(truths * self.among[convention.among][bucket.labels]):
            outcomes = bits[offsets[label] : offsets[label + 1]]
            ranks = np.flatnonzero(outcomes[outcomes >> IGNORED_SHIFT & 1 == 0] & 1) + 1
            hits = np.arange(1, len(ranks) + 1)
            envelope = np.maximum.accumulate(np.append(hits / ranks, 0)[::-1])[::-1]
            curve = envelope[np.searchsorted(hits / truths[label], RECALLS)]
            curves[int(bucket.labels[label])] = curve
        return curves


@np.errstate(invalid="ignore", divide="ignore")
def ratio(above: Floats, below: Floats) -> Floats:
    return above / below


def _renumbered(table: SampleTable, labels: Indices) -> SampleTable:
    is_void = table["label"] == VOID_LABEL
    label = np.where(is_void, VOID_LABEL, np.searchsorted(labels, table["label"]))
    return SampleTable(table.offsets, {**table.columns, "label": label.astype(np.int32)})
