"""Stores of per-sample counts, which remember what each sample's rows were computed from."""

import contextlib
from collections.abc import Mapping, Sequence

from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.store.cuts import cut_shards
from ioulab.store.manifests import Manifest, ShardEntry, read_shard, write_shard
from ioulab.store.variables import DamagedStoreError, Variable, columns_of, ragged

KIND = "table"


def write_table(store: str, keys: Mapping[str, str], table: SampleTable) -> ShardEntry:
    """Write a shard whose samples have those ids and keys, in that order."""
    variables = {
        "sample": Variable("sample", list(keys)),
        "key": Variable("sample", list(keys.values())),
        "rows": ragged(table.offsets, per="sample", of="row"),
        **{name: Variable("row", column) for name, column in table.columns.items()},
    }
    return write_shard(store, variables, facts={"columns": list(table.columns)})


def read_table(store: str, shard: str) -> tuple[dict[str, str], SampleTable]:
    """The key of each sample id, and the table in that order."""
    columns = columns_of(read_shard(store, shard))
    ids, keys, sizes = (columns.pop(name) for name in ("sample", "key", "rows"))
    return dict(zip(ids, keys, strict=True)), SampleTable(offsets_of(sizes), columns)


def read_rows(store: str, shard: str, names: Sequence[str]) -> SampleTable:
    """The table alone, which spares decoding the ids and keys."""
    columns = columns_of(read_shard(store, shard, ["rows", *names]))
    return SampleTable(offsets_of(columns.pop("rows")), columns)


def open_table(store: str, most: int) -> Manifest:
    """The published shards, if any. A store of format 1 is first cut into shards of `most`."""
    manifest = Manifest.read(store, KIND) or Manifest(store, KIND)
    if not manifest.is_format_1:
        return manifest
    try:
        keys, table = read_table(store, "")
    except DamagedStoreError:
        return Manifest(store, KIND)
    items = list(keys.items())
    shards = [
        write_table(store, dict(items[s.start : s.stop]), table.between(s.start, s.stop))
        for s in cut_shards(list(keys), most)
    ]
    manifest = Manifest(store, KIND, shards)
    manifest.publish_alone()
    return manifest


class TableUpdate:
    """Writes one shard, reusing the rows of earlier shards for samples whose keys are unchanged.

    A key is a digest of all that a sample's rows depend on, the version of the kernel included.
    """

    def __init__(self, store: str, earlier: Sequence[ShardEntry], keys: Mapping[str, str]) -> None:
        self._store, self._keys = store, keys
        self._tables: list[SampleTable] = []
        self._known: list[str] = []
        wanted = set(keys.values())
        for shard in earlier:
            with contextlib.suppress(DamagedStoreError):
                stored_keys, table = read_table(store, shard.name)
                kept = {key: at for at, key in enumerate(stored_keys.values()) if key in wanted}
                self._known += kept
                self._tables += [table.take(list(kept.values()))] if kept else []
        known = set(self._known)
        self.stale = [sample_id for sample_id, key in keys.items() if key not in known]

    def write(self, fresh_ids: Sequence[str], fresh: SampleTable | None) -> ShardEntry:
        """Write the shard. `fresh` has the rows of `fresh_ids`, among them every stale id."""
        keys = [*self._known, *(self._keys[sample_id] for sample_id in fresh_ids)]
        position = {key: at for at, key in enumerate(keys)}
        table = SampleTable.joined(self._tables if fresh is None else [*self._tables, fresh])
        order = [position[key] for key in self._keys.values()]
        return write_table(self._store, self._keys, table.take(order))
