"""Workers from Slurm, PBS, SGE or LSF, through dask-jobqueue."""

import contextlib
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import SchedulerPlugin, Security
from distributed.deploy.spec import ProcessInterface

from ioulab.config.cluster import Cluster
from ioulab.errors import InputError, input_error, missing_extra
from ioulab.execution.queue_status import ended_jobs

_DEFAULT_JOBS = 4
_GIB_PER_CORE = 4
_QUEUE_CHECK_SECONDS = 5
# For each wanted job, how many in a row may end without connecting and still be replaced.
_MOST_FALSE_STARTS = 3


@contextlib.contextmanager
def job_queue(settings: Cluster) -> Iterator["JobQueue"]:
    try:
        import dask_jobqueue
    except ImportError:
        raise missing_extra(f"the {settings.kind} cluster", "cluster") from None
    # The nodes are likelier to share the working directory than the temporary one. A relative
    # path also keeps spaces out of the job script's header, which cannot quote them.
    logs = Path(Path(tempfile.mkdtemp(prefix=".ioulab-workers-", dir=".")).name)
    try:
        jobs = JobQueue(settings, getattr(dask_jobqueue, f"{settings.kind.upper()}Cluster"), logs)
        with jobs.cluster:
            jobs.tend()
            yield jobs
    finally:
        shutil.rmtree(logs, ignore_errors=True)


class _OnArrival(SchedulerPlugin):
    name = "ioulab-arrivals"

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify = notify

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self._notify()


class JobQueue:
    """Keeps the wanted number of jobs submitted, and notices when none of them can work."""

    def __init__(self, settings: Cluster, cluster_class: Any, logs: Path) -> None:
        self._kind = settings.kind
        self._name = f"the {settings.kind} cluster"
        self._wanted = settings.workers or _DEFAULT_JOBS
        self._refusals: list[Exception] = []
        self._last_seen: dict[str, float] = {}
        self._queue_checked = time.monotonic()
        self._false_starts = 0  # since a worker last arrived
        self._has_had_a_worker = False
        try:
            options = _with_defaults(settings, logs)
            job_class = _noting_refusals(cluster_class.job_cls, self._refusals)
            self.cluster = cluster_class(job_cls=job_class, **options)
        except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
            # The rest of the message for an unknown option repeats all the others.
            cause = f"did not start ({str(error).partition('. Very likely')[0]})"
            remedy = f"check its 'options', which are arguments of {cluster_class.__name__}."
            raise input_error(self._name, cause, remedy) from None
        # A worker may come and go between two calls of `tend`.
        self.cluster.scheduler.add_plugin(_OnArrival(self._note_arrival))
        self._logs = Path(options["log_directory"])
        self.slots: int = self._wanted * options["cores"]

    def tend(self) -> None:
        """Replace the jobs that were lost, as at their time limit. Call this every few seconds."""
        self.cluster.sync(self._replace_lost_jobs, self._false_starts_to_replace())
        if self._refusals and not self._job_ids:
            raise self._refusal(self._refusals[-1])

    def _false_starts_to_replace(self) -> list[str]:
        """The names of the jobs that have left the queue without ever connecting."""
        if time.monotonic() - self._queue_checked < _QUEUE_CHECK_SECONDS:
            return []
        jobs = {name: job.job_id for name, job in list(self.cluster.workers.items()) if job.job_id}
        awaited = {job_id: name for name, job_id in jobs.items() if name not in self._last_seen}
        ended = ended_jobs(self._kind, list(awaited))
        self._queue_checked = time.monotonic()
        is_last = bool(ended) and len(ended) == len(jobs)
        # A job with a log ran and failed, as its replacement would. One without was only cancelled.
        cannot_work = not self._has_had_a_worker and all(map(self._logs_of, ended))
        has_tried_enough = self._false_starts >= _MOST_FALSE_STARTS * self._wanted
        if is_last and (cannot_work or has_tried_enough):
            cause = f"its jobs ended before any worker connected{self.log_tail()}"
            remedy = "check that the nodes can run this Python, and can reach this machine."
            raise input_error(self._name, cause, remedy)
        if cannot_work or has_tried_enough:
            return []
        self._false_starts += len(ended)
        return [awaited[job_id] for job_id in ended]

    def _logs_of(self, job_id: str) -> list[Path]:
        return [log for log in self._logs.glob(f"*{job_id}*") if log.stat().st_size]

    def log_tail(self) -> str:
        """The end of the newest log of a job, as lines to append to a message."""
        logs = [log for job_id in self._job_ids for log in self._logs_of(job_id)]
        if not logs:
            return ""
        newest = max(logs, key=lambda log: log.stat().st_mtime)
        lines = newest.read_text(errors="replace").strip().splitlines()[-5:]
        return "; a job's log ends:" + "".join(f"\n    {line}" for line in lines)

    @property
    def _job_ids(self) -> list[str]:
        return [job.job_id for job in list(self.cluster.workers.values()) if job.job_id]

    def _note_arrival(self) -> None:
        self._has_had_a_worker, self._false_starts = True, 0
        self._note_workers()

    def _note_workers(self) -> None:
        names = {str(worker.name) for worker in self.cluster.scheduler.workers.values()}
        # The processes of one job are named JOB-0, JOB-1 and so on.
        names |= {name.rpartition("-")[0] for name in names}
        self._last_seen |= dict.fromkeys(names & self.cluster.worker_spec.keys(), time.monotonic())

    async def _replace_lost_jobs(self, never_connected: list[str]) -> None:
        now = time.monotonic()
        self._note_workers()
        # Within this time, a job whose worker crashed starts another by itself.
        grace = parse_timedelta(dask.config.get("distributed.deploy.lost-worker-timeout"))
        silent = [name for name, seen in self._last_seen.items() if now - seen > grace]
        if lost := [*silent, *never_connected]:
            await self.cluster.scale_down(lost)
            for name in lost:
                self._last_seen.pop(name, None)
        self.cluster.scale(jobs=self._wanted)
        await self.cluster

    def _refusal(self, error: Exception) -> InputError:
        if isinstance(error, FileNotFoundError):
            remedy = "run ioulab on a machine that can submit jobs, or choose another 'kind'."
            return input_error(self._name, f"there is no command {error.filename}", remedy)
        reason = " ".join(str(error).rpartition("stderr:")[2].split()) or "no reason given"
        remedy = "correct its 'options', such as queue, account, memory and walltime."
        return input_error(self._name, f"refused the jobs ({reason})", remedy)


def _with_defaults(settings: Cluster, logs: Path) -> dict[str, Any]:
    """The config's options come first, then the site's Dask configuration, then ours."""

    def chosen(key: str, default: Any) -> Any:
        site = dask.config.get(f"jobqueue.{settings.kind}.{key}", None)
        return settings.options.get(key) or site or default

    cores = int(chosen("cores", 1))
    dashboard = "127.0.0.1:0"
    return {
        "job_name": "ioulab",
        "silence_logs": False,
        **settings.options,
        **({"security": _temporary_keys(logs)} if _wants_temporary_keys(settings) else {}),
        "cores": cores,
        "processes": chosen("processes", cores),
        "memory": chosen("memory", f"{cores * _GIB_PER_CORE}GiB"),
        "python": chosen("python", shlex.quote(sys.executable)),
        "log_directory": chosen("log_directory", str(logs)),
        "shared_temp_directory": chosen("shared_temp_directory", str(Path.cwd())),
        "scheduler_options": {"dashboard_address": dashboard, **chosen("scheduler_options", {})},
        "worker_extra_args": ["--dashboard-address", dashboard, *chosen("worker_extra_args", [])],
    }


def _wants_temporary_keys(settings: Cluster) -> bool:
    security, protocol = settings.options.get("security"), settings.options.get("protocol") or ""
    return security is True or (security is None and protocol.startswith("tls"))


def _temporary_keys(folder: Path) -> Security:
    """TLS keys in this run's private folder, since dask-jobqueue's would outlive the run."""
    files = {}
    for kind, content in Security.temporary().get_tls_config_for_role("worker").items():
        if kind in ("ca_file", "cert", "key"):
            files[kind] = str((folder / kind).absolute())
            Path(files[kind]).write_text(content)
    roles = ("client", "scheduler", "worker")
    keys = {f"tls_{role}_{kind}": files[kind] for role in roles for kind in ("cert", "key")}
    return Security(require_encryption=True, tls_ca_file=files["ca_file"], **keys)


def _noting_refusals(job_class: Any, refusals: list[Exception]) -> type:
    """A job class that notes a refusal, as over a user's limit, and lets the other jobs go on."""

    class Job(job_class):
        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                refusals.append(error)
                await ProcessInterface.start(self)

        async def close(self) -> None:
            await super().close()
            await ProcessInterface.close(self)

    return Job
