"""Counts in which an object's weight does not grow with its size."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.conventions._pixels import NotApplicable, Pixels, Policy, Tally, unions
from ioulab.counting.cells import Cells, add_up
from ioulab.counting.tables import SampleTable
from ioulab.labels.space import LabelSpace

_FIRST_INSTANCE_ID = 1001  # in Cityscapes, lower ids mark stuff and crowds


@dataclass(frozen=True)
class Objects:
    """The truth's objects, sorted by sample."""

    sample: Indices
    label: Indices  # the class or category that is scored
    true_class: Indices
    instance: Indices
    area: Indices
    hits: Indices

    @classmethod
    def of(cls, tables: Mapping[str, SampleTable], space: LabelSpace, policy: Policy) -> "Objects":
        if policy.labels == "regions" or space.overlaps:
            raise NotApplicable("needs every object to have one label, and these labels overlap")
        if "segments" not in tables:
            raise NotApplicable("needs objects, which --objects counts")
        if policy.void_truth != "drop" or policy.stray_truth in ("clamp", "class"):
            raise NotApplicable("gives a class to void or undeclared truth, which has no objects")
        pixels = Pixels.of(tables["segments"], space).under(policy)
        label_of = np.full(pixels.classes + 2, -1)  # VOID and STRAY index the last two
        for label, members in enumerate(unions(space, policy.labels)):
            label_of[list(members)] = label
        pixels = pixels.where(label_of[pixels.truth] >= 0)
        number = pixels.rows["segment"].astype(np.int64)
        cells, cell = Cells.of(pixels.sample, number, int(number.max(initial=0)) + 1)
        true_class, instance = np.zeros((2, len(cells)), np.int64)
        true_class[cell], instance[cell] = pixels.truth, pixels.rows["instance"]
        hits = pixels.count * (label_of[pixels.truth] == label_of[pixels.prediction])
        sums = (add_up(cell, column, len(cells)) for column in (pixels.count, hits))
        return cls(cells.sample, label_of[true_class], true_class, instance, *sums)

    def columns(self, tally: Tally) -> tuple[NDArray[Any], ...]:
        """Each object's hits, true pixels and predicted pixels.

        An image's false positives of a class are shared among its objects of that class by area.
        """
        cell = tally.cells.find(self.sample, self.label)
        hits, truth, predicted = (column[cell] for column in tally.columns)
        return self.hits, self.area, self.hits + (predicted - hits) * (self.area / truth)


def instance_sizes(space: LabelSpace) -> Floats:
    """Each class's mean instance size as the benchmark states it; 0 if it has no instances."""
    if not (sizes := space.index.classes.instance_sizes):
        raise NotApplicable("needs the Cityscapes classes, whose mean instance sizes it uses")
    return np.array([sizes.get(name, 0.0) for name in space.names])


def has_instance_ids(tables: Mapping[str, SampleTable]) -> bool:
    return "segments" in tables and bool(
        (tables["segments"]["instance"] >= _FIRST_INSTANCE_ID).any()
    )


def instance_weighted_tally(
    tables: Mapping[str, SampleTable],
    space: LabelSpace,
    policy: Policy,
    new_classes: Indices | None,
) -> Tally:
    """Cityscapes' iIoU: each instance weighs its class's mean size, and each false pixel 1."""
    sizes = instance_sizes(space)
    if policy.labels == "categories":
        space = replace(space, prediction=space.category_prediction)
    objects = Objects.of(tables, space, policy)
    plain = Pixels.of(tables["pairs"], space).under(policy, new_classes).tally(policy.labels)
    size = sizes[objects.true_class] * (objects.instance >= _FIRST_INSTANCE_ID)
    hits, truth = plain.aligned(
        objects.sample, objects.label, size * objects.hits / objects.area, size
    )
    false_positives = plain.columns[2] - plain.columns[0]
    return Tally(plain.cells, (hits, truth, hits + false_positives), plain.included)
