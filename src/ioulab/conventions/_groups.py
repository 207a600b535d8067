"""Conventions that score each group, such as a video, before they average.

A group that lies within one batch is scored there. For a group that spans batches, each batch
returns its sums, and the group is scored once they are all added.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.conventions._means import Mean, ratios
from ioulab.conventions._plan import Plan
from ioulab.conventions._sums import ExactSum, Weights, widened
from ioulab.conventions.reduction import Totals
from ioulab.counting.cells import Cells, add_up

_GROUP_CELLS = 2**21  # bounds the arrays with a column for each class of each group


@dataclass(frozen=True, eq=False)
class GroupSums:
    """Some groups' counts so far. The sums have one row if no weighting cuts through a group."""

    groups: Indices
    occurs: NDArray[np.integer]  # how often each group occurs, in each row of weights
    images: Floats
    pairs: Indices  # group × labels + label, for each label that a group has
    is_object: Flags
    sums: Sequence[ExactSum]

    def __add__(self, other: "GroupSums") -> "GroupSums":
        groups, pairs = np.union1d(self.groups, other.groups), np.union1d(self.pairs, other.pairs)
        one, two = self._widened(groups, pairs), other._widened(groups, pairs)
        return GroupSums(
            groups,
            np.maximum(one.occurs, two.occurs),
            one.images + two.images,
            pairs,
            one.is_object | two.is_object,
            [first + second for first, second in zip(one.sums, two.sums, strict=True)],
        )

    def _widened(self, groups: Indices, pairs: Indices) -> "GroupSums":
        by_group = functools.partial(widened, self.groups, groups)
        by_pair = functools.partial(widened, self.pairs, pairs)
        return GroupSums(
            *(groups, by_group(self.occurs), by_group(self.images)),
            *(pairs, by_pair(self.is_object), [column.mapped(by_pair) for column in self.sums]),
        )


def sum_groups(plan: Plan, weights: NDArray[np.integer], whole: Flags | None) -> Totals:
    """One batch's part of the mean over groups.

    If the weighting gives all included samples of a group the same weight, `whole` marks the
    included samples, and each group is scored once for all rows. Otherwise it is None.
    """
    context, totals = plan.counts.context, Totals()
    if context.is_shared.any():
        totals["shared"] = _sum(plan, np.flatnonzero(context.is_shared), weights, whole)
    local = np.flatnonzero(~context.is_shared)
    rows = len(weights) if whole is None else 1
    portions = 1 + rows * (len(plan.cells) + len(local)) // _GROUP_CELLS
    portion_of_sample = context.group[local] % portions
    for portion in np.unique(portion_of_sample):
        totals += _scored(plan, _sum(plan, local[portion_of_sample == portion], weights, whole))
    return totals


def mean_over_groups(plan: Plan, totals: Totals) -> Mean:
    if "shared" in totals:
        totals += _scored(plan, totals["shared"])
    return Mean(totals["total"].value, totals["weight"].value)


def _sum(
    plan: Plan, samples: Indices, weights: NDArray[np.integer], whole: Flags | None
) -> GroupSums:
    counts, cells = plan.counts, plan.cells
    group, labels = counts.context.group.astype(np.int64), cells.labels
    by_group = samples[np.argsort(group[samples], kind="stable")]
    groups, starts = np.unique(group[by_group], return_index=True)
    occurs = np.maximum.reduceat(weights.take(by_group, axis=1), starts, axis=1)
    is_chosen = np.isin(group, groups)

    sample, label = _objects(plan)
    is_object = is_chosen[sample] & plan.scored[label]
    objects = group[sample[is_object]] * labels + label[is_object]
    kept = is_chosen[cells.sample]
    of_cells = group[cells.sample[kept]] * labels + cells.label[kept]
    pairs = np.union1d(of_cells, objects)

    summed = Weights(weights if whole is None else whole[None].view(np.uint8))
    membership = Cells(samples, np.searchsorted(groups, group[samples]), len(groups))
    (images,) = summed.sums(membership, plan.tally.included[samples])
    columns = plan.tally.columns if plan.rule.order == "group" else plan.cell_ratios
    paired = Cells(cells.sample[kept], np.searchsorted(pairs, of_cells), len(pairs))
    sums = summed.sums(paired, *(column[kept] for column in columns))
    return GroupSums(groups, occurs, images.value, pairs, np.isin(pairs, objects), sums)


def _objects(plan: Plan) -> tuple[Indices, Indices]:
    """Pairs of a sample and a label, each of which makes that label an object of its group."""
    counts, every = plan.counts, plan.counts.tally(plan.policy._replace(samples="all"))
    sample, label = every.cells.sample, every.cells.label
    if plan.policy.is_matched:
        return sample, label
    if np.count_nonzero(plan.scored) == 1:  # as in DAVIS 2016, the one object counts even if unseen
        return np.arange(counts.samples), np.full(counts.samples, plan.scored.argmax())
    if plan.rule.tracks == "seen":
        return sample[every.columns[1] > 0], label[every.columns[1] > 0]
    # An object that fills its frame has no contour, so the pixels must say which there are.
    pixels = counts.tally(plan.policy._replace(support="mask", samples="all"))
    is_true = pixels.columns[1] > 0
    greatest = counts.context.greatest_in_first(
        pixels.cells.sample[is_true], pixels.cells.label[is_true]
    )
    sample, label = np.nonzero(greatest[:, None] >= np.arange(greatest.max() + 1))
    return sample, label


def _scored(plan: Plan, summed: GroupSums) -> Totals:
    """What the groups add to the last mean: each its score, or the scores of its objects."""
    rule, groups, images = plan.rule, len(summed.groups), summed.images
    code, label = np.divmod(summed.pairs, plan.cells.labels)
    group, sums = np.searchsorted(summed.groups, code), [column.value for column in summed.sums]
    if rule.order == "group":
        over_labels = plan.over_labels(ratios(rule, sums), sums[1], label, group, groups)
        mean = over_labels.member(rule.empty).where(images > 0)
    else:
        (total, counted, present), frames = sums, images[:, group]
        tracks = Mean(total, counted).including(rule.absent, frames - present).member(rule.empty)
        parts = tracks.where(summed.is_object & (frames > 0))
        mean = Mean(*(add_up(group, part, groups) for part in parts))
    if len(images) == 1:
        weighted = Weights(summed.occurs).totals(*(part[0] for part in mean))
    else:
        weighted = [ExactSum.of(m).mapped(lambda part: (part * summed.occurs).sum(1)) for m in mean]
    return Totals(zip(Mean._fields, weighted, strict=True))
