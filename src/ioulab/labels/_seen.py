"""The values that one side of the counted pairs holds, and a likely mistake found in them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ioulab.labels.maps import LabelMap, greys_as_values


@dataclass(frozen=True)
class Mistake:
    message: str
    remedy: str
    fatal: bool = False  # the score would be meaningless, so the evaluation must stop

    def __str__(self) -> str:
        return f"{self.message[0].upper()}{self.message[1:]}. To fix: {self.remedy}"


@dataclass(frozen=True)
class SeenValues:
    """The distinct raw values of one side, and for each row of counts which of them it has."""

    name: str
    raw: NDArray[np.int32]
    values: NDArray[np.int64]  # greys saved as RGB are their plain value
    classes: NDArray[np.int32]
    of_row: NDArray[np.intp]

    @classmethod
    def of(cls, name: str, raw: NDArray[np.int32], lookup: LabelMap) -> "SeenValues":
        distinct = np.unique(raw)
        values = greys_as_values(distinct).astype(np.int64)
        return cls(name, distinct, values, lookup.classes(distinct), np.searchsorted(distinct, raw))

    def pixels(self, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """The pixels of each distinct value, from those of each row."""
        return np.bincount(self.of_row, counts, len(self.values)).astype(np.float64)

    def values_of(self, index: int) -> set[int]:
        return set(self.values[self.classes == index].tolist())
