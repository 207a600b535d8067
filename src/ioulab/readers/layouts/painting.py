"""One label map from the pixels of each class or object, without making them dense."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.config.source import Source
from ioulab.counting.encode import encode
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.counting.tables import positions_in
from ioulab.errors import input_error
from ioulab.labels.names import name_key
from ioulab.limits import MAX_OVERLAPPING_CHANNELS
from ioulab.readers.grids import with_facts
from ioulab.readers.raster import Mask, check_size

_OVERLAP = (
    "has classes that overlap, and the later one is kept there; 'channels: overlapping' keeps both."
)


class LabelSpans(NamedTuple):
    label: int
    spans: Indices  # a row for each run of pixels: its flat start and end


def spans_where(runs: Runs, is_wanted: NDArray[np.bool_]) -> Indices:
    return np.stack([runs.ends - runs.lengths, runs.ends], 1)[is_wanted]


def painted_mask(
    subject: object,
    shape: tuple[int, ...],
    layers: Sequence[LabelSpans],
    source: Source,
    *,
    names: Mapping[str, int],
    by_columns: bool = False,
    grid: str = "",
    notes: Sequence[str] = (),
) -> Mask:
    """Later layers cover earlier ones, unless the source's channels overlap. The rest is 0.

    The labels of `names` go into the grid, so that a side that numbers them otherwise is refused.
    """
    check_size(subject, shape)
    edges = np.unique(
        np.concatenate([[0, math.prod(shape)], *(layer.spans.ravel() for layer in layers)])
    )
    values = np.zeros(len(edges) - 1, np.int32)
    overlaps = False
    for label, spans in layers:
        covered = _pieces_within(edges, spans)
        if label == NO_PREDICTION:
            values[covered] = label
        elif source.overlaps:
            values[covered] |= 1 << _channel(subject, label)
        else:
            overlaps |= not np.isin(values[covered], (0, label, NO_PREDICTION)).all()
            values[covered] = label
    values[values < 0] = NO_PREDICTION
    runs = Runs(shape[::-1] if by_columns else shape, values, edges[1:]).relabelled(values)
    if by_columns:
        runs = encode(runs.dense().T)
    if names:
        grid = with_facts(grid, labels={name_key(name): label for name, label in names.items()})
    return Mask(shape, runs.rows, grid, notes=(*notes, *[_OVERLAP] * overlaps))


def _pieces_within(edges: Indices, spans: Indices) -> Indices:
    """The indices of the pieces between neighbouring edges that the spans cover."""
    first, last = np.searchsorted(edges, spans).T
    return positions_in(first, last - first)


def _channel(subject: object, label: int) -> int:
    if label > MAX_OVERLAPPING_CHANNELS:
        raise input_error(
            subject,
            f"has the label {label}, but at most {MAX_OVERLAPPING_CHANNELS} classes may overlap",
            "number the classes from 1 with 'labels', or remove 'channels: overlapping'.",
        )
    return label - 1
