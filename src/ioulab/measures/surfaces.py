"""Distances between the true and the predicted surface of each class: HD95, ASSD, surface Dice."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.spacing import DEGREES, PIXELS
from ioulab.config.surface import Directions, Surface, SurfaceConvention
from ioulab.counting.runs import Runs
from ioulab.counting.surfaces.distances import distances_between
from ioulab.counting.surfaces.outlines import Outlines
from ioulab.counting.tables import Rows, SampleTable
from ioulab.errors import input_error
from ioulab.measures.cases import Cases, CaseScore, Tables
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup
from ioulab.measures.structures import Structures
from ioulab.measures.surface_presets import DEFAULTS, SurfacePreset, with_custom
from ioulab.measures.volumes import Volumes, forfeited
from ioulab.phrases import some_names

# The table's column `kind` is an index into this list of surfaces and borders.
_KINDS = [
    *itertools.product(("elements", "faces", "edges", "corners"), ("background", "foreground"))
]
# For each side: its surface's size, the sum of its distances, and its size within the tolerance.
_SUMS = [f"{side}_{sum_}" for side in ("truth", "prediction") for sum_ in ("size", "total", "near")]
# The distance at the row's `percentile`.
_PERCENTILES = ["truth_distance", "prediction_distance", "pooled_distance"]


@dataclass(frozen=True, kw_only=True)
class Surfaces(Measure):
    """A row for each structure that a sample has, each kind of surface and each percentile."""

    name = "surfaces"
    version = 1
    option = "--surface"
    needs_one_class_a_pixel = False

    structures: Structures
    presets: Mapping[str, SurfacePreset]
    tolerances: Mapping[int, float]  # by label
    unit: str
    has_3d_masks: bool

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        if (settings := setup.dataset.surface) is None:
            return None
        setup.refuse_many_axes(cls.option)
        structures = setup.structures(settings)
        return cls(
            setup.space,
            uses_spacing=True,
            spacing=setup.dataset.spacing,
            structures=structures,
            presets=with_custom(settings),
            tolerances=_tolerances(setup, settings, structures),
            unit=setup.unit,
            has_3d_masks=3 in setup.dimensions,
        )

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.structures.members, self.tolerances, self._kinds, self._percentiles

    @property
    def _kinds(self) -> list[int]:
        return sorted({_kind_of(preset.convention) for preset in self.presets.values()})

    @property
    def _percentiles(self) -> list[float]:
        return sorted({float(preset.convention.percentile) for preset in self.presets.values()})

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        rows = [
            row
            for label, *masks in self.structures.masks(*pair.read(start, stop))
            for row in self._measure(label, masks, pair.spacing)
        ]
        names = ["label", "kind", "percentile", *_SUMS, *_PERCENTILES]
        columns = dict(zip(names, np.reshape(rows, (-1, len(names))).T.copy(), strict=True))
        return columns | {name: columns[name].astype(np.int32) for name in ("label", "kind")}

    def _measure(
        self, label: int, masks: Sequence[Runs], spacing: Sequence[float]
    ) -> Iterator[list[float]]:
        """The table's rows for one structure, from its true and its predicted mask."""
        outlines = [Outlines(mask) for mask in masks]

        @functools.cache
        def figures(surface: str, border: str) -> list[list[float]]:
            truth, prediction = (side.surface(surface, border, spacing) for side in outlines)
            sides = distances_between(truth, prediction, spacing)
            tolerance = self.tolerances[label]
            sums = [
                n for side in sides for n in (side.size, side.total, side.size_within(tolerance))
            ]
            ranked = (*sides, sides[0].pooled_with(sides[1]))
            return [[p, *sums, *(d.percentile(p) for d in ranked)] for p in self._percentiles]

        border_matters = any(side.touches_border for side in outlines)
        for kind in self._kinds:
            surface, border = _KINDS[kind]
            for row in figures(surface, border if border_matters else "background"):
                yield [label, kind, *row]

    def scores(self) -> Mapping[str, CaseScore]:
        return {name: self._score(preset) for name, preset in self.presets.items()}

    def score_under(self, axes: Mapping[str, Any]) -> CaseScore | None:
        rule = SurfaceConvention(**axes)
        is_stored = _kind_of(rule) in self._kinds and rule.percentile in self._percentiles
        return self._score(SurfacePreset(rule)) if is_stored else None

    def variations(self) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        axes = ("directions", "one_empty", "both_empty", "order")
        choices = (get_args(Directions), ("worst", "skip"), ("skip", "best"), ("class", "image"))
        changes = [
            {"surface": surface, "border": border, **dict(zip(axes, values, strict=True))}
            for surface, border in (_KINDS[kind] for kind in self._kinds)
            for values in itertools.product(*choices)
        ]
        return dict.fromkeys(DEFAULTS, changes)

    def _score(self, preset: SurfacePreset) -> CaseScore:
        rule = preset.convention
        return CaseScore(
            preset.description(self.unit),
            functools.partial(self._cases, rule),
            rule.order,
            self.structures.regions,
            float(rule.nothing_left),
        )

    def _cases(self, rule: SurfaceConvention, tables: Tables) -> Cases:
        grids = self._grids(tables[self.name], rule)
        is_share = rule.statistic == "surface-dice"
        best, worst = (1, 0) if is_share else (0, tables[Volumes.name]["diagonal"][:, None])
        undefined = -np.inf if is_share else np.inf
        sides_present = (grids["truth_size"] > 0).astype(int) + (grids["prediction_size"] > 0)
        is_forfeited = np.broadcast_to(forfeited(tables, self.structures), sides_present.shape)
        one_empty = {"worst": worst, "undefined": undefined, "skip": np.nan}[rule.one_empty]
        values = np.select(
            [is_forfeited, sides_present == 2, sides_present == 1],
            [worst, _statistic(rule, grids), one_empty],
            best if rule.both_empty == "best" else np.nan,
        )
        return Cases.of_grid(self.structures.labels, values)

    def _grids(self, table: SampleTable, rule: SurfaceConvention) -> dict[str, Floats]:
        rows = table.where(
            (table["kind"] == _kind_of(rule)) & (table["percentile"] == rule.percentile)
        )
        return {column: self.structures.on_grid(rows, column) for column in (*_SUMS, *_PERCENTILES)}

    def tally(self, tables: Tables) -> Mapping[str, Any]:
        grids = self._grids(tables[self.name], SurfaceConvention())
        is_true, is_predicted = grids["truth_size"] > 0, grids["prediction_size"] > 0
        is_missed = is_true & ~is_predicted & ~forfeited(tables, self.structures)
        return {"missed": is_missed.sum(axis=0), "false": (is_predicted & ~is_true).sum(axis=0)}

    def details(self, tally: Mapping[str, Any]) -> Mapping[str, Any]:
        counts = {key: self.structures.by_name(tally[key].tolist()) for key in ("missed", "false")}
        tolerances = self.structures.by_name(self.tolerances.values())
        return {"surface": {"unit": self.unit, "tolerance": tolerances, **counts}}

    def warnings(self, tally: Mapping[str, Any]) -> Iterator[str]:
        if self.unit == PIXELS and self.has_3d_masks and self.spacing is None:
            yield (
                "The truth's files do not give their spacing, so distances are in voxels, which "
                "are taken to be cubes. Declare it with --spacing."
            )
        if self.unit == DEGREES:
            yield (
                "Distances are in degrees, which are not equally long in all directions. Project "
                "the maps, or declare a pixel's size with --spacing."
            )
        yield from self._one_sided_warnings(tally)

    def _one_sided_warnings(self, tally: Mapping[str, Any]) -> Iterator[str]:
        """Name the structures that only one mask of a pair has, and say how they are scored."""
        found = []
        for key, words in (
            ("missed", "not predicted"),
            ("false", "predicted but not in the truth"),
        ):
            counts = self.structures.by_name(tally[key].tolist())
            if names := [f"{name} ({count:,})" for name, count in counts.items() if count]:
                found.append(f"{words}: {some_names(names)}")
        if found:
            fates = {
                "undefined": "are undefined, as in their tools",
                "skip": "leave such cases out",
            }
            rules = {name: preset.convention.one_empty for name, preset in self.presets.items()}
            others = (
                f"; {some_names(names)} {fate}"
                for rule, fate in fates.items()
                if (names := [name for name in rules if rules[name] == rule])
            )
            yield f"Some cases have no distance, since a structure is {', or '.join(found)}."
            yield (
                "Where only one side has a structure, hausdorff, hd95 and assd score the image's "
                f"diagonal, and nsd 0{''.join(others)}."
            )


def _kind_of(rule: SurfaceConvention) -> int:
    return _KINDS.index((rule.surface, rule.border))


@np.errstate(invalid="ignore")
def _statistic(rule: SurfaceConvention, grids: Mapping[str, Floats]) -> Floats:
    if rule.statistic == "percentile":
        truth, prediction, pooled = (grids[column] for column in _PERCENTILES)
    else:
        summed = "total" if rule.statistic == "mean" else "near"
        sums, sizes = (
            [grids[f"{side}_{n}"] for side in ("truth", "prediction")] for n in (summed, "size")
        )
        truth, prediction = np.divide(sums, sizes)
        pooled = np.add(*sums) / np.add(*sizes)
    worse = np.minimum if rule.statistic == "surface-dice" else np.maximum
    return {
        "pooled": pooled,
        "worse": worse(truth, prediction),
        "mean": (truth + prediction) / 2,
        "from-truth": truth,
        "from-prediction": prediction,
    }[rule.directions]


def _tolerances(setup: Setup, settings: Surface, structures: Structures) -> dict[int, float]:
    given = dict(settings.tolerance)
    default = given.pop("default", None)
    by_label = {structures.find(name): tolerance for name, tolerance in given.items()}
    listed = some_names([structures.names[label] for label in structures.labels], 12)
    if unknown := [name for name in given if structures.find(name) is None]:
        cause = f"names '{unknown[0]}', which is not in this dataset"
        raise input_error("surface.tolerance", cause, f"name those that are scored: {listed}.")
    tolerances = {}
    for label in structures.labels:
        if (tolerance := by_label.get(label, default)) is None:
            cause = f"has none for '{structures.names[label]}'"
            raise input_error(
                "surface.tolerance", cause, f"add a 'default', or name each of {listed}."
            )
        tolerances[label] = setup.in_unit("surface.tolerance", tolerance)
    return tolerances
