"""Dense label maps to runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.runs import Runs
from ioulab.counting.scratch import scratch
from ioulab.counting.vectors import list_changes, pointer_to

# Scanning a piece at a time bounds the scratch space.
_PIECE_PIXELS = 2**21


def encode(mask: NDArray[Any]) -> Runs:
    """The runs of an integer or boolean array whose values fit in int32."""
    if mask.dtype.kind not in "biu":
        raise TypeError(f"a label map holds integers, not {mask.dtype}")
    if mask.size == 0:
        return Runs.filled(mask.shape, 0)
    pixels = np.ascontiguousarray(mask).reshape(-1)
    # Only equality matters, so one kernel for each width serves every sign and byte order.
    bits = pixels.view(f"u{pixels.itemsize}")
    bits.flags.writeable = False  # or Numba would compile twice, for arrays that are and are not
    room = min(len(bits), _PIECE_PIXELS)
    buffers = scratch("values", room, bits.dtype), scratch("ends", room, np.int64)
    value_pieces, end_pieces = [], []
    for start in range(1, len(bits), _PIECE_PIXELS):
        count = _find_changes(bits, start, min(start + _PIECE_PIXELS, len(bits)), *buffers)
        value_pieces.append(buffers[0][:count].copy())
        end_pieces.append(buffers[1][:count].copy())
    found = np.concatenate([*value_pieces, bits[-1:]]).view(pixels.dtype)
    ends = np.concatenate([*end_pieces, [len(bits)]], dtype=np.int64)
    values = found.astype(np.int32)
    if pixels.itemsize >= 4 and not np.array_equal(values, found):
        raise OverflowError(f"the label {found[values != found][0]} does not fit in 32 bits")
    if mask.dtype.kind == "b":
        # Pillow's booleans are bytes of 255, so unequal bytes may be equal values.
        return Runs(mask.shape, values, ends).relabelled(values)
    return Runs(mask.shape, values, ends)


@kernel
def _find_changes(
    pixels: NDArray[Any], start: int, stop: int, values: NDArray[Any], ends: NDArray[np.int64]
) -> int:
    """See `list_changes`. `start` is at least 1, and the outputs have room for `stop - start`."""
    return list_changes(pointer_to(pixels), start, stop, 0, pointer_to(values), pointer_to(ends))
