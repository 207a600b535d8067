"""The files that a side had at its last refresh, with their stamps."""

from collections.abc import Mapping

from ioulab.store.cuts import cut_shards
from ioulab.store.manifests import Manifest, read_shard, write_shard
from ioulab.store.variables import DamagedStoreError, Variable, columns_of

_KIND = "listing"


def write_listing(store: str, stamps: Mapping[str, str], most: int) -> None:
    files, shards = sorted(stamps), []
    for span in cut_shards(files, most):
        names = files[span.start : span.stop]
        variables = {
            "file": Variable("file", names),
            "stamp": Variable("file", [stamps[name] for name in names]),
        }
        shards.append(write_shard(store, variables))
    Manifest(store, _KIND, shards).publish_alone()


def read_listing(store: str) -> dict[str, str]:
    """Each file's stamp, by its location. A damaged listing is an empty one."""
    manifest = Manifest.read(store, _KIND)
    stamps: dict[str, str] = {}
    try:
        for shard in manifest.shards if manifest else ():
            columns = columns_of(read_shard(store, shard.name))
            stamps.update(zip(columns["file"], columns["stamp"], strict=True))
    except DamagedStoreError:
        return {}
    return stamps
