"""Which part of a sample a picture shows, and at what size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Indices

# The points sampled from a mask, along each axis.
Grid = list[Indices]

REPORT_SIDE = 512
# A volume is searched for its worst slice on a grid of about this many points.
_SEARCH_POINTS = 1_000_000
_MARGIN = 1.3


@dataclass(frozen=True)
class View:
    """A rectangle in the plane of a mask's two longest axes."""

    shape: tuple[int, ...]
    spans: tuple[range, ...]

    @classmethod
    def whole(cls, shape: Sequence[int]) -> "View":
        return cls(tuple(shape), tuple(map(range, shape)))

    @property
    def axes(self) -> tuple[int, ...]:
        """The axes along the picture's rows and columns: the two longest, the later on a tie."""
        return tuple(sorted(np.argsort(self.shape, kind="stable")[-2:].tolist()))

    @property
    def depth_axes(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.axes]

    @property
    def longest_side(self) -> int:
        return max(len(self.spans[axis]) for axis in self.axes)

    def grid(self, side: int) -> Grid:
        """Points for a picture whose longer side has so many pixels."""
        scale = side / self.longest_side
        return [
            _spread(span, round(len(span) * scale) if axis in self.axes else 1)
            for axis, span in enumerate(self.spans)
        ]

    def size(self, side: int) -> tuple[int, int]:
        """The width and height of that picture."""
        *height, width = (len(self.grid(side)[axis]) for axis in self.axes)
        return width, math.prod(height)

    def through(self, point: Sequence[int]) -> "View":
        """The slice of a volume that holds a point."""
        spans = list(self.spans)
        for axis in self.depth_axes:
            spans[axis] = range(point[axis], point[axis] + 1)
        return replace(self, spans=tuple(spans))

    def fullest_slice(self, is_wanted: Callable[[Grid], Flags]) -> "View":
        """The slice of a volume with the most wanted points, judged on a coarse grid."""
        if not self.depth_axes:
            return self
        count = round(_SEARCH_POINTS ** (1 / len(self.shape)))
        grid = [_spread(span, min(len(span), count)) for span in self.spans]
        wanted = is_wanted(grid).sum(axis=self.axes, keepdims=True)
        place = np.unravel_index(wanted.argmax(), wanted.shape)
        return self.through([points[at] for points, at in zip(grid, place, strict=True)])

    def around(self, corners: NDArray[np.number], least_share: float) -> "View":
        """A closer view of the same proportions, unless that would hardly be closer.

        `corners` has two rows: the least and the greatest coordinate along each axis.
        """
        low, high = np.asarray(corners, float)
        shares = (_MARGIN * (high[a] - low[a]) / len(self.spans[a]) for a in self.axes)
        if (share := max(least_share, *shares)) > 0.7:
            return self
        spans = list(self.spans)
        for axis in self.axes:
            length = math.ceil(share * len(spans[axis]))
            first = int(
                np.clip((low[axis] + high[axis] - length) / 2, 0, self.shape[axis] - length)
            )
            spans[axis] = range(first, first + length)
        return replace(self, spans=tuple(spans))

    def __str__(self) -> str:
        """In NumPy's notation, and empty for the whole."""
        parts = [
            ":" if len(s) == length else f"{s.start}:{s.stop}" if len(s) > 1 else str(s.start)
            for s, length in zip(self.spans, self.shape, strict=True)
        ]
        return "" if set(parts) == {":"} else f"[{', '.join(parts)}]"


def _spread(span: range, count: int) -> Indices:
    """`count` evenly spread indices, and at least one. They repeat if the span is shorter."""
    count = max(1, count)
    return span.start + ((np.arange(count) + 0.5) * len(span) / count).astype(np.int64)
