"""A fast path for a JSON list of records that differ only in their numbers, as COCO results do.

A kernel checks that the text between the numbers repeats that of the first record, and passes the
numbers on to msgspec as one flat list. That spares a Python object for each of millions of records.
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
        blocks = _further_numbers(data, opening.end("record"), gaps)
    except msgspec.DecodeError:
        return None
    values = np.hstack(list(first.values()))
    if blocks is None or len(values) != len(gaps) - 1:  # the latter if a field is repeated
        return None
    table = np.concatenate([values, *blocks]).reshape(-1, len(values))
    starts = offsets_of([np.size(value) for value in first.values()])
    return {
        name: table[:, start : start + len(value)] if isinstance(value, list) else table[:, start]
        for (name, value), start in zip(first.items(), starts, strict=False)
    }


def _further_numbers(data: bytes, position: int, gaps: list[bytes]) -> list[Floats] | None:
    """The numbers of all records from `position`, or None if any has other text between them."""
    text, pattern = np.frombuffer(data, np.uint8), np.frombuffer(b"".join(gaps), np.uint8)
    gap_offsets, copied = offsets_of(list(map(len, gaps))), np.empty(_BLOCK_BYTES, np.uint8)
    decoder, blocks = msgspec.json.Decoder(list[float]), []
    while not _CLOSING.fullmatch(data, position):
        position, size = _copy_numbers(text, position, pattern, gap_offsets, copied)
        if not size:
            return None
        numbers = decoder.decode(b"[%b]" % copied[: size - 1].tobytes())
        blocks.append(np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers)))
    return blocks


@kernel
def _copy_numbers(
    text: Bytes, position: int, pattern: Bytes, gap_offsets: Indices, copied: Bytes
) -> tuple[int, int]:
    """Copy the numbers of as many whole records as match and fit, each followed by a comma.

    Returns where those records end in the text, and where their numbers end in `copied`.
    """
    size = 0
    while True:
        whole = position, size
        for gap in range(len(gap_offsets) - 1):
            if gap:
                start = position
                while position < len(text) and _IS_OF_NUMBER[text[position]]:
                    position += 1
                if position == start or size + position - start >= len(copied):
                    return whole
                for at in range(start, position):
                    copied[size] = text[at]
                    size += 1
                copied[size] = ord(",")
                size += 1
            for at in range(gap_offsets[gap], gap_offsets[gap + 1]):
                if position == len(text) or text[position] != pattern[at]:
                    return whole
                position += 1
