"""All the stages in one process, without Snakemake."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ioulab.config.project import Config
from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.job.locks import exclusive
from ioulab.pipeline.outputs import write_results
from ioulab.pipeline.report import write_report
from ioulab.pipeline.score import count_all, score
from ioulab.pipeline.tasks import task_of
from ioulab.results import Results, StoredSamples
from ioulab.tasks.task import InputBatch

# Beyond so many, per-sample figures stay in the output folder until they are used.
_MOST_SAMPLES_LOADED = 100_000


@contextlib.contextmanager
def single_job(config: Config, **options: Any) -> Iterator[Job]:
    """The job of a config's only dataset. Unless an output is set, nothing is left behind."""
    with contextlib.ExitStack() as resources:
        if "output" not in config.model_fields_set:
            scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="ioulab-"))
            config = config.model_copy(update={"output": scratch})
            options["is_scratch"] = not config.stores
        runner = resources.enter_context(Runner(config.cluster))
        job = Job.alone(config, runner, **options)
        resources.enter_context(exclusive(job.out))
        yield job


def run_pipeline(
    config: Config, batches: Iterable[InputBatch] | None = None, **options: Any
) -> Results:
    """Evaluate a config's only dataset; write the results and report if an output is set."""
    with single_job(config, **options) as job:
        if batches is not None:
            job = replace(job, arrays={**job.arrays, **task_of(job).receive(batches)}, memo={})
        counted = count_all(job)
        document = score(job, counted)
        if is_kept := "output" in config.model_fields_set:
            write_results(job, document, counted)
            write_report(job, document, counted)
        per_sample = StoredSamples({model: counted[model].scorer for model in counted})
        samples = sum(len(counts.scorer.sample_ids) for counts in counted.values())
        is_lazy = is_kept and samples > _MOST_SAMPLES_LOADED
        return Results(
            document, per_sample if is_lazy else dict(per_sample), job.out if is_kept else None
        )
