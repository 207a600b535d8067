"""Each sample's physical size, and the scores that weigh pixels by their volume."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats
from ioulab.config.spacing import PIXELS
from ioulab.config.structures import StructureSettings
from ioulab.counting.runs import VOID
from ioulab.counting.tables import Rows
from ioulab.measures.cases import Cases, CaseScore, Tables
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup
from ioulab.measures.structures import Structures
from ioulab.scales import FRACTION, Description, Scale

CHAOS_TOOL = "CHAOS-evaluation 1db9484"
_POWERS = {frozenset({1}): "", frozenset({2}): "²", frozenset({3}): "³"}


@dataclass(frozen=True, kw_only=True)
class Volumes(Measure):
    """It reads no pixels. Distances and lesions are scored with its table beside their own."""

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
        regions = self.structures.regions
        relative = "|P − G| / G"
        rows: dict[str, tuple[Description, Callable[[Tables], Cases]]] = {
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
        return {name: CaseScore(*row, regions=regions) for name, row in rows.items()}

    def _dice(self, tables: Tables) -> Cases:
        shared, truth, predicted = self._volumes(tables)
        return Cases.of_grid(self.structures.labels, 2 * shared, truth + predicted)

    def _difference(self, tables: Tables) -> Cases:
        _, truth, predicted = self._volumes(tables, farthest=True)
        is_case = truth + predicted > 0
        return Cases.of_grid(self.structures.labels, abs(predicted - truth), is_case)

    def _relative_difference(self, factor: float, empty_truth: float, tables: Tables) -> Cases:
        _, truth, predicted = self._volumes(tables, farthest=True)
        shares = np.full(truth.shape, empty_truth)
        np.divide(factor * abs(predicted - truth), truth, out=shares, where=truth > 0)
        return Cases.of_grid(self.structures.labels, shares, truth + predicted > 0)

    def _volumes(self, tables: Tables, *, farthest: bool = False) -> Floats:
        """Shared, true and predicted, each with a row for each sample and a column for each label.

        A forfeited sample predicts all but the truth, or else the volume `farthest` from it.
        """
        pairs, structures = tables["pairs"], self.structures
        sides = structures.space.truth, structures.space.prediction
        pixels = pairs["count"] * (sides[0].classes(pairs["truth"]) != VOID)

        def per_sample(chosen: Flags | bool) -> NDArray[Any]:
            return np.bincount(pairs.sample_of_row, pixels * chosen, len(pairs))

        grids = np.zeros((3, len(pairs), len(structures.labels)))
        for column, label in enumerate(structures.labels):
            is_true = structures.holds(sides[0], pairs["truth"], label)
            is_predicted = structures.holds(sides[1], pairs["prediction"], label)
            grids[..., column] = [*map(per_sample, (is_true & is_predicted, is_true, is_predicted))]
        _, truth, predicted = grids
        whole = per_sample(True)[:, None]
        worst = np.where(2 * truth < whole, whole, 0) if farthest else whole - truth
        np.copyto(predicted, worst, where=forfeited(tables, structures))
        return grids * tables[self.name]["pixel_volume"][:, None]


def forfeited(tables: Tables, structures: Structures) -> Flags:
    """A column that marks the samples to be scored as the worst."""
    return (structures.forfeits & (tables[Volumes.name]["has_prediction"] == 0))[:, None]
