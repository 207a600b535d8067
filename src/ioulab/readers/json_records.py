"""A fast path for a JSON list of records that differ only in their numbers, as COCO results do.

A kernel checks that the text between the numbers repeats that of the first record. It reads short
decimals itself, and passes all other numbers on to msgspec as one flat list. That spares a Python
object for each of millions of records.
"""

import re
import struct

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel
from ioulab.counting.tables import offsets_of

Bytes = NDArray[np.uint8]

_NUMBER = rb"-?\d[-+.\deE]*+"
_FIELD = rb'\s*"\w+"\s*:\s*(?:%b|\[(?:\s*%b\s*,?)++\])\s*' % (_NUMBER, _NUMBER)
_OPENING = re.compile(rb"\s*\[\s*(?P<record>\{(?:%b,?)++\})(?P<separator>\s*,\s*)" % _FIELD)
_CLOSING = re.compile(rb"[ \t\r\n]*\][ \t\r\n]*")
_IS_OF_NUMBER = np.isin(np.arange(256), list(b"0123456789+-.eE"))
_BLOCK_BYTES = 2**16  # of numbers, whose Python objects then fit in the processor's cache
# So many digits, and such powers of ten, are exact as floats, so their quotient is rounded rightly.
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([10**power for power in range(_EXACT_DIGITS + 1)], np.float64)
_ZERO, _NINE, _POINT, _COMMA = b"09.,"


def numeric_columns(data: bytes) -> dict[str, Floats] | None:
    """Each field's values, with a row of them where it is a list; None for any other JSON.

    >>> columns = numeric_columns(b'[{"id": 1, "at": [2, 3]}, {"id": 4, "at": [5, 6.5]}]')
    >>> columns["id"].tolist(), columns["at"].tolist()
    ([1.0, 4.0], [[2.0, 3.0], [5.0, 6.5]])
    """
    if not (opening := _OPENING.match(data)):
        return None
    gaps = re.split(rb"(?<=[:,\[\s])%b" % _NUMBER, opening["separator"] + opening["record"])
    try:
        # With the separator, so that msgspec judges all the text that the kernel lets through.
        _, first = msgspec.json.decode(
            b"%b%b]" % (opening[0], opening["record"]), type=list[dict[str, float | list[float]]]
        )
        values = np.hstack(list(first.values()))
        if len(values) != len(gaps) - 1:  # a field is repeated
            return None
        table = _table_of_numbers(data, opening.end("record"), gaps, values)
    except msgspec.DecodeError:
        return None
    if table is None:
        return None
    starts = offsets_of([np.size(value) for value in first.values()])
    return {
        name: table[start : start + len(value)].T if isinstance(value, list) else table[start]
        for (name, value), start in zip(first.items(), starts, strict=False)
    }


def _table_of_numbers(
    data: bytes, position: int, gaps: list[bytes], first_record: Floats
) -> Floats | None:
    """A column for each record, or None if one after `position` has other text than `gaps`."""
    text, pattern = np.frombuffer(data, np.uint8), np.frombuffer(b"".join(gaps), np.uint8)
    gap_offsets, decoder = offsets_of(list(map(len, gaps))), msgspec.json.Decoder(list[float])
    # Room for the shortest possible records. What is never written takes no memory.
    table = np.empty((len(first_record), 2 + len(text) // (len(pattern) + len(first_record))))
    table[:, 0], records = first_record, 1
    copied, cells = np.empty(_BLOCK_BYTES, np.uint8), np.empty(_BLOCK_BYTES, np.int64)
    while not _CLOSING.fullmatch(data, position):
        position, read, size = _read_records(
            text, position, pattern, gap_offsets, table, records, copied, cells
        )
        if read == records:
            return None
        records = read
        numbers = decoder.decode(b"[%b]" % copied[:size][:-1].tobytes())
        table.put(cells[: len(numbers)], np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)))
    return table[:, :records]


@kernel
def _read_records(
    text: Bytes,
    position: int,
    pattern: Bytes,
    gap_offsets: Indices,
    table: Floats,
    record: int,
    copied: Bytes,
    cells: Indices,
) -> tuple[int, int, int]:
    """Fill the table from column `record` with as many whole records as match and fit.

    A number that is no short decimal goes into `copied`, followed by a comma, and its place in the
    flattened table into `cells`. Returns where the records end in the text, the table and `copied`.
    """
    size = count = 0
    while True:
        whole = position, record, size
        for gap in range(len(gap_offsets) - 1):
            if gap:
                start = position
                position, value = _short_decimal(text, start)
                table[gap - 1, record] = value
                if np.isnan(value):
                    if position == start or size + position - start >= len(copied):
                        return whole
                    for at in range(start, position):
                        copied[size] = text[at]
                        size += 1
                    copied[size], cells[count] = _COMMA, (gap - 1) * table.shape[1] + record
                    size, count = size + 1, count + 1
            first, length = gap_offsets[gap], gap_offsets[gap + 1] - gap_offsets[gap]
            if position + length > len(text):
                return whole
            for at in range(length):
                if text[np.uint64(position + at)] != pattern[np.uint64(first + at)]:
                    return whole
            position += length
        record += 1


@kernel
def _short_decimal(text: Bytes, start: int) -> tuple[int, float]:
    """Where a number ends, and its value. That is NaN unless it is as plain as 0, 12 or 3.75."""
    end, point, digits, is_plain = start, -1, 0, True
    while end < len(text):
        character = text[np.uint64(end)]
        if _ZERO <= character <= _NINE:
            digits = 10 * digits + (character - _ZERO)
        elif character == _POINT and point < 0:
            point = end
        elif _IS_OF_NUMBER[character]:
            is_plain = False
        else:
            break
        end += 1
    whole_digits, decimals = (end - start, 0) if point < 0 else (point - start, end - point - 1)
    if not is_plain or whole_digits == 0 or whole_digits + decimals > _EXACT_DIGITS:
        return end, np.nan
    if point == end - 1 or (whole_digits > 1 and text[start] == _ZERO):  # which JSON forbids
        return end, np.nan
    return end, digits / _POWERS_OF_TEN[decimals]
