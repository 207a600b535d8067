"""Zarr encodes and decodes in memory, and the files travel whole.

So every file is replaced in one step, in an order that we choose, and is checked against its
digest before it is decoded. Zarr alone would take a lost chunk for zeros.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import zarr
from zarr.buffer import default_buffer_prototype
from zarr.codecs import BloscCodec, ZstdCodec
from zarr.storage import MemoryStore

METADATA = "zarr.json"
_COMPACT = ZstdCodec(level=1, checksum=True)
# For runs, which Zstandard would halve again at a tenth of the whole pipeline's time.
_FAST = BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle")


class Stage:
    """A Zarr hierarchy in memory, as files by their relative paths."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        buffer = default_buffer_prototype().buffer
        self._buffers = {name: buffer.from_bytes(data) for name, data in (files or {}).items()}
        self.store = MemoryStore(self._buffers)

    def files(self) -> dict[str, bytes]:
        return {name: buffer.to_bytes() for name, buffer in sorted(self._buffers.items())}

    def create(
        self,
        name: str,
        sizes: Mapping[str, int],
        chunks: Sequence[int],
        data_type: str,
        attributes: Mapping[str, Any],
        separator: str = ".",
        is_fast: bool = False,
    ) -> zarr.Array:
        """`sizes` has the length of each dimension. With a dot, chunks need no folders."""
        return zarr.create_array(
            self.store,
            name=name,
            shape=tuple(sizes.values()),
            dimension_names=list(sizes),
            chunks=tuple(chunks),
            dtype=data_type,
            attributes=dict(attributes),
            compressors=_FAST if is_fast else _COMPACT,
            chunk_key_encoding={"name": "default", "separator": separator},
            config={"write_empty_chunks": True},
        )

    def open(self, name: str) -> zarr.Array:
        array = zarr.open_array(self.store, path=name, mode="r+", zarr_format=3)
        return array.with_config({"write_empty_chunks": True})
