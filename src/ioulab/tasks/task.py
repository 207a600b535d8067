"""What the stages need from each kind of task: label maps, or objects."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.job.job import Job, Side
from ioulab.readers.source_file import SourceFile
from ioulab.splits.census import Census
from ioulab.store.manifests import ShardEntry
from ioulab.tasks.counted import Counted

# Takes the number of shards, and returns those that one of several processes is to make.
Share = Callable[[int], range]
# Some samples of each side, with their ids. An id may come again, as when a sampler pads a batch.
InputBatch = Mapping[Side, Sequence[tuple[str, Any]]]


class Prepared(NamedTuple):
    """The shards that one process made of its `Share`. See `Job.prepared`."""

    shards: Mapping[str, Sequence[ShardEntry]]
    decoded: int = 0


class Workload(NamedTuple):
    """A quick estimate of a dataset's size, from which jobs get their threads, memory and time."""

    samples: int = 0
    file_bytes: int = 0  # of one side
    client_bytes: int = 0  # the memory that grows with the dataset
    thread_bytes: int = 0  # the memory that grows with one sample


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
    def receive(self, batches: Iterable[InputBatch]) -> Mapping[Side, Mapping[str, Any]]:
        """Go through the batches once, and return each sample's entry for `Job.arrays`."""

    @abstractmethod
    def count(self, model: str) -> Counted:
        """Bring the model's counts up to date, or raise all that is wrong with the inputs."""

    @abstractmethod
    def workload(self) -> Workload: ...

    # Whether `prepare_ingest` can do any part of the work.
    ingests_in_shares: ClassVar[bool] = False

    def prepare_ingest(self, side: Side, share: Share) -> Prepared:
        """Write a share of the shards that `ingest` needs, and publish nothing."""
        return Prepared({})

    @abstractmethod
    def prepare_count(self, model: str, share: Share) -> Prepared:
        """Write a share of the shards that `count` needs. Faults are left for it to report."""

    def unpredicted(self, model: str) -> Collection[str]:
        """The true samples for which the model has no prediction."""
        return set(self.truth_classes().sample_ids) - set(self.count(model).scorer.sample_ids)

    @abstractmethod
    def truth_classes(self) -> TruthClasses: ...

    @abstractmethod
    def census(self) -> Census:
        """What a split needs to know of the truth."""

    def truth_digests(self) -> Mapping[str, str]:
        """For each sample, a digest of all that a prediction is judged against."""
        truth = self.truth_classes()
        return dict(zip(truth.sample_ids, truth.digests, strict=True))
