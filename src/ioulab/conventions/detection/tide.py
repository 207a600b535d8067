"""What each kind of error costs: the AP that mending it alone would gain, as `tidecv` has it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ioulab.array_types import Flags, Floats, Indices
from ioulab.conventions._sums import ExactSum
from ioulab.conventions.detection import kernels
from ioulab.conventions.detection.kernels import ImageWeights
from ioulab.conventions.detection.tally import Terms
from ioulab.conventions.reduction import Totals
from ioulab.conventions.scorer import Description, Values
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.diagnosis import CLASS, ERROR_KINDS, MISSED, NO_ERROR
from ioulab.counting.matching.objects import IGNORED_SHIFT, VOID_LABEL, Matches, Outcomes
from ioulab.counting.tables import SampleTable
from ioulab.scales import ERROR_FRACTION

BASE = "tide-ap50"
_COSTS = {
    "tide-class": "detections that fit a truth of another class",
    "tide-location": "detections of the right class that fit too loosely",
    "tide-both": "detections of the wrong class that also fit too loosely",
    "tide-duplicate": "further detections of a truth that is already found",
    "tide-background": "detections on the background",
    "tide-missed": "truths that no detection comes near",
    "tide-false-positives": "all false positives",
    "tide-false-negatives": "all false negatives",
}
# Each of these ranks the same truths, and so takes one bit of the outcomes.
_LEVELS = (BASE, *(f"tide-{kind}" for kind in ERROR_KINDS[:MISSED]), "tide-false-positives")
_HIT, _FALSE, _GONE = 1, 0, 1 << IGNORED_SHIFT
_TOOL = "tidecv 1.0.1"

DESCRIPTIONS = {
    BASE: Description(
        "the AP at IoU 0.5 from which the costs of errors are measured, in which a class that is "
        "only predicted scores 0",
        "mean over true or predicted classes of the area under max precision",
        tool=_TOOL,
        is_convention=False,
    ),
    **{
        name: Description(
            f"the AP at IoU 0.5 that is lost to {errors}",
            f"max(0, AP with those errors mended − {BASE})",
            tool=_TOOL,
            is_convention=False,
            scale=ERROR_FRACTION,
        )
        for name, errors in _COSTS.items()
    },
}


@dataclass(frozen=True, eq=False)
class Mended:
    """The ranked detections of some classes, as they would be with each kind of error mended."""

    class_offsets: Indices
    images: kernels.Counts
    outcomes: Outcomes  # with a level for each of `_LEVELS`
    present: Mapping[str, Terms]  # the detections that keep a class in each level's mean
    truths: Mapping[str, Terms]  # for the base, and for the two mendings that remove truths

    @classmethod
    def of(cls, matches: Matches, matching: Matching, classes: int) -> "Mended":
        truths, detections = matches.truths, matches.detections
        # Mending a wrong class moves a detection to its truth's class, so the truth brings it.
        moved = truths.where(truths["error"] == CLASS)
        arrivals = _packed([np.full(len(moved["label"]), _HIT if name == "tide-class" else _GONE)
                            for name in _LEVELS])  # fmt: skip
        levels = _mended_outcomes(detections, matching)
        present = {
            n: Terms.of((detections, o != _GONE)) for n, o in zip(_LEVELS, levels, strict=True)
        }
        labels = np.append(detections["label"], moved["label"])
        images = np.append(detections.sample_of_row, moved.sample_of_row)
        order = np.lexsort(
            (images, -np.append(detections["score"], moved["partner_score"]), labels)
        )
        is_counted = truths[matching.key]
        remaining = {
            BASE: is_counted,
            "tide-missed": is_counted & (truths["error"] != MISSED),
            "tide-false-negatives": is_counted & (truths["error"] == NO_ERROR),
        }
        return cls(
            np.searchsorted(labels[order], np.arange(classes + 1)),
            images[order].astype(np.int32),
            np.append(_packed(levels), arrivals)[order],
            present,
            {name: Terms.of((truths, kept)) for name, kept in remaining.items()},
        )

    def sums(self, weights: ImageWeights, among: Flags) -> Totals:
        """Each AP's sum over those classes, and their number, for each weighting."""

        def weighed(terms: Terms) -> Floats:
            arguments = (terms.images, terms.labels, terms.values, weights, len(among))
            return kernels.weighted_sums(*arguments)

        is_predicted = {name: weighed(terms) > 0 for name, terms in self.present.items()}
        # TIDE ranks false positives last, and does not remove them.
        is_predicted["tide-false-positives"] = is_predicted[BASE]
        sums = Totals()
        for mending, terms in self.truths.items():
            names, truths = _LEVELS if mending == BASE else (mending,), weighed(terms)
            precisions = kernels.average_precisions(
                *(self.class_offsets, self.images, self.outcomes, truths, weights, len(names)),
                *(kernels.SAMPLED_EXACTLY, 100),
            )
            for level, name in enumerate(names):
                is_in_mean = (truths > 0) | is_predicted.get(name, is_predicted[BASE])
                for side, part in (("above", precisions[:, level]), ("below", is_in_mean)):
                    sums[name, side] = ExactSum.of(part[among]).mapped(lambda x: x.sum(0))
        return sums


def as_costs(precisions: Values) -> Values:
    """The base, and each mended AP as its gain."""
    gains = {name: np.maximum(precisions[name] - precisions[BASE], 0) for name in _COSTS}
    return {BASE: precisions[BASE], **gains}


def count_errors(matches: Matches, matching: Matching, scored: Flags, *, by_image: bool) -> Indices:
    """How many errors of each kind (columns) each class, or each image, has."""
    truths, detections = matches.truths, matches.detections
    counts = np.zeros((len(truths) if by_image else len(scored), len(ERROR_KINDS)), np.int64)
    is_false = detections[matching.key] & (_GONE | _HIT) == _FALSE
    is_missed = (truths["error"] == MISSED) & (truths["label"] != VOID_LABEL)
    for table, is_error in ((detections, is_false), (truths, is_missed)):
        rows = np.flatnonzero(is_error & np.append(scored, False)[table["label"]])
        owners = table.sample_of_row if by_image else table["label"]
        np.add.at(counts, (owners[rows], table["error"][rows]), 1)
    return counts


def _mended_outcomes(detections: SampleTable, matching: Matching) -> list[Indices]:
    outcomes = detections[matching.key]
    base = np.where(outcomes & _GONE, _GONE, outcomes & _HIT)
    levels = [base]
    for kind in range(MISSED):
        mended = np.where(detections["mendable"] & (kind != CLASS), _HIT, _GONE)
        levels.append(np.where(detections["error"] == kind, mended, base))
    return [*levels, np.where(base == _FALSE, _GONE, base)]


def _packed(levels: list[Indices]) -> Outcomes:
    return np.bitwise_or.reduce([bits.astype(np.uint32) << at for at, bits in enumerate(levels)])
