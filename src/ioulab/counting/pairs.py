"""The histogram of raw (truth, prediction) label pairs, from which every score follows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.compiled import kernel
from ioulab.counting.runs import Runs
from ioulab.counting.tables import Rows, SampleTable, offsets_of
from ioulab.counting.vectors import advanced, inlined, pointer_to

# The value and the length of each run.
RunLengths = tuple[NDArray[Any], NDArray[Any]]

_FIRST_TABLE_BITS = 11
_ROWS_AT_ONCE = 2**17
_ALL_BITS = -1
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def count_pairs(truth: Runs, prediction: Runs) -> Rows:
    """Columns `truth`, `prediction` and `count`, sorted by the first two."""
    if truth.shape != prediction.shape:
        raise ValueError(f"masks of shapes {truth.shape} and {prediction.shape} cannot be compared")
    true, predicted = (
        (np.ascontiguousarray(mask.values, np.int32), np.ascontiguousarray(mask.ends, np.int64))
        for mask in (truth, prediction)
    )
    return _count(_merge_ends, true, predicted)


def count_packed(truth: RunLengths, prediction: RunLengths) -> Rows:
    """Like `count_pairs`, for two masks of one size as they are stored."""
    return _count(_merge_lengths, truth, prediction)


def count_many_packed(pairs: Sequence[tuple[RunLengths, RunLengths]]) -> list[Rows]:
    """`count_packed` for each pair, in one call of a kernel.

    A pair takes so little time that threads would spend as much again on handing over the GIL.
    """
    sides: list[NDArray[Any]] = []
    for side in zip(*pairs, strict=True):
        values, lengths = zip(*side, strict=True)
        sides += np.concatenate(values), np.concatenate(lengths), offsets_of([*map(len, values)])
    ends, keys, counts = _merge_many(*sides)
    table = SampleTable(ends, rows_of_keys(keys, counts))
    # A pair with too many distinct labels for the kernel's table has been left without rows.
    found = (table.rows(index) for index in range(len(pairs)))
    return [
        rows if len(rows["count"]) else count_packed(*pair)
        for rows, pair in zip(found, pairs, strict=True)
    ]


def _count(merge: Callable[..., bool], truth: RunLengths, prediction: RunLengths) -> Rows:
    """Run a merging kernel, with a larger hash table each time that it finds too many pairs."""
    bits = _FIRST_TABLE_BITS
    while not merge(*truth, *prediction, table := np.empty((2, 2**bits), np.int64), bits):
        bits += 3
    keys, counts = table
    slots = (counts != 0).nonzero()[0]
    slots = slots[keys[slots].argsort()]
    return rows_of_keys(keys[slots], counts[slots])


def pooled_pairs(rows: Rows) -> Rows:
    """The rows of many samples added up, a block at a time so as to need little memory."""
    keys = counts = np.empty(0, np.int64)
    for start in range(0, len(rows["count"]), _ROWS_AT_ONCE):
        truth, prediction, count = (
            rows[name][start : start + _ROWS_AT_ONCE].astype(np.int64)
            for name in ("truth", "prediction", "count")
        )
        every_key = np.concatenate([keys, (truth << 32) + (prediction + 2**31)])
        every_count = np.concatenate([counts, count])
        keys = np.unique(every_key)
        counts = np.zeros(len(keys), np.int64)
        np.add.at(counts, np.searchsorted(keys, every_key), every_count)
    return rows_of_keys(keys, counts)


def rows_of_keys(keys: NDArray[np.int64], counts: NDArray[np.int64]) -> Rows:
    """A key is `(truth << 32) + prediction + 2**31`, which sorts as the pair does."""
    return {
        "truth": (keys >> 32).astype(np.int32),
        "prediction": ((keys & 0xFFFFFFFF) - 2**31).astype(np.int32),
        "count": counts,
    }


@kernel
def _merge_lengths(
    values: Any, lengths: Any, predicted_values: Any, predicted_lengths: Any, table: Any, bits: int
) -> bool:
    return _merge((values, lengths), (predicted_values, predicted_lengths), _ALL_BITS, table, bits)


@kernel
def _merge_many(
    values: Any, lengths: Any, starts: Any, others: Any, other_lengths: Any, other_starts: Any
) -> tuple[Any, Any, Any]:
    """The offsets of each pair's rows, and their keys and counts."""
    pairs, table = len(starts) - 1, np.empty((2, 2**_FIRST_TABLE_BITS), np.int64)
    room = pairs * table.shape[1] // 4
    offsets, keys, counts = (
        np.zeros(pairs + 1, np.int64),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
    )
    for pair in range(pairs):
        a, b, c, d = starts[pair], starts[pair + 1], other_starts[pair], other_starts[pair + 1]
        at = offsets[pair]
        if _merge_lengths(
            values[a:b], lengths[a:b], others[c:d], other_lengths[c:d], table, _FIRST_TABLE_BITS
        ):
            slots = np.flatnonzero(table[1])
            for slot in slots[np.argsort(table[0][slots])]:
                keys[at], counts[at] = table[0, slot], table[1, slot]
                at += 1
        offsets[pair + 1] = at
    return offsets, keys[: offsets[-1]].copy(), counts[: offsets[-1]].copy()


@kernel
def _merge_ends(
    values: Any, ends: Any, predicted_values: Any, predicted_ends: Any, table: Any, bits: int
) -> bool:
    return _merge((values, ends), (predicted_values, predicted_ends), 0, table, bits)


@inlined
def _merge(truth: RunLengths, predicted: RunLengths, carry: int, table: Any, bits: int) -> bool:
    """Add up overlaps in an open-addressed hash table; False if it grows over a quarter full.

    Each side is its runs' values and extents, which are lengths if `carry` has all bits set, and
    ends if it is 0. The table is `2**bits` keys and then as many counts.
    """
    truth_values, truth_extents = pointer_to(truth[0]), pointer_to(truth[1])
    predicted_values, predicted_extents = pointer_to(predicted[0]), pointer_to(predicted[1])
    truth_runs, predicted_runs, keys = len(truth[1]), len(predicted[1]), pointer_to(table)
    slots = 1 << bits
    counts = advanced(keys, slots)
    room = slots // 4
    for at in range(slots):
        counts[at] = 0
    i = j = position = truth_start = predicted_start = np.int64(0)
    while i < truth_runs and j < predicted_runs:
        key = (np.int64(truth_values[i]) << 32) + (np.int64(predicted_values[j]) + 2**31)
        slot = np.int64((np.uint64(key) * _GOLDEN_RATIO) >> np.uint64(64 - bits))
        while counts[slot] != 0 and keys[slot] != key:
            slot = (slot + 1) & (slots - 1)
        if counts[slot] == 0:
            if room == 0:
                return False
            room -= 1
            keys[slot] = key
        truth_extent, predicted_extent = np.int64(truth_extents[i]), np.int64(predicted_extents[j])
        truth_end, predicted_end = truth_start + truth_extent, predicted_start + predicted_extent
        end = min(truth_end, predicted_end)
        counts[slot] += end - position
        position = end
        # Which run ends first cannot be predicted, so this is arithmetic and not a branch.
        truth_ended = np.int64(truth_end <= predicted_end)
        predicted_ended = np.int64(predicted_end <= truth_end)
        truth_start += truth_extent * truth_ended & carry
        predicted_start += predicted_extent * predicted_ended & carry
        i += truth_ended
        j += predicted_ended
    return True
