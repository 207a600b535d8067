"""Splits a large stage into Snakemake jobs. Each writes some shards, and the stage publishes them.

The stage still checks every shard, and makes those that are missing or out of date. So a batch can
save time, but can never change a result.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ioulab.pipeline.stages.stage import Stage
from ioulab.store.checked_json import read_checked, write_checked
from ioulab.store.manifests import ShardEntry
from ioulab.tasks.task import Prepared

BATCHES_FOLDER = "batches"
BATCH_PATTERN = r"(\d+)-of-(\d+)"
_FORMAT = 1


@dataclass(frozen=True)
class JobBatch:
    """One job's share of a stage's shards: the `number`th of `batches`, counted from 1."""

    number: int
    batches: int

    @classmethod
    def named(cls, name: str) -> Self:
        match = re.fullmatch(BATCH_PATTERN, name)
        assert match
        return cls(*map(int, match.groups()))

    def __str__(self) -> str:
        return f"{self.number}-of-{self.batches}"

    def share(self, shards: int) -> range:
        return range(*(shards * end // self.batches for end in (self.number - 1, self.number)))

    def file(self, stage: Stage) -> Path:
        return _folder(stage) / f"{self}.json"

    def record(self, stage: Stage, prepared: Prepared) -> None:
        write_checked(self.file(stage), {"format": _FORMAT, **prepared._asdict()})


def prepared_for(stage: Stage) -> Prepared:
    """What all of a stage's batches have left."""
    shards: dict[str, list[ShardEntry]] = {}
    decoded = 0
    for batch in map(read_checked, sorted(_folder(stage).glob("*.json"))):
        if batch and batch["format"] == _FORMAT:
            decoded += batch["decoded"]
            for store, entries in batch["shards"].items():
                shards.setdefault(store, []).extend(ShardEntry(*entry) for entry in entries)
    return Prepared(shards, decoded)


def _folder(stage: Stage) -> Path:
    return stage.records / BATCHES_FOLDER / stage.name
