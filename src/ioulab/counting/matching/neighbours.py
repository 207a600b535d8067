"""Which boxes lie near each other, found in a tree so that a crowded image stays cheap."""

import numpy as np

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel

_MORTON_BITS = 16
_MOST_UNSORTED = 32  # so few boxes are searched sooner than they are sorted


@kernel
def near_pairs(
    true_groups: Indices, true: Floats, groups: Indices, detected: Floats, reach: float
) -> tuple[Indices, Indices]:
    """For each detection, the truths of its group whose boxes come within `reach` of its own.

    Both sides are sorted by group. A detection's truths, in rising order, lie between two offsets.
    """
    offsets = np.zeros(len(groups) + 1, np.int64)
    found = np.empty(len(groups) + len(true_groups), np.int64)
    pending = np.empty(128, np.int64)  # deeper than any tree
    order, bounds = np.empty(len(true), np.int64), np.empty((2 * len(true), 4))
    first = stop = count = 0
    for row in range(len(groups)):
        if row == 0 or groups[row] != groups[row - 1]:
            while stop < len(true_groups) and true_groups[stop] < groups[row]:
                stop += 1
            first = stop
            while stop < len(true_groups) and true_groups[stop] == groups[row]:
                stop += 1
            if stop > first:
                _build_tree(true[first:stop], order, bounds)
        leaves = stop - first
        if count + leaves > len(found):
            found = np.concatenate((found, found))
        left, top = detected[row, 0], detected[row, 1]
        right, bottom = left + detected[row, 2] + reach, top + detected[row, 3] + reach
        pending[0], waiting = 1, int(leaves > 0)
        while waiting:
            waiting -= 1
            node = pending[waiting]
            meets_across = (bounds[node, 0] < right) & (left < bounds[node, 2] + reach)
            if not meets_across & (bounds[node, 1] < bottom) & (top < bounds[node, 3] + reach):
                continue
            if node >= leaves:
                found[count] = first + order[node - leaves]
                count += 1
            else:  # the left child comes first, which mostly keeps small groups in order
                pending[waiting], pending[waiting + 1] = 2 * node + 1, 2 * node
                waiting += 2
        for at in range(offsets[row] + 1, count):
            if found[at] < found[at - 1]:
                found[offsets[row] : count].sort()
                break
        offsets[row + 1] = count
    return offsets, found[:count]


@kernel
def _build_tree(boxes: Floats, order: Indices, bounds: Floats) -> None:
    """Fill in the order of the leaves, and each node's left, top, right and bottom.

    Node 1 is the root, the children of node `i` are `2i` and `2i + 1`, and the leaves come last.
    """
    leaves = len(boxes)
    for leaf in range(leaves):
        order[leaf] = leaf
    if leaves > _MOST_UNSORTED:
        for leaf, box in enumerate(np.argsort(_morton_codes(boxes))):
            order[leaf] = box
    for axis in range(2):
        for leaf in range(leaves):
            start = boxes[order[leaf], axis]
            bounds[leaves + leaf, axis] = start
            bounds[leaves + leaf, axis + 2] = start + boxes[order[leaf], axis + 2]
        for node in range(leaves - 1, 0, -1):
            one, other = 2 * node, 2 * node + 1
            bounds[node, axis] = min(bounds[one, axis], bounds[other, axis])
            bounds[node, axis + 2] = max(bounds[one, axis + 2], bounds[other, axis + 2])


@kernel
def _morton_codes(boxes: Floats) -> Indices:
    """Numbers that are close for boxes that are close: the interleaved bits of x's and y's rank."""
    codes = np.zeros(len(boxes), np.int64)
    for axis in range(2):
        for rank, box in enumerate(np.argsort(boxes[:, axis] + boxes[:, axis + 2] / 2)):
            place = (rank << _MORTON_BITS) // len(boxes)
            for bit in range(_MORTON_BITS):
                codes[box] |= (place >> bit & 1) << (2 * bit + axis)
    return codes
