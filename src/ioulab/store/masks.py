"""The mask store: shards that index its samples, and parts that hold their runs."""

import bisect
import functools
import itertools
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.runs import Runs
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.counting.tiles import tile_height
from ioulab.digests import digest_texts
from ioulab.ordering import natural_key
from ioulab.store.cuts import cut_shards
from ioulab.store.manifests import Manifest, ShardEntry, read_shard, write_shard
from ioulab.store.parts import PartReader, Tile
from ioulab.store.roots import Mapper
from ioulab.store.variables import DamagedStoreError, Variable, columns_of, ragged

KIND = "masks"
_ROW_BYTES = 16
_TEXTS = ("file", "stamp", "digest", "grid")


class StoredMask(NamedTuple):
    """What the index knows of one sample."""

    file: str
    stamp: str  # changes when the file, or the settings for reading it, may have changed
    digest: str  # of the pixels, whatever file held them
    grid: str
    shape: tuple[int, ...]
    tiles: tuple[Tile, ...]
    histogram_bytes: bytes  # an array for each mask would be larger, and slow to pickle
    notes: tuple[str, ...] = ()  # the reader's warnings

    @property
    def histogram(self) -> NDArray[np.int64]:
        """A row (raw value, pixels) for each value."""
        return _as_histogram(self.histogram_bytes)

    def read(self, parts: PartReader, start: int = 0, stop: int | None = None) -> Runs:
        """The rows `[start:stop]`, reading only the tiles that hold them."""
        stop = self.shape[0] if stop is None else stop
        height = tile_height(self.shape)
        first = start // height
        tiles = [
            parts.read(tile, (min(height, self.shape[0] - index * height), *self.shape[1:]))
            for index, tile in enumerate(self.tiles[first : -(-stop // height)], first)
        ]
        return Runs.stacked(tiles).rows(start - first * height, stop - first * height)


def _as_histogram(histogram_bytes: bytes) -> NDArray[np.int64]:
    return np.frombuffer(histogram_bytes, np.int64).reshape(-1, 2)


def histogram_rows(masks: Iterable[StoredMask]) -> NDArray[np.int64]:
    """The histograms of these masks, one after another."""
    return _as_histogram(b"".join(mask.histogram_bytes for mask in masks))


def histograms_of(masks: Collection[StoredMask]) -> SampleTable:
    """Columns `value` and `pixels`: how much of each raw label each sample holds."""
    values, pixels = histogram_rows(masks).T
    offsets = offsets_of([len(mask.histogram_bytes) // _ROW_BYTES for mask in masks])
    return SampleTable(offsets, {"value": values.astype(np.int32), "pixels": pixels})


def values_in(masks: Iterable[StoredMask]) -> NDArray[np.int64]:
    return np.unique(histogram_rows(masks)[:, 0])


def write_masks(store: str, by_id: Mapping[str, StoredMask], **described: Any) -> ShardEntry:
    masks = list(by_id.values())
    tiles = [tile for mask in masks for tile in mask.tiles]
    labels = histograms_of(masks)
    variables = {
        "sample": Variable("sample", list(by_id)),
        **{name: Variable("sample", [getattr(m, name) for m in masks]) for name in _TEXTS},
        "shape": Variable("sample", ["x".join(map(str, mask.shape)) for mask in masks]),
        "notes": Variable("sample", ["\n".join(mask.notes) for mask in masks]),
        "tiles": ragged(offsets_of([len(m.tiles) for m in masks]), per="sample", of="tile"),
        "tile_part": Variable("tile", [tile.part for tile in tiles]),
        "tile_position": Variable("tile", np.array([t.position for t in tiles], np.int64)),
        "tile_runs": Variable("tile", np.array([tile.runs for tile in tiles], np.int64)),
        "labels": ragged(labels.offsets, per="sample", of="label"),
        "label_value": Variable("label", labels["value"].astype(np.int64)),
        "label_pixels": Variable("label", labels["pixels"]),
    }
    facts = {
        "values": np.unique(labels["value"]).tolist(),
        "parts": sorted({tile.part for tile in tiles}),
        "ids": digest_texts(by_id),
    }
    return write_shard(store, variables, facts=facts, **described)


def read_masks(store: str, shard: str) -> dict[str, StoredMask]:
    columns = columns_of(read_shard(store, shard))
    places = (columns[name].tolist() for name in ("tile_position", "tile_runs"))
    tiles = list(map(Tile, map(sys.intern, columns["tile_part"]), *places))
    histograms = np.stack([columns["label_value"], columns["label_pixels"]], axis=1).tobytes()
    tile_at = offsets_of(columns["tiles"]).tolist()
    byte_at = (offsets_of(columns["labels"]) * _ROW_BYTES).tolist()
    shapes = parse_shapes(columns["shape"])
    files, stamps, digests, grids = (columns[name] for name in _TEXTS)
    notes = columns.get("notes") or [""] * len(files)
    return {
        sample_id: StoredMask(
            files[index],
            stamps[index],
            digests[index],
            grids[index],
            shapes[columns["shape"][index]],
            tuple(tiles[tile_at[index] : tile_at[index + 1]]),
            histograms[byte_at[index] : byte_at[index + 1]],
            tuple(notes[index].splitlines()),
        )
        for index, sample_id in enumerate(columns["sample"])
    }


def parse_shapes(texts: Iterable[str]) -> dict[str, tuple[int, ...]]:
    """The shape that each distinct stored text, such as "1024x2048", stands for."""
    return {text: tuple(map(int, text.split("x"))) for text in set(texts)}


def read_all(store: Manifest) -> dict[str, StoredMask]:
    """The whole index in this process, for a split or a look at a few files."""
    shards = (read_masks(store.location, shard.name) for shard in store.shards)
    return {sample_id: mask for masks in shards for sample_id, mask in masks.items()}


def find_stored(store: Manifest, ids: Collection[str]) -> dict[str, StoredMask]:
    """The index entries of those ids that the store has. The likeliest shards are opened first."""
    wanted, keys = set(ids), sorted(map(natural_key, ids))
    found: dict[str, StoredMask] = {}

    def is_unlikely(shard: ShardEntry) -> bool:
        first, last = natural_key(shard.first), natural_key(shard.last)
        return bisect.bisect_left(keys, first) == bisect.bisect_right(keys, last)

    for shard in sorted(store.shards, key=is_unlikely):
        if len(found) < len(wanted):
            masks = read_masks(store.location, shard.name)
            found |= {sample_id: masks[sample_id] for sample_id in wanted & masks.keys()}
    return found


def read_column(store: Manifest, name: str, mapper: Mapper) -> list[str]:
    """A column of texts, such as the ids, over all the samples in the order of the store."""
    reads = [functools.partial(_column, store.location, s.name, name) for s in store.shards]
    return [text for texts in mapper(f"list {name}", reads) for text in texts]


def _column(store: str, shard: str, name: str) -> list[str]:
    return list(read_shard(store, shard, [name])[name].values)


def content_digest(digests: Iterable[tuple[str, str]]) -> str:
    """One digest of all the (id, mask digest) pairs, which must come in natural order.

    Results and the history record it, so it must not change between versions.
    """
    return digest_texts(itertools.chain.from_iterable(digests))


def open_store(location: str, most: int) -> Manifest | None:
    """The published state. The index of a store of format 1 is first cut into shards of `most`."""
    manifest = Manifest.read(location, KIND)
    if manifest is None or not manifest.is_format_1:
        return manifest
    try:
        masks = read_masks(location, "")
    except DamagedStoreError:
        return None
    ids = list(masks)
    spans = cut_shards(ids, most)
    shards = [write_masks(location, {ids[at]: masks[ids[at]] for at in span}) for span in spans]
    facts = {
        "complete": manifest.facts.get("complete") is True,
        "digest": content_digest((id_, mask.digest) for id_, mask in masks.items()),
    }
    migrated = Manifest(location, KIND, shards, facts)
    migrated.publish_alone()
    return migrated
