"""Kernels on masks in COCO's compressed run lengths."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.compiled import kernel
from ioulab.counting.matching.objects import split_texts
from ioulab.counting.runs import Runs


@dataclass(frozen=True, eq=False)
class Masks:
    """Mask `i` covers the flat ranges (start, end) in `spans[offsets[i]:offsets[i + 1]]`."""

    offsets: Indices
    spans: Indices
    totals: Indices  # the pixels that each text describes, background included; -1 if it is corrupt

    @classmethod
    def decoded(cls, texts: Sequence[bytes] | NDArray[np.object_]) -> "Masks":
        ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)))
        return cls(*_decode(np.frombuffer(b"".join(texts), np.uint8), ends))

    def encoded(self) -> NDArray[np.object_]:
        text, ends = _encode(self.offsets, self.spans, self.totals)
        return split_texts(text, np.diff(ends, prepend=0))

    @property
    def areas(self) -> Indices:
        return _areas(self.offsets, self.spans)

    def boxes(self, strides: Indices) -> NDArray[np.float64]:
        """x, y, width and height, given the pixels in one step along each mask's first axis."""
        return _boxes(self.offsets, self.spans, strides)

    def intersections(self, rows: Indices, other: "Masks", other_rows: Indices) -> Indices:
        return _intersect(self.offsets, self.spans, rows, other.offsets, other.spans, other_rows)

    def runs(self, row: int, layout: tuple[int, ...], inside: int, outside: int) -> Runs:
        """One mask as a label map of two values."""
        edges = self.spans[self.offsets[row] : self.offsets[row + 1]].ravel()
        ends = np.append(edges, self.totals[row])
        values = np.where(np.arange(len(ends)) % 2, inside, outside).astype(np.int32)
        has_pixels = np.diff(ends, prepend=0) > 0
        return Runs(layout, values[has_pixels], ends[has_pixels])


@kernel
def _decode(text: NDArray[np.uint8], ends: Indices) -> tuple[Indices, Indices, Indices]:
    """Lengths alternate between background and mask. Each is written five bits to a character,
    signed, and from the fourth on as its difference from the length two before."""
    offsets = np.zeros(len(ends) + 1, np.int64)
    totals = np.zeros(len(ends), np.int64)
    spans = np.empty((len(text) // 2, 2), np.int64)
    cursor = count = 0
    for mask in range(len(ends)):
        position = previous = before_previous = index = value = shift = 0
        is_corrupt = False
        while cursor < ends[mask] and not is_corrupt:
            code = text[cursor] - np.int64(48)
            cursor += 1
            is_corrupt = code < 0 or code > 63 or shift > 35
            value |= (code & 31) << shift
            shift += 5
            if code & 32:
                continue
            length = value - (1 << shift if code & 16 else 0)
            length += before_previous if index > 2 else 0
            is_corrupt |= length < 0
            if index % 2 and length > 0:
                spans[count, 0], spans[count, 1] = position, position + length
                count += 1
            position += length
            before_previous, previous = previous, length
            index, value, shift = index + 1, 0, 0
        cursor = ends[mask]
        totals[mask] = -1 if is_corrupt or shift else position
        offsets[mask + 1] = count
    return offsets, spans[:count], totals


@kernel
def _encode(offsets: Indices, spans: Indices, totals: Indices) -> tuple[NDArray[np.uint8], Indices]:
    text = np.empty(8 * (2 * len(spans) + len(totals)), np.uint8)
    ends = np.empty(len(totals), np.int64)
    cursor = 0
    for mask in range(len(totals)):
        position = previous = before_previous = 0
        edges = 2 * (offsets[mask + 1] - offsets[mask])
        for index in range(edges + 1):
            edge = spans[offsets[mask] + index // 2, index % 2] if index < edges else totals[mask]
            length = edge - position
            value, has_more = length - (before_previous if index > 2 else 0), True
            while has_more:
                code = value & 31
                value >>= 5
                has_more = value != (-1 if code & 16 else 0)
                text[cursor] = 48 + code + 32 * has_more
                cursor += 1
            position, before_previous, previous = edge, previous, length
        ends[mask] = cursor
    return text[:cursor], ends


@kernel
def _areas(offsets: Indices, spans: Indices) -> Indices:
    areas = np.zeros(len(offsets) - 1, np.int64)
    for mask in range(len(areas)):
        for span in range(offsets[mask], offsets[mask + 1]):
            areas[mask] += spans[span, 1] - spans[span, 0]
    return areas


@kernel
def _boxes(offsets: Indices, spans: Indices, strides: Indices) -> NDArray[np.float64]:
    boxes = np.zeros((len(strides), 4))
    for mask in range(len(strides)):
        first, stop, stride = offsets[mask], offsets[mask + 1], strides[mask]
        if first == stop:
            continue
        top, bottom = stride, 0
        for span in range(first, stop):
            start = spans[span, 0] % stride
            end = start + spans[span, 1] - spans[span, 0]
            top = 0 if end > stride else min(top, start)
            bottom = max(bottom, min(end, stride))
        left, right = spans[first, 0] // stride, (spans[stop - 1, 1] - 1) // stride + 1
        boxes[mask, 0], boxes[mask, 1] = left, top
        boxes[mask, 2], boxes[mask, 3] = right - left, bottom - top
    return boxes


@kernel
def _intersect(
    offsets: Indices,
    spans: Indices,
    rows: Indices,
    other_offsets: Indices,
    other_spans: Indices,
    other_rows: Indices,
) -> Indices:
    shared = np.zeros(len(rows), np.int64)
    for pair in range(len(rows)):
        one, one_stop = offsets[rows[pair]], offsets[rows[pair] + 1]
        other, other_stop = other_offsets[other_rows[pair]], other_offsets[other_rows[pair] + 1]
        while one < one_stop and other < other_stop:
            end = min(spans[one, 1], other_spans[other, 1])
            shared[pair] += max(0, end - max(spans[one, 0], other_spans[other, 0]))
            if spans[one, 1] == end:
                one += 1
            else:
                other += 1
    return shared
