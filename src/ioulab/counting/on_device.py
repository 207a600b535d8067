"""Counting a PyTorch tensor where it lies, so that no pixels cross to the host.

Only the tensors' own methods are used, so nothing here imports PyTorch.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.compiled import kernel
from ioulab.counting.matching.masks import Masks
from ioulab.counting.pairs import rows_of_keys
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows

_USUAL_EDGES = 2**16


def is_tensor(array: Any) -> bool:
    return hasattr(array, "detach")


def is_on_device(array: Any) -> bool:
    """False for a tensor in main memory, which the kernels read in place, and faster."""
    return is_tensor(array) and not array.is_cpu


def to_numpy(array: Any) -> NDArray[Any]:
    """A tensor may be on a GPU, need gradients, or have a float type that NumPy lacks."""
    if not is_tensor(array):
        return np.asarray(array)
    tensor = array.detach().cpu()
    return (tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()


def count_tensor_pairs(truth: Any, prediction: Any) -> Rows:
    """`count_pairs` for two tensors of one shape, whose labels fit in 32 bits."""
    keys = (truth.long() << 32) + (prediction.long() + 2**31)
    # Runs are far fewer than pixels, so merging them first leaves little to sort.
    keys, lengths = keys.reshape(-1).unique_consecutive(return_counts=True)
    distinct, places = keys.unique(return_inverse=True)
    counts = lengths.new_zeros(len(distinct)).index_add_(0, places, lengths)
    return rows_of_keys(to_numpy(distinct), to_numpy(counts))


def encode_tensor(labels: Any) -> Runs:
    """`encode` for a tensor whose labels fit in 32 bits."""
    values, lengths = labels.reshape(-1).int().unique_consecutive(return_counts=True)
    return Runs(tuple(labels.shape), to_numpy(values), to_numpy(lengths).cumsum())


def encode_stack(stack: Any) -> Masks:
    """Boolean masks along the first axis of a tensor or NumPy array. Only their edges are kept.

    An image's runs go down its columns, as in COCO, and a volume's in the order of its axes.
    """
    if stack.ndim > 3:
        stack = stack.reshape(len(stack), -1, stack.shape[-1]).swapaxes(1, 2)
    count, height, width = stack.shape
    pixels = height * width
    found = _tensor_edges(stack) if is_tensor(stack) else _array_edges(stack)
    edges, times = np.unique(found, return_counts=True)
    # A run that goes on at the top of the next column has an end and a start there, which cancel.
    mask, spans = np.divmod(edges[times == 1].reshape(-1, 2), pixels + 1)
    return Masks(np.searchsorted(mask[:, 0], np.arange(count + 1)), spans, np.full(count, pixels))


def _array_edges(stack: NDArray[np.bool_]) -> Indices:
    """Where each column of each mask starts or stops being set, in no order.

    A place is `mask * (pixels + 1) + column * height + row`.
    """
    flags = np.ascontiguousarray(stack).view(np.uint8)
    flags.flags.writeable = False  # or Numba would compile twice, for arrays that are and are not
    edges = np.empty(_USUAL_EDGES, np.int64)
    if (count := _list_edges(flags, edges)) > len(edges):
        _list_edges(flags, edges := np.empty(count, np.int64))
    return edges[:count]


@kernel
def _list_edges(stack: NDArray[np.uint8], edges: Indices) -> int:
    """Return the number of edges, and write as many as fit."""
    masks, height, width = stack.shape
    is_used = np.zeros(height + 1, np.bool_)
    before, changed = np.zeros(width, np.bool_), np.zeros(-(-width // 8) * 8, np.bool_)
    words = changed.view(np.uint64)
    count = 0
    for mask in range(masks):
        # Most rows are empty, which this loop finds at the speed of memory.
        for row in range(height):
            any_set = np.uint8(0)
            for column in range(width):
                any_set |= stack[mask, row, column]
            is_used[row] = any_set != 0
        for row in range(height + 1):
            if is_used[row]:
                for column in range(width):
                    is_set = stack[mask, row, column] != 0
                    changed[column], before[column] = is_set != before[column], is_set
            elif row > 0 and is_used[row - 1]:
                changed[:width] = before
                before[:] = False
            else:
                continue
            for word in range(len(words)):
                if words[word] == 0:
                    continue
                for column in range(8 * word, 8 * word + 8):
                    if count < len(edges):  # where nothing changed, the next edge overwrites it
                        edges[count] = mask * (height * width + 1) + column * height + row
                    count += changed[column]
    return count


def _tensor_edges(stack: Any) -> Indices:
    """The same with a tensor's own methods."""
    _, height, width = stack.shape
    pixels, rows = height * width, stack.reshape(-1, width)
    # Most rows are empty, so only the others are looked at twice. They come in unbroken blocks.
    used = _true_places(rows.any(1))
    rows, (masks, tops) = rows[used], np.divmod(used, height)
    is_first = (np.diff(used, prepend=-2) > 1) | (tops == 0)
    firsts, lasts = np.flatnonzero(is_first), np.flatnonzero(np.roll(is_first, -1))

    def edges_at(row: Indices, column: Indices, shift: int) -> Indices:
        return masks[row] * (pixels + 1) + column * height + tops[row] + shift

    # Comparing whole rows with the next finds the edges of the columns without transposing.
    row, column = np.divmod(_true_places(rows[1:] != rows[:-1]), width)
    found = [edges_at(row, column, 1)[~is_first[row + 1]]]
    for ends, shift in ((firsts, 0), (lasts, 1)):
        row, column = np.divmod(_true_places(rows[ends]), width)
        found.append(edges_at(ends[row], column, shift))
    return np.concatenate(found)


def _true_places(flags: Any) -> Indices:
    return to_numpy(flags.reshape(-1).nonzero()).ravel()
