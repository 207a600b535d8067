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
from ioulab.nightly.gate_checks import select_models
from ioulab.nightly.night import Night
from ioulab.nightly.summary import SUMMARY_FILE, Refreshed, summary_markdown
from ioulab.nightly.updates import AfterSnakemake, Updater
from ioulab.pipeline.project import Project
from ioulab.pipeline.stages.leaderboard import Leaderboard
from ioulab.pipeline.stages.stage import Stage, with_all_needs
from ioulab.readers.config_file import read_config
from ioulab.store.folder import write_file

# Has Snakemake run some stages of a project, sharing the output folder's lock with it.
RunStages = Callable[[Project, Sequence[Stage], Collection[int]], None]


def refresh_project(
    config_file: Path, accept: Sequence[str] = (), snakemake: RunStages | None = None
) -> list[Refreshed]:
    """Refresh each dataset. Faults of models and datasets are returned, not raised.

    The models that fit a pattern in `accept` become their own baselines, whatever they score.
    """
    config = read_config(config_file)
    with_custom(config.conventions)
    output = Path(config.output)
    with (
        exclusive(output) as lock,
        Runner(config.cluster) as runner,
        contextlib.ExitStack() as held,
    ):
        outcomes, nights = [], []
        for name in config.datasets:
            job = Job.in_project(config, name, runner)
            outcomes.append(outcome := Refreshed(name, job.out))
            held.enter_context(exclusive(job.out))
            with _noting_problems(outcome):
                nights.append(night := Night(job, outcome))
                if not snakemake:
                    night.finish(Updater(), accept)
        if snakemake:
            updater = _through(snakemake, config, nights, lock)
            for night in nights:
                with _noting_problems(night.outcome):
                    night.finish(updater, accept)
        outcomes[-1].problems += _unused(accept, outcomes)
        # One that has no models, and so no results, is not out of date.
        failed = [o.name for o in outcomes if not o.document and config.datasets[o.name].models]
        Leaderboard(_as_found(config, nights), failed).update()
        write_file(output / SUMMARY_FILE, summary_markdown(outcomes, public=config.public))
    return outcomes


@contextlib.contextmanager
def _noting_problems(outcome: Refreshed) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        outcome.problems += error.problems


def _through(
    snakemake: RunStages, config: Config, nights: Sequence[Night], lock: Collection[int]
) -> Updater:
    """One run of Snakemake for all the datasets, so that their jobs share the cluster."""
    stages = [stage for night in nights for stage in night.stages_for_snakemake()]
    receipts = {stage.receipt_file: stage.receipt() for stage in with_all_needs(stages)}
    started = time.time()
    snakemake(_as_found(config, nights), stages, lock)
    return AfterSnakemake(started, receipts)


def _as_found(config: Config, nights: Sequence[Night]) -> Project:
    """The project with tonight's models. A dataset that failed before they were found has none."""
    found = {night.job.name: night.job.dataset for night in nights}
    datasets = {
        name: found.get(name) or dataset.model_copy(update={"models": {}})
        for name, dataset in config.datasets.items()
    }
    return Project.of(config, config.model_copy(update={"datasets": datasets}))


def _unused(accept: Sequence[str], outcomes: Sequence[Refreshed]) -> Iterator[Problem]:
    verdicts = [verdict for outcome in outcomes for verdict in outcome.verdicts]
    watched = [model for v in verdicts for model in (v.model, v.baseline) if model is not None]
    for name in accept:
        if not select_models([name], watched):
            yield Problem(f"--accept {name}", "names no model that has a gate", "correct the name.")
