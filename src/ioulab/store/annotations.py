"""The store of one side's objects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ioulab.counting.matching.objects import SHAPE_COLUMNS, split_texts
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.store.manifests import ShardEntry, read_shard, write_shard
from ioulab.store.variables import Variable, columns_of, ragged

KIND = "objects"
# A column of bytes is stored as the length of each value, and all of them end to end.
PACKED = tuple(f"{name}_{part}" for name in SHAPE_COLUMNS for part in ("length", "text"))
# Stored variables that are not plain columns of the table of objects.
_OTHER_VARIABLES = ("sample", "objects", *PACKED, "image", "header")


class StoredObjects(NamedTuple):
    objects: SampleTable
    images: Sequence[str]  # a JSON description of each image
    header: str = ""  # in format 1, JSON that describes all the images and the classes


def write_objects(store: str, ids: Sequence[str], stored: StoredObjects, **more: Any) -> ShardEntry:
    columns = dict(stored.objects.columns)
    shapes = {name: columns.pop(name).tolist() for name in SHAPE_COLUMNS if name in columns}
    variables = {
        "sample": Variable("sample", ids),
        "image": Variable("sample", stored.images),
        "objects": ragged(stored.objects.offsets, per="sample", of="object"),
        **{name: Variable("object", column) for name, column in columns.items()},
    }
    for name, texts in shapes.items():
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        variables[f"{name}_length"] = ragged(offsets_of(lengths), per="object", of="character")
        variables[f"{name}_text"] = Variable("character", np.frombuffer(b"".join(texts), np.uint8))
    return write_shard(store, variables, **more)


def read_objects(store: str, shard: str) -> StoredObjects:
    stored = columns_of(read_shard(store, shard))
    columns = {name: column for name, column in stored.items() if name not in _OTHER_VARIABLES}
    for name in (name for name in SHAPE_COLUMNS if f"{name}_text" in stored):
        columns[name] = split_texts(stored[f"{name}_text"], stored[f"{name}_length"])
    objects = SampleTable(offsets_of(stored["objects"]), columns)
    return StoredObjects(objects, stored.get("image", ()), *stored.get("header", ()))
