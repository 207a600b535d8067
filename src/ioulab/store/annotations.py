"""The store of one side's objects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ioulab.counting.matching.objects import split_texts
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.store.manifests import ShardEntry, read_shard, write_shard
from ioulab.store.variables import Variable, columns_of, ragged

KIND = "objects"
_NOT_OF_OBJECTS = ("sample", "objects", "mask_length", "mask_text", "image", "header")


class StoredObjects(NamedTuple):
    objects: SampleTable
    images: Sequence[str]  # JSON that describes each
    header: str = ""  # in format 1, JSON that describes all the images and the classes


def write_objects(store: str, ids: Sequence[str], stored: StoredObjects, **more: Any) -> ShardEntry:
    columns = dict(stored.objects.columns)
    masks = columns.pop("mask", None)
    variables = {
        "sample": Variable("sample", ids),
        "image": Variable("sample", stored.images),
        "objects": ragged(stored.objects.offsets, per="sample", of="object"),
        **{name: Variable("object", column) for name, column in columns.items()},
    }
    if masks is not None:
        lengths = np.fromiter(map(len, masks), np.int64, len(masks))
        variables["mask_length"] = ragged(offsets_of(lengths), per="object", of="character")
        variables["mask_text"] = Variable("character", np.frombuffer(b"".join(masks), np.uint8))
    return write_shard(store, variables, **more)


def read_objects(store: str, shard: str) -> StoredObjects:
    stored = columns_of(read_shard(store, shard))
    columns = {name: column for name, column in stored.items() if name not in _NOT_OF_OBJECTS}
    if "mask_text" in stored:
        columns["mask"] = split_texts(stored["mask_text"], stored["mask_length"])
    objects = SampleTable(offsets_of(stored["objects"]), columns)
    return StoredObjects(objects, stored.get("image", ()), *stored.get("header", ()))
