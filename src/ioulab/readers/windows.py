"""A raster as a mask, read in bounded blocks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.counting.runs import Runs
from ioulab.errors import input_error
from ioulab.limits import MAX_WINDOWED_PIXELS
from ioulab.readers.channels import choose_reading, one_channel
from ioulab.readers.metadata import with_metadata_applied
from ioulab.readers.raster import Mask, Raster, check_size
from ioulab.readers.source_file import reading
from ioulab.readers.values import GradedSource, LabelRule, lossy_error

_BLOCK_BYTES = 2**25
_LARGEST_KEPT_BYTES = 2**27


def raster_mask(raster: Raster, source: Source, subject: str, kind: str) -> Mask:
    """Apply a source's settings to an open file or array."""
    _check_raster(raster, source, subject)
    with reading(subject, kind):
        raster = one_channel(with_metadata_applied(raster, source, subject), source, subject)
        how, channel_axis, doubts = choose_reading(raster, source, subject)
        notes = (*raster.notes, *doubts, *_emptied_by_threshold(raster, source.threshold))
    axes = spatial_axes(raster.shape, channel_axis)
    shape = tuple(raster.shape[axis] for axis in axes) or (1,)
    levels = source.levels if isinstance(source, GradedSource) else ()
    rule = LabelRule(subject, how, source.threshold, levels)
    blocks = _Blocks(raster, rule, kind, axes[0], channel_axis, shape)
    if raster.chunks is None or blocks.chunk_rows >= shape[0] > 1 or blocks.is_judged_whole:
        check_size(subject, raster.shape if raster.chunks else shape)
        return Mask(shape, blocks.read(0, shape[0]).rows, raster.grid, notes=notes)
    check_size(subject, (math.prod(raster.shape) // shape[0],), "rows or slices of ")
    return Mask(shape, blocks.read, raster.grid, windowed=True, notes=notes)


def _emptied_by_threshold(raster: Raster, threshold: float | None) -> Iterator[str]:
    """Only a raster that is in memory is looked at, since any other would be decoded twice."""
    if threshold is None or threshold < 1 or raster.chunks or raster.dtype.kind == "b":
        return
    if 0 < raster.window(0, 0, raster.shape[0]).max() <= 1:
        yield (
            f"has no value above 1, so the threshold of {threshold:g} leaves it empty; for masks "
            "of 0 and 1 or for probabilities, the threshold is 0.5."
        )


def _check_raster(raster: Raster, source: Source, subject: str) -> None:
    if raster.dtype.kind not in "biuf":
        raise input_error(
            subject, f"holds {raster.dtype} values", "give an array of integers or of scores."
        )
    if not raster.shape or min(raster.shape) <= 0:
        raise input_error(
            subject, f"has the shape {raster.shape}, so it is no image", "give a mask with pixels."
        )
    if math.prod(raster.shape) > MAX_WINDOWED_PIXELS:
        raise input_error(
            subject,
            f"has the shape {raster.shape}, over the limit of {MAX_WINDOWED_PIXELS:,} values",
            "divide it into several files.",
        )
    check_size(subject, raster.chunks or (), "chunks of ")
    if raster.is_lossy and source.threshold is None:
        raise lossy_error(subject)
    if raster.is_lossy and 0 < (source.threshold or 0) < 1:
        raise input_error(
            subject,
            f"is lossy, and a threshold of {source.threshold} would count its noise as foreground",
            "give the threshold on the scale of the stored values, such as 127 for 8 bits.",
        )


def spatial_axes(shape: tuple[int, ...], channel_axis: int | None) -> list[int]:
    """Axes of length one, as in (1, H, W) and (H, W, 1), are dropped while more than two remain."""
    kept = [axis for axis in range(len(shape)) if axis != channel_axis]
    for axis in list(kept):
        if len(kept) > 2 and shape[axis] == 1:
            kept.remove(axis)
    return kept


@dataclass(frozen=True)
class _Blocks:
    raster: Raster
    rule: LabelRule
    kind: str
    row_axis: int
    channel_axis: int | None
    shape: tuple[int, ...]
    kept: dict[int, Runs] = field(default_factory=dict)

    @property
    def chunk_rows(self) -> int:
        return self.raster.chunks[self.row_axis] if self.raster.chunks else 1

    @property
    def is_judged_whole(self) -> bool:
        """What transparency or deep colour means must not vary from one window to the next."""
        if self.rule.reading != "picture" or self.channel_axis is None:
            return False
        return self.raster.shape[self.channel_axis] != 3 or self.raster.dtype != np.uint8

    def read(self, start: int, stop: int) -> Runs:
        if self.is_judged_whole:
            return self.rule.runs(self._block(start, stop))
        is_flipped = self.row_axis in self.raster.flipped
        if is_flipped:
            start, stop = self.shape[0] - stop, self.shape[0] - start
        step = max(1, _BLOCK_BYTES // self._chunk_row_bytes) * self.chunk_rows
        # Cut off the chunks at either end that the range covers only in part.
        ragged_end = 0 if stop == self.shape[0] else stop % self.chunk_rows
        inner = start + -start % self.chunk_rows, stop - ragged_end
        cuts = sorted(
            {start, stop, *(n for n in (*inner, *range(inner[0], stop, step)) if start < n < stop)}
        )
        spans = list(itertools.pairwise(cuts))
        return Runs.stacked([self._runs(*span) for span in (spans[::-1] if is_flipped else spans)])

    @property
    def _chunk_row_bytes(self) -> int:
        values = math.prod(self.raster.shape) // self.shape[0] * self.chunk_rows
        return values * self.raster.dtype.itemsize

    def _runs(self, start: int, stop: int) -> Runs:
        """Stored rows. A row of chunks that is read in part is kept for the next window."""
        if stop - start >= self.chunk_rows or self._chunk_row_bytes > _LARGEST_KEPT_BYTES:
            return self.rule.runs(self._block(start, stop))
        first = start - start % self.chunk_rows
        last = min(first + self.chunk_rows, self.shape[0])
        if (runs := self.kept.get(first)) is None:
            self.kept.clear()
            runs = self.kept[first] = self.rule.runs(self._block(first, last))
        if self.row_axis in self.raster.flipped:
            return runs.rows(last - stop, last - start)
        return runs.rows(start - first, stop - first)

    def _block(self, start: int, stop: int) -> NDArray[Any]:
        shape = (stop - start, *self.shape[1:])
        with reading(self.rule.subject, self.kind):
            block = np.flip(self.raster.window(self.row_axis, start, stop), self.raster.flipped)
            if self.channel_axis is not None:
                return np.moveaxis(block, self.channel_axis, 0).reshape(-1, *shape)
            return block.reshape(shape if self.rule.reading == "labels" else (1, *shape))
