"""AP and sums under many weightings of the images at once.

Weights have a row for each image and a column for each weighting. The innermost loops run along
those columns, so they vectorise, and a bootstrap never sorts or matches again.

Weights of None count every image once. Numba compiles that case apart, without those loops.
"""

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel
from ioulab.counting.matching.objects import HITS, IGNORED, IGNORED_SHIFT, Outcomes

Counts = NDArray[np.int32]
ImageWeights = NDArray[np.uint8] | Counts

# How a curve is integrated.
EXACT, SAMPLED, TRAPEZOID, TRAPEZOID_RAMP, SAMPLED_EXACTLY, SAMPLED_FLOAT32 = range(6)
_BOTH = 1 << IGNORED_SHIFT | 1  # the two bits of the lowest threshold


@kernel
def summed_by_image_and_class(
    offsets: Indices, labels: Counts, values: Floats
) -> tuple[Indices, Indices, Floats]:
    """The image, class and sum of each run of non-zero values that share an image and a class."""
    most = np.count_nonzero(values)
    images, classes, sums = np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(most)
    last = -1
    for image in range(len(offsets) - 1):
        for row in range(offsets[image], offsets[image + 1]):
            if values[row] != 0:
                last += last < 0 or images[last] != image or classes[last] != labels[row]
                images[last], classes[last] = image, labels[row]
                sums[last] += values[row]
    return images[: last + 1], classes[: last + 1], sums[: last + 1]


@kernel
def weighted_sums(
    images: Indices, labels: Indices, values: Floats, weights: ImageWeights | None, classes: int
) -> Floats:
    """The sum of the values of each class, under each weighting."""
    sums = np.zeros((classes, _width(weights)))
    for row in range(len(images)):
        image, label, value = images[row], labels[row], values[row]
        for column in range(_width(weights)):
            sums[label, column] += value * _weight(weights, image, column)
    return sums


@kernel
def average_precisions(
    class_offsets: Indices,
    images: Counts,
    outcomes: Outcomes,
    truths: Floats,
    weights: ImageWeights | None,
    levels: int,
    method: int,
    steps: int,
) -> Floats:
    """AP by class, threshold and weighting; 0 where the weighted count in `truths` is 0.

    Detections are sorted by class and falling score. Most are false at every threshold, so one
    pass counts them all, and only the others, the *events*, are visited for each threshold.
    """
    classes, width, most = len(truths), _width(weights), 0
    for label in range(classes):
        count = 0
        for outcome in outcomes[class_offsets[label] : class_offsets[label + 1]]:
            count += (outcome > 0) & (outcome < IGNORED)
        most = max(most, count)
    events, ranks = np.empty(most, np.int64), np.empty(most, np.int64)
    seen = np.empty((most + 1, width), np.int32)  # the weight up to each event, and in all
    # Peaks are filled in from the end, since a loop that runs backwards does not vectorise.
    peak_hits, peak_seen = np.empty((most, width), np.int32), np.empty((most, width), np.int32)
    hits, skipped = np.empty(width, np.int32), np.empty(width, np.int32)
    result = np.zeros((classes, levels, width))

    for label in range(classes):
        start, end = class_offsets[label], class_offsets[label + 1]
        # What follows the last event matters only to the ramp.
        while method != TRAPEZOID_RAMP and end > start and not 0 < outcomes[end - 1] < IGNORED:
            end -= 1
        class_images, class_outcomes = images[start:end], outcomes[start:end]
        count = _find_events(class_images, class_outcomes, weights, events, ranks, seen)
        for level in range(levels):
            for column in range(width):
                hits[column] = skipped[column] = 0
            peak = most
            for event in range(count):
                image, bits = class_images[events[event]], class_outcomes[events[event]] >> level
                if bits >> IGNORED_SHIFT & 1:
                    for column in range(width):
                        skipped[column] += _weight(weights, image, column)
                elif bits & 1:
                    for column in range(width):
                        hits[column] += _weight(weights, image, column)
                    # Precision peaks at the end of a run of hits, and only peaks matter.
                    is_followed = event + 1 < count and ranks[event + 1] == ranks[event] + 1
                    if not (
                        is_followed and class_outcomes[events[event + 1]] >> level & _BOTH == 1
                    ):
                        peak -= 1
                        for column in range(width):
                            peak_hits[peak, column] = hits[column]
                            peak_seen[peak, column] = seen[event, column] - skipped[column]
            area = result[label, level]
            peaks = peak_hits[peak:], peak_seen[peak:]
            _integrate(*peaks, truths[label], weights, method, steps, area)
            for column in range(width if method == TRAPEZOID_RAMP else 0):
                total = seen[count, column] - skipped[column]
                area[column] += _ramp(hits[column], total, truths[label, column], steps)
    return result


@kernel
def _width(weights: ImageWeights | None) -> int:
    return 1 if weights is None else weights.shape[1]


@kernel
def _weight(weights: ImageWeights | None, image: int, column: int) -> int:
    return 1 if weights is None else weights[image, column]


@kernel
def _find_events(
    images: Counts,
    outcomes: Outcomes,
    weights: ImageWeights | None,
    events: Indices,
    ranks: Indices,
    seen: Counts,
) -> int:
    """Fill in each event's row, its rank among those that ever count, and the weight up to it."""
    count = rank = 0
    width = _width(weights)
    total = np.zeros(width, np.int32)
    for row in range(len(outcomes)):
        counts, image = outcomes[row] < IGNORED, images[row]
        if weights is None:  # adding is quicker than a branch that cannot be foreseen
            total[0] += counts
        elif counts:
            for column in range(width):
                total[column] += weights[image, column]
        if counts & (outcomes[row] > 0):
            events[count], ranks[count] = row, rank
            for column in range(width):
                seen[count, column] = total[column]
            count += 1
        rank += counts
    for column in range(width):
        seen[count, column] = total[column]
    return count


@kernel
def _integrate(
    hits: Counts,
    seen: Counts,
    truths: Floats,
    weights: ImageWeights | None,
    method: int,
    steps: int,
    area: Floats,
) -> None:
    """From the curve's end, each rise of the envelope adds a slab as wide as its recall."""
    envelope = np.zeros(len(area))
    step = np.float64(np.float32(1 / steps)) if method == SAMPLED_FLOAT32 else 1 / steps
    # A sample at the very recall counts; a trapezoid there already sees the next precision.
    is_sampled = method in (SAMPLED, SAMPLED_EXACTLY, SAMPLED_FLOAT32)
    on_grid, less = (1.0, 0.0) if is_sampled else (0.0, 0.5)
    for peak in range(len(hits)):
        for column in range(_width(weights)):
            found = np.float64(hits[peak, column])
            precision = found / max(seen[peak, column], np.int32(1))
            if weights is None and precision <= envelope[column]:
                continue
            recall = found / (truths[column] if truths[column] > 0 else 1.0)
            nearest = np.rint(recall * steps)
            # NumPy makes its grid by multiplying, which does not always give the quotient.
            point = nearest / steps if method == SAMPLED_EXACTLY else nearest * step
            if method == SAMPLED_FLOAT32:  # PyTorch makes the upper half of its grid from the end
                point = np.float32(point if 2 * nearest < steps else 1 - (steps - nearest) * step)
            slab = nearest - less + (1.0 if point < recall else on_grid if point == recall else 0.0)
            before = envelope[column]
            envelope[column] = precision if precision > before else before
            area[column] += (envelope[column] - before) * (recall if method == EXACT else slab)
    for column in range(len(area)):
        area[column] /= steps + 1 if is_sampled else steps


@kernel
def _ramp(hits: int, seen: int, truths: float, steps: int) -> float:
    """The trapezoids under a straight line from the curve's last point to recall 1."""
    if hits == 0 or hits >= truths:
        return 0.0
    recall = hits / truths
    nearest = np.rint(recall * steps)
    beyond = steps - nearest - (nearest * (1 / steps) < recall)
    return hits / seen * beyond * (beyond + 1) / (2 * steps**2 * (1 - recall))


@kernel
def reordered_ties(outcomes: Outcomes, ties: Indices, levels: int, hits_first: bool) -> Outcomes:
    """The outcomes as if each tie's hits came first, or last, at every threshold.

    A row of `ties` is the start and the end of a run of equal scores.
    """
    result = outcomes.copy()
    for tie in range(len(ties)):
        start, end = ties[tie, 0], ties[tie, 1]
        any_hit = 0
        for row in range(start, end):
            any_hit |= outcomes[row] & HITS
        for level in range(levels):
            if not any_hit >> level & 1:
                continue
            hit, ignored, count = 1 << level, 1 << (level + IGNORED_SHIFT), 0
            for row in range(start, end):
                if not outcomes[row] & ignored:
                    count += outcomes[row] >> level & 1
                    result[row] &= ~hit
            for offset in range(end - start):
                row = start + offset if hits_first else end - 1 - offset
                if count and not outcomes[row] & ignored:
                    result[row] |= hit
                    count -= 1
    return result
