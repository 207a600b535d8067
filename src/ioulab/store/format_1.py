"""Reads groups of store format 1, in which an array was one chunk and a store's root one group."""

import json
from collections.abc import Mapping
from typing import Any

from numcodecs import Zstd

from ioulab.digests import digest_bytes
from ioulab.store.folder import read_file, write_file
from ioulab.store.memory_zarr import METADATA, MemoryZarr
from ioulab.store.variables import DamagedStoreError, Variable, Variables


def read_group(location: str) -> Variables:
    """The published state, which is that of the consolidated metadata, checked by its digests."""
    try:
        root = json.loads(read_file(f"{location}/{METADATA}") or b"")
        arrays = root["consolidated_metadata"]["metadata"]
        return {
            name: _read_array(f"{location}/{name}", arrays[name], digest)
            for name, digest in json.loads(root["attributes"]["ioulab_digests"]).items()
        }
    except (ValueError, KeyError, TypeError):
        raise DamagedStoreError(location) from None


def copy_group(source: str, target: str) -> None:
    read_group(source)  # refuses a damaged one
    root = read_file(f"{source}/{METADATA}") or b""
    for name, metadata in json.loads(root)["consolidated_metadata"]["metadata"].items():
        chunk = f"{name}/{_chunk_name(metadata)}"
        write_file(f"{target}/{chunk}", read_file(f"{source}/{chunk}") or b"")
    write_file(f"{target}/{METADATA}", root)


def _chunk_name(metadata: Mapping[str, Any]) -> str:
    return f"c{metadata['chunk_key_encoding']['configuration']['separator']}0"


def _read_array(location: str, metadata: Mapping[str, Any], digest: str) -> Variable:
    chunk_name = _chunk_name(metadata)
    chunk = read_file(f"{location}/{chunk_name}") or b""
    described = json.dumps(metadata, sort_keys=True).encode()
    if digest_bytes(described, chunk) != digest:
        raise ValueError(f"{location} does not match its digest")
    if metadata["data_type"] == "string":
        values: Any = _texts(bytes(Zstd().decode(chunk)))
    else:
        values = MemoryZarr({METADATA: described, chunk_name: chunk}).read("")
    return Variable(metadata["dimension_names"][0], values, metadata["attributes"])


def _texts(content: bytes) -> list[str]:
    """Decode a chunk of strings. Zarr's decoder would refuse file names that are not UTF-8."""
    texts, at = [], 4
    while at < len(content):
        start = at + 4
        at = start + int.from_bytes(content[at:start], "little")
        texts.append(content[start:at].decode(errors="surrogateescape"))
    return texts
