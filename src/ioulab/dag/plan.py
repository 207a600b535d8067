"""What the Snakefile needs to know, so that rule files hold no logic."""

import functools
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ioulab.dag.hooks import SnakemakeHooks
from ioulab.dag.resolved import RESOLVED_CONFIG, resolved_text
from ioulab.dag.resources import Demand, number_of_batches
from ioulab.dag.workflow_config import WorkflowConfig, find_config
from ioulab.digests import digest_texts
from ioulab.errors import InputError, input_error
from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.pipeline.cases import CASES_FILE
from ioulab.pipeline.report import OPTIONAL_FILES
from ioulab.pipeline.split_files import write_changed
from ioulab.pipeline.stages.batches import BATCH_PATTERN, JobBatch
from ioulab.pipeline.stages.dataset import (
    CountStage,
    DatasetStage,
    IngestStage,
    ReportStage,
    last_stages,
)
from ioulab.pipeline.stages.leaderboard import LeaderboardStage
from ioulab.pipeline.stages.stage import Stage, with_all_needs
from ioulab.pipeline.tasks import task_of
from ioulab.tasks.task import Workload

# Snakemake would read these as wildcards or variables, or could not encode them.
_UNFIT_FOR_RULES = re.compile("[{}<>\ud800-\udfff]")
_SHARDS_PER_CLUSTER_JOB = 16

# A function in a rule, which Snakemake calls with a job's wildcards and any other named arguments.
RuleFunction = Callable[..., Any]


class WorkflowPlan:
    """The stages of a project, as Snakemake's jobs. A rule names its stage by its `kind`."""

    def __init__(self, found: WorkflowConfig, workflow: Any) -> None:
        self._found, self._workflow, self._hooks = found, workflow, SnakemakeHooks(workflow)
        config = found.project.config
        jobs = [Job.in_project(config, name, Runner()) for name in config.datasets]
        last = [
            *(stage for job in jobs for stage in last_stages(job)),
            LeaderboardStage(found.project),
        ]
        self._stages = {_key(stage): stage for stage in with_all_needs(last)}
        self.dataset_pattern = _any_of(job.out.name for job in jobs)
        self.batch_pattern = BATCH_PATTERN
        self.optional_file_pattern = _any_of([CASES_FILE, *OPTIONAL_FILES])
        self._is_config_saved = False
        self.workdir = self._workdir()
        self._is_stale = functools.cache(self._find_staleness)
        self._workload = functools.cache(_workload_of)
        self._is_on_cluster = workflow.resource_settings.nodes is not None
        # Each further attempt gets more memory and time. Only a cluster enforces those.
        self.retries = 2 if self._is_on_cluster else 1

    @classmethod
    def of_workflow(cls, workflow: Any, config: Mapping[str, Any]) -> "WorkflowPlan":
        try:
            return cls(find_config(workflow, config), workflow)
        except InputError as error:
            print(f"Error: {error}", file=sys.stderr)
            sys.exit(2)

    def start(self) -> None:
        """The `onstart` handler. Snakemake calls it neither in a dry run nor for a module."""
        if self._found.demo_data:
            from ioulab.onboarding.demo import write_demo_data

            write_demo_data(self._found.demo_data)

    def out(self, name: str) -> str:
        """A path below the output folder, as it is written in the rules."""
        return os.path.normpath(name if self.workdir else f"{self._found.output}/{name}")

    def targets(self) -> list[str]:
        return [path for stage in self._stages.values() for path in self._outputs(stage)]

    def config_file(self, wildcards: Any) -> str:
        """The path of the validated config, which the jobs read. The first call saves it.

        It is a param and not an input, since as an input any change would rerun every job.
        """
        file = self._hooks.as_declared(self.out(RESOLVED_CONFIG))
        if not self._is_config_saved and self._hooks.starts_jobs:
            write_changed(Path(file), resolved_text(self._found.project))
            self._is_config_saved = True
        return file

    def optional_file_inputs(self, wildcards: Any) -> str:
        self._hooks.keep(self.out(f"{wildcards.dataset}/{wildcards.file}"))
        return self._path(self._stage(ReportStage.kind, wildcards).receipt_file)

    def start_folder(self, wildcards: Any) -> str:
        return str(self._workflow.workdir_init)

    def ioulab(self, wildcards: Any) -> str:
        """The shell command that starts this copy of ioulab, in any Conda environment in use."""
        methods = self._workflow.deployment_settings.deployment_method
        if "CONDA" not in {method.name for method in methods}:
            return f"{shlex.quote(sys.executable)} -m ioulab"
        # That environment has only the dependencies. ioulab is linked into an empty folder, since
        # putting its site-packages on the path would override them.
        package = str(Path(__file__).parents[1])
        site = shlex.quote(str(Path(".snakemake", f"ioulab-{digest_texts([package])}").absolute()))
        link = f"mkdir -p {site}; ln -s {shlex.quote(package)} {site} 2>/dev/null || true"
        return f"{link}; PYTHONPATH={site} python -m ioulab"

    def inputs(self, kind: str) -> RuleFunction:
        """The receipts of the earlier stages, and any batches. A stale stage is also forced."""

        def inputs_of(wildcards: Any) -> list[str]:
            stage = self._stage(kind, wildcards)
            for output in self._outputs(stage):
                self._hooks.keep(output)
            # On a cluster's node the job runs in any case, so the costly check is skipped.
            if not self._workflow.remote_exec and self._is_stale(stage):
                self._hooks.force(self._path(stage.receipt_file))
            batches = [self._path(batch.file(stage)) for batch in self._batches(stage)]
            return [*self.batch_inputs(kind)(wildcards), *batches]

        return inputs_of

    def batch_inputs(self, kind: str) -> RuleFunction:
        return lambda wildcards: [
            self._path(needed.receipt_file) for needed in self._stage(kind, wildcards).needs()
        ]

    def threads(self, kind: str) -> RuleFunction:
        return lambda wildcards: self._demand(kind, wildcards).threads

    def megabytes(self, kind: str) -> RuleFunction:
        return lambda wildcards, threads, attempt: (
            attempt * self._demand(kind, wildcards).megabytes(threads)
        )

    def minutes(self, kind: str) -> RuleFunction:
        return lambda wildcards, threads, attempt: (
            attempt * self._demand(kind, wildcards).minutes(threads)
        )

    def _stage(self, kind: str, wildcards: Any) -> Stage:
        parts = (wildcards.get(name) for name in ("side", "split", "fold"))
        key = (wildcards.get("dataset", ""), "/".join(filter(None, [kind, *parts])))
        if key not in self._stages:
            raise ValueError(f"ioulab's config has no stage {' '.join(key)}")
        return self._stages[key]

    def _find_staleness(self, stage: Stage) -> bool:
        earlier = (self._stages[_key(needed)] for needed in stage.needs())
        return any(map(self._is_stale, earlier)) or stage.why_stale() is not None

    def _batches(self, stage: Stage) -> Iterator[JobBatch]:
        cluster = self._found.project.config.cluster
        # A Dask cluster spreads one job's work by itself.
        is_worthwhile = self._is_on_cluster and cluster.is_on_this_machine
        shards_per_job = cluster.shards_per_job or (is_worthwhile and _SHARDS_PER_CLUSTER_JOB)
        if not (shards_per_job and isinstance(stage, IngestStage | CountStage)):
            return
        if isinstance(stage, CountStage) or task_of(stage.job).ingests_in_shares:
            total = number_of_batches(self._workload(stage.job), cluster.chunk_size, shards_per_job)
            yield from (JobBatch(number, total) for number in range(1, total + 1) if total > 1)

    def _demand(self, kind: str, wildcards: Any) -> Demand:
        stage = self._stage(kind, wildcards)
        if not isinstance(stage, DatasetStage):
            return Demand(Workload())
        workload = self._workload(stage.job)
        if batch := wildcards.get("batch"):
            return Demand(workload, 1 / JobBatch.named(batch).batches)
        is_of_all_models = not stage.part
        return Demand(workload, len(stage.job.dataset.models) if is_of_all_models else 1)

    def _outputs(self, stage: Stage) -> list[str]:
        return [self._path(file) for file in (stage.receipt_file, *stage.declared_files())]

    def _path(self, file: Path) -> str:
        return self.out(str(file.relative_to(self._found.project.config.output)))

    def _workdir(self) -> str | None:
        """The output folder, if its name cannot stand in a rule, so that jobs must start in it."""
        if not _UNFIT_FOR_RULES.search(self._found.output):
            return None
        if self._workflow.overwrite_workdir or not self._workflow.modifier.is_main_snakefile():
            cause = "has braces, angle brackets or bytes that Snakemake cannot take in a path"
            raise input_error(self._found.output, cause, "choose another 'output'.")
        return self._found.project.config.output


def _key(stage: Stage) -> tuple[str, str]:
    return stage.job.out.name if isinstance(stage, DatasetStage) else "", stage.name


def _workload_of(job: Job) -> Workload:
    try:
        return task_of(job).workload()
    except InputError:  # the rule will meet the same error, and report it in its log
        return Workload()


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names))
