"""Finds the predictions that cannot be scored, for `missing: worst` to set aside."""

import functools
from collections.abc import Sequence

from ioulab.errors import Problem
from ioulab.job.job import TRUTH, Job
from ioulab.labels.maps import LabelMap
from ioulab.readers.mismatches import mismatches
from ioulab.tasks.label_maps.ingest import ingest
from ioulab.tasks.label_maps.labels import label_space, undeclared_values
from ioulab.tasks.label_maps.pairs import PairedShard


def invalid_predictions(job: Job, model: str, shards: Sequence[PairedShard]) -> dict[str, Problem]:
    """The first fault of each prediction with a wrong grid or stray values, by its truth's id."""
    labels = None
    if not job.dataset.allow_strays:
        values = ingest(job, TRUTH).values, ingest(job, model).values
        labels = label_space(job, values[0], model, values[1]).prediction
    calls = [functools.partial(_vet, shard, labels, bool(job.dataset.resize)) for shard in shards]
    found = job.runner.map(f"vet {model}", calls)
    return {sample_id: fault for faults in found for sample_id, fault in faults.items()}


def _vet(shard: PairedShard, labels: LabelMap | None, may_resize: bool) -> dict[str, Problem]:
    faults: dict[str, Problem] = {}
    for sample_id, (truth, prediction, _) in shard.pairs().items():
        if prediction:
            problems = [*mismatches(truth, prediction, may_resize)]
            problems += undeclared_values([prediction], labels) if labels else ()
            faults |= {sample_id: problems[0]} if problems else {}
    return faults
