"""One matcher for every convention. An image's result does not depend on the others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.counting.matching import objects, rules
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.objects import IGNORED_SHIFT, Matches, Outcomes
from ioulab.counting.matching.overlaps import Pairs, SortedObjects
from ioulab.counting.matching.tightness import tiou_credits
from ioulab.counting.tables import SampleTable

Roles = NDArray[np.uint8]

_CROWD_ROLES = {
    "absorb": rules.ABSORBING,
    "ignore": rules.OPTIONAL,
    "excuse": rules.ABSENT,
    "drop": rules.ABSENT,
    "do-not-care": rules.ABSENT,
    "group": rules.COUNTED,
    "optional-group": rules.OPTIONAL,
}
_NEARLY_ONE = 1 - 1e-10  # lets equal boxes reach a threshold of 1 despite rounding


class Decision(NamedTuple):
    """What one matching makes of the objects."""

    outcomes: Outcomes  # by detection
    is_left_out: Flags  # by detection
    roles: Roles  # by truth
    partners: Indices  # by truth: its pair at the last threshold, or -1
    overlaps: Floats  # by pair


class Matcher:
    """The objects of the same images on both sides. Overlaps are measured once for all uses."""

    def __init__(
        self,
        truth: SampleTable,
        prediction: SampleTable,
        layouts: Sequence[tuple[int, ...]],
        boundary_width: float | None = None,
    ) -> None:
        self._offsets = truth.offsets, prediction.offsets
        self._by_score = objects.by_falling_score(prediction["score"], prediction.sample_of_row)
        self.truths = SortedObjects(truth, np.arange(truth.offsets[-1]))
        self.detections = SortedObjects(prediction, self._by_score)
        self.pairs = Pairs(self.truths, self.detections, layouts, boundary_width)

    def match(self, matchings: Iterable[Matching]) -> Matches:
        true_columns = {"label": self.truths.column("label"), "size": self.truths.sizes}
        columns = {name: self.detections.column(name) for name in ("label", "score")}
        columns["size"] = self.detections.sizes - self.pairs.on_void
        for matching in matchings:
            columns[matching.key], of_truths = self._match(matching)
            true_columns |= of_truths
        return Matches(*map(SampleTable, self._offsets, (true_columns, columns)))

    def decide(self, matching: Matching) -> Decision:
        pairs, roles = self.pairs, self._roles(matching)
        is_cut, is_left_out = self._left_out(matching)
        overlaps, covered = pairs.measured(matching.overlap, matching.extra_pixel)
        is_group = self.truths.has(objects.CROWD) & (matching.crowd in ("group", "optional-group"))
        overlaps = np.where(((roles == rules.ABSORBING) | is_group)[pairs.truth], covered, overlaps)
        overlaps *= (roles != rules.ABSENT)[pairs.truth] & ~is_left_out[pairs.detection]
        if is_group.any():
            outcomes, partners = self._choose_with_groups(matching, overlaps, roles, is_group)
        else:
            outcomes, partners = self._choose(matching, overlaps, roles)

        is_excused = self._excused(matching) | is_left_out
        outcomes |= (~outcomes << IGNORED_SHIFT) * is_excused
        outcomes |= is_cut * np.uint32(objects.CUT)
        return Decision(outcomes, is_left_out, roles, partners, overlaps)

    def _match(self, matching: Matching) -> tuple[Outcomes, dict[str, NDArray[Any]]]:
        """The detections' outcomes, and the truths' columns."""
        pairs = self.pairs
        outcomes, _, roles, partners, overlaps = self.decide(matching)
        columns: dict[str, NDArray[Any]] = {matching.key: roles == rules.COUNTED}
        if len(matching.thresholds) == 1:
            partners[roles != rules.COUNTED] = -1
            for name, values in (("overlap", overlaps), ("intersection", pairs.intersections)):
                columns[f"{matching.key}_{name}"] = np.append(values, 0)[partners]
        if matching.credit == "tiou":
            found = partners >= 0
            credits = np.zeros((2, len(roles)))
            credits[:, found] = tiou_credits(pairs, partners[found], overlaps[partners[found]])
            columns[f"{matching.key}_recall"], columns[f"{matching.key}_precision"] = credits
        return outcomes, columns

    def _choose(
        self, matching: Matching, overlaps: Floats, roles: Roles
    ) -> tuple[Outcomes, Indices]:
        thresholds = _least_overlaps(matching)
        if matching.rule == "optimal":
            return self._assign(overlaps, roles, thresholds)
        if matching.rule == "best-for-truth":
            return rules.best_for_each_truth(self.pairs, overlaps, roles, thresholds)
        return rules.match_greedily(
            *(self.pairs.offsets, self.pairs.truth, overlaps, roles, thresholds),
            matching.rule != "voc",
            matching.equal_overlaps == "last",
            matching.rule == "first",
        )

    def _choose_with_groups(
        self, matching: Matching, overlaps: Floats, roles: Roles, is_group: Flags
    ) -> tuple[Outcomes, Indices]:
        """Open Images matches single objects first. The detections left over may lie in groups."""
        pairs, of_group = self.pairs, is_group[self.pairs.truth]
        outcomes, partners = self._choose(matching, overlaps * ~of_group, roles)
        for level, least in enumerate(_least_overlaps(matching)):
            hit, ignored = 1 << level, 1 << (level + IGNORED_SHIFT)
            is_spare = outcomes[pairs.detection] & (hit | ignored) == 0
            inside = overlaps * (of_group & is_spare & (overlaps >= least))
            to_groups = replace(matching, thresholds=(0.0,), rule="voc", equal_overlaps="first")
            found, group_partners = self._choose(to_groups, inside, roles)
            outcomes[pairs.detection[inside > 0]] |= ignored
            outcomes[found == 1] ^= hit | ignored
            partners[is_group] = group_partners[is_group]
        return outcomes, partners

    def _assign(
        self, overlaps: Floats, roles: Roles, thresholds: Floats
    ) -> tuple[Outcomes, Indices]:
        """Optional truths take no part, but excuse the detections that are left over."""
        pairs = self.pairs
        outcomes = np.zeros(len(self.detections), np.uint32)
        is_counted = roles[pairs.truth] == rules.COUNTED
        for level, threshold in enumerate(thresholds):
            passes = overlaps >= threshold
            gains = overlaps * (passes & is_counted)
            partners = rules.assign(pairs.offsets, pairs.detection, pairs.truth, gains, len(roles))
            outcomes[pairs.detection[partners[partners >= 0]]] |= 1 << level
            excused = pairs.detection[passes & ~is_counted]
            outcomes[excused[outcomes[excused] >> level & 1 == 0]] |= 1 << (level + IGNORED_SHIFT)
        return outcomes, partners

    def _roles(self, matching: Matching) -> Roles:
        truths = self.truths
        roles = np.full(len(truths), rules.COUNTED, np.uint8)
        roles[_is_outside(truths.areas, matching)] = rules.OPTIONAL
        if matching.difficult == "ignore":
            roles[truths.has(objects.DIFFICULT)] = rules.OPTIONAL
        if matching.crowd != "count":
            roles[truths.has(objects.CROWD)] = _CROWD_ROLES[matching.crowd]
        if matching.federated:
            roles[truths.areas <= 0] = rules.ABSENT
        if matching.min_area is not None:
            roles[truths.sizes < matching.min_area] = rules.ABSENT
        roles[truths.column("label") == objects.VOID_LABEL] = rules.ABSENT
        return roles

    def _left_out(self, matching: Matching) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """The detections that the limit cuts, and all those that take no part."""
        detections = self.detections
        is_cut = np.zeros(len(detections), bool)
        if matching.limit is not None:
            ranks = self._class_ranks if matching.limit_per == "class" else self._image_ranks
            is_cut = ranks >= matching.limit
        is_left_out = is_cut.copy()
        if matching.min_score is not None:
            is_left_out |= detections.column("score") < matching.min_score
        if matching.federated:
            is_left_out |= detections.has(objects.UNVERIFIED) | (detections.areas <= 0)
        if matching.skips_empty_images:
            is_left_out |= (np.diff(self._offsets[0]) == 0)[detections.images]
        if matching.min_area is not None:
            is_left_out |= detections.sizes <= matching.min_area
        if matching.crowd == "do-not-care":
            pairs = self.pairs
            is_inside = 2 * pairs.intersections > detections.sizes[pairs.detection]
            is_inside &= self.truths.has(objects.CROWD)[pairs.truth]
            is_left_out[pairs.detection[is_inside]] = True
        return is_cut, is_left_out

    def _excused(self, matching: Matching) -> NDArray[np.bool_]:
        """The detections that cost nothing if they match nothing."""
        pairs, detections = self.pairs, self.detections
        is_excused = _is_outside(detections.areas, matching)
        if matching.federated:
            is_excused |= detections.has(objects.NOT_EXHAUSTIVE)
        unjudged = pairs.on_void
        if matching.crowd == "excuse":
            unjudged = unjudged.copy()
            on_crowd = self._is_last_crowd[pairs.truth]
            unjudged[pairs.detection[on_crowd]] += pairs.intersections[on_crowd]
        return is_excused | (2 * unjudged > detections.sizes)

    @cached_property
    def _is_last_crowd(self) -> NDArray[np.bool_]:
        """panopticapi remembers one crowd for each class in an image: the last."""
        crowds = np.flatnonzero(self.truths.has(objects.CROWD))
        is_last = np.zeros(len(self.truths), bool)
        is_last[crowds] = np.diff(self.truths.groups[crowds], append=-1) != 0
        return is_last

    @cached_property
    def _class_ranks(self) -> Indices:
        return _ranks(self.detections.groups)

    @cached_property
    def _image_ranks(self) -> Indices:
        ranks = np.empty(len(self.detections), np.int64)
        ranks[self._by_score] = _ranks(self.detections.images)
        return ranks[self.detections.rows]


def _least_overlaps(matching: Matching) -> Floats:
    """The least overlap that passes each threshold."""
    thresholds = np.array(matching.thresholds, np.float64)
    if matching.strict:
        return np.nextafter(thresholds, 2)
    return np.clip(thresholds, np.nextafter(0, 1), _NEARLY_ONE)


def _ranks(groups: Indices) -> Indices:
    """Each row's place among the equal neighbours of a sorted array."""
    rows = np.arange(len(groups))
    return rows - np.maximum.accumulate(rows * (np.diff(groups, prepend=-1) != 0))


def _is_outside(areas: Floats, matching: Matching) -> NDArray[np.bool_]:
    if matching.area_range is None:
        return np.zeros(len(areas), bool)
    return (areas < matching.area_range[0]) | (areas > matching.area_range[1])
