"""The kernel that undoes PNG's row filters, straight to runs.

A general decoder spends its time on the filters. In a label map nearly every residual is zero, so
whole stretches can be skipped, and only one row is ever dense.
"""

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.vectors import (
    BLOCK,
    Pointer,
    advanced,
    inlined,
    list_changes,
    lowest_bit,
    nonzero_bits,
    pointer_to,
)

_NONE, _SUB, _UP, _AVERAGE, _PAETH = range(5)


@kernel
def unfilter_to_runs(
    filtered: NDArray[np.uint8],
    height: int,
    width: int,
    row_above: NDArray[np.uint8],
    run_values: NDArray[np.int32],
    run_ends: NDArray[np.int64],
) -> int:
    """Fill in the runs and return their number; 0 if they may not fit, -1 for an unknown filter.

    `filtered` holds `height * (width + 1)` bytes. `row_above` has room for `width + 1`, and each
    filter changes it in place.
    """
    rows, buffer = pointer_to(filtered), pointer_to(row_above)
    values, ends, room = pointer_to(run_values), pointer_to(run_ends), len(run_ends)
    for x in range(width + 1):
        buffer[x] = 0
    row = advanced(buffer, 1)
    count = changes = 0
    for y in range(height):
        if count + width + 1 > room:
            return 0
        residuals = advanced(rows, y * (width + 1) + 1)
        method = residuals[-1]
        if method > _PAETH:
            return -1
        repeats = y > 0 and ((method == _UP) | (method == _PAETH)) and _is_zero(residuals, width)
        before, last_above = count - changes, row[width - 1]
        if not repeats:
            _undo_filter(method, residuals, row, width)
        # A run is listed where it ends, so the row's last one stays open.
        if y > 0 and row[0] != last_above:
            values[count], ends[count] = last_above, y * width
            count += 1
        row_values, row_ends = advanced(values, count), advanced(ends, count)
        if repeats:
            for at in range(changes):
                row_values[at], row_ends[at] = values[before + at], ends[before + at] + width
        else:
            # Scan from 0, not 1, so that the usual widths are whole blocks. Pixel 0 is compared
            # with the spare byte before the row, so that byte is made equal to it.
            row[-1] = row[0]
            changes = list_changes(row, 0, width, y * width, row_values, row_ends)
        count += changes
    values[count], ends[count] = row[width - 1], height * width
    return count + 1


@inlined
def _is_zero(residuals: Pointer, width: int) -> bool:
    seen = np.uint8(0)
    for x in range(width):
        seen = np.uint8(seen | residuals[x])
    return bool(seen == 0)


@inlined
def _undo_filter(method: int, residuals: Pointer, row: Pointer, width: int) -> None:
    if method == _NONE:
        for x in range(width):
            row[x] = residuals[x]
    elif method == _UP:
        for x in range(width):
            row[x] += residuals[x]
    elif method == _SUB:
        _undo_sub(residuals, row, width)
    elif method == _PAETH:
        _undo_paeth(residuals, row, width)
    else:
        left = np.int64(0)
        for x in range(width):
            left = (np.int64(residuals[x]) + ((left + np.int64(row[x])) >> 1)) & 255
            row[x] = left


@inlined
def _next_residual(residuals: Pointer, x: int, width: int) -> int:
    """The first index from `x` on whose residual is not zero, or else the width."""
    while x + BLOCK <= width:
        found = nonzero_bits(residuals, x)
        if found:
            return x + int(lowest_bit(found))
        x += BLOCK
    while x < width and residuals[x] == 0:
        x += 1
    return x


@inlined
def _undo_sub(residuals: Pointer, row: Pointer, width: int) -> None:
    left, x = np.int64(0), 0
    while x < width:
        left = (left + np.int64(residuals[x])) & 255
        stop = _next_residual(residuals, x + 1, width)
        for at in range(x, stop):
            row[at] = left
        x = stop


@inlined
def _undo_paeth(residuals: Pointer, row: Pointer, width: int) -> None:
    left = corner = np.int64(0)
    x = 0
    while x < width:
        if left == corner and residuals[x] == 0:
            # The predictor is then the pixel above, so the row stays as it is.
            x = _next_residual(residuals, x, width)
            left = corner = np.int64(row[x - 1])
            continue
        above = np.int64(row[x])
        from_left, from_above = abs(above - corner), abs(left - corner)
        from_corner = abs(above + left - 2 * corner)
        nearest = above if from_above <= from_corner else corner
        if from_left <= min(from_above, from_corner):
            nearest = left
        left = (nearest + np.int64(residuals[x])) & 255
        row[x] = left
        corner = above
        x += 1
