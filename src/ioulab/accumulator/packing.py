"""Batches of samples as bytes, for a metric's state.

Unlike pickles, they can be laid end to end, and are safe to load from a stranger's checkpoint.
"""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.accumulator.samples import Sample, Samples
from ioulab.counting.tables import Rows, SampleTable
from ioulab.errors import input_error

_FORMAT = 1
_LENGTH_BYTES = 7  # of a batch's header, which is its format in one byte and then its length

# NumPy's name for the type, and the values: their bytes, or else the run lengths of some masks.
_Column = tuple[str, bytes | list[bytes]]


class CountedBatch(NamedTuple):
    samples: Samples
    settings: str  # a digest of the settings that it was counted under
    rank: int  # of the process that counted it


class _Table(msgspec.Struct, array_like=True):
    samples: list[int]  # the positions of the samples that have this table
    offsets: list[int]
    columns: dict[str, _Column]


class _Packed(msgspec.Struct, array_like=True):
    settings: str
    rank: int
    ids: list[str]  # of the first samples; the rest have none
    facts: list[dict[str, Any]]
    tables: dict[str, _Table]


def pack(batch: CountedBatch) -> bytes:
    samples, tables = [*batch.samples.named.values(), *batch.samples.unnamed], {}
    for name in dict.fromkeys(name for sample in samples for name in sample.tables):
        owners = [at for at, sample in enumerate(samples) if name in sample.tables]
        table = SampleTable.of([samples[at].tables[name] for at in owners])
        columns = {key: _packed_column(values) for key, values in table.columns.items()}
        tables[name] = _Table(owners, table.offsets.tolist(), columns)
    facts = [dict(sample.facts) for sample in samples]
    packed = _Packed(batch.settings, batch.rank, list(batch.samples.named), facts, tables)
    body = msgspec.msgpack.encode(packed)
    return bytes([_FORMAT]) + len(body).to_bytes(_LENGTH_BYTES, "little") + body


def unpack(data: bytes) -> Iterator[CountedBatch]:
    stream = io.BytesIO(data)
    while header := stream.read(1 + _LENGTH_BYTES):
        if header[0] > _FORMAT:
            raise input_error("the metric", "was saved by a newer ioulab", "upgrade ioulab.")
        body = stream.read(int.from_bytes(header[1:], "little"))
        packed = msgspec.msgpack.decode(body, type=_Packed)
        yield CountedBatch(_samples_of(packed), packed.settings, packed.rank)


def _samples_of(packed: _Packed) -> Samples:
    by_sample: list[dict[str, Rows]] = [{} for _ in packed.facts]
    for name, stored in packed.tables.items():
        columns = {key: _unpacked_column(*column) for key, column in stored.columns.items()}
        table = SampleTable(np.array(stored.offsets), columns)
        for row, at in enumerate(stored.samples):
            by_sample[at][name] = table.rows(row)
    samples = list(map(Sample, by_sample, packed.facts))
    return Samples(dict(zip(packed.ids, samples, strict=False)), samples[len(packed.ids) :])


def _packed_column(values: NDArray[Any]) -> _Column:
    return values.dtype.str, values.tolist() if values.dtype.hasobject else values.tobytes()


def _unpacked_column(dtype: str, values: bytes | list[bytes]) -> NDArray[Any]:
    return np.frombuffer(values, dtype) if isinstance(values, bytes) else np.array(values, object)
