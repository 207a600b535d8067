"""What became of each object under one matching, and why.

The kinds of error are those of TIDE (Bolya et al., ECCV 2020). Telling them apart needs the
overlaps between objects of different classes, which no score does.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.counting.matching import rules
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.matcher import Matcher
from ioulab.counting.matching.objects import IGNORED_SHIFT, Matches
from ioulab.counting.matching.overlaps import SortedObjects
from ioulab.counting.tables import SampleTable

ERROR_KINDS = ("class", "location", "both", "duplicate", "background", "missed")
CLASS, LOCATION, BOTH, DUPLICATE, BACKGROUND, MISSED = range(len(ERROR_KINDS))
NO_ERROR = -1
NOBODY = -1  # in place of a row of the other side
# A detection that overlaps no truth by more than this lies on the background.
BACKGROUND_OVERLAP = 0.1


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One side's objects, in the matcher's order."""

    is_matched: Flags
    is_wrong: Flags  # a false detection or a lost truth; an ignored object is neither
    # An ignored detection has the error that it would have had, since mending may make it a hit.
    error: NDArray[np.int8]
    partner: Indices  # its match, or else the object that explains its error
    overlap: Floats  # with that partner


class Diagnosis:
    """The objects of some images under a matching with one threshold."""

    def __init__(self, matcher: Matcher, matching: Matching) -> None:
        (self._threshold,) = matching.thresholds
        self.matcher, self._matching = matcher, matching
        self._decision = decision = matcher.decide(matching)
        self._is_counted = decision.roles == rules.COUNTED
        self._found = np.flatnonzero(self._is_counted & (decision.partners >= 0))
        self._is_lost = self._is_counted & (decision.partners < 0)
        self._is_ignored = decision.outcomes >> IGNORED_SHIFT & 1 == 1
        self._is_hit = ~self._is_ignored & (decision.outcomes & 1 == 1)

    @cached_property
    def detections(self) -> Verdicts:
        (same, on_same), (other, on_other) = self._closest(True), self._closest(False)
        threshold = self._threshold
        tests = {  # the first that holds decides
            NO_ERROR: self._is_hit | self._decision.is_left_out,
            LOCATION: (on_same >= BACKGROUND_OVERLAP) & (on_same <= threshold),
            CLASS: on_other >= threshold,
            DUPLICATE: on_same >= threshold,
            BACKGROUND: np.maximum(on_same, on_other) <= BACKGROUND_OVERLAP,
        }
        error = np.select(list(tests.values()), list(tests), BOTH).astype(np.int8)
        by_class = [np.isin(error, (LOCATION, DUPLICATE)), np.isin(error, (CLASS, BOTH))]
        partner = np.select(by_class, [same, other], NOBODY)
        overlap = np.select(by_class, [on_same, on_other], 0.0)
        pairs = self._decision.partners[self._found]
        hits = self.matcher.pairs.detection[pairs]
        partner[hits], overlap[hits] = self._found, self._decision.overlaps[pairs]
        return Verdicts(self._is_hit, ~self._is_hit & ~self._is_ignored, error, partner, overlap)

    @cached_property
    def truths(self) -> Verdicts:
        """A lost truth has the error of the detection that mending would match it with."""
        detections = self.detections
        error = np.where(self._is_lost, MISSED, NO_ERROR).astype(np.int8)
        partner, overlap = np.full(len(error), NOBODY), np.zeros(len(error))
        for rows in (np.flatnonzero(self._is_hit), self._mendable):
            truths = detections.partner[rows]
            error[truths], overlap[truths] = detections.error[rows], detections.overlap[rows]
            partner[truths] = rows
        return Verdicts(self._is_counted & ~self._is_lost, self._is_lost, error, partner, overlap)

    @property
    def sides(self) -> dict[str, tuple[SortedObjects, Verdicts]]:
        return {
            "truth": (self.matcher.truths, self.truths),
            "prediction": (self.matcher.detections, self.detections),
        }

    @cached_property
    def best_overlaps(self) -> dict[str, Floats]:
        """By side, as in SpaceNet's IoU of each building, which a near miss has too.

        A detection has its overlap with the closest truth that no earlier detection took. A truth
        has the greatest overlap of the detections to which it was that closest one.
        """
        pairs, decision = self.matcher.pairs, self._decision
        taken_by = np.append(pairs.detection, len(pairs.detections))[decision.partners]
        is_free = self._is_counted[pairs.truth] & (taken_by[pairs.truth] >= pairs.detection)
        overlaps = np.where(is_free, decision.overlaps, 0)
        order = np.lexsort((-overlaps, pairs.detection))
        best = order[_starts(pairs.detection[order])]
        of_truths, of_detections = np.zeros(len(pairs.truths)), np.zeros(len(pairs.detections))
        np.maximum.at(of_truths, pairs.truth[best], overlaps[best])
        of_detections[pairs.detection[best]] = overlaps[best]
        return {"truth": of_truths, "prediction": of_detections}

    def added_to(self, matches: Matches) -> Matches:
        """With the columns from which the cost of each kind of error follows."""
        is_mendable = np.zeros(len(self._is_hit), bool)
        is_mendable[self._mendable] = True
        scores = np.append(self.matcher.detections.column("score"), 0)
        of_truths = {"error": self.truths.error, "partner_score": scores[self.truths.partner]}
        of_detections = {"error": self.detections.error, "mendable": is_mendable}
        return Matches(
            _extended(matches.truths, of_truths), _extended(matches.detections, of_detections)
        )

    def confusions(self) -> tuple[Indices, Indices]:
        """The true and the predicted class of each match, with NOBODY for the background.

        What the matching leaves over is matched once more, whatever the classes.
        """
        detection, truth, overlaps = self._neighbours
        is_false = ~self._is_hit & ~self._is_ignored
        is_open = is_false[detection] & self._is_lost[truth] & (overlaps >= self._threshold)
        offsets = np.searchsorted(detection, np.arange(len(is_false) + 1))
        pairs = rules.assign(offsets, detection, truth, overlaps * is_open, len(self._is_lost))
        partners = np.append(detection, NOBODY)[pairs]
        partners[self._found] = self.matcher.pairs.detection[self._decision.partners[self._found]]
        labels = self.matcher.detections.column("label")
        is_false[partners[partners != NOBODY]] = False
        spare = np.flatnonzero(is_false)
        true_labels = self.matcher.truths.column("label")[self._is_counted]
        taken_for = np.append(labels, NOBODY)[partners[self._is_counted]]
        true = np.append(true_labels, np.full(len(spare), NOBODY))
        return true, np.append(taken_for, labels[spare])

    @cached_property
    def _neighbours(self) -> tuple[Indices, Indices, Floats]:
        """Detections with each counted truth of any class that they meet, the closest first."""
        pairs = self.matcher.pairs.of_any_class()
        overlaps = pairs.measured(self._matching.overlap, self._matching.extra_pixel)[0]
        kept = np.flatnonzero((overlaps > 0) & self._is_counted[pairs.truth])
        detection, truth, overlaps = pairs.detection[kept], pairs.truth[kept], overlaps[kept]
        order = np.lexsort((self.matcher.truths.rows[truth], -overlaps, detection))
        return detection[order], truth[order], overlaps[order]

    def _closest(self, of_its_class: bool) -> tuple[Indices, Floats]:
        """Each detection's closest truth of its own class, or of another, and their overlap."""
        detection, truth, overlaps = self._neighbours
        labels, true_labels = (
            side.column("label") for side in (self.matcher.detections, self.matcher.truths)
        )
        pairs = np.flatnonzero((labels[detection] == true_labels[truth]) == of_its_class)
        first = pairs[_starts(detection[pairs])]
        closest, overlap = np.full(len(labels), NOBODY), np.zeros(len(labels))
        closest[detection[first]], overlap[detection[first]] = truth[first], overlaps[first]
        return closest, overlap

    @cached_property
    def _mendable(self) -> Indices:
        """For each lost truth, its most confident detection of a wrong class or place, if any."""
        verdicts, side = self.detections, self.matcher.detections
        rows = np.flatnonzero(np.isin(verdicts.error, (CLASS, LOCATION)))
        rows = rows[self._is_lost[verdicts.partner[rows]]]
        order = np.lexsort((side.rows[rows], -side.column("score")[rows], verdicts.partner[rows]))
        return rows[order][_starts(verdicts.partner[rows[order]])]


def _starts(values: Indices) -> Flags:
    """Whether each value differs from the one before it."""
    return np.diff(values, prepend=-1) != 0


def _extended(table: SampleTable, columns: dict[str, NDArray[Any]]) -> SampleTable:
    return SampleTable(table.offsets, {**table.columns, **columns})
