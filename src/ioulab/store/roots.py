"""The root of a store: labelled arrays for xarray, and the attributes that publish a state.

One `zarr.json` holds the attributes and the arrays' consolidated metadata, and is replaced last.
Each generation of the arrays differs from the one before in two ways:

- Chunk names alternate between `c/0` and `c.0`, so nothing published is overwritten.
- Its chunks are one item longer. If an open xarray dataset reads a chunk that a later generation
  has overwritten, the length is wrong, so it fails and does not return other data.
"""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ioulab.digests import digest_bytes, digest_json
from ioulab.errors import input_error
from ioulab.store.folder import read_file, remove_file, write_file
from ioulab.store.group import FORMAT
from ioulab.store.memory_zarr import METADATA, MemoryZarr

# Runs some calls on the workers, under a name, and returns their results in order.
Mapper = Callable[[str, Sequence[Callable[[], Any]]], list[Any]]
# Loads a slab: the values of some arrays in one range of their last dimension. It runs on a worker.
Slab = Callable[[], Mapping[str, Any]]

_CHUNK_LENGTHS = {"sample": 2**14, "class_name": 2**12}
_OTHER_CHUNK_LENGTH = 2**19
_GENERATIONS = 256  # after which the lengths of chunks repeat


class Layout(NamedTuple):
    """One labelled array. It is chunked along its last dimension."""

    sizes: Mapping[str, int]  # by dimension
    data_type: str
    attributes: Mapping[str, Any] = {}


@dataclass(frozen=True)
class Arrays:
    """The labelled arrays of a root. `slab(dimension, start, stop)` gives a loader of values."""

    layouts: Mapping[str, Layout]
    slab: Callable[[str, int, int], Slab]


def read_root(location: str) -> dict[str, Any] | None:
    """The content of a store's `zarr.json`, of any known format; None if absent or damaged."""
    try:
        root: dict[str, Any] = json.loads(read_file(f"{location}/{METADATA}") or b"")
        version = root["attributes"]["ioulab_format"]
        is_newer = version > FORMAT
    except (ValueError, KeyError, TypeError):
        return None
    if is_newer:
        cause = f"has store format {version}, and this ioulab reads up to {FORMAT}"
        raise input_error(location, cause, "upgrade ioulab, or use another output folder.")
    if version == 1:
        return root
    return root if root["attributes"].pop("ioulab_checksum", None) == digest_json(root) else None


def publish(
    location: str,
    attributes: Mapping[str, Any],
    key: str,
    arrays: Callable[[], Arrays],
    mapper: Mapper,
    workers_see_it: bool = True,
) -> None:
    """Replace a root. Its arrays are kept if they were made for the same `key`, and are intact.

    The workers encode the chunks. They write them too if `workers_see_it`; else this process does.
    """
    before = read_root(location)
    shown = json.loads(before["attributes"].get("ioulab_arrays", "{}")) if before else {}
    checks = [functools.partial(_are_intact, location, files) for files in shown.get("slabs", ())]
    is_current = shown.get("key") == key and all(
        mapper("verify", checks) if workers_see_it else (check() for check in checks)
    )
    if before and is_current:
        root = before
    else:
        generation = _next_generation(before, shown, key)
        root, slabs = _write_arrays(location, arrays(), generation, mapper, workers_see_it)
        shown = {"key": key, "generation": generation, "slabs": slabs}
    replace_attributes(location, root, {**attributes, "ioulab_arrays": json.dumps(shown)})
    # Of arrays that are gone, the chunks stay, since a dataset that is still open may read them.
    for name in _array_metadata(before).keys() - _array_metadata(root).keys():
        remove_file(f"{location}/{name}/{METADATA}")


def replace_attributes(
    location: str, root: Mapping[str, Any], attributes: Mapping[str, Any]
) -> None:
    changed = {**root, "attributes": {**attributes, "ioulab_format": FORMAT}}
    if changed["attributes"] != root.get("attributes"):
        changed["attributes"]["ioulab_checksum"] = digest_json(changed)
        write_file(f"{location}/{METADATA}", json.dumps(changed))


def _array_metadata(root: Mapping[str, Any] | None) -> dict[str, Any]:
    return dict(((root or {}).get("consolidated_metadata") or {}).get("metadata", {}))


def _next_generation(before: Mapping[str, Any] | None, shown: Mapping[str, Any], key: str) -> int:
    """Odd generations name their chunks with slashes, and even ones with dots.

    The first generation follows from the key, so that a store which was deleted and made again
    seldom has the old one's chunk length. It avoids the chunk names of any arrays of format 1.
    """
    if "generation" in shown:
        return int(shown["generation"]) + 1
    has_dots = '"separator": "."' in json.dumps(_array_metadata(before))
    return 2 * (int(digest_json(key), 16) % _GENERATIONS) + has_dots


def _write_arrays(
    location: str, arrays: Arrays, generation: int, mapper: Mapper, workers_see_it: bool
) -> tuple[dict[str, Any], list[dict[str, str]]]:
    """Returns the root that would publish them, and the digests of each slab's files."""
    in_memory = MemoryZarr()
    in_memory.create_root()
    chunked: dict[str, tuple[int, int]] = {}  # for each last dimension: size, chunk length
    for name, (sizes, data_type, attributes) in arrays.layouts.items():
        *others, (dimension, size) = sizes.items()
        usual = min(_CHUNK_LENGTHS.get(dimension, _OTHER_CHUNK_LENGTH), 2 ** size.bit_length())
        chunked[dimension] = size, max(usual, _GENERATIONS) + generation % _GENERATIONS
        chunks = [*(max(1, length) for _, length in others), chunked[dimension][1]]
        in_memory.create(name, sizes, chunks, data_type, attributes, "./"[generation % 2])
    in_memory.consolidate()
    metadata = in_memory.files()
    root = json.loads(metadata.pop(METADATA))
    encodings = [
        functools.partial(_encode, metadata, at, arrays.slab(name, at, min(at + step, size)))
        for name, (size, step) in chunked.items()
        for at in range(0, size, step)
    ]
    if workers_see_it:
        slabs = mapper("join", [functools.partial(_write, location, call) for call in encodings])
    else:
        slabs = [_write(location, chunks.copy) for chunks in mapper("join", encodings)]
    return root, [*slabs, _write(location, metadata.copy)]


def _encode(metadata: Mapping[str, bytes], start: int, slab: Slab) -> dict[str, bytes]:
    in_memory = MemoryZarr(metadata)
    for name, given in slab().items():
        values = given if isinstance(given, np.ndarray) else np.array(_as_unicode(given), object)
        in_memory.write(name, values, (..., slice(start, start + values.shape[-1])))
    return {name: data for name, data in in_memory.files().items() if name not in metadata}


def _write(location: str, encode: Callable[[], Mapping[str, bytes]]) -> dict[str, str]:
    chunks = encode()
    for name, data in chunks.items():
        write_file(f"{location}/{name}", data)
    return {name: digest_bytes(data) for name, data in chunks.items()}


def _as_unicode(texts: Sequence[str]) -> list[str]:
    return [text.encode(errors="backslashreplace").decode() for text in texts]


def _are_intact(location: str, digests: Mapping[str, str]) -> bool:
    found = {name: digest_bytes(read_file(f"{location}/{name}") or b"") for name in digests}
    return found == digests
