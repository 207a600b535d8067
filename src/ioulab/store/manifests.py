"""A store's manifest: the list of the shards that make up its current state."""

import functools
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ioulab.array_types import Indices
from ioulab.counting.tables import offsets_of
from ioulab.digests import digest_texts
from ioulab.store import format_1
from ioulab.store.folder import write_file
from ioulab.store.group import group_files, is_intact, read_group, write_group
from ioulab.store.roots import Arrays, Layout, Mapper, Slab, publish, read_root, replace_attributes
from ioulab.store.variables import Variables

SHARDS_FOLDER = "shards"


class ShardEntry(NamedTuple):
    """What a manifest says of one shard."""

    name: str  # empty for the root of a store of format 1, which is its only shard
    sizes: Mapping[str, int]  # by dimension
    first: str = ""  # with `last`, the ids between which its samples lie
    last: str = ""
    inputs: str = ""  # a digest of all that it was made from; empty if it must be made again
    facts: Mapping[str, Any] = {}  # what the client needs of it without opening it

    @property
    def samples(self) -> int:
        return self.sizes["sample"]


def write_shard(store: str, variables: Variables, **described: Any) -> ShardEntry:
    """Write a shard. `described` gives fields of its entry; `first` and `last` have defaults."""
    name = write_group(f"{store}/{SHARDS_FOLDER}", variables)
    sizes = {variable.dimension: len(variable.values) for variable in variables.values()}
    ids = ("sample" in variables and variables["sample"].values) or [""]
    return ShardEntry(name, sizes, **{"first": ids[0], "last": ids[-1], **described})


def shard_location(store: str, name: str) -> str:
    return f"{store}/{SHARDS_FOLDER}/{name}"


def read_shard(store: str, name: str, variables: Collection[str] | None = None) -> Variables:
    if not name:
        return format_1.read_group(store)
    return read_group(shard_location(store, name), variables)


def shard_is_intact(store: str, name: str) -> bool:
    return is_intact(shard_location(store, name))


def copy_shard(source: str, target: str, name: str) -> None:
    if not shard_is_intact(target, name):
        for file, data in group_files(shard_location(source, name)).items():
            write_file(f"{shard_location(target, name)}/{file}", data)


@dataclass(frozen=True, eq=False)
class Manifest:
    """One state of a store."""

    location: str
    kind: str
    shards: Sequence[ShardEntry] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, location: str, kind: str | None = None) -> "Manifest | None":
        """The published state. None if there is none, if it is damaged, or of another kind."""
        root = read_root(location)
        attributes = root["attributes"] if root else {}
        if "ioulab_kind" not in attributes or kind not in (None, attributes["ioulab_kind"]):
            return None
        if attributes["ioulab_format"] == 1:
            return cls(location, attributes["ioulab_kind"], [ShardEntry("", {})], attributes)
        shards, facts = json.loads(attributes["ioulab_manifest"])
        entries = [ShardEntry(*fields) for fields in shards]
        return cls(location, attributes["ioulab_kind"], entries, facts)

    @property
    def is_format_1(self) -> bool:
        return any(not shard.name for shard in self.shards)

    @cached_property
    def starts(self) -> Indices:
        """The position of each shard's first sample, and then the number of samples."""
        return offsets_of([shard.samples for shard in self.shards])

    @property
    def digest(self) -> str:
        return digest_texts(shard.name for shard in self.shards)

    @property
    def names_in_use(self) -> set[str]:
        """The names of its shards, and of the parts that they refer to."""
        return {name for s in self.shards for name in (s.name, *s.facts.get("parts", ()))}

    def publish(
        self, mapper: Mapper, is_shown: Callable[[str], bool], key: str | None = None
    ) -> None:
        """Publish this state, and join the variables that `is_shown` accepts into xarray's arrays.

        Those arrays are rewritten when `key` changes, which by default is when any shard does.
        """
        arrays = functools.partial(self._joined, is_shown)
        publish(self.location, self._attributes, key or self.digest, arrays, mapper)

    def publish_alone(self) -> None:
        """Publish this state, and leave any labelled arrays as they are."""
        root = read_root(self.location) or {"zarr_format": 3, "node_type": "group"}
        replace_attributes(self.location, root, self._attributes)

    @property
    def _attributes(self) -> dict[str, str]:
        manifest = json.dumps([self.shards, self.facts], sort_keys=True)
        return {"ioulab_kind": self.kind, "ioulab_manifest": manifest}

    def _joined(self, is_shown: Callable[[str], bool]) -> Arrays:
        first = read_shard(self.location, self.shards[0].name) if self.shards else {}
        shown = {name: variable for name, variable in first.items() if is_shown(name)}
        starts = {
            dimension: offsets_of([shard.sizes[dimension] for shard in self.shards])
            for dimension in {variable.dimension for variable in shown.values()}
        }
        layouts = {
            name: Layout({v.dimension: int(starts[v.dimension][-1])}, v.data_type, v.attributes)
            for name, v in shown.items()
        }

        def slab(dimension: str, start: int, stop: int) -> Slab:
            names = [name for name, variable in shown.items() if variable.dimension == dimension]
            spans = overlapping(starts[dimension], start, stop)
            pieces = [(self.shards[shard].name, span) for shard, span in spans]
            return functools.partial(_read_slab, self.location, names, pieces)

        return Arrays(layouts, slab)


def overlapping(starts: Indices, start: int, stop: int) -> Iterator[tuple[int, slice]]:
    """The shards that hold the items `[start:stop]`, each with the span of those within it."""
    first, end = np.searchsorted(starts, start, "right") - 1, np.searchsorted(starts, stop)
    for shard in range(first, end):
        yield shard, slice(max(0, start - int(starts[shard])), stop - int(starts[shard]))


def _read_slab(
    store: str, names: Sequence[str], pieces: Sequence[tuple[str, slice]]
) -> dict[str, Any]:
    found: dict[str, list[Any]] = {name: [] for name in names}
    for shard, span in pieces:
        variables = read_shard(store, shard, names)
        for name in names:
            found[name].append(variables[name].values[span])
    return {name: _concatenated(columns) for name, columns in found.items()}


def _concatenated(columns: Sequence[Any]) -> Any:
    if isinstance(columns[0], np.ndarray):
        return np.concatenate(columns)
    return [text for texts in columns for text in texts]
