"""What the stages need from each kind of task: label maps, or objects."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.job.job import Job, Side
from ioulab.readers.source_file import SourceFile
from ioulab.splits.census import Census
from ioulab.tasks.counted import Counted


class TruthClasses(NamedTuple):
    """How much of each class each true sample holds, in pixels or in objects."""

    sample_ids: Sequence[str]
    class_names: Sequence[str]
    counts: NDArray[np.int64]  # samples × classes
    digests: Sequence[str]  # equal for samples of equal content


@dataclass(frozen=True)
class Task(ABC):
    """A job's stages. Each does whatever earlier work is not yet stored, so may be called again."""

    job: Job

    @abstractmethod
    def fingerprint(self, side: Side) -> str:
        """A digest that changes when that side's files may have. It opens none of them."""

    @abstractmethod
    def files(self, side: Side) -> Sequence[SourceFile]:
        """That side's files as they are now. It opens none of them."""

    @abstractmethod
    def ingest(self, side: Side) -> int:
        """Bring that side's store up to date, and return how many files that opened.

        Faults of single files are left to `count`.
        """

    @abstractmethod
    def count(self, model: str) -> Counted:
        """Bring the model's counts up to date, or raise all that is wrong with the inputs."""

    @abstractmethod
    def truth_classes(self) -> TruthClasses: ...

    @abstractmethod
    def census(self) -> Census:
        """What a split needs to know of the truth."""

    def truth_digests(self) -> Mapping[str, str]:
        """For each sample, a digest of all that a prediction is judged against."""
        truth = self.truth_classes()
        return dict(zip(truth.sample_ids, truth.digests, strict=True))
