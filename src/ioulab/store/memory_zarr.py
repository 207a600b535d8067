"""Zarr's encoding and decoding, done in memory so that ioulab reads and writes the files itself.

Each file can then be replaced atomically, in a safe order, and checked against its digest before
it is decoded. Zarr alone would read a lost chunk as zeros.
"""

import asyncio
import contextlib
import math
import warnings
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from zarr.api import asynchronous as zarr
from zarr.buffer import default_buffer_prototype
from zarr.codecs import BloscCodec, Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

Result = TypeVar("Result")

METADATA = "zarr.json"
_COMPACT = ZstdCodec(level=1, checksum=True)
# For masks' runs. Zstandard would halve their size, but take a tenth of the pipeline's time.
_FAST = BloscCodec(cname="lz4", clevel=5, shuffle="noshuffle")
# For large chunks of numbers, such as millions of boxes. They take up to twice the room that they
# would with Zstandard, but a tenth of the time.
_BULK = (BloscCodec(cname="lz4", clevel=5, shuffle="shuffle"), Crc32cCodec())
_LEAST_BULK_VALUES = 2**15


class MemoryZarr:
    """A Zarr hierarchy in memory, as files by their relative paths."""

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        buffer = default_buffer_prototype().buffer
        self._buffers = {name: buffer.from_bytes(data) for name, data in (files or {}).items()}
        self._store = MemoryStore(self._buffers)
        self._arrays: dict[str, Any] = {}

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
    ) -> None:
        """Add an array. `sizes` is by dimension; the separator "." keeps chunks in one folder."""
        is_bulk = data_type != "str" and math.prod(chunks) >= _LEAST_BULK_VALUES
        creation = zarr.create_array(
            self._store,
            name=name,
            shape=tuple(sizes.values()),
            dimension_names=list(sizes),
            chunks=tuple(chunks),
            dtype=data_type,
            attributes=dict(attributes),
            compressors=_FAST if is_fast else _BULK if is_bulk else _COMPACT,
            chunk_key_encoding={"name": "default", "separator": separator},
        )
        self._arrays[name] = _run(creation)

    def create_root(self, attributes: Mapping[str, Any] | None = None) -> None:
        _run(zarr.create_group(store=self._store, attributes=dict(attributes or {})))

    def consolidate(self) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
            _run(zarr.consolidate_metadata(self._store, zarr_format=3))

    def read(self, name: str, selection: Any = ...) -> NDArray[Any]:
        return np.asarray(_run(self._array(name).getitem(selection)))

    def write(self, name: str, values: NDArray[Any], selection: Any = ...) -> None:
        array = self._array(name).with_config({"write_empty_chunks": True})
        _run(array.setitem(selection, values))

    def _array(self, name: str) -> Any:
        if name not in self._arrays:
            self._arrays[name] = _run(zarr.open_array(store=self._store, path=name, zarr_format=3))
        return self._arrays[name]


def _run(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Run one of Zarr's coroutines in the calling thread.

    Its blocking interface would queue every worker's calls on one thread, and pass each chunk on
    to another. With nothing to wait for, those handovers take longer than the work.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # as in a notebook, whose thread cannot run a second loop
        with ThreadPoolExecutor(1) as elsewhere:
            return elsewhere.submit(lambda: _run(coroutine)).result()
    with contextlib.closing(_InlineLoop()) as loop:
        return loop.run_until_complete(coroutine)


class _InlineLoop(asyncio.SelectorEventLoop):
    """An event loop that makes Zarr's codec calls itself, not in a thread pool."""

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        done = self.create_future()
        done.set_result(func(*args))
        return done
