"""The immutable parts of a mask store, each holding the runs of many tiles."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.packing import Packed, unpack
from ioulab.counting.pairs import RunLengths
from ioulab.counting.runs import Runs
from ioulab.counting.scratch import scratch
from ioulab.counting.tables import offsets_of
from ioulab.digests import digest_bytes
from ioulab.store.group import read_group, read_span, write_group
from ioulab.store.variables import Variable, columns_of, ragged

PARTS_FOLDER = "parts"
# Parts are sized by runs, not by masks, so that noisy masks cost time but not memory.
RUNS_PER_PART = 2**22


class Tile(NamedTuple):
    """Where the runs of one tile are kept."""

    part: str
    position: int
    runs: int


def part_location(store: str, part: str) -> str:
    return f"{store}/{PARTS_FOLDER}/{part}"


class PartWriter:
    """Collects tiles into parts named by their content, so that writing twice is harmless."""

    def __init__(self, store: str, is_only_writer: bool = True) -> None:
        """`is_only_writer` promises that the thread has no other, so its scratch memory is free."""
        self._store = store
        self._written: list[Tile] = []
        self._sizes: list[int] = []
        self._runs = 0
        # One reused buffer: allocating fresh memory for each tile would cost as much as decoding.
        if is_only_writer:
            self._values = scratch("part_values", RUNS_PER_PART, np.uint8)
            self._lengths = scratch("part_lengths", RUNS_PER_PART, np.uint16)
        else:
            self._values = np.empty(RUNS_PER_PART, np.uint8)
            self._lengths = np.empty(RUNS_PER_PART, np.uint16)

    def __len__(self) -> int:
        return len(self._written) + len(self._sizes)

    def add(self, shape: tuple[int, ...], tile: Packed) -> str:
        """Take a tile, and return the digest of its pixels."""
        values, lengths, _ = tile
        if self._runs + len(values) > RUNS_PER_PART:
            self.finish()
        if len(values) > RUNS_PER_PART:
            self._write([len(values)], values, lengths)
        else:
            if values.itemsize > self._values.itemsize:
                self._values = self._values.astype(values.dtype)
            span = slice(self._runs, self._runs + len(values))
            # Copy through memoryviews: NumPy would release the GIL, and getting it back is slow.
            self._values.data[span] = values.astype(self._values.dtype, copy=False).data
            self._lengths.data[span] = lengths.data
            self._sizes.append(len(values))
            self._runs = span.stop
        return digest_bytes(f"{shape}{values.itemsize}".encode(), values, lengths)

    def finish(self) -> list[Tile]:
        """Write what is held, and say where each added tile now is."""
        if self._sizes:
            self._write(self._sizes, self._values[: self._runs], self._lengths[: self._runs])
            self._sizes, self._runs = [], 0
        return self._written

    def _write(self, sizes: list[int], values: NDArray[Any], lengths: NDArray[Any]) -> None:
        variables = {
            "runs": ragged(offsets_of(sizes), per="tile", of="run"),
            "run_value": Variable("run", values),
            "run_length": Variable("run", lengths),
        }
        part = write_group(f"{self._store}/{PARTS_FOLDER}", variables, is_fast=True)
        self._written += [Tile(part, position, size) for position, size in enumerate(sizes)]


class PartReader:
    """Reads tiles, keeping the last few parts, since neighbours are read in turn."""

    def __init__(self, store: str) -> None:
        self._part = functools.lru_cache(maxsize=3)(functools.partial(_read_part, store))

    def packed(self, tile: Tile) -> RunLengths:
        offsets, values, lengths = self._part(tile.part)
        span = slice(offsets[tile.position], offsets[tile.position + 1])
        return values[span], lengths[span]

    def read(self, tile: Tile, shape: tuple[int, ...]) -> Runs:
        return unpack(shape, *self.packed(tile))


class TileReader(PartReader):
    """Reads a few scattered tiles, decoding only the chunks that hold them and caching nothing."""

    def __init__(self, store: str) -> None:
        self._store = store

    def packed(self, tile: Tile) -> RunLengths:
        part = part_location(self._store, tile.part)
        offsets = offsets_of(read_group(part, ["runs"])["runs"].values).tolist()
        span = slice(offsets[tile.position], offsets[tile.position + 1])
        return read_span(part, "run_value", span), read_span(part, "run_length", span)


def _read_part(store: str, part: str) -> Sequence[NDArray[Any]]:
    columns = columns_of(read_group(part_location(store, part)))
    return offsets_of(columns["runs"]), columns["run_value"], columns["run_length"]
