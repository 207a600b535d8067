"""Lesion-wise scores, in which a small lesion weighs as much as a large one."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.structures import Lesions
from ioulab.counting.lesions import match_lesions
from ioulab.counting.tables import Rows
from ioulab.measures.cases import Cases, CaseScore, Tables
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup
from ioulab.measures.structures import Structures
from ioulab.measures.volumes import forfeited
from ioulab.scales import Description, Scale

_TOOL = "BraTS-2023-Metrics 43c9052"
# Headers hold spacings in single precision, so 50 voxels of 1 mm may come to a hair over 50 mm³.
_SLACK = 1 + 1e-6
_COUNTS = ("found", "missed", "false", "too_small")


@dataclass(frozen=True, kw_only=True)
class LesionCounts(Measure):
    """A row for each structure that a sample has, with counts of lesions and their summed Dice."""

    name = "lesions"
    version = 1
    option = "--lesions"
    needs_one_class_a_pixel = False

    structures: Structures
    rules: Lesions

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        if (rules := setup.dataset.lesions) is None:
            return None
        setup.refuse_many_axes(cls.option)
        spacing, structures = setup.dataset.spacing, setup.structures(rules)
        return cls(
            setup.space, uses_spacing=True, spacing=spacing, structures=structures, rules=rules
        )

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.structures.members, self.rules.dilation, float(self.rules.min_volume)

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        counts, dice = [], []
        for label, truth, prediction in self.structures.masks(*pair.read(start, stop)):
            lesions = match_lesions(truth, prediction, self.rules.dilation)
            volumes = lesions.pixels * math.prod(pair.spacing)
            is_scored = volumes > self.rules.min_volume * _SLACK
            found, scored = int(np.sum(lesions.is_found & is_scored)), int(np.sum(is_scored))
            counts.append([label, found, scored - found, lesions.false, len(is_scored) - scored])
            dice.append(lesions.dice[is_scored].sum())
        columns = np.reshape(counts, (-1, 1 + len(_COUNTS))).T.astype(np.int64, order="C")
        rows = dict(zip(("label", *_COUNTS), columns, strict=True))
        return {**rows, "dice": np.array(dice, float)}

    def scores(self) -> Mapping[str, CaseScore]:
        rules = self.rules.model_dump(include={"dilation", "min_volume"})
        score = functools.partial(CaseScore, regions=self.structures.regions)

        def figure(statistic: str, summary: str, formula: str, **more: Any) -> Description:
            axes = {"statistic": statistic, **rules}
            return Description(summary, formula, axes, is_convention=False, **more)

        dice = figure(
            "lesion-dice",
            "the mean over cases of the mean Dice of each case's lesions, a missed or false lesion "
            "scoring 0 and a case without any 1",
            "mean_c mean_i Σ_k Dice(n_k) / (found + missed + false)",
            tool=_TOOL,
        )
        f1 = figure(
            "lesion-f1",
            "the mean over foreground classes of the F1 of finding lesions, pooled over the cases",
            "mean_c 2 found / (2 found + missed + false)",
        )
        scores = {"lesion-dice": score(dice, self._dice), "lesion-f1": score(f1, self._f1)}
        for kind, summary in (
            ("missed", "the number of true lesions that no predicted one finds"),
            ("false", "the number of predicted lesions that find no true one"),
        ):
            scale = Scale.of_error("lesions")
            described = figure(
                f"{kind}-lesions", summary, f"Σ_c Σ_i {kind}", tool=_TOOL, scale=scale
            )
            scores[f"{kind}-lesions"] = score(
                described, functools.partial(self._number, kind), "sum"
            )
        return scores

    def _grids(self, tables: Tables, *columns: str) -> list[Floats]:
        return [self.structures.on_grid(tables[self.name], column) for column in columns]

    def _dice(self, tables: Tables) -> Cases:
        dice, found, missed, false = self._grids(tables, "dice", "found", "missed", "false")
        lesions = found + missed + false
        empty_score = np.where(forfeited(tables, self.structures), 0, 1)
        values = np.where(lesions > 0, dice / np.maximum(lesions, 1), empty_score)
        return Cases.of_grid(self.structures.labels, values)

    def _f1(self, tables: Tables) -> Cases:
        found, missed, false = self._grids(tables, "found", "missed", "false")
        # A forfeited case without any lesion still needs a weight, to count as 0.
        weight = np.maximum(2 * found + missed + false, forfeited(tables, self.structures))
        return Cases.of_grid(self.structures.labels, 2 * found, weight)

    def _number(self, kind: str, tables: Tables) -> Cases:
        (counts,) = self._grids(tables, kind)
        return Cases.of_grid(self.structures.labels, counts)

    def tally(self, tables: Tables) -> Mapping[str, Any]:
        grids = self._grids(tables, *_COUNTS)
        return {key: grid.sum(axis=0).astype(int) for key, grid in zip(_COUNTS, grids, strict=True)}

    def details(self, tally: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"lesions": {key: self.structures.by_name(tally[key].tolist()) for key in _COUNTS}}
