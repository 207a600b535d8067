"""The samples of an evaluation, and the groups, folds and slices that they fall into."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags
from ioulab.ordering import natural_key

# A small whole number for each sample, or -1.
Codes = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Partition:
    """Which part each sample is in, as an index into `names`; -1 if it is in none."""

    names: Sequence[str]  # in natural order
    codes: Codes

    @classmethod
    def of(cls, labels: Sequence[str | None]) -> "Partition":
        names = sorted((label for label in set(labels) if label is not None), key=natural_key)
        code_of = {name: code for code, name in enumerate([None, *names], -1)}
        return cls(names, np.fromiter(map(code_of.__getitem__, labels), np.int32, len(labels)))

    def among(self, samples: NDArray[np.integer]) -> "Partition":
        """The partition of just those samples, without the parts that they leave empty."""
        codes = self.codes[samples]
        is_used = np.bincount(codes + 1, minlength=len(self.names) + 1)[1:] > 0
        renumbered = np.append(np.cumsum(is_used) - 1, -1).astype(np.int32)
        return Partition(
            [self.names[code] for code in np.flatnonzero(is_used).tolist()], renumbered[codes]
        )

    @property
    def sizes(self) -> list[int]:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names)).tolist()


@dataclass(frozen=True, eq=False)
class Roster:
    """Every sample that any model is scored on, in natural order."""

    ids: Sequence[str]
    groups: Partition
    groups_declared: bool = False  # otherwise the groups are merely folders
    folds: Mapping[str, Partition] = field(default_factory=dict)  # by split
    slices: Mapping[str, Partition] = field(default_factory=dict)  # by the manifest's column

    def positions(self, sample_ids: Iterable[str]) -> Codes:
        """Where each of some samples stands in the roster, or -1."""
        if sample_ids == self.ids:
            return np.arange(len(self.ids), dtype=np.int32)
        return np.array([self._position.get(sample, -1) for sample in sample_ids], np.int32)

    def marked(self, sample_ids: Iterable[str]) -> Flags:
        """Whether each of the roster's samples is among those."""
        is_among = np.zeros(len(self.ids) + 1, bool)  # an unknown id, at -1, marks the spare entry
        is_among[self.positions(sample_ids)] = True
        return is_among[:-1]

    @cached_property
    def _position(self) -> dict[str, int]:
        return {sample: position for position, sample in enumerate(self.ids)}
