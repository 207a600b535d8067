"""Objects that arrive in batches. Their masks become run lengths at once."""

from collections.abc import Iterable

from ioulab.counting.tables import same_rows
from ioulab.errors import input_error
from ioulab.job.job import TRUTH, Job, Side
from ioulab.readers.annotations.in_memory import HeldImage, hold
from ioulab.readers.masks import name_of
from ioulab.tasks.objects.ingest import declared_of, request_for
from ioulab.tasks.task import InputBatch


def hold_batches(job: Job, batches: Iterable[InputBatch]) -> dict[Side, dict[str, HeldImage]]:
    held: dict[Side, dict[str, HeldImage]] = {}
    for batch in batches:
        for side, samples in batch.items():
            source, known = job.source(side), held.setdefault(side, {})
            request = request_for(job.dataset, declared_of(job), source, is_truth=side is TRUTH)
            for sample_id, content in samples:
                (image,) = hold({sample_id: content}, request).values()
                seen = known.setdefault(sample_id, image)
                if seen is not image and not same_rows(seen.objects, image.objects):
                    name = name_of(content, source, sample_id)
                    cause = "was seen before with other objects"
                    raise input_error(name, cause, "give each its own id.")
    return held
