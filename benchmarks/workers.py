"""What the benchmarks of clusters share: an evaluation that is measured from outside."""

import concurrent.futures
import contextlib
import logging
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import distributed
import psutil

import ioulab

CAMVID = {"classes": 11, "ignore": 11}


class Timed(NamedTuple):
    """One task as the scheduler saw it. Its key holds the stage's name and the round's token."""

    key: tuple
    needs: list
    start: float
    stop: float


@dataclass(frozen=True)
class Measurement:
    """Times leave out imports and the cluster's start. Memory is a process's peak, in MB."""

    scores: dict
    started: float
    seconds: float
    tasks: list[Timed]
    client_cpu: float
    scheduler_cpu: float
    workers_cpu: float
    client_memory: float
    scheduler_memory: float
    worker_memory: float


class _Recorder(distributed.SchedulerPlugin):
    def __init__(self, scheduler):
        self.scheduler, self.tasks = scheduler, []

    def transition(self, key, start, finish, *_, startstops=(), **__):
        if (start, finish) == ("processing", "memory"):
            needs = [needed.key for needed in self.scheduler.tasks[key].dependencies]
            (times,) = (span for span in startstops if span["action"] == "compute")
            self.tasks.append(Timed(key, needs, times["start"], times["stop"]))


def measure(inputs, warm_up, workers, **settings):
    """Evaluate on a new cluster. The client, the scheduler and each worker have a process."""
    spawning = multiprocessing.get_context("spawn")
    with (
        _cluster(workers) as (cluster, processes),
        concurrent.futures.ProcessPoolExecutor(1, spawning) as client,
    ):
        settings["scheduler"] = cluster.scheduler_address
        # In small shards, so that every worker loads its kernels.
        warming = settings | {"cluster": {"chunk_size": 16}}
        client.submit(timed_evaluation, warm_up, warming).result()
        cluster.scheduler.add_plugin(recorder := _Recorder(cluster.scheduler))

        def counters():
            return time.process_time(), sum(sum(each.cpu_times()[:2]) for each in processes)

        before, started = counters(), time.time()
        scores, seconds, client_cpu = client.submit(timed_evaluation, inputs, settings).result()
        scheduler_cpu, workers_cpu = (b - a for a, b in zip(before, counters(), strict=True))
        return Measurement(
            *(scores, started, seconds, recorder.tasks, client_cpu, scheduler_cpu, workers_cpu),
            client_memory=client.submit(_peak_memory, "self").result(),
            scheduler_memory=_peak_memory("self"),
            worker_memory=max(_peak_memory(process.pid) for process in processes),
        )


def timed_evaluation(inputs, settings):
    """The scores, the wall-clock seconds, and this process's processor seconds.

    Everything is written: the stores, the per-sample results and the report.
    """
    with tempfile.TemporaryDirectory() as out:
        start, cpu = time.perf_counter(), time.process_time()
        (scores,) = ioulab.evaluate(*inputs, out=out, **settings).scores.values()
        return scores, time.perf_counter() - start, time.process_time() - cpu


@contextlib.contextmanager
def _cluster(workers):
    """A scheduler in this process, and the processes that `dask worker` starts for it."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=0, silence_logs=logging.CRITICAL, **loopback
    ) as cluster:
        options = [f"--{name.replace('_', '-')}={value}" for name, value in loopback.items()]
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options]
        command += [f"--nworkers={workers}", "--nthreads=1"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as nannies:
            try:
                with distributed.Client(cluster) as client:
                    client.wait_for_workers(workers, timeout=120)
                    pids = client.run(os.getpid).values()
                yield cluster, list(map(psutil.Process, pids))
            finally:
                nannies.terminate()


def _peak_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text().split()
    return int(status[status.index("VmHWM:") + 1]) * 1024 / 1e6
