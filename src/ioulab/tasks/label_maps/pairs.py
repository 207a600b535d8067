"""A shard's pairs of stored masks, as a worker finds and reads them."""

from typing import NamedTuple

import numpy as np

from ioulab.conventions.roster import Codes
from ioulab.counting.encode import encode
from ioulab.counting.overlay import void_where
from ioulab.counting.pairs import RunLengths
from ioulab.counting.runs import NO_PREDICTION, Runs, nearest_indices
from ioulab.counting.tables import offsets_of
from ioulab.digests import digest_bytes, digest_texts
from ioulab.store.manifests import Manifest
from ioulab.store.masks import StoredMask, read_masks
from ioulab.store.parts import PartReader


class Pair(NamedTuple):
    """The stored masks of one sample."""

    truth: StoredMask
    prediction: StoredMask | None
    instances: StoredMask | None = None

    @property
    def is_resized(self) -> bool:
        return self.prediction is not None and self.prediction.shape != self.truth.shape

    @property
    def is_aligned(self) -> bool:
        """Whether only the ground on which the prediction has data is scored."""
        return self.prediction is not None and '"is_aligned"' in self.prediction.grid

    def read_prediction(self, parts: PartReader, start: int, stop: int) -> Runs:
        """Those rows of the prediction, on the grid of the truth."""
        shape = self.truth.shape
        if self.prediction is None:
            return Runs.filled((stop - start, *shape[1:]), NO_PREDICTION)
        if not self.is_resized:
            return self.prediction.read(parts, start, stop)
        rows, *others = map(nearest_indices, self.prediction.shape, shape)
        window = self.prediction.read(parts, int(rows[start]), int(rows[stop - 1]) + 1)
        return encode(window.sampled([rows[start:stop] - rows[start], *others]))


class Partners(NamedTuple):
    """Some masks of one store: their positions in these shards laid end to end, or -1 for none."""

    store: str
    shards: tuple[str, ...]
    positions: Codes

    @classmethod
    def at(cls, store: Manifest, positions: Codes) -> "Partners":
        """From positions in the whole store."""
        is_found = positions >= 0
        shard = np.searchsorted(store.starts, positions[is_found], "right") - 1
        used, among_used = np.unique(shard, return_inverse=True)
        starts = offsets_of([store.shards[index].samples for index in used])
        local = positions.copy()
        local[is_found] += (starts[among_used] - store.starts[shard]).astype(np.int32)
        return cls(store.location, tuple(store.shards[index].name for index in used), local)

    def load(self) -> list[tuple[str, StoredMask] | None]:
        items = [item for shard in self.shards for item in read_masks(self.store, shard).items()]
        return [items[at] if at >= 0 else None for at in self.positions.tolist()]


class PairedShard(NamedTuple):
    """The samples to score in one shard of the truth, and their masks on the other sides."""

    truths: Partners
    predictions: Partners
    instances: Partners | None = None

    @property
    def samples(self) -> int:
        return len(self.truths.positions)

    @property
    def stores(self) -> list[str]:
        return [side.store if side else "" for side in self]

    @property
    def digest(self) -> str:
        """Shards are named by their content, so this stands for every pixel of the pairs."""
        sides = filter(None, self)
        return digest_texts(text for s in sides for text in (*s.shards, digest_bytes(s.positions)))

    def pairs(self) -> dict[str, Pair]:
        sides = [side.load() for side in self if side]
        return {
            truth[0]: Pair(truth[1], prediction and prediction[1], *(i and i[1] for i in instances))
            for truth, prediction, *instances in zip(*sides, strict=True)
        }


class Readers(NamedTuple):
    truth: PartReader
    prediction: PartReader
    instances: PartReader


class OpenPair(NamedTuple):
    """A `MaskPair` that reads from the stores."""

    pair: Pair
    readers: Readers
    spacing: tuple[float, ...] = ()

    @property
    def has_prediction(self) -> bool:
        return self.pair.prediction is not None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pair.truth.shape

    def read(self, start: int, stop: int) -> tuple[Runs, Runs]:
        truth, prediction = self.read_unmasked(start, stop)
        if self.pair.is_aligned:
            truth = void_where(truth, prediction.relabelled(prediction.values == NO_PREDICTION))
        return truth, prediction

    def read_unmasked(self, start: int, stop: int) -> tuple[Runs, Runs]:
        truth = self.pair.truth.read(self.readers.truth, start, stop)
        return truth, self.pair.read_prediction(self.readers.prediction, start, stop)

    def packed(self, tile: int) -> tuple[RunLengths, RunLengths] | None:
        pair, readers = self.pair, self.readers
        if pair.prediction is None or pair.is_resized or pair.is_aligned:
            return None
        truth = readers.truth.packed(pair.truth.tiles[tile])
        return truth, readers.prediction.packed(pair.prediction.tiles[tile])

    def instances(self) -> Runs | None:
        return self.pair.instances.read(self.readers.instances) if self.pair.instances else None
