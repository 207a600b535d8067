"""The classes or regions that are each scored as a binary mask."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats, Indices
from ioulab.counting.intervals import aligned
from ioulab.counting.runs import NO_PREDICTION, VOID, Runs
from ioulab.counting.tables import SampleTable
from ioulab.labels.maps import LabelMap
from ioulab.labels.space import LabelSpace


class Structures(NamedTuple):
    """A structure's *label* is the index of its class, or of its region."""

    space: LabelSpace
    members: Mapping[int, tuple[int, ...]]  # the classes in each structure, by label
    regions: tuple[str, ...]  # their names, if they are regions
    forfeits: bool  # whether a sample without a prediction scores the worst in each of them

    @property
    def labels(self) -> list[int]:
        return list(self.members)

    @property
    def names(self) -> Sequence[str]:
        """Indexed by label, and so including the classes that are not scored."""
        return self.regions or self.space.names

    def find(self, name: str) -> int | None:
        if self.regions:
            return self.regions.index(name) if name in self.regions else None
        return self.space.index.find(name)

    def by_name(self, values: Iterable[Any]) -> dict[str, Any]:
        """Key one value for each structure by the structure's name."""
        return {self.names[label]: value for label, value in zip(self.members, values, strict=True)}

    def holds(self, side: LabelMap, raw: NDArray[np.integer], label: int) -> Flags:
        """Whether each raw value of one side is part of a structure."""
        is_member = np.zeros(len(self.space.names), bool)
        is_member[list(self.members[label])] = True
        return side.holds(raw, is_member)

    def masks(self, truth: Runs, prediction: Runs) -> Iterator[tuple[int, Runs, Runs]]:
        """Each structure that either side has, as two masks of 0 and 1. Void is in neither."""
        if (is_void := self.space.truth.classes(truth.values) == VOID).any():
            void, prediction = aligned(truth.relabelled(is_void), prediction)
            values = np.where(void.values, NO_PREDICTION, prediction.values)
            prediction = prediction.relabelled(values)
            truth = truth.relabelled(np.where(is_void, NO_PREDICTION, truth.values))
        true_values, true_index = _distinct_values(truth)
        predicted_values, predicted_index = _distinct_values(prediction)
        for label in self.members:
            is_true = self.holds(self.space.truth, true_values, label)
            is_predicted = self.holds(self.space.prediction, predicted_values, label)
            if is_true.any() or is_predicted.any():
                yield (
                    label,
                    truth.relabelled(is_true[true_index]),
                    prediction.relabelled(is_predicted[predicted_index]),
                )

    def on_grid(self, table: SampleTable, column: str) -> Floats:
        """One column of a table as an array (samples, structures), with 0 where it has no row."""
        grid = np.zeros((len(table), len(self.members)))
        grid[table.sample_of_row, np.searchsorted(self.labels, table["label"])] = table[column]
        return grid


def _distinct_values(mask: Runs) -> tuple[NDArray[np.int32], Indices]:
    """The raw values of a mask, and which of them each run has."""
    values = np.unique(mask.values)
    return values, np.searchsorted(values, mask.values)
