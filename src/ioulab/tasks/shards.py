"""What both tasks do with shards: keep those that are still valid, and hand them to a scorer."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ioulab.conventions.reduction import BATCH_SAMPLES, Figures, Shards
from ioulab.job.job import Job
from ioulab.measures.cases import Tables
from ioulab.readers.source_file import Entry, SourceFile
from ioulab.store.figures import StoredFigures
from ioulab.store.manifests import Manifest, ShardEntry, shard_is_intact
from ioulab.store.tables import KIND, read_rows

FIGURES_STORE = "samples"
# Planning the conventions for a batch costs as much as scoring a few hundred samples.
_FEWEST_BATCH_SAMPLES = 2048


def still_valid(job: Job, store: Manifest, inputs: Sequence[str]) -> list[ShardEntry | None]:
    """For each digest of inputs, the stored shard that was made from them, if it is intact."""
    stored = [*store.shards, *job.prepared.get(store.location, ())]
    by_inputs = {shard.inputs: shard for shard in stored}
    candidates = [by_inputs[digest] for digest in inputs if digest in by_inputs]
    checks = [
        functools.partial(shard_is_intact, store.location, shard.name) for shard in candidates
    ]
    verdicts = zip(candidates, job.runner.map("verify", checks), strict=True)
    intact = {shard.inputs: shard for shard, is_intact in verdicts if is_intact}
    return [intact.get(digest) for digest in inputs]


def publish_table(job: Job, store: str, shards: Iterable[ShardEntry | None]) -> Manifest:
    table = Manifest(store, KIND, list(filter(None, shards)))
    return job.publish(table, is_shown=lambda variable: variable != "key")


def examined(job: Job, entries: Sequence[Entry], place: str) -> list[SourceFile]:
    """Each file's size and stamp, which the workers look up."""
    calls = [functools.partial(_examine, chunk) for chunk in job.runner.chunks(entries)]
    return [file for files in job.runner.map("examine", calls, reads=place) for file in files]


def _examine(entries: Sequence[Entry]) -> list[SourceFile]:
    return [entry.examine() for entry in entries]


@dataclass(frozen=True)
class StoredCounts:
    """A `Shard`: the same samples in each of a model's tables."""

    samples: int
    tables: Mapping[str, tuple[str, str, Sequence[str]]]  # the store, the shard and its columns
    figures_store: str

    def load(self) -> Tables:
        return {name: read_rows(*place) for name, place in self.tables.items()}

    def keep(self, figures: Figures) -> StoredFigures:
        return StoredFigures.write(self.figures_store, figures, self.samples)


def shards_for_scoring(job: Job, model: str, tables: Mapping[str, Manifest]) -> Shards:
    figures_store, shards = job.store(model, FIGURES_STORE), []
    for entries in zip(*(table.shards for table in tables.values()), strict=True):
        places = {
            name: (table.location, entry.name, entry.facts["columns"])
            for (name, table), entry in zip(tables.items(), entries, strict=True)
        }
        shards.append(StoredCounts(entries[0].samples, places, figures_store))
    for_each_worker = sum(shard.samples for shard in shards) // (2 * job.runner.workers)
    batch_samples = min(BATCH_SAMPLES, max(_FEWEST_BATCH_SAMPLES, for_each_worker))
    return Shards(shards, job.runner.compute, model, batch_samples)
