"""Threads, memory and time for a job, from the size of its dataset. They err on the high side."""

import math
from dataclasses import dataclass

from ioulab.tasks.task import Workload

# Snakemake lowers any number to --cores, or to a profile's max-threads.
MOST_THREADS = 64
_MB = 10**6
# The least work that is worth a thread. With less, it would only keep other jobs waiting.
_SAMPLES_PER_THREAD, _BYTES_PER_THREAD = 250, 2 * _MB
_PROCESS_MB, _THREAD_MB = 800, 400
_START_MINUTES = 10
# What one thread gets through on a slow shared disk, with every measure on.
_SAMPLES_PER_MINUTE, _BYTES_PER_MINUTE = 1000, 20 * _MB
# A shard holds on average this share of the `chunk_size`.
_SHARD_FILL = 0.4
# Each batch lists all the names, so very many would cost more than they save.
_MOST_BATCHES = 100


@dataclass(frozen=True)
class Demand:
    """One job's work: `passes` over a dataset, such as 3 for three models or 1/8 for a batch."""

    workload: Workload
    passes: float = 1

    @property
    def threads(self) -> int:
        wanted = self._work_in_units(_SAMPLES_PER_THREAD, _BYTES_PER_THREAD)
        return max(1, min(MOST_THREADS, math.ceil(wanted)))

    def megabytes(self, threads: int) -> int:
        growing = self.workload.client_bytes * max(1, self.passes)
        growing += self.workload.thread_bytes * threads
        return _PROCESS_MB + _THREAD_MB * threads + math.ceil(growing / _MB)

    def minutes(self, threads: int) -> int:
        alone = self._work_in_units(_SAMPLES_PER_MINUTE, _BYTES_PER_MINUTE)
        return _START_MINUTES + math.ceil(alone / threads)

    def _work_in_units(self, samples: int, file_bytes: int) -> float:
        """How many times the work is so many samples or so many bytes, whichever is more."""
        workload = self.workload
        return self.passes * max(workload.samples / samples, workload.file_bytes / file_bytes)


def number_of_batches(workload: Workload, chunk_size: int, shards_per_job: int) -> int:
    shards = workload.samples / max(1, _SHARD_FILL * chunk_size)
    return min(_MOST_BATCHES, math.ceil(shards / shards_per_job))
