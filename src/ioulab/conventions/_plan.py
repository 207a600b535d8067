"""A convention applied to one batch's counts: its tally, its scored labels and their weights."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.config.conventions import Convention
from ioulab.conventions._counts import Counts
from ioulab.conventions._means import Mean, Ratios, ratios
from ioulab.conventions._objects import instance_sizes
from ioulab.conventions._pixels import NotApplicable, Policy, unions
from ioulab.counting.cells import Cells, add_up
from ioulab.digests import digest_bytes

Shared = TypeVar("Shared")

# Axes whose whole effect is already in a plan's policy and its scored labels.
_SETTLED_AXES = {*Policy._fields, "ignored_class", "background", "exclude"}


class Plan:
    """The part of scoring that is the same under every weighting. May raise `NotApplicable`."""

    def __init__(self, counts: Counts, rule: Convention) -> None:
        _check_axes(rule)
        self.counts, self.rule, self.policy = counts, rule, counts.policy(rule)
        self.tally = counts.tally(self.policy)
        self.cells = self.tally.cells
        self.scored = self._scored_labels()
        self.label_weight = self.scored * self._supplied_weights()
        if rule.order == "instance":
            self.objects = counts.objects(self.policy)
        self.scored_key = digest_bytes(self.scored)
        self.ratio_key = (rule.measure, rule.union_epsilon, rule.predicted_only, rule.pass_mark)
        # Equal for plans that must give equal scores.
        axes = (value for axis, value in rule if axis not in _SETTLED_AXES)
        self.key = (self.policy, self.scored_key, *axes)

    def _scored_labels(self) -> Flags:
        rule, space = self.rule, self.counts.space
        scored = np.ones(self.cells.labels, bool)
        if rule.labels == "classes":
            ignored = [*space.ignored, *self.policy.ignore]
            if ignored and rule.ignored_class == "error":
                raise NotApplicable("refuses an ignored value that is also a class")
            if rule.background == "exclude" and space.truth.overlaps:
                raise NotApplicable("leaves out the background, and overlapping channels have none")
            excluded = space.excluded if rule.exclude is None else self.counts.find(rule.exclude)
            scored[list(excluded)] = False
            scored[ignored] &= rule.ignored_class == "keep"
            scored[space.background] &= rule.background == "include"
        if rule.support == "instance-weighted":
            sizes = instance_sizes(space)
            has_instances = [sizes[list(members)].all() for members in unions(space, rule.labels)]
            scored[: len(has_instances)] &= has_instances
        if not scored.any():
            raise NotApplicable("leaves no class to score")
        return scored

    def _supplied_weights(self) -> Floats | int:
        if self.rule.weights != "supplied":
            return 1
        supplied = self.counts.space.class_weights
        if self.rule.labels != "classes" or len(supplied) != self.cells.labels:
            raise NotApplicable("needs a weight for each class, from class_weights")
        return np.array(supplied)

    def weights_of(self, label: Indices, truth: NDArray[Any] | int) -> NDArray[Any]:
        weight = self.label_weight[label]
        return weight * truth if self.rule.weights == "truth" else weight

    def over_labels(
        self, cell: Ratios, truth: NDArray[Any], label: Indices, owner: Indices, owners: int
    ) -> Mean:
        """The mean over the labels of each owner: a sample or a group. One with no cell is 0/0."""
        weight = self.weights_of(label, truth)
        mean = Mean(*(add_up(owner, part * weight, owners) for part in (cell.score, cell.counted)))
        if self.rule.absent == "skip":
            return mean
        if self.rule.weights == "truth":  # only precision can be 0/0 for a class in the truth
            return mean.including(self.rule.absent, add_up(owner, ~cell.present * weight, owners))
        present = add_up(owner, cell.present & (weight > 0), owners)
        rest = self.label_weight.sum() - add_up(owner, cell.present * weight, owners)
        # Rounding may leave `rest` above 0 when no label is absent, so count the labels too.
        return mean.including(
            self.rule.absent, rest * (present < np.count_nonzero(self.label_weight))
        )

    @property
    def cell_ratios(self) -> Ratios:
        return self._shared(self.ratio_key, lambda: ratios(self.rule, self.tally.columns))

    @property
    def columns(self) -> Indices:
        """The labels that have a column in sums. One more column stands for all the others.

        So the cost of a bootstrap follows the classes that occur, however many are declared.
        """
        return self._shared("columns", lambda: self.counts.labels_seen(self.policy))

    @property
    def column_cells(self) -> Cells:
        def renumbered() -> Cells:
            column = np.searchsorted(self.columns, self.cells.label)
            return Cells(self.cells.sample, column, len(self.columns) + 1)

        return self._shared("column cells", renumbered)

    def by_column(self, by_label: NDArray[Any]) -> NDArray[Any]:
        return np.append(by_label[self.columns], np.delete(by_label, self.columns).sum())

    def by_label(self, by_column: Floats) -> Floats:
        """Spread the columns' scores to all labels, with NaN for those that are not scored."""
        values = np.repeat(by_column[..., -1:], self.cells.labels, axis=-1)
        values[..., self.columns] = by_column[..., :-1]
        return np.where(self.scored, values, np.nan)

    def _shared(self, key: Any, make: Callable[[], Shared]) -> Shared:
        """Make a value once, and keep it for all the plans that share this tally."""
        if key not in self.tally.derived:
            self.tally.derived[key] = make()
        return self.tally.derived[key]

    @cached_property
    def object_scores(self) -> Floats:
        return ratios(self.rule, self.objects.columns(self.tally)).score

    @cached_property
    def per_sample_counts(self) -> list[NDArray[Any]]:
        is_scored, sample = self.scored[self.cells.label], self.cells.sample
        return [add_up(sample, c * is_scored, self.counts.samples) for c in self.tally.columns]

    @cached_property
    def per_sample(self) -> Mean:
        """Each sample's score, as one item of the mean over samples."""
        rule, cells = self.rule, self.cells
        if rule.order in ("micro", "image-micro"):
            mean = ratios(rule, self.per_sample_counts).mean(rule.absent)
        else:
            truth, samples = self.tally.columns[1], self.counts.samples
            mean = self.over_labels(self.cell_ratios, truth, cells.label, cells.sample, samples)
        return mean.member(rule.empty).where(self.tally.included)


def _check_axes(rule: Convention) -> None:
    if rule.support == "contour" and rule.measure == "iou":
        raise NotApplicable("matches contours, which have precision, recall and dice but no IoU")
    if rule.order == "instance" and rule.measure == "precision":
        raise NotApplicable("scores true objects, which have no precision of their own")
    if rule.tracks != "seen" and rule.labels != "classes":
        raise NotApplicable(f"follows objects by their ids, which {rule.labels} do not have")
    if rule.weights != "uniform" and rule.order in ("micro", "image-micro", "track"):
        raise NotApplicable(f"has weights, but order {rule.order} takes no mean over classes")
    if rule.tail and rule.order not in ("image", "image-micro", "class", "instance"):
        raise NotApplicable(f"has a tail, but order {rule.order} has no images or objects to rank")
    if rule.tail and rule.order == "class" and rule.absent != "skip":
        raise NotApplicable(
            "has a tail within each class, which needs absent classes to be skipped"
        )
