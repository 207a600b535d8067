"""A score map's counts at every threshold at once.

The store of masks holds only which side of the declared threshold each pixel is on. So each file
is read once more, as the number of thresholds that each pixel exceeds, and the counts are kept.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from ioulab.config.source import Source
from ioulab.conventions.threshold_curve import candidate_thresholds, threshold_curve
from ioulab.counting.pairs import count_pairs, pooled_pairs
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows, SampleTable
from ioulab.counting.tiles import add_rows, tile_spans
from ioulab.digests import digest_texts, versioned
from ioulab.job.job import TRUTH, Job
from ioulab.job.locks import exclusive
from ioulab.labels.space import LabelSpace
from ioulab.readers.masks import name_of, open_sample
from ioulab.readers.raster import Mask
from ioulab.readers.values import GradedSource
from ioulab.store.cuts import earlier_shards, place_in_natural_order
from ioulab.store.manifests import ShardEntry
from ioulab.store.masks import StoredMask
from ioulab.store.parts import PartReader
from ioulab.store.tables import TableUpdate, open_table, read_table
from ioulab.tasks.label_maps.decoding import stamps_of
from ioulab.tasks.label_maps.ingest import find_inputs, find_placements, ingest
from ioulab.tasks.label_maps.ingest_shard import ShardInputs
from ioulab.tasks.label_maps.pairing import match, pair_with_truth
from ioulab.tasks.label_maps.pairs import OpenPair, Pair, PairedShard, Readers
from ioulab.tasks.label_maps.placing import PlacedMask
from ioulab.tasks.shards import publish_table

# Raise this when the same files would give other counts.
VERSION = 1
_STORE = "thresholds"
_TILES_KEPT_OPEN = 8


@dataclass(frozen=True)
class _Order:
    paired: PairedShard
    contents: Mapping[str, Any]  # each prediction's entry or array, by the id of its truth
    source: Source
    levels: tuple[float, ...]
    store: str
    earlier: Sequence[ShardEntry]


def threshold_details(job: Job, model: str, space: LabelSpace) -> dict[str, Any]:
    """The curve over thresholds. Empty unless the files score one class against another."""
    source = job.source(model)
    is_one_map = (
        source.layout in (None, "file-per-sample", "slices", "tiles") and not space.overlaps
    )
    if source.threshold is None or not is_one_map or len(space.names) != 2:
        return {}
    if any(isinstance(mask, StoredMask) for mask in job.arrays.get(model, {}).values()):
        return {}  # they came in batches, and their scores are gone
    levels = candidate_thresholds(source.threshold)
    counts = _count(job, model, levels)
    curve = counts and threshold_curve(counts, levels, source.threshold, space)
    return {"threshold_curve": curve} if curve else {}


def _count(job: Job, model: str, levels: tuple[float, ...]) -> Rows | None:
    """The pooled pairs of a raw truth and a level; None if a file has changed since its ingest."""
    paired, source = pair_with_truth(job, model), job.source(model)
    entries, names = _entries(job, model), ingest(job, model).stored_ids
    partners = zip(ingest(job, TRUTH).stored_ids, match(job, model).partners.tolist(), strict=True)
    contents = {
        truth: entries[names[at]] for truth, at in partners if at >= 0 and names[at] in entries
    }
    store = job.store(model, _STORE)
    with exclusive(job.out, job.folder(model)):
        before = open_table(store, job.runner.cluster.chunk_size).shards
        earlier = earlier_shards(before, paired.spans, place_in_natural_order(paired.sample_ids))
        calls = []
        for shard, span, met in zip(paired.shards, paired.spans, earlier, strict=True):
            here = {
                s: contents[s] for s in paired.sample_ids[span.start : span.stop] if s in contents
            }
            calls.append(
                functools.partial(_count_shard, _Order(shard, here, source, levels, store, met))
            )
        outcomes = job.runner.map(f"sweep {model}", calls, reads=source.path, writes=store)
        counted = [outcome for outcome in outcomes if outcome]
        if len(counted) < len(outcomes):
            return None
        publish_table(job, store, (shard for shard, _ in counted))
    return pooled_pairs(SampleTable.of([rows for _, rows in counted]).columns)


class _Aligned(NamedTuple):
    """A prediction under `align`, with the entry or array of each of its tiles."""

    placed: PlacedMask
    contents: Mapping[str, Any]


def _entries(job: Job, model: str) -> Mapping[str, Any]:
    entries = find_inputs(job, model).entries
    if not job.dataset.align:
        return entries
    return {
        sample_id: _Aligned(placed, {tile: entries[tile] for tile in placed.tiles})
        for sample_id, placed in find_placements(job, model).entries.items()
        if isinstance(placed, PlacedMask) and placed.tiles.keys() <= entries.keys()
    }


def _count_shard(order: _Order) -> tuple[ShardEntry, Rows] | None:
    pairs, source = order.paired.pairs(), order.source
    keys = {}
    for sample_id, (truth, prediction, _) in pairs.items():
        file = prediction.stamp if prediction else "no prediction"
        keys[sample_id] = versioned(digest_texts([sample_id, truth.digest, file]), VERSION)
    # An array has no stamp, so its earlier counts prove nothing.
    are_files = not source.path.startswith("array://")
    update = TableUpdate(order.store, order.earlier if are_files else (), keys)
    readers, fresh = Readers(*map(PartReader, order.paired.stores)), []
    for sample_id in update.stale:
        pair = pairs[sample_id]
        if pair.prediction:
            content, graded = order.contents.get(sample_id), GradedSource.of(source, order.levels)
            if isinstance(content, _Aligned):
                mask = _reopened_tiles(content, graded)
            else:
                open_mask = _opener(sample_id, content, pair.prediction, graded)
                mask = open_mask and open_mask()
            if mask is None:
                return None
            pair = pair._replace(prediction=cast(StoredMask, _Unstored(mask)))
        fresh.append(_count_pair(pair, readers))
    shard = update.write(update.stale, SampleTable.of(fresh) if fresh else None)
    return shard, pooled_pairs(read_table(order.store, shard.name)[1].columns)


def _opener(
    sample_id: str, entry: Any, stored: StoredMask, source: Source
) -> Callable[[], Mask] | None:
    """None if the file has gone or changed since it was stored."""
    if entry is None:
        return None
    content = ShardInputs.of([sample_id], {sample_id: entry}).examined()
    if stamps_of(content, source)[sample_id] != stored.stamp:
        return None
    name = name_of(content[sample_id], source, sample_id)
    return functools.partial(open_sample, content[sample_id], source, name)


def _reopened_tiles(aligned: _Aligned, source: Source) -> Mask | None:
    """Each tile is opened when it is read, since all at once might not fit in memory."""
    tiles = aligned.placed.tiles
    openers = {id_: _opener(id_, aligned.contents[id_], tiles[id_], source) for id_ in tiles}
    if not all(openers.values()):
        return None
    opened = functools.lru_cache(_TILES_KEPT_OPEN)(lambda id_: cast(Any, openers[id_])())
    return aligned.placed.assembled(lambda id_, start, stop: opened(id_).read(start, stop))


def _count_pair(pair: Pair, readers: Readers) -> Rows:
    tiles = [
        count_pairs(*OpenPair(pair, readers).read(*span)) for span in tile_spans(pair.truth.shape)
    ]
    return add_rows(tiles, ("truth", "prediction"))


class _Unstored(NamedTuple):
    """An open mask in the place of a stored one, so that it is resized as that would be."""

    mask: Mask

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mask.shape

    @property
    def grid(self) -> str:
        return self.mask.grid

    def read(self, parts: PartReader, start: int, stop: int) -> Runs:
        return self.mask.read(start, stop)
