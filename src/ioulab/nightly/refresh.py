"""`ioulab refresh`: bring every dataset up to date, judge it, and add the run to its history."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from ioulab.config.project import Config
from ioulab.conventions.presets import with_custom
from ioulab.errors import InputError, Problem
from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.job.locks import exclusive
from ioulab.nightly.dataset import DatasetRefresh
from ioulab.nightly.gate_checks import select_models
from ioulab.nightly.summary import SUMMARY_FILE, RefreshSummary, summary_markdown
from ioulab.nightly.updates import AfterSnakemake, Updater
from ioulab.pipeline.project import Project
from ioulab.pipeline.stages.leaderboard import LeaderboardStage
from ioulab.pipeline.stages.stage import Stage, with_all_needs
from ioulab.readers.config_file import read_config
from ioulab.store.folder import write_file

# Has Snakemake run some stages of a project, sharing the output folder's lock with it.
RunStages = Callable[[Project, Sequence[Stage], Collection[int]], None]


def refresh_project(
    config_file: Path, accept: Sequence[str] = (), snakemake: RunStages | None = None
) -> list[RefreshSummary]:
    """Refresh each dataset. Faults of models and datasets are returned, not raised.

    The models that fit a pattern in `accept` get this run as their baseline, whatever they score.
    """
    config = read_config(config_file)
    with_custom(config.conventions)
    output = Path(config.output)
    with (
        exclusive(output) as lock,
        Runner(config.cluster) as runner,
        contextlib.ExitStack() as held,
    ):
        summaries, refreshes = [], []
        for name in config.datasets:
            job = Job.in_project(config, name, runner)
            summaries.append(summary := RefreshSummary(name, job.out))
            held.enter_context(exclusive(job.out))
            with _noting_problems(summary):
                refreshes.append(refresh := DatasetRefresh(job, summary))
                if not snakemake:
                    refresh.finish(Updater(), accept)
        if snakemake:
            updater = _run_snakemake(snakemake, config, refreshes, lock)
            for refresh in refreshes:
                with _noting_problems(refresh.summary):
                    refresh.finish(updater, accept)
        summaries[-1].problems += _unknown_accepts(accept, summaries)
        # A dataset without models has no results, and is not counted as failed for that.
        failed = [s.name for s in summaries if not s.document and config.datasets[s.name].models]
        LeaderboardStage(_project_of(config, refreshes), failed).update()
        write_file(output / SUMMARY_FILE, summary_markdown(summaries, public=config.public))
    return summaries


@contextlib.contextmanager
def _noting_problems(summary: RefreshSummary) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        summary.problems += error.problems


def _run_snakemake(
    snakemake: RunStages, config: Config, refreshes: Sequence[DatasetRefresh], lock: Collection[int]
) -> Updater:
    """One run of Snakemake for all the datasets, so that their jobs share the cluster."""
    stages = [stage for refresh in refreshes for stage in refresh.stages_for_snakemake()]
    receipts = {stage.receipt_file: stage.receipt() for stage in with_all_needs(stages)}
    started = time.time()
    snakemake(_project_of(config, refreshes), stages, lock)
    return AfterSnakemake(started, receipts)


def _project_of(config: Config, refreshes: Sequence[DatasetRefresh]) -> Project:
    """The project with the models that were found. A dataset that failed before that has none."""
    found = {refresh.job.name: refresh.job.dataset for refresh in refreshes}
    datasets = {
        name: found.get(name) or dataset.model_copy(update={"models": {}})
        for name, dataset in config.datasets.items()
    }
    return Project.of(config, config.model_copy(update={"datasets": datasets}))


def _unknown_accepts(
    accept: Sequence[str], summaries: Sequence[RefreshSummary]
) -> Iterator[Problem]:
    verdicts = [verdict for summary in summaries for verdict in summary.verdicts]
    watched = [model for v in verdicts for model in (v.model, v.baseline) if model is not None]
    for name in accept:
        if not select_models([name], watched):
            yield Problem(f"--accept {name}", "names no model that has a gate", "correct the name.")
