"""The label pairs of a map again, by square block and with the ground that they cover.

It is not in `ioulab.measures` because it needs map projections, which belong to the readers.
"""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from ioulab.counting.intervals import aligned
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.counting.tables import Rows
from ioulab.counting.tiles import add_rows, tile_spans
from ioulab.measures import MaskPair, Measure, Setup
from ioulab.readers.maps.areas import PixelAreas, pixel_areas
from ioulab.readers.maps.grid import map_grid
from ioulab.readers.projections import can_compare_projections
from ioulab.tasks.label_maps.pairs import OpenPair

# Areas are whole numbers of square centimetres, which add up exactly. The Earth's fits 63 bits.
AREA_UNITS_IN_A_SQUARE_METRE = 10_000


@dataclass(frozen=True)
class Ground(Measure):
    """Unlike `LabelPairs`, it keeps the truth where an aligned prediction has no data, and marks
    those rows as `left_out`.

    `width` is the side of a block in pixels, or 0 for no blocks. An area that is not known is 0.
    """

    name = "ground"
    version = 1
    merge_keys = ("block", "truth", "prediction", "left_out")
    uses_grid = True

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        return None  # no score needs it, so it is counted with a model's details

    @property
    def settings(self) -> tuple[bool]:
        return (can_compare_projections(),)

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        stored = cast(OpenPair, pair)
        grid = map_grid(stored.pair.truth.grid)
        areas = pixel_areas(grid) if grid and grid.shape == pair.shape else None
        spans = (span for span in tile_spans(pair.shape) if start <= span[0] < stop)
        tiles = [self._count(*stored.read_unmasked(*span), span[0], areas) for span in spans]
        rows = add_rows(tiles, ("block", "truth", "prediction"))
        is_left_out = (rows["prediction"] == NO_PREDICTION) & stored.pair.is_aligned
        return {**rows, "left_out": is_left_out.astype(np.uint8)}

    def _count(self, truth: Runs, prediction: Runs, top: int, areas: PixelAreas | None) -> Rows:
        pixel_area = float(areas.nodes[0, 0]) if areas else 0.0
        varying = areas if areas and not areas.is_constant else None
        if not (self.width or varying):
            pairs = count_pairs(truth, prediction)
            area = _in_units(pairs["count"] * pixel_area)
            return {"block": np.zeros(len(area), np.int32), **pairs, "area": area}
        blocks = self._blocks(truth.shape, top, varying.node_columns.tolist() if varying else [])
        truth, prediction = aligned(truth, prediction)
        prediction, _ = aligned(prediction, blocks)
        truth, blocks = aligned(truth, blocks)
        lengths = truth.lengths
        square_metres = lengths * pixel_area
        if varying:
            rows, columns = np.divmod(truth.ends - lengths, truth.shape[1])
            square_metres = lengths * varying.at(top + rows, columns + (lengths - 1) / 2)
        keys = {"block": blocks.values, "truth": truth.values, "prediction": prediction.values}
        first, group = _groups(keys)
        return {
            **{name: column[first] for name, column in keys.items()},
            "count": np.bincount(group, lengths).astype(np.int64),
            "area": _in_units(np.bincount(group, square_metres)),
        }

    def _blocks(self, shape: tuple[int, ...], top: int, cuts: list[int]) -> Runs:
        """The number of each pixel's block. Runs end with each row, and at those columns too."""
        height, width = shape
        side = int(self.width) or max(width, top + height)
        ends = np.array(sorted({*range(side, width, side), *cuts, width} - {0}))
        rows = np.arange(height)[:, None]
        numbers = (top + rows) // side * -(-width // side) + (ends - 1) // side
        return Runs(shape, numbers.astype(np.int32).ravel(), (rows * width + ends).ravel())


def _groups(keys: Rows) -> tuple[np.ndarray, np.ndarray]:
    """One row of each distinct combination, and each row's combination, in sorted order."""
    combined = np.zeros(len(keys["block"]), np.int64)
    for column in keys.values():
        distinct = _distinct(column)
        combined = combined * len(distinct) + np.searchsorted(distinct, column)
    distinct = _distinct(combined)
    group = np.searchsorted(distinct, combined)
    example = np.empty(len(distinct), np.int64)
    example[group] = np.arange(len(group))
    return example, group


def _distinct(values: np.ndarray) -> np.ndarray:
    """As `np.unique`, whose hashing is several times slower than this on few distinct values."""
    ordered = np.sort(values)
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])


def _in_units(square_metres: np.ndarray) -> np.ndarray:
    units = np.rint(square_metres * AREA_UNITS_IN_A_SQUARE_METRE).astype(np.int64)
    return np.maximum(units, square_metres > 0)  # however small, a known area is not 0
