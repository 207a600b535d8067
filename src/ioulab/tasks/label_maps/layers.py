"""A vector file is read once into the store, from which any window of it can then be burned."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.source import Burn
from ioulab.counting.runs import Runs
from ioulab.digests import digest_texts, versioned
from ioulab.errors import InputError, Problem
from ioulab.readers.maps.grid import MapGrid, boxes
from ioulab.readers.maps.layers import Labelling, LayerReader
from ioulab.readers.maps.polygons import FlatPolygons, burn, in_patches, meeting
from ioulab.readers.projections import parsed_system
from ioulab.readers.source_file import Entry, SourceFile, reading
from ioulab.store.manifests import ShardEntry, shard_is_intact, write_shard
from ioulab.store.polygons import read_polygons, write_polygons
from ioulab.store.variables import DamagedStoreError, Variable

# Raise this when the same file and settings would give other polygons or other pixels.
VERSION = 1
_VERTICES_PER_PART, _VERTICES_SORTED_AT_ONCE = 2**17, 2**22
_UNKNOWN_SYSTEM = "is taken to have the coordinate system of the rasters, since "


class StoredLayer(NamedTuple):
    """The stored polygons of one file."""

    store: str
    shard: ShardEntry

    @property
    def polygons(self) -> int:
        return int(self.shard.facts["polygons"])

    def burn(self, grid: MapGrid, rule: Burn, fill: int, start: int, stop: int) -> Runs:
        system = self._system_on(grid)
        box = grid.window(range(start, stop), range(grid.shape[1])).bounds_in(system, margin=1)
        facts = self.shard.facts
        near = np.flatnonzero(meeting(np.reshape(facts["bounds"], (-1, 4)), box))
        parts = (_cached_part(self.store, facts["parts"][at]) for at in near)
        found = [part.take(np.flatnonzero(meeting(bounds, box))) for part, bounds in parts]
        if not found:
            return Runs.filled((stop - start, grid.shape[1]), fill)
        return burn(FlatPolygons.joined(found), system, grid, range(start, stop), rule, fill)

    def outside(self, grids: Sequence[MapGrid]) -> int:
        """How many polygons lie beyond the box around each of these grids."""
        import shapely

        tree = shapely.STRtree(boxes([grid.bounds_in(self._system_on(grid)) for grid in grids]))
        by_part = (boxes(_part(self.store, part)[1]) for part in self.shard.facts["parts"])
        return self.polygons - sum(len(np.unique(tree.query(bounds)[0])) for bounds in by_part)

    def _system_on(self, grid: MapGrid) -> str | None:
        return grid.system and (self.shard.facts["system"] or grid.system)


class LayerOrder(NamedTuple):
    sample_id: str
    entry: Entry
    labelling: Labelling
    grids: Sequence[MapGrid]  # on which it will be burned
    earlier: ShardEntry | None


class TakenIn(NamedTuple):
    file: SourceFile
    layer: StoredLayer | Problem
    outside: int = 0


def take_in(store: str, orders: Sequence[LayerOrder]) -> list[TakenIn]:
    """Read those files that have changed, or whose stored polygons are damaged."""
    return [_take_in(store, order) for order in orders]


def _take_in(store: str, order: LayerOrder) -> TakenIn:
    file, earlier = order.entry.examine(), order.earlier
    inputs = digest_texts([str(file), file.stamp, versioned(repr(order.labelling), VERSION)])
    if earlier and earlier.inputs == inputs and shard_is_intact(store, earlier.name):
        with contextlib.suppress(DamagedStoreError):
            return TakenIn(file, layer := StoredLayer(store, earlier), layer.outside(order.grids))
    try:
        layer = _store_layer(store, order.sample_id, LayerReader(file, order.labelling), inputs)
    except InputError as error:
        return TakenIn(file, error.problems[0])
    return TakenIn(file, layer, layer.outside(order.grids))


def _store_layer(store: str, sample_id: str, reader: LayerReader, inputs: str) -> StoredLayer:
    parts, bounds, polygons = [], [], 0
    for group in _grouped(_batches(reader)):
        for patch in in_patches(group, _VERTICES_PER_PART):
            parts.append(write_polygons(store, patch._asdict()))
            bounds.append([end(at) for end in (np.min, np.max) for at in (patch.x, patch.y)])
            polygons += len(patch.label)
    system, notes = reader.system, reader.notes
    extent = np.abs(np.reshape(bounds, (-1, 2))).max(axis=0, initial=0)
    if system is None:
        notes.append(_UNKNOWN_SYSTEM + "it names none.")
    elif parsed_system(system).is_geographic and (extent > (361, 91)).any():
        system = None  # GeoJSON that names no system is in degrees only by its standard
        notes.append(_UNKNOWN_SYSTEM + "its coordinates are too large for degrees.")
    facts = {"parts": parts, "bounds": bounds, "polygons": polygons}
    facts |= {"system": system, "notes": notes}
    variables = {"sample": Variable("sample", [sample_id]), "part": Variable("part", parts or [""])}
    return StoredLayer(store, write_shard(store, variables, inputs=inputs, facts=facts))


def _batches(reader: LayerReader) -> Iterator[FlatPolygons]:
    is_text = reader.file.name.lower().endswith("json")
    with reading(reader.file, "GeoJSON file in UTF-8" if is_text else "vector file"):
        yield from reader


def _grouped(batches: Iterable[FlatPolygons]) -> Iterator[FlatPolygons]:
    held: list[FlatPolygons] = []
    for batch in batches:
        held.append(batch)
        if sum(len(polygons.x) for polygons in held) >= _VERTICES_SORTED_AT_ONCE:
            held, group = [], FlatPolygons.joined(held)
            yield group
    if held:
        yield FlatPolygons.joined(held)


def _part(store: str, part: str) -> tuple[FlatPolygons, Floats]:
    polygons = FlatPolygons(**read_polygons(store, part))
    return polygons, polygons.bounds()


# Parts are named by their content, and neighbouring windows need the same ones.
_cached_part = functools.lru_cache(maxsize=24)(_part)
