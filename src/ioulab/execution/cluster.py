"""Starts or joins a `distributed` cluster, and runs tasks on it."""

import concurrent.futures
import contextlib
import importlib.machinery
import importlib.util
import logging
import os
import queue
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask
import distributed
from dask.system import cpu_count

from ioulab.config.cluster import Cluster
from ioulab.errors import InputError, input_error, missing_extra
from ioulab.execution.graphs import task_graph
from ioulab.execution.worker import required_paths, task_head
from ioulab.steps import Step
from ioulab.version import __version__

if TYPE_CHECKING:
    from ioulab.execution.job_queue import JobQueue

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_CHECK_SECONDS = 1
_NOTICE_SECONDS = 15
_DASK_SETTINGS = {
    # Arrays in the caller's memory have to be sent, so Dask's warning about that is of no use.
    "distributed.admin.large-graph-warning-threshold": "1 TB",
}


@contextlib.contextmanager
def connect(cluster: Cluster) -> Iterator["Connection"]:
    with contextlib.ExitStack() as resources:
        resources.enter_context(_quiet_logs())
        resources.enter_context(dask.config.set(_DASK_SETTINGS))
        profiles = bool(cluster.performance_report)
        resources.enter_context(dask.config.set({"distributed.worker.profile.enabled": profiles}))
        target: Any = cluster.address
        jobs = None
        if cluster.kind == "local":
            target = resources.enter_context(_local_cluster(cluster))
        elif cluster.is_queue:
            from ioulab.execution.job_queue import job_queue

            jobs = resources.enter_context(job_queue(cluster))
            target = jobs.cluster
        client = resources.enter_context(_client(target))
        logger.info("Connected to the scheduler at %s", client.scheduler.address)
        if cluster.performance_report:
            resources.enter_context(_performance_report(client, cluster.performance_report))
        yield Connection(cluster, client, jobs)


class Connection:
    """Runs tasks, and gives up if there is no worker for too long."""

    def __init__(
        self, cluster: Cluster, client: distributed.Client, jobs: "JobQueue | None"
    ) -> None:
        self._cluster, self._client, self._jobs = cluster, client, jobs
        self._name = cluster.address or f"the {cluster.kind} cluster"
        self._failure: InputError | None = None

    def slots(self) -> int:
        """How many tasks can run at once, when all the workers have come."""
        if self._jobs:
            return self._jobs.slots
        with self._failures_as_input_errors():
            return sum(self._client.nthreads().values()) or self._cluster.workers or 1

    def run(
        self,
        steps: Sequence[Step[Any]],
        advance: Callable[[], None],
        reads: str | None,
        writes: str | None,
    ) -> list[Any]:
        with self._failures_as_input_errors(), required_paths(reads, writes) as required:
            graph, keys = task_graph(steps, lambda function: task_head(function, required))
            futures = self._client.get(graph, keys, sync=False)
            del graph  # the scheduler has it now
            arrivals: queue.SimpleQueue[distributed.Future] = queue.SimpleQueue()
            try:
                for future in futures:
                    future.add_done_callback(arrivals.put)
                for future in self._as_completed(arrivals, len(futures)):
                    if future.status in ("error", "cancelled"):
                        future.result()  # raises, without waiting for the others
                    advance()
                return [boxed.value for boxed in self._client.gather(futures)]
            finally:
                for future in futures:
                    future.release()

    def _as_completed(self, arrivals: "queue.SimpleQueue[Any]", count: int) -> Iterator[Any]:
        """Yield `count` futures as they finish. In between, tend the queue and look for workers."""
        checked = last_seen = time.monotonic()
        has_warned = False
        while count:
            with contextlib.suppress(queue.Empty):
                yield arrivals.get(timeout=_CHECK_SECONDS)
                count -= 1
                last_seen = time.monotonic()
            if time.monotonic() - checked < _CHECK_SECONDS:
                continue
            checked = time.monotonic()
            if self._jobs:
                self._jobs.tend()
            if checked - last_seen < _CHECK_SECONDS or self._client.nthreads():
                last_seen = checked
            elif checked - last_seen > self._timeout:
                raise self._no_workers()
            elif checked - last_seen > _NOTICE_SECONDS and not has_warned:
                has_warned = True
                notice = f"Waiting up to {self._timeout:g} s for a worker of {self._name}"
                print(notice, file=sys.stderr, flush=True)

    @property
    def _timeout(self) -> float:
        return self._cluster.timeout or (3600 if self._jobs else 60)

    def _no_workers(self) -> InputError:
        remedy = (
            "see why the jobs wait or cannot connect (the 'interface' option names the network)"
            if self._jobs
            else "start some workers"
        )
        log_tail = self._jobs.log_tail() if self._jobs else ""
        self._failure = input_error(
            self._name,
            f"has had no worker for {self._timeout:g} s{log_tail}",
            f"{remedy}, or raise the cluster's 'timeout'.",
        )
        return self._failure

    @contextlib.contextmanager
    def _failures_as_input_errors(self) -> Iterator[None]:
        if self._failure:
            raise self._failure
        try:
            yield
        except distributed.KilledWorker:
            cause = "lost every worker that tried one of its tasks, most likely for lack of memory"
            remedy = "give the workers more memory, or lower the cluster's 'chunk_size'."
            raise input_error(self._name, cause, remedy) from None
        except ModuleNotFoundError as error:
            remedy = f"install ioulab {__version__} and its dependencies on every worker."
            raise input_error("a worker", f"cannot import {error.name}", remedy) from None
        except Exception as error:
            is_cancelled = isinstance(error, concurrent.futures.CancelledError)
            is_cut_off = isinstance(error, distributed.comm.CommClosedError)
            if not (is_cancelled or is_cut_off or self._client.status != "running"):
                raise
            remedy = "run the same command again when it is back; finished stages are kept."
            self._failure = input_error(self._name, "was lost or restarted during the run", remedy)
            raise self._failure from None


@contextlib.contextmanager
def _performance_report(client: distributed.Client, file: str) -> Iterator[None]:
    if importlib.util.find_spec("bokeh") is None:
        raise missing_extra("performance_report", "cluster")
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    with client.as_current(), distributed.performance_report(file):
        yield
    logger.info("Wrote Dask's performance report to %s", file)


def _client(target: Any) -> distributed.Client:
    try:
        return distributed.Client(target, set_as_default=False, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        remedy = "check the address, as in tcp://HOST:8786, and that the scheduler is running."
        raise input_error(target, f"no Dask scheduler answers ({error})", remedy) from None


@contextlib.contextmanager
def _local_cluster(cluster: Cluster) -> Iterator[distributed.LocalCluster]:
    with _main_module_hidden(), tempfile.TemporaryDirectory(prefix="ioulab-") as scratch:
        options = {
            "n_workers": cluster.workers or cpu_count(),
            "threads_per_worker": 1,
            # Whoever can reach these ports can run code as this user.
            "host": "127.0.0.1",
            "protocol": "tcp",
            "dashboard_address": "127.0.0.1:0",
            "worker_dashboard_address": "127.0.0.1:0",
            "silence_logs": logging.CRITICAL,
        }
        # A dashboard of None would listen on port 8787 of every interface.
        options |= {key: value for key, value in cluster.options.items() if value is not None}
        try:
            with _environment_kept(), dask.config.set(temporary_directory=scratch):
                started = distributed.LocalCluster(**options)
        except (RuntimeError, TypeError, ValueError) as error:
            cause = f"did not start ({error.__cause__ or error})"
            remedy = "check its 'options', which are arguments of distributed.LocalCluster."
            raise input_error("the local cluster", cause, remedy) from None
        with started:
            yield started


@contextlib.contextmanager
def _main_module_hidden() -> Iterator[None]:
    """Keep worker processes from running the caller's script again if it has no main guard."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = main.__spec__, importlib.machinery.ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


@contextlib.contextmanager
def _environment_kept() -> Iterator[None]:
    """Dask sets its workers' thread limits in this process, where they would slow other work."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextlib.contextmanager
def _quiet_logs() -> Iterator[None]:
    """Dask logs tracebacks even for an orderly shutdown. Real failures arrive as exceptions."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
