"""Objects as a `Task`."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ioulab.errors import InputError
from ioulab.job.job import TRUTH, Side
from ioulab.readers.annotations.in_memory import HeldImage
from ioulab.readers.source_file import SourceFile
from ioulab.splits.census import Census
from ioulab.tasks.census import census_of
from ioulab.tasks.counted import Counted
from ioulab.tasks.objects import ingest, matches
from ioulab.tasks.objects.batches import hold_batches
from ioulab.tasks.task import InputBatch, Prepared, Share, Task, TruthClasses, Workload

# One file may hold every image. In COCO's, an image's annotations take about this much.
_FILE_BYTES_PER_IMAGE = 4000
# The client parses the files, and holds the objects of both sides.
_CLIENT_BYTES_PER_FILE_BYTE = 15


class ObjectTask(Task):
    def fingerprint(self, side: Side) -> str:
        return ingest.fingerprint(self.job, side)

    def files(self, side: Side) -> list[SourceFile]:
        return ingest.files(self.job, side)

    def ingest(self, side: Side) -> int:
        return ingest.decoded(self.job, side)

    def receive(self, batches: Iterable[InputBatch]) -> Mapping[Side, Mapping[str, HeldImage]]:
        return hold_batches(self.job, batches)

    def count(self, model: str) -> Counted:
        return matches.count(self.job, model)

    def workload(self) -> Workload:
        truth = self.files(TRUTH)
        true_bytes, predicted_bytes = sum(file.size for file in truth), 0
        for model in self.job.dataset.models:
            with contextlib.suppress(InputError):  # it may not have been predicted yet
                predicted_bytes = max(predicted_bytes, sum(f.size for f in self.files(model)))
        return Workload(
            max(len(truth), true_bytes // _FILE_BYTES_PER_IMAGE),
            max(true_bytes, predicted_bytes),
            (true_bytes + predicted_bytes) * _CLIENT_BYTES_PER_FILE_BYTE,
        )

    def prepare_count(self, model: str, share: Share) -> Prepared:
        with contextlib.suppress(InputError):
            return Prepared(matches.match_batch(self.job, model, share))
        return Prepared({})

    def truth_classes(self) -> TruthClasses:
        return matches.truth_classes(self.job)

    def census(self) -> Census:
        return replace(census_of(self.job, self.truth_classes()), counts_objects=True)
