"""One side's lookup from raw label values to classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ioulab.counting.runs import COLOUR_BASE, NO_PREDICTION, STRAY, VOID
from ioulab.digests import digest_texts

Colour = tuple[int, int, int]

GREY_STEP = 0x010101  # between the raw values of consecutive greys
_DIRECT_VALUES = 1024  # raw values below this are looked up by index


def raw_colour(colour: Colour) -> int:
    """The raw value of a pixel with that red, green and blue."""
    return COLOUR_BASE + (int(colour[0]) << 16) + (int(colour[1]) << 8) + int(colour[2])


def colour_of(raw: int) -> Colour:
    """The inverse of `raw_colour`."""
    return raw >> 16 & 0xFF, raw >> 8 & 0xFF, raw & 0xFF


def is_colour(raw: NDArray[np.integer]) -> NDArray[np.bool_]:
    return (raw >= COLOUR_BASE) & (raw <= COLOUR_BASE + 0xFFFFFF)


def greys_as_values(raw: NDArray[np.integer]) -> NDArray[np.integer]:
    """Replace each colour whose three channels are equal by that value."""
    is_grey = is_colour(raw) & (raw == COLOUR_BASE + (raw & 0xFF) * GREY_STEP)
    return np.where(is_grey, raw & 0xFF, raw)


def describe_raw(value: int) -> str:
    """A raw value in words for a message: a number, a colour or "no data"."""
    if value == NO_PREDICTION:
        return "no data"
    if is_colour(np.asarray(value, np.int64)):
        return f"RGB{colour_of(int(value))}"
    return str(value)


@dataclass(frozen=True)
class LabelMap:
    """A table from raw values to class indices, applied once, so that entries never chain."""

    table: Mapping[int, int]
    default: int = STRAY  # for the values that the table lacks
    overlaps: bool = False  # raw values are sets of channels, and the table maps channel numbers
    to_sets: "LabelMap | None" = None  # takes plain values to such sets, bit c for channel c

    @cached_property
    def digest(self) -> str:
        sets = self.to_sets and self.to_sets.digest
        return digest_texts([repr((sorted(self.table.items()), self.default, self.overlaps, sets))])

    def classes(self, raw: ArrayLike) -> NDArray[np.int32]:
        """The class index of each value, or VOID or STRAY. Of overlapping classes, the last."""
        values = np.asarray(raw)
        if self.overlaps:
            return self._last_classes(self._sets(values))
        if values.size and values.min() >= 0 and values.max() < _DIRECT_VALUES:
            return self._direct.take(values)
        return self._search(values)

    def undeclared(self, raw: ArrayLike) -> NDArray[np.bool_]:
        """Whether each value is a stray, or has a channel that is no class."""
        if not self.overlaps:
            return self.classes(raw) == STRAY
        sets = self._sets(np.asarray(raw))
        return (sets == STRAY) | (sets >> len(self.table) > 0)

    def holds(self, raw: NDArray[np.integer], members: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Whether each value belongs to any of the classes marked in `members`."""
        if not self.overlaps:
            return np.append(members, [False, False])[self.classes(raw)]  # for VOID and STRAY
        channels = sum(1 << channel for channel, c in self.table.items() if c >= 0 and members[c])
        return np.maximum(self._sets(raw), 0) & channels != 0

    def _sets(self, raw: NDArray[np.integer]) -> NDArray[np.int64]:
        sets = self.to_sets.classes(raw) if self.to_sets else raw
        return np.where(sets == NO_PREDICTION, VOID, sets.astype(np.int64))

    def _last_classes(self, sets: NDArray[np.int64]) -> NDArray[np.int32]:
        classes = np.where(sets == VOID, np.int32(VOID), np.int32(STRAY))
        # Void channels come last, since they override the others.
        for channel, index in sorted(self.table.items(), key=lambda entry: entry[1] == VOID):
            classes[np.maximum(sets, 0) >> channel & 1 == 1] = index
        return classes

    def _search(self, values: NDArray[np.integer]) -> NDArray[np.int32]:
        keys, classes = self._sorted
        position = np.minimum(np.searchsorted(keys, values), len(keys) - 1)
        return np.where(keys[position] == values, classes[position], np.int32(self.default))

    @cached_property
    def _sorted(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        keys, classes = zip(*sorted({**self.table, NO_PREDICTION: VOID}.items()), strict=True)
        return np.array(keys, np.int64), np.array(classes, np.int32)

    @cached_property
    def _direct(self) -> NDArray[np.int32]:
        return self._search(np.arange(_DIRECT_VALUES))
