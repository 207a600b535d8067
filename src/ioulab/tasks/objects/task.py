"""Objects as a `Task`."""

from dataclasses import replace

from ioulab.job.job import Side
from ioulab.readers.source_file import SourceFile
from ioulab.splits.census import Census
from ioulab.tasks.census import census_of
from ioulab.tasks.counted import Counted
from ioulab.tasks.objects import ingest, matches
from ioulab.tasks.task import Task, TruthClasses


class ObjectTask(Task):
    def fingerprint(self, side: Side) -> str:
        return ingest.fingerprint(self.job, side)

    def files(self, side: Side) -> list[SourceFile]:
        return ingest.files(self.job, side)

    def ingest(self, side: Side) -> int:
        return ingest.decoded(self.job, side)

    def count(self, model: str) -> Counted:
        return matches.count(self.job, model)

    def truth_classes(self) -> TruthClasses:
        return matches.truth_classes(self.job)

    def census(self) -> Census:
        return replace(census_of(self.job, self.truth_classes()), counts_objects=True)
