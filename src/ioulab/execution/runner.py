"""Runs steps on Dask's threads or on a Dask cluster."""

import contextlib
import functools
import itertools
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Self, TypeVar

import dask.threaded
from dask.system import cpu_count

from ioulab.config.cluster import Cluster
from ioulab.errors import InputError
from ioulab.execution.graphs import task_graph
from ioulab.execution.sharing import TASKS_PER_WORKER, Sharing
from ioulab.steps import Step, Unfinished

if TYPE_CHECKING:
    from ioulab.execution.cluster import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


def available_cores() -> int:
    """The cores that this process may use, given its affinity and any container's quota."""
    return int(cpu_count())


class Runner:
    """A context manager. It starts no cluster until there is work."""

    def __init__(self, cluster: Cluster | None = None) -> None:
        self.cluster = cluster or Cluster()
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._resources.__exit__(*exception)

    @property
    def workers(self) -> int:
        """How many tasks can run at once."""
        if self.cluster.kind == "threads":
            return self.cluster.workers or available_cores()
        return self._connection().slots()

    def sharing(self, shards: int) -> Sharing:
        """When, and among how many tasks, each of so many shards may divide its work."""
        return Sharing.among(shards, self.workers)

    def chunks(self, items: Sequence[Item]) -> list[Sequence[Item]]:
        """Consecutive items for each task, for work that is not stored by shard."""
        if not items:
            return []
        size = min(self.cluster.chunk_size, -(-len(items) // (self.workers * TASKS_PER_WORKER)))
        return [items[start : start + size] for start in range(0, len(items), size)]

    def compute(
        self, steps: Sequence[Step[Any]], *, reads: str | None = None, writes: str | None = None
    ) -> list[Any]:
        """The results of the steps, in order.

        A cluster's workers first check that they see the input `reads` and the store `writes`.
        """
        if not steps:
            return []
        name, started = steps[0].name, time.perf_counter()
        with _progress_bar(name, len(steps)) as advance:
            if self.cluster.kind == "threads":
                results = self._on_threads(steps, advance)
            else:
                results = self._connection().run(steps, advance, reads, writes)
        logger.debug("%s: %d results in %.2f s", name, len(steps), time.perf_counter() - started)
        return results

    def map(
        self,
        name: str,
        calls: Sequence[Callable[[], Result | Unfinished[Result]]],
        *,
        sizes: Sequence[int] | None = None,
        reads: str | None = None,
        writes: str | None = None,
    ) -> list[Result]:
        """Run each call as a task, and then the rest of any that returns `Unfinished`.

        The largest `sizes` start first, so that no worker is left with a long task at the end.
        """
        order = sorted(range(len(calls)), key=lambda index: -sizes[index] if sizes else 0)
        steps = [Step(name, calls[index]) for index in order]
        results = dict(zip(order, self.compute(steps, reads=reads, writes=writes), strict=True))
        if unfinished := {at: rest for at, rest in results.items() if isinstance(rest, Unfinished)}:
            pieces = [piece for rest in unfinished.values() for piece in rest.pieces]
            done = iter(self.map(name, pieces, reads=reads, writes=writes))
            finishes = [
                functools.partial(rest.finish, list(itertools.islice(done, len(rest.pieces))))
                for rest in unfinished.values()
            ]
            finished = self.map(name, finishes, reads=reads, writes=writes)
            results |= zip(unfinished, finished, strict=True)
        return [results[index] for index in range(len(calls))]

    def stream(
        self, name: str, calls: Iterable[Callable[[], Result]], at_once: int
    ) -> Iterator[Result]:
        """Like `map`, but holding only so many calls and results at a time."""
        remaining = iter(calls)
        while some := list(itertools.islice(remaining, at_once)):
            yield from self.map(name, some)

    def _on_threads(self, steps: Sequence[Step[Any]], advance: Callable[[], None]) -> list[Any]:
        graph, keys = task_graph(steps, lambda function: (function,))
        wanted = set(keys)
        # Dask's callbacks are (start, start_state, pretask, posttask, finish).
        after_each = (None, None, None, lambda key, *_: advance() if key in wanted else None, None)
        # Dask's default pool outlives the call, and a forked child would wait for its threads.
        with ThreadPoolExecutor(self.workers) as pool:
            return list(dask.threaded.get(graph, keys, pool=pool, callbacks=[after_each]))

    def _connection(self) -> "Connection":
        if isinstance(self._attempt, InputError):
            raise self._attempt
        return self._attempt

    @functools.cached_property
    def _attempt(self) -> "Connection | InputError":
        """Connect once. A failure is kept too, or each model in turn would wait for a timeout."""
        from ioulab.execution.cluster import connect

        try:
            return self._resources.enter_context(connect(self.cluster))
        except InputError as error:
            return error


@contextlib.contextmanager
def _progress_bar(label: str, total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(escape(label), total=total)
        yield lambda: progress.advance(task)
