"""The base class of measures: what is counted for each pair of masks, and the scores from it."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

from ioulab.config.spacing import Spacing
from ioulab.counting.pairs import RunLengths
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows
from ioulab.digests import versioned
from ioulab.labels.space import LabelSpace
from ioulab.measures.cases import CaseScore, Tables
from ioulab.measures.setup import Setup
from ioulab.scales import FRACTION, Description, Scale


class MaskPair(Protocol):
    """The raw labels of one pair, which are read a range of the first axis at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def spacing(self) -> tuple[float, ...]:
        """The length of a pixel along each axis, for a measure that `uses_spacing`."""

    @property
    def has_prediction(self) -> bool: ...

    def read(self, start: int, stop: int) -> tuple[Runs, Runs]:
        """The truth and the prediction, both cut to `[start:stop]` along the first axis."""

    def packed(self, tile: int) -> tuple[RunLengths, RunLengths] | None:
        """A tile of each side as it is stored, unless the prediction is missing or resized."""

    def instances(self) -> Runs | None:
        """The truth's instance ids, if the dataset has them."""


@dataclass(frozen=True)
class Measure(ABC):
    """Counts a table for each pair. Its fields are the settings that the counts depend on."""

    name: ClassVar[str]  # of its table
    # Raise this when the same pixels would give other counts. Stored ones are then made again.
    version: ClassVar[int]
    # The columns by which the rows of a mask's tiles add up; none if it needs the whole mask.
    merge_keys: ClassVar[tuple[str, ...]] = ()

    # A measure either defines `scores`, or supplies the counts of the conventions with this
    # `support`, whose scores lie on this `scale`.
    support: ClassVar[str] = ""
    scale: ClassVar[Scale] = FRACTION
    # The columns that those conventions divide: hits, truth and predicted for each `label`, or
    # else terms that correct the ratio of the plain counts.
    overlap_columns: ClassVar[tuple[str, ...]] = ()
    correction_columns: ClassVar[tuple[str, ...]] = ()
    void_truth: ClassVar[str] = "drop"  # how the kernel treats void, as a value of that axis
    makes_up_labels: ClassVar[bool] = False  # its rows may name classes that neither mask has
    option: ClassVar[str] = ""  # the flag that turns it on, for messages
    needs_one_class_a_pixel: ClassVar[bool] = True
    uses_grid: ClassVar[bool] = False  # whether its counts depend on where the truth lies

    space: LabelSpace | None = None  # None if it counts raw labels, valid for any classes
    width: float = 0
    uses_spacing: bool = False
    spacing: Spacing | None = None  # the dataset's, which overrides that of the files

    @classmethod
    @abstractmethod
    def requested(cls, setup: Setup) -> Self | None:
        """The measure with a dataset's settings, if the dataset asks for it."""

    @abstractmethod
    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        """Count `[start:stop]` of the first axis: whole tiles, or all without `merge_keys`."""

    def count_all(self, pieces: Iterable[tuple[MaskPair, int, int]]) -> Iterator[Rows]:
        """`count` for each piece. A measure whose kernel is very short may take several at once."""
        return itertools.starmap(self.count, pieces)

    @property
    def rule(self) -> str:
        """The part of a stored count's key that does not come from the masks."""
        maps = (self.space.truth.digest, self.space.prediction.digest) if self.space else ()
        return versioned(repr((self.name, self.width, *maps, *self.settings)), self.version)

    @property
    def settings(self) -> tuple[Any, ...]:
        """Whatever else its counts depend on, besides the width, the classes and the spacing."""
        return ()

    def scores(self) -> Mapping[str, CaseScore]:
        """The scores that this measure defines itself, by name."""
        return {}

    @classmethod
    def catalogue(cls) -> Mapping[str, Description]:
        """What `scores` gives for a scan with every option on, for listings."""
        measure = cls.requested(Setup.example())
        scores = measure.scores() if measure else {}
        return {name: score.description for name, score in scores.items()}

    def score_under(self, axes: Mapping[str, Any]) -> CaseScore | None:
        """For `explain`: a score by its description's axes, if the stored table allows it."""
        return next((s for s in self.scores().values() if s.description.axes == axes), None)

    def variations(self) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """For `explain`: the changes of axes that are worth trying, for some of its scores."""
        return {}

    def tally(self, tables: Tables) -> Mapping[str, Any]:
        """Numbers or arrays for some samples, which are added up for `details` and `warnings`."""
        return {}

    def details(self, tally: Mapping[str, Any]) -> Mapping[str, Any]:
        """Further entries for a model's `details`."""
        return {}

    def warnings(self, tally: Mapping[str, Any]) -> Iterable[str]:
        """Further warnings about a model."""
        return ()

    def read_classes(self, pair: MaskPair, start: int, stop: int) -> tuple[Runs, Runs]:
        """Like `pair.read`, with the raw values mapped to classes."""
        assert self.space
        truth, prediction = pair.read(start, stop)
        return (
            truth.relabelled(self.space.truth.classes(truth.values)),
            prediction.relabelled(self.space.prediction.classes(prediction.values)),
        )
