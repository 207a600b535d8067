"""Counting a PyTorch tensor where it lies, so that no pixels cross to the host.

Only the tensors' own methods are used, so nothing here imports PyTorch.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.matching.masks import Masks
from ioulab.counting.pairs import rows_of_keys
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows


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
    count, *shape = stack.shape
    pixels = math.prod(shape)
    height, width = shape if len(shape) == 2 else (pixels, 1)
    stack = stack.reshape(count, height, width)
    # Comparing whole rows with the next finds the edges of the columns without transposing.
    found = []
    for changes, first_row in (
        (stack[:, :1], 0),
        (stack[:, 1:] != stack[:, :-1], 1),
        (stack[:, -1:], height),
    ):
        mask, row, column = np.unravel_index(_true_places(changes), changes.shape)
        found.append(mask * (pixels + 1) + column * height + first_row + row)
    edges, times = np.unique(np.concatenate(found), return_counts=True)
    # A run that goes on at the top of the next column has an end and a start there, which cancel.
    mask, spans = np.divmod(edges[times == 1].reshape(-1, 2), pixels + 1)
    return Masks(np.searchsorted(mask[:, 0], np.arange(count + 1)), spans, np.full(count, pixels))


def _true_places(flags: Any) -> NDArray[np.int64]:
    return to_numpy(flags.reshape(-1).nonzero()).ravel()
