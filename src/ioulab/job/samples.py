"""The groups and slices of a job's samples."""

from collections.abc import Sequence

from ioulab.config.project import Dataset
from ioulab.conventions.roster import Partition, Roster
from ioulab.job.job import Job
from ioulab.readers.samples import SampleInfo, describe_samples


def sample_info(job: Job, sample_ids: Sequence[str]) -> SampleInfo:
    return _info(job.dataset, sample_ids)


def roster_of(job: Job, sample_ids: Sequence[str]) -> tuple[Roster, Sequence[str]]:
    """The roster of some ids in natural order, without folds, and any warnings about it."""
    # Every model usually has the same samples, so the last roster is kept.
    last: tuple[Roster, Sequence[str]] | None = job.memo.get(roster_of)
    if last is None or last[0].ids != sample_ids:
        job.memo[roster_of] = last = describe_roster(job.dataset, sample_ids)
    return last


def describe_roster(dataset: Dataset, sample_ids: Sequence[str]) -> tuple[Roster, Sequence[str]]:
    """As `roster_of`, where there is no job."""
    info = _info(dataset, sample_ids)
    slices = {column: Partition.of(values) for column, values in info.slices.items()}
    roster = Roster(sample_ids, Partition.of(info.groups), info.groups_declared, {}, slices)
    return roster, info.warnings


def _info(dataset: Dataset, sample_ids: Sequence[str]) -> SampleInfo:
    return describe_samples(sample_ids, dataset.group, dataset.manifest, dataset.encoding)
