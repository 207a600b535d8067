"""Divides a slow shard among further tasks, so that a few large volumes still fill every worker."""

import functools
import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ioulab.steps import Unfinished

Item = TypeVar("Item")
Result = TypeVar("Result")

# With several tasks for each worker, a slow one does not leave the others idle for long.
TASKS_PER_WORKER = 4
# Seconds until a task divides its work: when shards are too few for the workers, and otherwise.
IDLE_PATIENCE, BUSY_PATIENCE = 0.75, 60.0
_TASKS_WHEN_BUSY = 16


@dataclass(frozen=True)
class Sharing:
    """After `patience` seconds, what is left of a shard is divided among so many tasks."""

    patience: float
    tasks: int

    @classmethod
    def among(cls, shards: int, workers: int) -> "Sharing":
        if workers == 1:
            return cls(float("inf"), 1)
        if shards < TASKS_PER_WORKER * workers:
            return cls(IDLE_PATIENCE, -(-TASKS_PER_WORKER * workers // max(1, shards)))
        return cls(BUSY_PATIENCE, min(workers, _TASKS_WHEN_BUSY))

    def run(
        self, work: Callable[[Iterable[Item]], list[Result]], items: Sequence[Item]
    ) -> list[Result] | Unfinished[list[Result]]:
        """`work` takes the items one by one, and gives a result for each that it took."""
        deadline = time.monotonic() + self.patience
        done = work(itertools.takewhile(lambda _: time.monotonic() < deadline, items))
        if not (rest := items[len(done) :]):
            return done
        size = -(-len(rest) // self.tasks)
        pieces = [functools.partial(work, rest[at : at + size]) for at in range(0, len(rest), size)]
        return Unfinished(pieces, functools.partial(_joined, done))


def _joined(done: list[Result], of_pieces: list[list[Result]]) -> list[Result]:
    return list(itertools.chain(done, *of_pieces))
