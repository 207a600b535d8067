"""Starts Snakemake on the workflow that ships with the package."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from ioulab.dag import SNAKEFILE
from ioulab.dag.arguments import SnakemakeArguments
from ioulab.dag.resolved import RESOLVED_CONFIG, resolved_text
from ioulab.errors import InputError, Problem
from ioulab.execution.runner import Runner, available_cores
from ioulab.job.job import Job
from ioulab.job.locks import exclusive
from ioulab.pipeline.processes import (
    descendants_of,
    signal_all,
    stop_with_descendants,
    stopping_on_signals,
)
from ioulab.pipeline.project import Project
from ioulab.pipeline.stages.dataset import ReportStage, ScoreStage
from ioulab.pipeline.stages.leaderboard import WORKFLOW_FOLDER
from ioulab.pipeline.stages.stage import Stage, logged_error, with_all_needs
from ioulab.readers.config_file import read_config
from ioulab.store.folder import list_names, write_file

# The time that Snakemake gets to cancel a cluster's jobs.
_CANCEL_SECONDS = 30


def run_workflow(config_file: Path, words: Sequence[str]) -> dict[Path, Any]:
    """Run Snakemake, and return the folder and results of each dataset that is then up to date."""
    project, arguments = Project.of(read_config(config_file)), SnakemakeArguments.parse(words)
    output = Path(project.config.output)
    failure = Problem(str(config_file), "Snakemake failed", "see its messages above.")
    if arguments.is_read_only:
        with _stand_in_for(output) as folder:
            if _snakemake(project, folder, arguments):
                raise InputError(failure)
        return {}
    # Snakemake's lock would outlive a killed run, so ioulab's is used in its place.
    with exclusive(output) as lock:
        started = time.time()
        if _snakemake(project, output, arguments, lock=lock):
            raise InputError(*(_logged_failures(output, started) or [failure]))
        jobs = [Job.in_project(project.config, name, Runner()) for name in project.config.datasets]
        scores = [ScoreStage(job) for job in jobs if job.dataset.models]
        # SnakemakeArguments such as --until may have left some stages undone.
        return {s.job.out: s.document() for s in scores if not words or _is_current(ReportStage(s))}


def run_stages(
    arguments: SnakemakeArguments, project: Project, stages: Sequence[Stage], lock: Collection[int]
) -> None:
    """Have Snakemake run those stages. Their receipts and logs tell how each fared."""
    output = Path(project.config.output)
    if targets := [str(stage.receipt_file.relative_to(output)) for stage in stages]:
        _snakemake(project, output, arguments, targets, lock)


def _snakemake(
    project: Project,
    folder: Path,
    arguments: SnakemakeArguments,
    targets: Sequence[str] = (),
    lock: Collection[int] = (),
) -> int:
    """Returns its exit status. It inherits the lock, which so holds even if we are killed."""
    write_file(folder / RESOLVED_CONFIG, resolved_text(project))
    command = [
        *(sys.executable, "-m", "snakemake", *targets, "--snakefile", SNAKEFILE),
        *("--directory", folder, "--configfile", folder / RESOLVED_CONFIG),
        *(() if arguments.sets_cores else ("--cores", available_cores())),
        *("--nolock", "--rerun-incomplete", "--keep-going", *arguments.words),
    ]
    process = subprocess.Popen(
        list(map(str, command)),
        env=_environment(folder),
        stdout=2 if targets else None,  # a refresh may have JSON to print
        pass_fds=lock,
    )
    with stopping_on_signals(lambda: _interrupt(process)):
        return process.wait()


def _interrupt(snakemake: "subprocess.Popen[bytes]") -> None:
    """On SIGINT Snakemake cancels a cluster's jobs, but waits for local ones to end."""
    local_jobs = descendants_of(snakemake)
    snakemake.send_signal(signal.SIGINT)
    signal_all(local_jobs, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        snakemake.wait(_CANCEL_SECONDS)
    stop_with_descendants(snakemake)
    signal_all(local_jobs, signal.SIGKILL)


@contextlib.contextmanager
def _stand_in_for(output: Path) -> Iterator[Path]:
    """A folder of links to the output's content. Snakemake writes where it starts, even if dry."""
    with tempfile.TemporaryDirectory(prefix="ioulab-") as scratch:
        (Path(scratch) / WORKFLOW_FOLDER).mkdir()
        (Path(scratch) / ".snakemake").mkdir()
        names = [
            *list_names(str(output)),
            *(f"{WORKFLOW_FOLDER}/{name}" for name in list_names(str(output / WORKFLOW_FOLDER))),
            *(f".snakemake/{name}" for name in ("metadata", "incomplete")),
        ]
        for name in names:
            if (output / name).exists() and not (link := Path(scratch, name)).exists():
                link.symlink_to(output / name)
        yield Path(scratch)


def _environment(folder: Path) -> dict[str, str]:
    """Snakemake needs a folder for its cache, and in a container the home may be read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    try:
        (cache / "snakemake").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache / "snakemake").close()
    except OSError:
        return os.environ | {"XDG_CACHE_HOME": str(folder / ".snakemake" / "cache")}
    return dict(os.environ)


def _is_current(last: Stage) -> bool:
    return not any(stage.why_stale() for stage in with_all_needs([last]))


def _logged_failures(output: Path, since: float) -> list[Problem]:
    """The errors in the jobs' logs. Snakemake's output buries them, so they are repeated last."""
    logs = sorted(output.glob("*/logs/**/*.log"))
    return list(filter(None, (logged_error(log, since) for log in logs)))
