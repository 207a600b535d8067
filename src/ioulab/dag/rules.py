"""The body of each Snakemake rule."""

import json
from collections.abc import Callable
from pathlib import Path

from ioulab.config.project import Config
from ioulab.dag.plan import sides_of
from ioulab.execution.runner import Runner
from ioulab.job.folders import folder_name
from ioulab.job.job import Job, dataset_folders
from ioulab.pipeline.cross_validation import folds_of, run_fold
from ioulab.pipeline.outputs import RESULTS_FILE, write_results
from ioulab.pipeline.report import REPORT_FILE, write_report
from ioulab.pipeline.score import count_all, score
from ioulab.pipeline.split import make_splits
from ioulab.pipeline.tasks import task_of


def run_rule(stage: str, config_file: Path, dataset: str, side: str, threads: int) -> str:
    """Do a rule's work, and return a line for its log."""
    config = Config.model_validate_json(config_file.read_bytes())
    name = next(name for name, folder in dataset_folders(config).items() if folder == dataset)
    cluster = config.cluster
    if cluster.kind in ("threads", "local") and not cluster.workers:
        cluster = cluster.model_copy(update={"workers": threads})
    if cluster.performance_report:  # each rule has a cluster, and so a report, of its own
        report = Path(cluster.performance_report)
        stem = "-".join(filter(None, [report.stem, dataset, stage, side.replace("/", "-")]))
        cluster = cluster.model_copy(update={"performance_report": str(report.with_stem(stem))})
    with Runner(cluster) as runner:
        job = Job.in_project(config, name, runner, is_ingested=stage != "ingest")
        return f"{name}: {_RULES[stage](job, side)}"


def _ingest(job: Job, side: str) -> str:
    task_of(job).ingest(sides_of(job)[side])
    return f"stored {side}"


def _split(job: Job, side: str) -> str:
    splits = make_splits(job)
    return "\n".join([f"made {len(splits.folds)} splits", *splits.warnings])


def _predict(job: Job, side_and_fold: str) -> str:
    side, _, folder = side_and_fold.rpartition("/")
    model = str(sides_of(job)[side])
    fold = next(fold for fold in folds_of(job.dataset, model) if folder_name(fold) == folder)
    return f"fold {fold} of {side} {'is predicted' if run_fold(job, model, fold) else 'is current'}"


def _count(job: Job, side: str) -> str:
    counted = task_of(job).count(str(sides_of(job)[side]))
    return "\n".join([f"counted {len(counted.scorer.sample_ids):,} of {side}", *counted.warnings])


def _score(job: Job, side: str) -> str:
    counted = count_all(job)
    write_results(job, score(job, counted), counted)
    return f"wrote {job.out / RESULTS_FILE}"


def _report(job: Job, side: str) -> str:
    write_report(job, json.loads((job.out / RESULTS_FILE).read_bytes()), count_all(job))
    return f"wrote {job.out / REPORT_FILE}"


_RULES: dict[str, Callable[[Job, str], str]] = {
    "ingest": _ingest,
    "split": _split,
    "predict": _predict,
    "count": _count,
    "score": _score,
    "report": _report,
}
