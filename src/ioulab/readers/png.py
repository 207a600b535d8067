"""A fast path for plain 8-bit grey and palette PNG files."""

import struct
import zlib
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from ioulab.counting.png_filters import unfilter_to_runs
from ioulab.counting.runs import Runs
from ioulab.counting.scratch import scratch

_SIGNATURE_AND_HEADER_START = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
_GREY, _PALETTE = 0, 3
# Larger images go to the general reader, which applies the limit on pixels.
_MAX_PIXELS = 2**28
_MAX_DEFLATE_RATIO = 1032
_USUAL_RUNS = 2**16


def read_plain_png(data: bytes) -> Runs | None:
    """The raw values of an intact plain PNG, or None for any other file."""
    if len(data) < 33 or not data.startswith(_SIGNATURE_AND_HEADER_START):
        return None
    width, height, depth, colour_type, *methods = struct.unpack_from(">IIBBBBB", data, 16)
    if depth != 8 or colour_type not in (_GREY, _PALETTE) or any(methods):
        return None
    size = height * (width + 1)
    if not 0 < width * height <= _MAX_PIXELS or size > _MAX_DEFLATE_RATIO * len(data):
        return None
    if not (compressed := _image_data(data)):
        return None
    rows = scratch("rows", size, np.uint8)
    try:
        # The kernel has no bounds checks: it relies on this buffer being exactly filled.
        if len(imagecodecs.deflate_decode(compressed, out=rows.data)) != size:
            return None
    except imagecodecs.DeflateError:
        return None
    return _unfiltered(rows, height, width)


def _unfiltered(rows: NDArray[np.uint8], height: int, width: int) -> Runs | None:
    room, count = _USUAL_RUNS, 0
    while count == 0:
        room = min(room, height * width) + width + 1
        values, ends = scratch("values", room, np.int32), scratch("ends", room, np.int64)
        row = np.empty(width + 1, np.uint8)
        count = unfilter_to_runs(rows, height, width, row, values, ends)
        room *= 64
    if count < 0:
        return None
    return Runs((height, width), _copy(values[:count]), _copy(ends[:count]))


def _copy(array: NDArray[Any]) -> NDArray[Any]:
    """Unlike NumPy's copy, this keeps the GIL, whose every handover can stall a thread."""
    return np.frombuffer(bytearray(array.data), array.dtype)


def _image_data(data: bytes) -> bytes | None:
    """The joined IDAT chunks, if the file is a whole still image whose checksums all hold."""
    view = memoryview(data)
    pieces = []
    at = 8
    while at + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        end = at + 8 + length
        if end + 4 > len(data) or kind == b"acTL" or (kind == b"IHDR" and at > 8):
            return None
        if zlib.crc32(view[at + 4 : end]) != int.from_bytes(view[end : end + 4], "big"):
            return None
        if kind == b"IDAT":
            pieces.append(view[at + 8 : end])
        elif kind == b"IEND":
            return b"".join(pieces)
        at = end + 4
    return None
