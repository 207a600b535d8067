"""The client's half of ingest: it cuts a side's names into shards, and publishes them."""

import contextlib
import functools
import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ioulab.config.source import Source
from ioulab.digests import digest_texts
from ioulab.errors import InputError, input_error
from ioulab.job.job import INSTANCES, TRUTH, Job, Reference, Side, remembered, side_name
from ioulab.job.locks import exclusive
from ioulab.ordering import in_natural_order, natural_key
from ioulab.readers.layouts.vector_files import holds_polygons
from ioulab.readers.masks import MaskListing, list_masks
from ioulab.readers.pairing import pair_samples
from ioulab.store.cuts import cut_shards, earlier_shards, place_in_natural_order
from ioulab.store.group import is_intact
from ioulab.store.manifests import Manifest, ShardEntry
from ioulab.store.masks import KIND, content_digest, open_store, read_column
from ioulab.store.parts import part_location
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.label_maps.burning import burned
from ioulab.tasks.label_maps.ingest_shard import (
    IngestedShard,
    ShardInputs,
    ShardOrder,
    ingest_shard,
)
from ioulab.tasks.label_maps.ingested import Ingested
from ioulab.tasks.label_maps.placing import (
    aligned,
    needs_placing,
    refuse_unplaceable,
    without_overlaps,
)
from ioulab.tasks.task import Prepared, Share

Result = TypeVar("Result")

logger = logging.getLogger(__name__)

# Arrays in the client's memory travel with their shard's task.
_ARRAY_BYTES_PER_SHARD = 2**28
_TRUTH_IDS = "truth ids"
# The store of a side's files as they are, where `masks` has them on the truth's grid.
_UNPLACED = "unplaced"


@remembered
def ingest(job: Job, side: Side) -> Ingested:
    """Decode the files that are new or changed, and publish the new state of the store."""
    published = _as_published(job, side, "masks") if job.is_ingested else None
    return published or _update(job, side)


def find_placements(job: Job, model: str) -> MaskListing:
    """What each of an aligned model's masks was made from. It must have been ingested."""
    files = _as_published(job, model, _UNPLACED)
    return aligned(job, model, files, ingest(job, TRUTH)) if files else MaskListing({})


def _as_published(job: Job, side: Side, name: str) -> Ingested | None:
    with exclusive(job.out, job.folder(side)), contextlib.suppress(DamagedStoreError):
        store = open_store(job.store(side, name), job.runner.cluster.chunk_size)
        if store and store.facts["complete"]:
            return Ingested(store, read_column(store, "sample", job.runner.map))
    return None


def prepare_ingest(job: Job, side: Side, share: Share) -> Prepared:
    """Decode a share of the files. Burning and placing need all files, so `ingest` does them."""
    listing = find_inputs(job, side)
    if holds_polygons(listing.entries.values()):
        return Prepared({})
    location = job.store(side, _UNPLACED if needs_placing(job, side) else "masks")
    with exclusive(job.out, job.folder(side)):  # since opening may migrate it
        before = open_store(location, job.runner.cluster.chunk_size)
    plan = _plan(job, side, location, listing, before, None, share)
    outcomes = _ingest_shards(job, side, location, plan)
    shards = [outcome.shard for outcome in outcomes if outcome.shard]
    return Prepared({location: shards}, sum(outcome.decoded for outcome in outcomes))


def with_repair(job: Job, work: Callable[[], Result]) -> Result:
    """Do work that reads masks. Each damaged part or shard that it meets is made again."""
    repaired = set()
    while True:
        try:
            return work()
        except DamagedStoreError as damage:
            sides: list[Side] = [*Reference, *job.dataset.models]
            owners = [s for s in sides if damage.location.startswith(_mask_stores(job, s))]
            if damage.location in repaired or not owners:
                remedy = "check the disk or bucket, and that the workers can reach it."
                raise input_error(damage.location, "cannot be read back", remedy) from None
            logger.info("%s is damaged, and is made again from its files", damage.location)
            repaired.add(damage.location)
            _update(job, owners[0], damaged=damage.location.rpartition("/")[2])
            job.memo.clear()


def find_inputs(job: Job, side: Side) -> MaskListing:
    """A side's files by name alone, or its arrays."""
    if side in job.arrays:
        return MaskListing(dict(job.arrays[side]))
    if isinstance(side, str) and job.dataset.models[side].split:
        assert job.out_of_fold
        notes: list[str] = []

        def find(source: Any) -> Mapping[str, Any]:
            listing = list_masks(source, encoding=job.dataset.encoding)
            notes.extend(listing.notes)
            return listing.entries

        return MaskListing(job.out_of_fold.choose(side, find, may_lack=0), notes)
    return list_masks(job.source(side), instances=side is INSTANCES, encoding=job.dataset.encoding)


def find_grids(job: Job) -> tuple[Source, MaskListing]:
    """The rasters that give their grids to a truth of polygons."""
    if source := job.dataset.truth.grid:
        return source, list_masks(source, encoding=job.dataset.encoding)
    for model, source in job.dataset.models.items():
        if not source.split:
            return source, find_inputs(job, model)
    raise input_error(
        job.dataset.truth.path,
        "holds polygons, and no prediction gives them a grid of pixels",
        "declare the truth's 'grid' (--set truth.grid=PATH): the images, or any rasters like them.",
    )


def _mask_stores(job: Job, side: Side) -> tuple[str, str]:
    return job.store(side, "masks"), job.store(side, _UNPLACED)


def _update(job: Job, side: Side, damaged: str | None = None) -> Ingested:
    listing, (masks, unplaced) = find_inputs(job, side), _mask_stores(job, side)
    if side is TRUTH and holds_polygons(listing.entries.values()):
        return _store(job, side, masks, burned(job, listing, *find_grids(job)), damaged)
    if not needs_placing(job, side):
        return _store(job, side, masks, listing, damaged)
    refuse_unplaceable(job, side, listing)
    files = _store(job, side, unplaced, listing, damaged)
    if side is TRUTH:
        placed = without_overlaps(files)
    else:
        placed = aligned(job, side, files, ingest(job, TRUTH))
    placed = replace(placed, notes=[*listing.notes, *placed.notes])
    stored = _store(job, side, masks, placed, damaged, files.unsettled)
    return replace(stored, decoded=files.decoded)


def _store(
    job: Job,
    side: Side,
    location: str,
    listing: MaskListing,
    damaged: str | None,
    unsettled: Sequence[str] = (),
) -> Ingested:
    name = side_name(side)
    with exclusive(job.out, job.folder(side)):
        before = open_store(location, job.runner.cluster.chunk_size)
        plan = _plan(job, side, location, listing, before, damaged)
        outcomes = _ingest_shards(job, side, location, plan)
        unreadable = dict(item for outcome in outcomes for item in outcome.unreadable.items())
        unsettled = [*unsettled, *(id_ for outcome in outcomes for id_ in outcome.unsettled)]
        ids = plan.ids
        if left_out := {sample_id for outcome in outcomes for sample_id in outcome.left_out}:
            ids = [sample_id for sample_id in ids if sample_id not in left_out]
        facts = {"complete": not (unreadable or unsettled), "notes": list(plan.notes)}
        shards = [outcome.shard for outcome in outcomes if outcome.shard]
        store = Manifest(location, KIND, shards, facts)
        is_same = before is not None and before.digest == store.digest
        facts["digest"] = (
            before.facts["digest"] if before and is_same else _digest(job, store, ids, plan)
        )
        # The store's root lists only the ids, so a change of pixels alone need not rewrite it.
        listed = digest_texts(shard.facts["ids"] for shard in store.shards)
        job.publish(store, lambda variable: variable == "sample", key=listed)
    decoded = sum(outcome.decoded for outcome in outcomes)
    logger.info("%s: %d of %d masks decoded", name, decoded, len(ids))
    return Ingested(store, ids, unreadable, unsettled, decoded)


@dataclass(frozen=True)
class _IngestPlan:
    ids: Sequence[str]
    is_in_natural_order: bool
    orders: Sequence[ShardOrder]
    notes: Sequence[str]


def _ingest_shards(job: Job, side: Side, location: str, plan: _IngestPlan) -> list[IngestedShard]:
    return job.runner.map(
        f"ingest {side_name(side)}",
        [functools.partial(ingest_shard, order) for order in plan.orders],
        sizes=[len(order.inputs.ids) for order in plan.orders],
        reads=job.source(side).path,
        writes=location,
    )


def _plan(
    job: Job,
    side: Side,
    location: str,
    listing: MaskListing,
    before: Manifest | None,
    damaged: str | None,
    share: Share = range,
) -> _IngestPlan:
    entries = listing.entries
    ids, anchors = _in_order_of_truth(job, side, entries)
    spans = cut_shards(anchors, _most_in_a_shard(job, side, entries))
    reusable = _reusable(job, location, before)
    earlier = earlier_shards(reusable, spans, place_in_natural_order(anchors))
    wanted = share(len(spans))
    order = functools.partial(
        ShardOrder,
        store=location,
        source=job.source(side),
        sharing=job.runner.sharing(len(wanted)),
        settled_before=job.settled_before,
        damaged=damaged,
    )
    orders = [
        order(
            inputs=ShardInputs.of(ids[span.start : span.stop], entries),
            ends=(anchors[span[0]], anchors[span[-1]]),
            earlier=met,
        )
        for span, met in ((spans[at], earlier[at]) for at in wanted)
    ]
    return _IngestPlan(ids, ids is anchors, orders, listing.notes)


def _reusable(job: Job, location: str, before: Manifest | None) -> list[ShardEntry]:
    """The stored shards. If the job verifies them, those with a damaged part are left out."""
    shards = [*(before.shards if before else ()), *job.prepared.get(location, ())]
    if not job.verifies:
        return shards
    parts = sorted({part for shard in shards for part in shard.facts["parts"]})
    checks = [functools.partial(is_intact, part_location(location, part)) for part in parts]
    intact = set(itertools.compress(parts, job.runner.map("verify", checks)))
    return [shard for shard in shards if intact.issuperset(shard.facts["parts"])]


def _in_order_of_truth(
    job: Job, side: Side, entries: Mapping[str, Any]
) -> tuple[Sequence[str], Sequence[str]]:
    """The sorted ids, and the anchor that each is sorted by: its truth's id, or else itself.

    A shard of predictions then lines up with a shard of the truth, however its files are named.
    """
    if side is TRUTH:
        job.memo[_TRUTH_IDS] = ids = in_natural_order(entries)
        return ids, ids
    if _TRUTH_IDS not in job.memo:
        with contextlib.suppress(InputError):  # counting meets it again, and reports it
            _in_order_of_truth(job, TRUTH, find_inputs(job, TRUTH).entries)
    truth_ids = job.memo.get(_TRUTH_IDS, [])
    if len(entries) == len(truth_ids) and all(map(entries.__contains__, truth_ids)):
        return truth_ids, truth_ids
    truth_of = {id_: truth for truth, id_ in pair_samples(truth_ids, entries).matches.items()}
    anchor_of = {id_: truth_of.get(id_, id_) for id_ in entries}
    ids = sorted(entries, key=lambda id_: natural_key(anchor_of[id_]))
    anchors = [anchor_of[id_] for id_ in ids]
    return ids, ids if anchors == ids else anchors


def _most_in_a_shard(job: Job, side: Side, entries: Mapping[str, Any]) -> int:
    most = job.runner.cluster.chunk_size
    if side not in job.arrays or job.runner.cluster.kind == "threads":
        return most
    largest = max((getattr(array, "nbytes", 0) for array in entries.values()), default=0)
    return max(1, min(most, _ARRAY_BYTES_PER_SHARD // max(1, largest)))


def _digest(job: Job, store: Manifest, ids: Sequence[str], plan: _IngestPlan) -> str:
    digests = read_column(store, "digest", job.runner.map)
    if plan.is_in_natural_order:
        return content_digest(zip(ids, digests, strict=True))
    return content_digest(
        sorted(zip(ids, digests, strict=True), key=lambda item: natural_key(item[0]))
    )
