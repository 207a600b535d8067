"""One dataset's evaluation: its settings, its places, and its workers."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from ioulab.config.project import Config, Dataset
from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.execution.runner import Runner
from ioulab.job.folders import folder_names
from ioulab.store.manifests import Manifest, ShardEntry

Found = TypeVar("Found")
Function = TypeVar("Function", bound=Callable[..., Any])


class Reference(Enum):
    """The inputs that all models share."""

    TRUTH = "truth"
    INSTANCES = "instances"


TRUTH, INSTANCES = Reference.TRUTH, Reference.INSTANCES

# An input: the truth, its instance maps, or the name of a model.
Side = Reference | str


class OutOfFold(Protocol):
    """Where a cross-validated model's predictions are. Only the pipeline knows, from its splits."""

    def sources(self, model: str) -> Mapping[str, Source]:
        """The source of each fold. This needs neither the truth nor the split."""

    def stamps(self, model: str) -> list[str]:
        """Texts that change when any fold's files do."""

    def choose(
        self, model: str, find: Callable[[Source], Mapping[str, Found]], may_lack: float
    ) -> dict[str, Found]:
        """Each sample's prediction from the run that did not train on it; others are left out.

        A fold that holds samples of other folds may lack at most the share `may_lack` of its own.
        """


@dataclass(frozen=True, eq=False)
class Job:
    """What every stage function takes: one dataset of a config, and where its files go."""

    config: Config
    name: str
    out: Path  # the folder for results and reports
    stores: str  # the folder or address for the Zarr stores
    runner: Runner
    # Arrays by sample id, for the sides that are given in memory and not as files.
    arrays: Mapping[Side, Mapping[str, Any]] = field(default_factory=dict)
    # Files modified after this time may still be being written, and are left for the next run.
    settled_before: float | None = None
    # Whether to trust the stores as the ingest rules left them, without listing the files again.
    is_ingested: bool = False
    # Whether the stores are temporary, and so need no labelled arrays for xarray.
    is_scratch: bool = False
    # Whether ingest checks every stored file, where it would otherwise check only those it reads.
    verifies: bool = False
    # Shards that other processes have written but not published, by the location of their store.
    prepared: Mapping[str, Sequence[ShardEntry]] = field(default_factory=dict)
    out_of_fold: OutOfFold | None = None
    # What the stages have already loaded or computed in this process.
    memo: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        sides: list[Side] = [TRUTH, *self.dataset.models]
        for side in sides:
            path = self.source(side).path
            if not self.is_ingested and self.store(side, "masks").startswith(f"{path}/"):
                cause = f"would have the output in {self.stores} written into it"
                raise input_error(path, cause, "choose an output folder apart from the inputs.")

    @classmethod
    def in_project(cls, config: Config, name: str, runner: Runner, **options: Any) -> "Job":
        """The job for one dataset of a config, in a subfolder of the output."""
        folder = dataset_folders(config)[name]
        stores = f"{config.stores or config.output}/{folder}"
        return cls(config, name, Path(config.output, folder), stores, runner, **options)

    @classmethod
    def alone(cls, config: Config, runner: Runner, **options: Any) -> "Job":
        """The job for a config's only dataset, which has the output folder to itself."""
        (name,) = config.datasets
        stores = config.stores or config.output
        return cls(config, name, Path(config.output), stores, runner, **options)

    @property
    def dataset(self) -> Dataset:
        return self.config.datasets[self.name]

    @property
    def references(self) -> list[Side]:
        """The sides that all models share."""
        return [TRUTH, INSTANCES] if self.dataset.instances else [TRUTH]

    def source(self, side: Side) -> Source:
        if not isinstance(side, Reference):
            return self.dataset.models[side]
        source = self.dataset.truth if side is TRUTH else self.dataset.instances
        assert source is not None
        return source

    def folder(self, side: Side) -> str:
        """Where a side's stores are, below `stores`."""
        return side.value if isinstance(side, Reference) else f"models/{self._model_folders[side]}"

    @functools.cached_property
    def _model_folders(self) -> dict[str, str]:
        return folder_names(self.dataset.models, f"{self.stores}/models")

    def split_folder(self, name: str) -> str:
        """Where a split's files are, below `out`, and its state, below `stores`."""
        return f"splits/{folder_names(self.dataset.splits, f'{self.stores}/splits')[name]}"

    def publish(
        self, store: Manifest, is_shown: Callable[[str], bool], key: str | None = None
    ) -> Manifest:
        """As `Manifest.publish`, but a temporary store gets no labelled arrays."""
        if self.is_scratch:
            store.publish_alone()
        else:
            store.publish(self.runner.map, is_shown, key)
        return store

    def store(self, side: Side, table: str) -> str:
        """The location of one of a side's stores, such as `masks` or `counts`."""
        return f"{self.stores}/{self.folder(side)}/{table}.zarr"


def dataset_folders(config: Config) -> dict[str, str]:
    return folder_names(config.datasets, config.output)


def side_name(side: Side) -> str:
    return side.value if isinstance(side, Reference) else side


def remembered(function: Function) -> Function:
    """Cache a function's results in the job, its first argument. The others must be hashable."""

    @functools.wraps(function)
    def recall(job: Job, *arguments: Any) -> Any:
        key = (function, *arguments)
        if key not in job.memo:
            job.memo[key] = function(job, *arguments)
        return job.memo[key]

    return cast(Function, recall)
