"""One side's objects in their store, written and read by shard on the workers."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from ioulab.counting.tables import SampleTable
from ioulab.digests import digest_bytes, digest_texts
from ioulab.job.job import Job
from ioulab.readers.annotations.model import Annotations, Header
from ioulab.store.annotations import KIND, PACKED, StoredObjects, read_objects, write_objects
from ioulab.store.cuts import cut_shards
from ioulab.store.manifests import Manifest
from ioulab.store.variables import DamagedStoreError
from ioulab.tasks.shards import still_valid

_NOT_FOR_XARRAY = ("image", *PACKED)
# An image's boxes take so little work that Zarr's cost for each shard would be most of it.
_IMAGES_OF_BOXES = 8192


def images_per_shard(job: Job) -> int:
    """The most images in a shard of objects or of their matches."""
    cluster = job.runner.cluster
    is_default = "chunk_size" not in cluster.model_fields_set
    return _IMAGES_OF_BOXES if is_default and job.dataset.task == "boxes" else cluster.chunk_size


def load_annotations(job: Job, store: Manifest) -> Annotations | None:
    """The stored objects, or None if the store is damaged."""
    reads = [functools.partial(read_objects, store.location, shard.name) for shard in store.shards]
    try:
        shards = job.runner.map("load objects", reads)
    except DamagedStoreError:
        return None
    if store.is_format_1:
        header = json.loads(shards[0].header)
    else:
        images = json.loads(f"[{','.join(image for shard in shards for image in shard.images)}]")
        header = {**json.loads(store.facts["header"]), "images": images}
    objects = SampleTable.joined([shard.objects for shard in shards])
    return Annotations(msgspec.convert(header, Header, str_keys=True), objects)


def save_annotations(
    job: Job, location: str, annotations: Annotations, facts: Mapping[str, Any]
) -> None:
    """Only the shards in which something has changed are sent and written."""
    if job.is_scratch:  # the job remembers the objects, and no later one will look for them
        return
    header = msgspec.to_builtins(annotations.header)
    images = list(map(json.dumps, header.pop("images")))  # msgspec refuses names not in UTF-8
    ids = [image.id for image in annotations.header.images]
    spans = cut_shards(ids, images_per_shard(job)) or [range(0)]
    contents = [
        StoredObjects(annotations.objects.between(s.start, s.stop), images[s.start : s.stop])
        for s in spans
    ]
    inputs = list(map(_digest, contents))
    kept = still_valid(job, Manifest.read(location, KIND) or Manifest(location, KIND), inputs)
    writes = [
        functools.partial(
            write_objects, location, ids[span.start : span.stop], objects, inputs=digest
        )
        for span, objects, digest, shard in zip(spans, contents, inputs, kept, strict=True)
        if shard is None
    ]
    fresh = iter(job.runner.map("store objects", writes, writes=location))
    shards = [shard or next(fresh) for shard in kept]
    described = {**facts, "header": json.dumps(header)}
    publish_annotations(job, Manifest(location, KIND, shards, described))


def publish_annotations(job: Job, store: Manifest) -> None:
    job.publish(store, is_shown=lambda name: name not in _NOT_FOR_XARRAY)


def _digest(stored: StoredObjects) -> str:
    columns = stored.objects.columns
    contents = (
        b" ".join(column) if column.dtype == object else np.ascontiguousarray(column)
        for column in columns.values()
    )
    return digest_texts([*stored.images, *columns, digest_bytes(stored.objects.offsets, *contents)])
