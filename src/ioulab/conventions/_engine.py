"""Sums, divides and averages counts in the order that a plan gives, under many weightings.

`sum_batch` makes the sums over samples that plans need, and `finish` turns those sums, added over
all batches, into scores. Arrays have a row for each weighting, and a column for each of the plan's
`columns`.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats
from ioulab.conventions._groups import mean_over_groups, sum_groups
from ioulab.conventions._means import Mean, divide, ratios, row_sums
from ioulab.conventions._plan import Plan
from ioulab.conventions._sums import Weights
from ioulab.conventions._tails import Members
from ioulab.conventions.reduction import Totals
from ioulab.counting.cells import Cells

_OVER_IMAGES = ("image", "image-micro")
_OVER_GROUPS = ("group", "track")


class Summands(NamedTuple):
    """Columns to sum over samples. Without `cells` they have one value for each sample."""

    cells: Cells | None
    columns: Sequence[NDArray[Any]]


def list_terms(plans: Iterable[Plan]) -> dict[Hashable, Summands]:
    """What these plans sum. A sum has the same name in every batch, and in every plan."""
    terms: dict[Hashable, Summands] = {}
    for plan in plans:
        for kind in _kinds_of_sum(plan):
            if (name := _name(plan, kind)) not in terms:
                terms[name] = _terms(plan, kind)
    return terms


def sum_batch(
    plans: Iterable[Plan], terms: Mapping[Hashable, Summands], summed: Weights, whole: Flags | None
) -> Totals:
    """One batch's sums under one weighting. `whole` is as for `sum_groups`."""
    totals = Totals()
    # One pass over the weights serves all the columns that share their cells.
    for cells in {term.cells for term in terms.values()}:
        named = {
            (name, index): column
            for name, term in terms.items()
            if term.cells is cells
            for index, column in enumerate(term.columns)
        }
        columns = named.values()
        sums = summed.totals(*columns) if cells is None else summed.sums(cells, *columns)
        totals.update(zip(named, sums, strict=True))
    for plan in plans:
        if plan.rule.order in _OVER_GROUPS:
            totals[plan.key] = sum_groups(plan, summed.counts, whole)
    return totals


def kind_of_member(plan: Plan) -> Hashable:
    """Equal for plans whose tails rank the same members."""
    return _name(plan, next(_kinds_of_sum(plan)))


def tail_members(plan: Plan, first_sample: int) -> Members:
    if plan.rule.order in _OVER_IMAGES:
        score, counted = plan.per_sample
        sample = np.flatnonzero(counted)
        label, score = np.zeros_like(sample), np.nan_to_num(score[sample])
    elif plan.rule.order == "instance":
        sample, label, score = plan.objects.sample, plan.objects.label, plan.object_scores
    else:
        (score, kept, _), cells = plan.cell_ratios, plan.cells
        sample, label, score = cells.sample[kept], cells.label[kept], score[kept]
    return Members(label.astype(np.int32), (first_sample + sample).astype(np.int32), score)


def finish(
    plan: Plan, totals: Totals, tails: Mapping[Any, Floats], every_row: bool
) -> tuple[Floats, Floats | None]:
    """The score in each row of weights and, if it is a mean over labels, that of each column.

    The columns' scores are for the first row alone, unless `every_row`.
    """
    rule, per_label = plan.rule, None
    sums = {kind: _sums(totals, _name(plan, kind)) for kind in _kinds_of_sum(plan)}
    if rule.order in _OVER_IMAGES:
        mean = Mean(*sums["images"])
        if rule.tail:
            tail = tails.get((kind_of_member(plan), rule.tail, 0), 0)
            mean = Mean(np.where(np.isnan(mean.total), np.nan, tail), mean.weight > 0)
    elif rule.order in _OVER_GROUPS:
        mean = mean_over_groups(plan, totals[plan.key])
    elif rule.order == "micro":
        mean = ratios(rule, sums["micro"]).mean(rule.absent)
    else:
        labels = _per_label(plan, sums, tails).where(plan.by_column(plan.scored) > 0)
        weight = plan.by_column(plan.label_weight)
        if rule.weights == "truth":
            weight = weight * sums["pixels"][1]
        mean = Mean(*(row_sums(part * weight) for part in labels.where(weight > 0)))
        if rule.order != "flat":
            per_label = Mean(*(part if every_row else part[:1] for part in labels)).values()
    nothing = np.nan if rule.nothing_left == "skip" else float(rule.nothing_left)
    score = divide(mean.total, mean.weight + rule.count_epsilon)
    return np.where(mean.weight > 0, score, nothing), per_label


def _per_label(plan: Plan, sums: Mapping[str, list[Floats]], tails: Mapping[Any, Floats]) -> Mean:
    rule = plan.rule
    if rule.order == "dataset":
        return ratios(rule, sums["pixels"]).mean(rule.absent)
    if rule.order == "instance":
        mean = Mean(*sums["objects"])
    else:
        score, counted, present = sums["cells"]
        mean = Mean(score, counted)
        if rule.absent != "skip":
            mean = mean.including(rule.absent, sums["included"][0][:, None] - present)
    if rule.tail:
        kind, worst = kind_of_member(plan), np.zeros_like(mean.total)
        for column, label in enumerate(plan.columns.tolist()):
            worst[:, column] = tails.get((kind, rule.tail, label), 0)
        mean = Mean(worst, mean.weight > 0)
    return mean if rule.order == "flat" else mean.member(rule.empty)


def _kinds_of_sum(plan: Plan) -> Iterator[str]:
    rule = plan.rule
    if rule.order in _OVER_IMAGES:
        yield "images"
    elif rule.order == "micro":
        yield "micro"
    elif rule.order not in _OVER_GROUPS:
        if rule.order != "dataset":
            yield from ["objects"] if rule.order == "instance" else ["cells", "included"]
        if rule.order == "dataset" or rule.weights == "truth":
            yield "pixels"


def _name(plan: Plan, kind: str) -> Hashable:
    """The kind of sum, with the axes that it depends on."""
    rule, name = plan.rule, (kind, plan.policy)
    if kind in ("pixels", "included"):
        return name
    if kind == "micro":
        return *name, plan.scored_key
    if kind == "images":
        means = (rule.order, rule.absent, rule.empty, rule.weights)
        return *name, plan.ratio_key, plan.scored_key, means
    return *name, plan.ratio_key


def _terms(plan: Plan, kind: str) -> Summands:
    if kind == "images":
        return Summands(None, plan.per_sample)
    if kind == "micro":
        return Summands(None, plan.per_sample_counts)
    if kind == "included":
        return Summands(None, [plan.tally.included])
    if kind == "objects":
        objects, each = plan.objects, np.ones(len(plan.object_scores), bool)
        columns = plan.tally.aligned(objects.sample, objects.label, plan.object_scores, each)
        return Summands(plan.column_cells, columns)
    return Summands(plan.column_cells, plan.tally.columns if kind == "pixels" else plan.cell_ratios)


def _sums(totals: Totals, name: Hashable) -> list[Floats]:
    sums: list[Floats] = []
    while (name, len(sums)) in totals:
        sums.append(totals[name, len(sums)].value)
    return sums
