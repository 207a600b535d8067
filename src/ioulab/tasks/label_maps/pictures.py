"""Pictures of chosen samples, which the workers draw from the stored masks."""

import functools
from collections.abc import Collection

from ioulab.job.job import Job
from ioulab.labels.space import LabelSpace
from ioulab.report.overlays import Overlay, make_overlay
from ioulab.store.parts import TileReader
from ioulab.tasks.label_maps.ingest import with_repair
from ioulab.tasks.label_maps.pairing import pair_with_truth
from ioulab.tasks.label_maps.pairs import OpenPair, PairedShard, Readers


def draw_overlays(
    job: Job, model: str, space: LabelSpace, sample_ids: Collection[str]
) -> dict[str, Overlay]:
    """Pictures of those samples, except of any so large that they are never held whole."""

    def draw() -> dict[str, Overlay]:
        paired, wanted = pair_with_truth(job, model), set(sample_ids)
        calls = [
            functools.partial(_draw, shard, space, here)
            for shard, span in zip(paired.shards, paired.spans, strict=True)
            if (here := wanted.intersection(paired.sample_ids[span.start : span.stop]))
        ]
        drawn = job.runner.map(f"draw {model}", calls)
        return {sample_id: overlay for own in drawn for sample_id, overlay in own.items()}

    return with_repair(job, draw)


def _draw(shard: PairedShard, space: LabelSpace, sample_ids: Collection[str]) -> dict[str, Overlay]:
    readers = Readers(*map(TileReader, shard.stores))
    return {
        sample_id: make_overlay(*OpenPair(pair, readers).read(0, pair.truth.shape[0]), space)
        for sample_id, pair in shard.pairs().items()
        if sample_id in sample_ids and len(pair.truth.tiles) == 1
    }
