"""What every measure states about itself."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

from ioulab.config.project import Dataset
from ioulab.counting.pairs import RunLengths
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows
from ioulab.digests import versioned
from ioulab.labels.space import LabelSpace
from ioulab.scales import FRACTION, Scale


class MaskPair(Protocol):
    """The raw labels of one pair, which are read a range of the first axis at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def read(self, start: int, stop: int) -> tuple[Runs, Runs]:
        """Those rows of the truth and of the prediction."""

    def packed(self, tile: int) -> tuple[RunLengths, RunLengths] | None:
        """A tile of each side as it is stored, unless the prediction is missing or resized."""

    def instances(self) -> Runs | None: ...


@dataclass(frozen=True)
class Measure(ABC):
    """A table of counts for each pair, with all that it depends on besides the pixels."""

    name: ClassVar[str]  # of its table
    # Raise this when the same pixels would give other counts. Stored ones are then made again.
    version: ClassVar[int]
    # The columns by which the rows of a mask's tiles add up; none if it needs the whole mask.
    merge_keys: ClassVar[tuple[str, ...]] = ()

    # Its scores are the conventions with this `support`, on this scale.
    support: ClassVar[str]
    scale: ClassVar[Scale] = FRACTION
    # The columns that those conventions divide: hits, truth and predicted for each `label`, or
    # else terms that correct the ratio of the plain counts.
    overlap_columns: ClassVar[tuple[str, ...]] = ()
    correction_columns: ClassVar[tuple[str, ...]] = ()
    option: ClassVar[str] = ""  # the flag that has it counted

    space: LabelSpace | None = None  # None if it counts raw labels, and so outlives the classes
    width: float = 0

    @classmethod
    @abstractmethod
    def requested(cls, dataset: Dataset, space: LabelSpace) -> Self | None:
        """The measure with a dataset's settings, if the dataset asks for it."""

    @abstractmethod
    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        """The counts of those rows, which are whole tiles. Without `merge_keys` they are all."""

    def count_all(self, pieces: Iterable[tuple[MaskPair, int, int]]) -> Iterator[Rows]:
        """`count` for each piece. A measure whose kernel is very short may take several at once."""
        return itertools.starmap(self.count, pieces)

    @property
    def rule(self) -> str:
        """The part of a stored count's key that does not come from the masks."""
        maps = (self.space.truth.digest, self.space.prediction.digest) if self.space else ()
        return versioned(repr((self.name, self.width, *maps)), self.version)

    def read_classes(self, pair: MaskPair, start: int, stop: int) -> tuple[Runs, Runs]:
        assert self.space
        truth, prediction = pair.read(start, stop)
        return (
            truth.relabelled(self.space.truth.classes(truth.values)),
            prediction.relabelled(self.space.prediction.classes(prediction.values)),
        )
