"""Label maps as a `Task`."""

from collections.abc import Mapping

from ioulab.digests import digest_texts
from ioulab.errors import refuse
from ioulab.job.job import INSTANCES, TRUTH, Side
from ioulab.readers.source_file import SourceFile
from ioulab.splits.census import Census
from ioulab.store.masks import StoredMask, read_all
from ioulab.tasks.counted import Counted
from ioulab.tasks.label_maps.counts import count
from ioulab.tasks.label_maps.decoding import stamps_of
from ioulab.tasks.label_maps.ingest import find_inputs, ingest, with_repair
from ioulab.tasks.label_maps.pairing import match
from ioulab.tasks.label_maps.truth import census_of_masks, classes_of_masks
from ioulab.tasks.shards import examined
from ioulab.tasks.task import Task, TruthClasses


class LabelMapTask(Task):
    def fingerprint(self, side: Side) -> str:
        stamps = stamps_of(self._files_by_id(side), self.job.source(side))
        return digest_texts(f"{sample_id}\0{stamps[sample_id]}" for sample_id in sorted(stamps))

    def files(self, side: Side) -> list[SourceFile]:
        return list(self._files_by_id(side).values())

    def ingest(self, side: Side) -> int:
        return ingest(self.job, side).decoded

    def count(self, model: str) -> Counted:
        return count(self.job, model)

    def truth_classes(self) -> TruthClasses:
        return classes_of_masks(self.job, self._whole_truth())

    def census(self) -> Census:
        return census_of_masks(self.job, self._whole_truth())

    def truth_digests(self) -> Mapping[str, str]:
        digests = {sample: mask.digest for sample, mask in self.masks(TRUTH).items()}
        if not self.job.dataset.instances:
            return digests
        maps = list(self.masks(INSTANCES).values())
        partners = zip(digests, match(self.job, INSTANCES).partners, strict=True)
        return {sample: digests[sample] + maps[at].digest for sample, at in partners if at >= 0}

    def masks(self, side: Side) -> dict[str, StoredMask]:
        """A side's whole index in this process, for work that needs every sample at once."""
        return with_repair(self.job, lambda: read_all(ingest(self.job, side).store))

    def _whole_truth(self) -> dict[str, StoredMask]:
        unreadable = ingest(self.job, TRUTH).unreadable
        refuse(problem for problems in unreadable.values() for problem in problems)
        return self.masks(TRUTH)

    def _files_by_id(self, side: Side) -> dict[str, SourceFile]:
        entries = find_inputs(self.job, side).entries
        files = examined(self.job, list(entries.values()), self.job.source(side).path)
        return dict(zip(entries, files, strict=True))
