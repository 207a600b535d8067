"""The mean of the worst scores, under many weightings at once."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats
from ioulab.compiled import kernel
from ioulab.conventions._sums import ExactSum, Weights
from ioulab.conventions.reduction import Totals
from ioulab.counting.vectors import BLOCK, advanced, pointer_to

Percents = tuple[float, ...]
Positions = NDArray[np.int32]


class Members(NamedTuple):
    """The images, cells or objects that a tail ranks. Images all have label 0."""

    label: Positions
    sample: Positions  # among all the model's samples
    score: Floats

    def in_bucket(self, bucket: int, buckets: int) -> "Members":
        is_inside = self.label % buckets == bucket
        return Members(*(column[is_inside] for column in self))


# For each kind of member and each label, the samples and the scores, the worst first.
_Bucket = dict[tuple[Hashable, int], tuple[Positions, Floats]]


@dataclass(frozen=True)
class TailRanker:
    """A `Ranker`, whose sums are named (kind of member, percents, label)."""

    wanted: Mapping[Hashable, Sequence[Percents]]  # by kind of member
    buckets: int
    in_single_precision: Collection[Hashable] = ()  # the kinds whose tails are sized that way

    def gather(self, *members: Mapping[Hashable, Members]) -> _Bucket:
        bucket = {}
        for kind in self.wanted:
            columns = zip(*(of_batch[kind] for of_batch in members), strict=True)
            label, sample, score = map(np.concatenate, columns)
            by_label = np.argsort(label, kind="stable")
            starts = np.flatnonzero(np.diff(label[by_label], prepend=-1))
            for start, stop in pairwise([*starts, len(label)]):
                rows = by_label[start:stop]
                rows = rows[np.argsort(score[rows], kind="stable")]
                bucket[kind, int(label[rows[0]])] = sample[rows], score[rows]
        return bucket

    def rank(self, bucket: _Bucket, weights: NDArray[np.integer]) -> Totals:
        by_sample, tails = Weights(weights).by_sample, Totals()
        for (kind, label), (sample, score) in bucket.items():
            counts = _weigh(by_sample, sample)
            precision = np.float32 if kind in self.in_single_precision else np.float64
            for percents in self.wanted[kind]:
                mean = tail_mean(by_sample, sample, score, counts, percents, precision)
                tails[kind, percents, label] = ExactSum({1.0: mean})  # no other bucket adds to it
        return tails

    def describe(self, bucket: _Bucket) -> Totals:
        return Totals()


def tail_mean(
    by_sample: NDArray[np.integer],
    sample: NDArray[np.integer],
    scores: Floats,
    counts: NDArray[np.integer],
    percents: Sequence[float],
    precision: type[np.floating] = np.float64,
) -> Floats:
    """For each weighting, the mean over `percents` of the mean of its lowest q% of scores.

    Scores rise, and each occurs `by_sample[sample, weighting]` times, or `counts` times in all.
    """
    # Wang et al. truncate this very product: 70% of 90 is 62 in double precision, 63 in single.
    shares = (np.sort(percents)[:, None] / 100).astype(precision)
    sizes = np.maximum(1, np.floor(shares * counts.astype(precision)))
    sizes = np.vstack([sizes, np.full(len(counts), np.inf)])
    return _add_tails(by_sample, sample, scores, sizes) / len(percents)


@kernel
def _weigh(by_sample: NDArray[np.integer], samples: Positions) -> NDArray[np.int32]:
    counts = np.zeros(by_sample.shape[1], np.int32)
    for sample in samples:
        for row in range(len(counts)):
            counts[row] += by_sample[sample, row]
    return counts


@kernel
def _add_tails(
    by_sample: NDArray[np.integer], samples: NDArray[np.integer], scores: Floats, sizes: Floats
) -> Floats:
    """For each weighting, the sum over tails of the mean of its lowest `sizes[tail]` scores.

    The sizes rise, and end with infinity.
    """
    rows, weights = by_sample.shape[1], pointer_to(by_sample)
    means, tail = np.zeros(rows), np.zeros(rows, np.int64)
    seen, total, size = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    # A few rows at a time stay in the cache, and seldom end a tail at the same score.
    for first in range(0, rows, BLOCK):
        width = min(BLOCK, rows - first)
        for row in range(width):
            seen[row] = total[row] = 0
            size[row] = sizes[0, first + row]
        unfinished = width * (len(sizes) - 1)
        for at in range(len(scores)):
            weight, score, ended = advanced(weights, samples[at] * rows + first), scores[at], 0
            for row in range(width):
                seen[row] += weight[row]
                total[row] += weight[row] * score
                ended += seen[row] >= size[row]
            for row in range(width if ended else 0):
                while seen[row] >= size[row]:
                    means[first + row] += (total[row] - (seen[row] - size[row]) * score) / size[row]
                    tail[first + row] += 1
                    size[row] = sizes[tail[first + row], first + row]
                    unfinished -= 1
            if not unfinished:
                break
    return means
