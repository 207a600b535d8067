"""The groups and slices of a job's samples."""

from collections.abc import Sequence

from ioulab.readers.samples import SampleInfo, describe_samples
from ioulab.stages.job import Job


def sample_info(job: Job, sample_ids: Sequence[str]) -> SampleInfo:
    dataset = job.dataset
    return describe_samples(sample_ids, dataset.group, dataset.manifest, dataset.encoding)


def sample_groups(job: Job, sample_ids: Sequence[str]) -> dict[str, str]:
    return dict(zip(sample_ids, sample_info(job, sample_ids).groups, strict=True))
