"""The label pairs of a map again, by square block and with the ground that they cover."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from ioulab.counting.overlay import common_ends, values_before
from ioulab.counting.pairs import count_pairs
from ioulab.counting.runs import Runs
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
    """Unlike `LabelPairs`, it keeps the truth where an aligned prediction has no data.

    `width` is the side of a block in pixels, or 0 for no blocks. An area that is not known is 0.
    """

    name = "ground"
    version = 1
    merge_keys = ("block", "truth", "prediction")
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
        return add_rows(tiles, self.merge_keys)

    def _count(self, truth: Runs, prediction: Runs, top: int, areas: PixelAreas | None) -> Rows:
        pixel_area = float(areas.nodes[0, 0]) if areas else 0.0
        varying = areas if areas and not areas.is_constant else None
        if not (self.width or varying):
            pairs = count_pairs(truth, prediction)
            area = _in_units(pairs["count"] * pixel_area)
            return {"block": np.zeros(len(area), np.int64), **pairs, "area": area}
        height, width = truth.shape
        side = int(self.width) or max(width, top + height)
        # Each stretch lies in one row and one block, and its pixels' area changes linearly.
        cuts = np.union1d(
            [*range(side, width, side), width], varying.node_columns if varying else []
        )
        row_cuts = np.add.outer(np.arange(height) * width, cuts[cuts > 0].astype(np.int64))
        ends = common_ends(truth.ends, prediction.ends, row_cuts.ravel())
        lengths = np.diff(ends, prepend=0)
        rows, columns = np.divmod(ends - lengths, width)
        rows += top
        each = varying.at(rows, columns + (lengths - 1) / 2) if varying else pixel_area
        keys = {
            "block": rows // side * -(-width // side) + columns // side,
            "truth": values_before(truth, ends),
            "prediction": values_before(prediction, ends),
        }
        first, group = _groups(keys)
        return {
            **{name: column[first] for name, column in keys.items()},
            "count": np.bincount(group, lengths).astype(np.int64),
            "area": _in_units(np.bincount(group, lengths * each)),
        }


def _groups(keys: Rows) -> tuple[np.ndarray, np.ndarray]:
    """One row of each distinct combination, and each row's combination, in sorted order."""
    combined = np.zeros(len(keys["block"]), np.int64)
    for column in keys.values():
        distinct = np.unique(column)
        combined = combined * len(distinct) + np.searchsorted(distinct, column)
    distinct = np.unique(combined)
    group = np.searchsorted(distinct, combined)
    example = np.empty(len(distinct), np.int64)
    example[group] = np.arange(len(group))
    return example, group


def _in_units(square_metres: np.ndarray) -> np.ndarray:
    units = np.rint(square_metres * AREA_UNITS_IN_A_SQUARE_METRE).astype(np.int64)
    return np.maximum(units, square_metres > 0)  # however small, a known area is not 0
