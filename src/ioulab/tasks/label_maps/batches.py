"""Masks that arrive in batches. Each goes to its store at once, and only its index is kept."""

from collections.abc import Iterable
from typing import Any

from ioulab.errors import input_error
from ioulab.job.job import Job, Side
from ioulab.readers.masks import name_of
from ioulab.store.masks import StoredMask
from ioulab.store.parts import PartWriter
from ioulab.tasks.label_maps.decoding import EVERY_TILE, Decoded, Decoding, assemble, decode
from ioulab.tasks.task import InputBatch


def store_batches(job: Job, batches: Iterable[InputBatch]) -> dict[Side, dict[str, StoredMask]]:
    """Write the parts of each side's store. Ingest then publishes them like those of files."""
    sinks: dict[Side, _MaskSink] = {}
    for batch in batches:
        for side, samples in batch.items():
            if side not in sinks:
                sinks[side] = _MaskSink(job, side)
            for sample_id, array in samples:
                sinks[side].add(sample_id, array)
    return {side: sink.finish() for side, sink in sinks.items()}


class _MaskSink:
    def __init__(self, job: Job, side: Side) -> None:
        self._source = job.source(side)
        self._writer = PartWriter(job.store(side, "masks"), is_only_writer=False)
        self._decoded: dict[str, Decoded] = {}

    def add(self, sample_id: str, array: Any) -> None:
        decoded = decode(self._decoding(sample_id, array), self._source, self._writer)
        assert isinstance(decoded, Decoded)
        if self._decoded.setdefault(sample_id, decoded).digests != decoded.digests:
            name = name_of(array, self._source, sample_id)
            raise input_error(name, "was seen before with other labels", "give each its own id.")

    def finish(self) -> dict[str, StoredMask]:
        tiles = self._writer.finish()
        return {
            sample_id: assemble(self._decoding(sample_id), [decoded.placed_in(tiles)])
            for sample_id, decoded in self._decoded.items()
        }

    def _decoding(self, sample_id: str, array: Any = None) -> Decoding:
        return Decoding(name_of(array, self._source, sample_id), "", array, EVERY_TILE)
