"""Each sample's physical size, and the scores that weigh pixels by their volume."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ioulab.array_types import Flags, Floats, Indices
from ioulab.config.spacing import PIXELS
from ioulab.config.structures import StructureSettings
from ioulab.counting.cells import add_up
from ioulab.counting.runs import VOID
from ioulab.counting.tables import Rows
from ioulab.measures.cases import Cases, CaseScore, Tables
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup
from ioulab.measures.structures import Structures
from ioulab.scales import FRACTION, Description, Scale

CHAOS_TOOL = "CHAOS-evaluation 1db9484"
_POWERS = {frozenset({1}): "", frozenset({2}): "²", frozenset({3}): "³"}


class _VolumeGrids(NamedTuple):
    """Physical volumes, each with a row for each sample and a column for each structure.

    The worst prediction, which a forfeited sample gets, depends on the score. For Dice it is all
    but the truth. For a difference it is everything or nothing, whichever is farther off.
    """

    shared: Floats
    truth: Floats
    predicted: Floats  # for Dice
    difference: Floats  # |predicted - truth|
    is_case: Flags  # for the differences: the truth or the prediction has the structure


@dataclass(frozen=True, kw_only=True)
class Volumes(Measure):
    """A row for each sample, from its header alone. Distances and lesions need this table too."""

    name = "volumes"
    version = 1
    option = "--spacing, --surface or --lesions"
    needs_one_class_a_pixel = False

    structures: Structures
    unit: str

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        settings = setup.dataset.surface or setup.dataset.lesions
        is_asked = settings or setup.dataset.spacing is not None
        is_scan = set(setup.units) == {"mm"} and setup.dimensions in _POWERS
        if not (is_asked or is_scan):
            return None
        unit = PIXELS if setup.unit == PIXELS else setup.unit + _POWERS.get(setup.dimensions, "ⁿ")
        structures = setup.structures(settings or StructureSettings())
        return cls(
            uses_spacing=True, spacing=setup.dataset.spacing, structures=structures, unit=unit
        )

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        return {
            "pixel_volume": np.array([math.prod(pair.spacing)]),
            "diagonal": np.array([math.hypot(*np.multiply(pair.shape, pair.spacing))]),
            "has_prediction": np.array([pair.has_prediction], np.uint8),
        }

    def scores(self) -> Mapping[str, CaseScore]:
        figure = functools.partial(Description, is_convention=False)
        relative = "|P − G| / G"
        rows: dict[str, tuple[Description, Callable[[_VolumeGrids], Cases]]] = {
            "dice-by-volume": (
                figure(
                    "the mean over foreground classes of Dice from volumes pooled over the cases",
                    "mean_c Dice(Σ_i v_i n), for the pixel volume v",
                    {"measure": "dice", "pooled_by": "volume"},
                    scale=FRACTION,
                    quantity="Dice",
                ),
                self._dice,
            ),
            "volume-difference": (
                figure(
                    "the mean absolute difference between predicted and true volume",
                    "mean_c mean_i v_i |P − G|",
                    {"statistic": "volume-difference"},
                    scale=Scale.of_error(self.unit),
                ),
                self._difference,
            ),
            "relative-volume-difference": (
                figure(
                    "the mean absolute volume difference as a share of the true volume, counting a "
                    "class only where it is in the truth",
                    f"mean_c mean_i {relative}; only where G > 0",
                    {"statistic": "relative-volume-difference", "empty_truth": "skip"},
                    scale=Scale.of_error("fraction"),
                ),
                functools.partial(self._relative_difference, 1, np.nan),
            ),
            "chaos-ravd": (
                figure(
                    "the mean absolute volume difference as a percentage of the true volume",
                    f"mean_c mean_i 100 {relative}",
                    {"statistic": "relative-volume-difference", "empty_truth": "undefined"},
                    CHAOS_TOOL,
                    scale=Scale.of_error("%"),
                ),
                functools.partial(self._relative_difference, 100, np.inf),
            ),
        }
        score = functools.partial(CaseScore, regions=self.structures.regions, prepare=self._grids)
        return {name: score(*row) for name, row in rows.items()}

    def _dice(self, grids: _VolumeGrids) -> Cases:
        both = grids.truth + grids.predicted
        return Cases.of_grid(self.structures.labels, 2 * grids.shared, both)

    def _difference(self, grids: _VolumeGrids) -> Cases:
        return Cases.of_grid(self.structures.labels, grids.difference, grids.is_case)

    def _relative_difference(self, factor: float, empty_truth: float, grids: _VolumeGrids) -> Cases:
        shares = np.full(grids.truth.shape, empty_truth)
        np.divide(factor * grids.difference, grids.truth, out=shares, where=grids.truth > 0)
        return Cases.of_grid(self.structures.labels, shares, grids.is_case)

    def _grids(self, tables: Tables) -> _VolumeGrids:
        pairs, structures = tables["pairs"], self.structures
        sides = structures.space.truth, structures.space.prediction
        pixels = pairs["count"] * (sides[0].classes(pairs["truth"]) != VOID)

        def per_sample(chosen: Flags | bool) -> Indices:
            return add_up(pairs.sample_of_row, pixels * chosen, len(pairs))

        grids = np.zeros((3, len(pairs), len(structures.labels)))
        for column, label in enumerate(structures.labels):
            is_true = structures.holds(sides[0], pairs["truth"], label)
            is_predicted = structures.holds(sides[1], pairs["prediction"], label)
            grids[..., column] = [*map(per_sample, (is_true & is_predicted, is_true, is_predicted))]
        shared, truth, predicted = grids
        whole, is_forfeited = per_sample(True)[:, None], forfeited(tables, structures)
        for_dice = np.where(is_forfeited, whole - truth, predicted)
        for_difference = np.where(is_forfeited, np.where(2 * truth < whole, whole, 0), predicted)
        size = tables[self.name]["pixel_volume"][:, None]
        difference = abs(for_difference * size - truth * size)
        is_case = truth + for_difference > 0
        return _VolumeGrids(shared * size, truth * size, for_dice * size, difference, is_case)


def forfeited(tables: Tables, structures: Structures) -> Flags:
    """A column that marks the samples to be scored as the worst."""
    return (structures.forfeits & (tables[Volumes.name]["has_prediction"] == 0))[:, None]
