"""The body of each Snakemake rule."""

import logging
from pathlib import Path

from ioulab.config.cluster import Cluster
from ioulab.dag.resolved import read_resolved
from ioulab.execution.runner import Runner
from ioulab.job.job import Job, dataset_folders
from ioulab.pipeline.stages.batches import JobBatch
from ioulab.pipeline.stages.dataset import CountStage, IngestStage, last_stages
from ioulab.pipeline.stages.leaderboard import LeaderboardStage
from ioulab.pipeline.stages.stage import Stage, with_all_needs

logger = logging.getLogger(__name__)


def run_rule(
    kind: str, config_file: Path, dataset: str, part: str, batch: str, threads: int
) -> str:
    """Run a stage, or one batch of it, and return the lines for its log."""
    project = read_resolved(config_file)
    if kind == LeaderboardStage.kind:
        return "\n".join(_run(LeaderboardStage(project)))
    config = project.config
    name = next(name for name, folder in dataset_folders(config).items() if folder == dataset)
    with Runner(_cluster_for(config.cluster, threads, [dataset, kind, part, batch])) as runner:
        stages = with_all_needs(last_stages(Job.in_project(config, name, runner)))
        stage = next(stage for stage in stages if (stage.kind, stage.part) == (kind, part))
        if not batch:
            return "\n".join(f"{name}: {line}" for line in _run(stage))
        assert isinstance(stage, IngestStage | CountStage)
        job_batch = JobBatch.named(batch)
        job_batch.record(stage, prepared := stage.prepare(job_batch.share))
        shards = sum(map(len, prepared.shards.values()))
        return f"{name}: batch {batch} of {stage.name} has {shards:,} shards"


def _run(stage: Stage) -> list[str]:
    receipt = stage.run()
    for store, state in receipt.stores.items():
        logger.info("%s has the digest %s", store, state["digest"])
    for file in stage.declared_files():
        logger.info("Wrote %s", file)
    return [f"{stage.name} is done", *stage.warnings()]


def _cluster_for(cluster: Cluster, threads: int, names: list[str]) -> Cluster:
    if cluster.is_on_this_machine and not cluster.workers:
        cluster = cluster.model_copy(update={"workers": threads})
    if cluster.performance_report:  # each job starts a cluster, and writes a separate report
        report = Path(cluster.performance_report)
        stem = "-".join(filter(None, [report.stem, *names])).replace("/", "-")
        cluster = cluster.model_copy(update={"performance_report": str(report.with_stem(stem))})
    return cluster
