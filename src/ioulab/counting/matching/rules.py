"""The rules that pick matches among the pairs of objects that intersect.

Detections come in order of falling score within each image and class, and the candidates of
detection `d` are the pairs `offsets[d]:offsets[d + 1]`, in the order of their truths. A pair with
overlap 0 is no candidate.
"""

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel
from ioulab.counting.matching.objects import IGNORED_SHIFT
from ioulab.counting.matching.overlaps import Pairs

# What a truth is to the detections.
COUNTED = 0
OPTIONAL = 1  # neither needed nor penalised
ABSORBING = 2  # optional, and never used up
ABSENT = 3


@kernel
def match_greedily(
    offsets: Indices,
    truth_of_pair: Indices,
    overlaps: Floats,
    roles: NDArray[np.uint8],
    thresholds: Floats,
    seeks_free_truth: bool,
    last_wins: bool,
    takes_first: bool,
) -> tuple[NDArray[np.uint32], Indices]:
    """Each detection's outcome, and each truth's pair (or -1) at the last threshold.

    COCO seeks the best free truth, and an optional one only failing that. VOC looks at the best
    truth of all, and gives up if it is taken. ICDAR gives each truth in turn the first free
    detection, which makes the same pairs as giving each detection the first free truth.
    """
    outcomes = np.zeros(len(offsets) - 1, np.uint32)
    partners = np.full(len(roles), -1, np.int64)
    used_up = np.zeros(len(roles), np.int64)  # with a bit for each threshold, as the sets below
    last_level, lowest = 1 << (len(thresholds) - 1), min(thresholds)
    for detection in range(len(outcomes)):
        first, stop = offsets[detection], offsets[detection + 1]
        decided = 0
        # Each round takes the best candidate that still fits some threshold, for all those at once.
        while True:
            best, best_tier, best_levels = -1, ABSENT, 0
            for pair in range(first, stop):
                if overlaps[pair] < lowest:
                    continue
                truth, levels = truth_of_pair[pair], 0
                for level in range(len(thresholds)):
                    levels |= (overlaps[pair] >= thresholds[level]) << level
                levels &= ~(decided | used_up[truth]) if seeks_free_truth else ~decided
                tier = OPTIONAL if seeks_free_truth and roles[truth] != COUNTED else COUNTED
                if levels and (
                    tier < best_tier
                    or (
                        tier == best_tier
                        and not takes_first
                        and overlaps[pair] >= overlaps[best]
                        and (last_wins or overlaps[pair] > overlaps[best])
                    )
                ):
                    best, best_tier, best_levels = pair, tier, levels
            if best < 0:
                break
            truth = truth_of_pair[best]
            decided |= best_levels
            if roles[truth] == COUNTED:
                best_levels &= ~used_up[truth]
            outcomes[detection] |= best_levels << (0 if roles[truth] == COUNTED else IGNORED_SHIFT)
            if roles[truth] != ABSORBING:
                used_up[truth] |= best_levels
            if best_levels & last_level:
                partners[truth] = best
    return outcomes, partners


def best_for_each_truth(
    pairs: Pairs, overlaps: Floats, roles: NDArray[np.uint8], thresholds: Floats
) -> tuple[NDArray[np.uint32], Indices]:
    """As `match_greedily`, but each truth takes its best detection, even if another has it too.

    Of equal ones it takes the first.
    """
    order = np.lexsort((pairs.detection, -overlaps, pairs.truth))
    best = order[np.diff(pairs.truth[order], prepend=-1) != 0]
    best = best[roles[pairs.truth[best]] == COUNTED]
    outcomes = np.zeros(len(pairs.detections), np.uint32)
    partners = np.empty(len(roles), np.int64)
    for level, threshold in enumerate(thresholds):
        taken = best[overlaps[best] >= threshold]
        outcomes[pairs.detection[taken]] |= 1 << level
        partners[:] = -1
        partners[pairs.truth[taken]] = taken
    return outcomes, partners


@kernel
def assign(
    offsets: Indices, detection_of_pair: Indices, truth_of_pair: Indices, gains: Floats, truths: int
) -> Indices:
    """Each truth's pair (or -1) in the assignment of greatest total gain.

    This is the Hungarian method on a sparse graph, so its cost follows the size of each tangle of
    overlapping objects and not that of the image. Detections join one at a time, each by the
    cheapest chain of displacements that ends at a free truth or with a detection left over.
    """
    partners = np.full(truths, -1, np.int64)
    held = np.full(len(offsets) - 1, -1, np.int64)  # each detection's truth
    profits, prices = np.zeros(len(held)), np.zeros(truths)
    distances, reached_by = np.full(truths, np.inf), np.empty(truths, np.int64)
    is_settled, seen = np.zeros(truths, np.bool_), np.empty(truths, np.int64)
    for newcomer in range(len(held)):
        for pair in range(offsets[newcomer], offsets[newcomer + 1]):
            profits[newcomer] = max(profits[newcomer], gains[pair] - prices[truth_of_pair[pair]])
        detection, distance, cost, end, seen_count = newcomer, 0.0, np.inf, -1, 0
        while True:
            if distance + profits[detection] < cost:
                cost, end = distance + profits[detection], held[detection]
            for pair in range(offsets[detection], offsets[detection + 1]):
                truth = truth_of_pair[pair]
                through = distance + max(profits[detection] + prices[truth] - gains[pair], 0.0)
                if gains[pair] > 0 and through < distances[truth] and not is_settled[truth]:
                    if distances[truth] == np.inf:
                        seen[seen_count] = truth
                        seen_count += 1
                    distances[truth], reached_by[truth] = through, pair
            nearest, distance = -1, cost
            for index in range(seen_count):
                if distances[seen[index]] < distance and not is_settled[seen[index]]:
                    nearest, distance = seen[index], distances[seen[index]]
            if nearest < 0:
                break
            if partners[nearest] < 0:
                cost, end = distance, nearest
                break
            is_settled[nearest] = True
            detection = detection_of_pair[partners[nearest]]

        profits[newcomer] -= cost
        for index in range(seen_count):
            truth = seen[index]
            if is_settled[truth]:
                prices[truth] += cost - distances[truth]
                profits[detection_of_pair[partners[truth]]] -= cost - distances[truth]
            distances[truth], is_settled[truth] = np.inf, False
        if end >= 0 and partners[end] >= 0:
            held[detection_of_pair[partners[end]]] = -1
        while end >= 0:
            partners[end] = reached_by[end]
            detection = detection_of_pair[reached_by[end]]
            held[detection], end = end, held[detection]
    return partners
