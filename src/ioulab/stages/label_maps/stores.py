"""Ingest: bring a side's mask store up to date with its files."""

import functools
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ioulab.counting.tiles import tile_spans
from ioulab.digests import digest_texts
from ioulab.errors import Problem, input_error
from ioulab.ordering import natural_key
from ioulab.readers.files import SourceFile
from ioulab.readers.masks import find_masks, list_masks, name_of
from ioulab.stages.job import INSTANCES, Job, Reference, Side, remembered, side_folder
from ioulab.stages.locks import exclusive
from ioulab.store.group import DamagedStoreError
from ioulab.store.masks import MaskStore, StoredMask

Result = TypeVar("Result")

_FILE_BYTES_PER_TASK = 2**26
_TILES_PER_TASK = 8


@dataclass(frozen=True)
class Ingested:
    store: MaskStore
    unreadable: Mapping[str, Sequence[Problem]] = field(default_factory=dict)
    unsettled: Collection[str] = ()  # ids whose files may still be being written
    decoded: int = 0

    @property
    def sample_ids(self) -> list[str]:
        return [*self.store.masks, *self.unreadable]


def fingerprint(job: Job, side: Side) -> str:
    stamps = _stamps(job, side, _find_inputs(job, side))
    return digest_texts(f"{sample_id}\0{stamp}" for sample_id, stamp in stamps.items())


def files(job: Job, side: Side) -> list[SourceFile]:
    return list(_find_inputs(job, side).values())


def decoded(job: Job, side: Side) -> int:
    return ingest(job, side).decoded


@remembered
def ingest(job: Job, side: Side) -> Ingested:
    """Decode the files that are new or changed, and publish the new state of the store."""
    stored = _load(job, side) if job.is_ingested else None
    return Ingested(stored) if stored and stored.is_complete else _update(job, side)


def with_repair(job: Job, work: Callable[[], Result]) -> Result:
    """Do work that reads parts. Each damaged part it meets is decoded again from its files."""
    repaired = set()
    while True:
        try:
            return work()
        except DamagedStoreError as damage:
            if damage.location in repaired:
                remedy = "check the disk or bucket, and that the workers can reach it."
                raise input_error(damage.location, "cannot be read back", remedy) from None
            repaired.add(damage.location)
            store, _, part = damage.location.rpartition("/parts/")
            sides: list[Side] = [*Reference, *job.dataset.models]
            side = next(side for side in sides if job.store(side, "masks") == store)
            _update(job, side, damaged_part=part)
            job.memo.clear()


def _load(job: Job, side: Side) -> MaskStore | None:
    try:
        return MaskStore.load(job.store(side, "masks"))
    except DamagedStoreError:
        return None


def _find_inputs(job: Job, side: Side) -> Mapping[str, Any]:
    if side in job.arrays:
        return job.arrays[side]
    if isinstance(side, str) and job.dataset.models[side].split:
        from ioulab.stages.cross_validation import out_of_fold_files

        found = out_of_fold_files(job, side, find_masks)
    else:
        listing = list_masks(job.source(side), instances=side is INSTANCES)
        job.memo["notes", side] = listing.notes
        found = {sample_id: entry.examine() for sample_id, entry in listing.entries.items()}
    return {sample_id: found[sample_id] for sample_id in sorted(found, key=natural_key)}


def _stamps(job: Job, side: Side, inputs: Mapping[str, Any]) -> dict[str, str]:
    """Arrays get the empty stamp, which matches nothing."""
    rule = job.source(side).reading_rule
    return {
        sample_id: digest_texts([str(file), file.stamp, rule])
        if isinstance(file, SourceFile)
        else ""
        for sample_id, file in inputs.items()
    }


def _update(job: Job, side: Side, damaged_part: str | None = None) -> Ingested:
    with exclusive(job.out, side_folder(side)):
        inputs = _find_inputs(job, side)
        stamps = _stamps(job, side, inputs)
        before = _load(job, side)
        usable = {
            sample_id: mask
            for sample_id, mask in (before.masks if before else {}).items()
            if damaged_part is None or all(tile.part != damaged_part for tile in mask.tiles)
        }
        stale = [
            sample_id
            for sample_id, stamp in stamps.items()
            if not stamp or sample_id not in usable or usable[sample_id].stamp != stamp
        ]
        unsettled = {
            sample_id
            for sample_id in stale
            if job.settled_before is not None and inputs[sample_id].modified > job.settled_before
        }
        wanted = {id_: inputs[id_] for id_ in stale if id_ not in unsettled}
        fresh, unreadable = _decode(job, side, wanted, stamps) if wanted else ({}, {})
        usable |= fresh
        masks = {id_: usable[id_] for id_ in inputs if id_ in usable and id_ not in unreadable}
        store = MaskStore(job.store(side, "masks"), masks, not (unreadable or unsettled))
        if not before or (before.masks, before.is_complete) != (masks, store.is_complete):
            store.publish()
        return Ingested(store, unreadable, unsettled, len(fresh))


def _decode(
    job: Job, side: Side, inputs: Mapping[str, Any], stamps: Mapping[str, str]
) -> tuple[dict[str, StoredMask], dict[str, Sequence[Problem]]]:
    from ioulab.stages.label_maps.decoding import Decoded, Request, assemble, decode_chunk

    source = job.source(side)

    def run(requests: list[Request], weight: Callable[[Request], float]) -> list[Any]:
        store = job.store(side, "masks")
        decode = functools.partial(decode_chunk, store, source)
        label = f"Reading {side if isinstance(side, str) else side.value}"
        chunks = job.runner.chunks(requests, weight)
        results = job.runner.map(decode, chunks, label, reads=source.path, writes=store)
        return [outcome for outcomes in results for outcome in outcomes]

    whole = [Request(name_of(own, source, id_), stamps[id_], own) for id_, own in inputs.items()]
    results = run(whole, lambda request: _bytes_in(request.content) / _FILE_BYTES_PER_TASK)
    shares = {
        index: [
            whole[index]._replace(tiles=range(start, start + _TILES_PER_TASK))
            for start in range(0, len(tile_spans(result.shape)), _TILES_PER_TASK)
        ]
        for index, result in enumerate(results)
        if isinstance(result, Decoded)
    }
    pieces = iter(run([request for own in shares.values() for request in own], lambda _: 1))
    for index, requests in shares.items():
        own = list(itertools.islice(pieces, len(requests)))
        faults = [piece for piece in own if not isinstance(piece, Decoded)]
        results[index] = faults[0] if faults else assemble(whole[index], own)

    outcomes = dict(zip(inputs, results, strict=True))
    masks = {id_: mask for id_, mask in outcomes.items() if isinstance(mask, StoredMask)}
    return masks, {id_: faults for id_, faults in outcomes.items() if id_ not in masks}


def _bytes_in(content: Any) -> int:
    return content.size if isinstance(content, SourceFile) else getattr(content, "nbytes", 0)
