"""From a truth's classes to what a split needs."""

from ioulab.errors import input_error
from ioulab.job.job import Job
from ioulab.job.samples import sample_info
from ioulab.splits.census import Census
from ioulab.tasks.task import TruthClasses


def census_of(job: Job, truth: TruthClasses) -> Census:
    if not truth.sample_ids:
        raise input_error(job.dataset.truth.path, "has no sample to split", "add the truth.")
    info = sample_info(job, truth.sample_ids)
    return Census(
        truth.sample_ids,
        truth.class_names,
        truth.counts.astype(float),
        info.groups if info.groups_declared else None,
        dict(zip(truth.sample_ids, truth.digests, strict=True)),
    )
