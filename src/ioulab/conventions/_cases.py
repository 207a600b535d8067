"""The scores that measures define themselves: from cases to sums, and from sums to scores."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ioulab.array_types import Floats, Indices
from ioulab.conventions._means import Mean, row_sums
from ioulab.conventions._sums import ExactSum, Weights, widened
from ioulab.counting.cells import Cells, add_up
from ioulab.measures.cases import Cases, CaseScore


@dataclass(frozen=True, eq=False)
class CaseSums:
    """Totals and weights, with a row for each weighting. Only labels that occur have a column."""

    labels: Indices
    by_label: Sequence[ExactSum]
    over_samples: Sequence[ExactSum]  # of each sample's mean, under the order `image`

    def __add__(self, other: "CaseSums") -> "CaseSums":
        labels = np.union1d(self.labels, other.labels)
        first, second = (
            [sums.mapped(functools.partial(widened, part.labels, labels)) for sums in part.by_label]
            for part in (self, other)
        )
        return CaseSums(
            labels,
            [one + two for one, two in zip(first, second, strict=True)],
            [one + two for one, two in zip(self.over_samples, other.over_samples, strict=True)],
        )


def sum_cases(score: CaseScore, cases: Cases, weights: Weights) -> CaseSums:
    labels, column = np.unique(cases.label, return_inverse=True)
    cells = Cells(cases.sample, column, len(labels))
    by_label = weights.sums(cells, _infinity_as_nan(cases.total), cases.weight)
    if score.order != "image":
        return CaseSums(labels, by_label, ())
    by_sample = _mean_by_sample(cases, weights.samples).member("skip")
    return CaseSums(labels, by_label, weights.totals(*by_sample))


def finish_cases(score: CaseScore, sums: CaseSums, labels: int) -> tuple[Floats, Floats]:
    """The score in each row of weights, and the scores by label as (rows, `labels`)."""
    totals, weights = (exact.value for exact in sums.by_label)
    # `row_sums` needs at least one column, and no label may have occurred.
    spare = np.zeros((len(totals), 1))
    if score.order == "sum":
        return row_sums(np.hstack([spare, totals])), widened(sums.labels, np.arange(labels), totals)
    by_label = np.full((len(totals), labels), np.nan)
    by_label[:, sums.labels] = Mean(totals, weights).values()
    if score.order == "image":
        mean = Mean(*(exact.value for exact in sums.over_samples))
    else:
        members = Mean(totals, weights).member("skip")
        mean = Mean(*(row_sums(np.hstack([spare, part])) for part in members))
    return np.where(mean.weight > 0, mean.values(), score.nothing_left), by_label


def score_each_sample(score: CaseScore, cases: Cases, samples: int) -> Floats:
    if score.order == "sum":
        return add_up(cases.sample, cases.total, samples).astype(np.float64)
    return _mean_by_sample(cases, samples).values()


def _mean_by_sample(cases: Cases, samples: int) -> Mean:
    total = add_up(cases.sample, _infinity_as_nan(cases.values), samples)
    return Mean(total, np.bincount(cases.sample, minlength=samples))


def _infinity_as_nan(values: Floats) -> Floats:
    """An exact sum can say that it is undefined, but cannot be infinite."""
    return np.where(np.isinf(values), np.nan, values)
