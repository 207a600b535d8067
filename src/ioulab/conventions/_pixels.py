"""Raw pairs to hits, truth and predicted pixels per sample and class, under a pixel policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Indices
from ioulab.counting.cells import Cells, add_up
from ioulab.counting.runs import NO_PREDICTION, VOID
from ioulab.counting.tables import Rows, SampleTable, offsets_of
from ioulab.labels.space import LabelSpace


class NotApplicable(Exception):
    """A convention cannot score this input. The message completes "it ..."."""


class Policy(NamedTuple):
    """The axes that decide a tally."""

    support: str = "mask"
    labels: str = "classes"
    samples: str = "all"
    void_truth: str = "drop"
    stray_truth: str = "keep"
    stray_prediction: str = "miss"
    ignore: tuple[int, ...] = ()
    is_matched: bool = False  # objects are scored against the proposals that they are matched with


@dataclass(frozen=True, eq=False)
class Tally:
    """The counts of each sample and label under one policy, with an entry for each cell."""

    cells: Cells
    # Hits, truth pixels and predicted pixels; for PixIoU, its two sums of distances as well.
    columns: tuple[NDArray[Any], ...]
    included: Flags  # for each sample
    derived: dict[Any, Any] = field(default_factory=dict)  # shared by conventions and weightings

    @classmethod
    def joined(cls, blocks: Sequence["Tally"]) -> "Tally":
        """The tallies of consecutive samples as one."""
        firsts = offsets_of([len(block.included) for block in blocks])
        cells = Cells(
            np.concatenate([b.cells.sample + at for b, at in zip(blocks, firsts, strict=False)]),
            np.concatenate([block.cells.label for block in blocks]),
            blocks[0].cells.labels,
        )
        columns = map(np.concatenate, zip(*(block.columns for block in blocks), strict=True))
        return cls(cells, tuple(columns), np.concatenate([block.included for block in blocks]))

    def only(self, included: Flags) -> "Tally":
        kept = included[self.cells.sample]
        cells = Cells(self.cells.sample[kept], self.cells.label[kept], self.cells.labels)
        return Tally(cells, tuple(column[kept] for column in self.columns), included)

    def forfeited(self, pixels: Indices) -> "Tally":
        """Give the worst prediction to each sample whose entry in `pixels` is not 0.

        Each label is then predicted on all those pixels except where it is true.
        """
        samples, labels = np.flatnonzero(pixels), self.cells.labels
        cells, cell = Cells.of(
            np.concatenate([self.cells.sample, np.repeat(samples, labels)]),
            np.concatenate([self.cells.label, np.tile(np.arange(labels), len(samples))]),
            labels,
        )
        columns = [add_up(cell[: len(self.cells)], column, len(cells)) for column in self.columns]
        _, truth, predicted, *_ = columns
        whole = pixels[cells.sample]
        predicted[whole > 0] = np.maximum(whole - truth, 0)[whole > 0]
        return Tally(cells, tuple(columns), self.included)

    def aligned(
        self, sample: Indices, label: Indices, *columns: NDArray[Any]
    ) -> list[NDArray[Any]]:
        """Further columns, summed into the cells that their rows name."""
        cell = self.cells.find(sample, label)
        return [add_up(cell, column, len(self.cells)) for column in columns]


def unions(space: LabelSpace, labels: str) -> Sequence[Sequence[int]]:
    """The classes in each label that is scored. Overlapping channels are regions already."""
    if declared := {"categories": space.categories, "regions": space.regions}.get(labels):
        return list(declared.values())
    if labels == "classes" or (labels == "regions" and space.overlaps):
        return [[c] for c in range(len(space.names))]
    raise NotApplicable(f"needs {labels}, and this dataset declares none")


@dataclass(frozen=True)
class Pixels:
    """Rows of counted raw pairs, with the class of each side."""

    space: LabelSpace
    samples: int
    classes: int
    rows: Rows
    sample: Indices
    truth: Indices
    prediction: Indices
    new_classes: Indices | None = None  # the undeclared values that became classes, in order

    @classmethod
    def of(cls, table: SampleTable, space: LabelSpace) -> "Pixels":
        sides = []
        for raw, labels in ((table["truth"], space.truth), (table["prediction"], space.prediction)):
            classes = labels.classes(raw).astype(np.int64)
            # A pixel in no channel is no stray.
            sides.append(np.where(classes == VOID, VOID, 0) if labels.overlaps else classes)
        return cls(space, len(table), len(space.names), table.columns, table.sample_of_row, *sides)

    @property
    def count(self) -> Indices:
        return self.rows["count"]

    def where(self, kept: Flags) -> "Pixels":
        if kept.all():
            return self
        rows = {name: column[kept] for name, column in self.rows.items()}
        truth, prediction = self.truth[kept], self.prediction[kept]
        return replace(
            self, rows=rows, sample=self.sample[kept], truth=truth, prediction=prediction
        )

    def under(
        self, policy: Policy, new_classes: Indices | None = None, *, forfeits: bool = False
    ) -> "Pixels":
        """The pixels that count under a policy, relabelled. A negative class is no class.

        Pass the whole dataset's `new_classes`, so that a part numbers its strays as the whole does.
        With `forfeits`, no policy drops a pixel for having no prediction.
        """
        if self.space.overlaps and policy._replace(labels="classes") != Policy():
            raise NotApplicable("has a rule for single labels, and these channels overlap")
        truth = self.truth
        if policy.ignore:
            truth = np.where(np.isin(truth, policy.ignore), VOID, truth)
        if policy.void_truth == "background":
            truth = np.where(truth == VOID, self.space.background, truth)
        kept = truth >= 0 if policy.stray_truth == "drop" else truth != VOID
        if policy.stray_prediction == "drop":
            kept &= (self.prediction >= 0) | (forfeits & (self.rows["prediction"] == NO_PREDICTION))
        return replace(self, truth=truth).where(kept)._with_strays_placed(policy, new_classes)

    def _with_strays_placed(self, policy: Policy, values: Indices | None) -> "Pixels":
        """Apply the rules `clamp` (to the last class) and `class` (a new class for each value)."""
        sides = {"truth": self.truth, "prediction": self.prediction}
        rules = {"truth": policy.stray_truth, "prediction": policy.stray_prediction}
        if values is None:
            new = [self.rows[side][sides[side] < 0] for side in sides if rules[side] == "class"]
            values = np.unique(np.concatenate([np.empty(0, np.int64), *new]))
        for side, classes in sides.items():
            if rules[side] == "clamp":
                sides[side] = np.where(classes < 0, self.classes - 1, classes)
            elif rules[side] == "class":
                new_class = self.classes + np.searchsorted(values, self.rows[side])
                sides[side] = np.where(classes < 0, new_class, classes)
        return replace(
            self,
            classes=self.classes + len(values),
            truth=sides["truth"],
            prediction=sides["prediction"],
            new_classes=values,
        )

    def tally(self, labels: str) -> Tally:
        if labels != "classes" or self.space.overlaps:
            return self._tally_unions(unions(self.space, labels))
        is_true, is_predicted = self.truth >= 0, self.prediction >= 0
        cells, cell = Cells.of(
            np.concatenate([self.sample[is_true], self.sample[is_predicted]]),
            np.concatenate([self.truth[is_true], self.prediction[is_predicted]]),
            self.classes,
        )
        true_cell, predicted_cell = np.split(cell, [np.count_nonzero(is_true)])
        columns = (
            add_up(true_cell, (self.count * (self.truth == self.prediction))[is_true], len(cells)),
            add_up(true_cell, self.count[is_true], len(cells)),
            add_up(predicted_cell, self.count[is_predicted], len(cells)),
        )
        return Tally(cells, columns, np.ones(self.samples, bool))

    def _tally_unions(self, members_of: Sequence[Sequence[int]]) -> Tally:
        dense = np.zeros((3, self.samples, len(members_of)), np.int64)
        for label, members in enumerate(members_of):
            is_true, is_predicted = (self._within(s, members) for s in ("truth", "prediction"))
            for sums, chosen in zip(
                dense, (is_true & is_predicted, is_true, is_predicted), strict=True
            ):
                sums[:, label] = add_up(self.sample, self.count * chosen, self.samples)
        sample, label_of_cell = np.nonzero(dense.any(axis=0))
        columns = tuple(sums[sample, label_of_cell] for sums in dense)
        return Tally(
            Cells(sample, label_of_cell, len(members_of)), columns, np.ones(self.samples, bool)
        )

    def _within(self, side: str, members: Sequence[int]) -> Flags:
        is_member = np.zeros(self.classes + 2, bool)  # VOID and STRAY index the last two
        is_member[list(members)] = True
        labels = getattr(self.space, side)
        return (
            labels.holds(self.rows[side], is_member)
            if labels.overlaps
            else is_member[getattr(self, side)]
        )
