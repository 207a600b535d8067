"""Label maps as a `Task`."""

import contextlib
from collections.abc import Collection, Iterable, Mapping

from ioulab.digests import digest_texts
from ioulab.errors import InputError, refuse
from ioulab.job.job import INSTANCES, TRUTH, Side
from ioulab.measures import LabelPairs
from ioulab.readers.layouts.vector_files import holds_polygons
from ioulab.readers.source_file import SourceFile
from ioulab.readers.survey import spread
from ioulab.splits.census import Census
from ioulab.store.masks import StoredMask, read_all
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.counted import Counted
from ioulab.tasks.label_maps.batches import store_batches
from ioulab.tasks.label_maps.burning import burning_stamp
from ioulab.tasks.label_maps.counts import count, further_measures
from ioulab.tasks.label_maps.decoding import VERSION, stamps_of
from ioulab.tasks.label_maps.ingest import (
    find_grids,
    find_inputs,
    ingest,
    prepare_ingest,
    with_repair,
)
from ioulab.tasks.label_maps.labels import label_space
from ioulab.tasks.label_maps.pairing import match, pair_with_truth
from ioulab.tasks.label_maps.tables import update_table
from ioulab.tasks.label_maps.truth import census_of_masks, classes_of_masks
from ioulab.tasks.shards import examined
from ioulab.tasks.task import InputBatch, Prepared, Share, Task, TruthClasses, Workload

_FILES_SAMPLED = 32
_CLIENT_BYTES_PER_SAMPLE = 1000
# A compressed mask grows about so much when it is decoded. A very large one is read in bands.
_EXPANSION, _MOST_DECODED_BYTES = 50, 2**30


class LabelMapTask(Task):
    ingests_in_shares = True

    def fingerprint(self, side: Side) -> str:
        source = self.job.source(side)
        if isinstance(side, str) and self.job.dataset.models[side].split:
            # To choose among the folds' files would take the split, which may not be made yet.
            assert self.job.out_of_fold
            return digest_texts([ascii(source), str(VERSION), *self.job.out_of_fold.stamps(side)])
        files = self._files_by_id(side)
        stamps = stamps_of(files, source)
        if side is TRUTH and holds_polygons(files.values()):
            grid_source, listing = find_grids(self.job)
            rasters = examined(self.job, list(listing.entries.values()), grid_source.path)
            # No file has an id with a slash at its start.
            stamps["/burning"] = burning_stamp(self.job, rasters)
        return digest_texts(f"{sample_id}\0{stamps[sample_id]}" for sample_id in sorted(stamps))

    def files(self, side: Side) -> list[SourceFile]:
        return list(self._files_by_id(side).values())

    def ingest(self, side: Side) -> int:
        return with_repair(self.job, lambda: ingest(self.job, side)).decoded

    def receive(self, batches: Iterable[InputBatch]) -> Mapping[Side, Mapping[str, StoredMask]]:
        return store_batches(self.job, batches)

    def count(self, model: str) -> Counted:
        return count(self.job, model)

    def workload(self) -> Workload:
        entries = list(find_inputs(self.job, TRUTH).entries.values())
        files = [entry.examine() for entry in spread(entries, _FILES_SAMPLED)]
        # A Zarr store has no size of its own, and may be as large as any file.
        sizes = [_MOST_DECODED_BYTES if file.is_store else file.size for file in files] or [0]
        return Workload(
            len(entries),
            len(entries) * sum(sizes) // len(sizes),
            len(entries) * _CLIENT_BYTES_PER_SAMPLE,
            min(_EXPANSION * max(sizes), _MOST_DECODED_BYTES),
        )

    def prepare_ingest(self, side: Side, share: Share) -> Prepared:
        return prepare_ingest(self.job, side, share)

    def prepare_count(self, model: str, share: Share) -> Prepared:
        """A share may imply other measures than the whole dataset; `count` then recounts them."""
        job, tables = self.job, []
        with contextlib.suppress(InputError, DamagedStoreError):
            paired = pair_with_truth(job, model)
            space = label_space(job, ingest(job, TRUTH).values, model, ingest(job, model).values)
            tables.append(update_table(job, model, LabelPairs(), paired, share))
            if not (paired.problems or any(shard.problems for shard in tables[0].outcomes)):
                measures = further_measures(job, space, tables[0].outcomes)
                tables += (update_table(job, model, m, paired, share) for m in measures)
        return Prepared(
            {store: [o.shard for o in outcomes if o.shard] for store, outcomes in tables}
        )

    def unpredicted(self, model: str) -> Collection[str]:
        return match(self.job, model).missing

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
