"""The named distances between surfaces, each a row of values along the axes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ioulab.config.surface import Surface, SurfaceConvention
from ioulab.errors import Problem, refuse
from ioulab.measures.volumes import CHAOS_TOOL
from ioulab.scales import FRACTION, Description, Scale

_SURFACES = {
    "elements": "surface elements weighted by area",
    "faces": "voxels that meet another label across a face",
    "edges": "voxels that meet another label across a face or an edge",
    "corners": "voxels that meet another label across a face, an edge or a corner",
}
_ORDINALS = {"1": "st", "2": "nd", "3": "rd"}
_DIRECTIONS = {
    "pooled": ("both directions pooled", "{0}(d_GP ∪ d_PG)"),
    "worse": ("the worse of the two directions", "worse({0}(d_GP), {0}(d_PG))"),
    "mean": ("the mean of the two directions", "({0}(d_GP) + {0}(d_PG)) / 2"),
    "from-truth": ("from the truth", "{0}(d_GP)"),
    "from-prediction": ("from the prediction", "{0}(d_PG)"),
}


@dataclass(frozen=True)
class SurfacePreset:
    convention: SurfaceConvention
    tool: str | None = None

    def description(self, unit: str) -> Description:
        """Generate the description from the axes, so that the two cannot disagree."""
        rule = self.convention
        is_share = rule.statistic == "surface-dice"
        if is_share:
            quantity, symbol = "surface Dice", "near"
            figure = "share of the surface within tolerance"
        elif rule.statistic == "mean":
            quantity, figure, symbol = "mean surface distance", "mean surface distance", "mean"
        elif rule.percentile == 100:
            quantity, figure, symbol = "Hausdorff distance", "greatest surface distance", "max"
        else:
            percent = f"{rule.percentile:g}"
            quantity, symbol = f"HD{percent}", f"P{percent}"
            ending = "th" if percent[-2:-1] == "1" else _ORDINALS.get(percent[-1], "th")
            figure = f"{percent}{ending} percentile of the surface distances"
        directions, formula = _DIRECTIONS[rule.directions]
        one_empty = {
            "worst": "scoring 0" if is_share else "scoring the image's diagonal",
            "undefined": "leaving it undefined",
            "skip": "being skipped",
        }[rule.one_empty]
        means = "mean_c mean_i" if rule.order == "class" else "mean_i mean_c"
        border = ", open at the image's border" * (rule.border == "foreground")
        return Description(
            f"the {figure} ({_SURFACES[rule.surface]}{border}; {directions}), averaged over cases, "
            f"a structure on one side only {one_empty}",
            f"{means} {formula.format(symbol)}",
            rule.model_dump(mode="json"),
            self.tool,
            is_convention=False,
            scale=FRACTION if is_share else Scale.of_error(unit),
            quantity=quantity,
        )


def _rows(
    tool: str | None, shared: dict[str, Any], **rows: dict[str, Any]
) -> dict[str, SurfacePreset]:
    return {
        name.replace("_", "-"): SurfacePreset(SurfaceConvention(**shared | axes), tool)
        for name, axes in rows.items()
    }


_HD95: dict[str, Any] = {"percentile": 95}
_ASSD: dict[str, Any] = {"statistic": "mean", "directions": "pooled"}
_ASD: dict[str, Any] = {"statistic": "mean", "directions": "from-prediction"}
_NSD: dict[str, Any] = {"statistic": "surface-dice", "directions": "pooled", "one_empty": "worst"}
_VOXELS: dict[str, Any] = {"surface": "faces", "one_empty": "undefined"}

DEFAULTS = _rows(None, {}, hausdorff={}, hd95=_HD95, assd=_ASSD, nsd=_NSD)
SURFACE_PRESETS: Mapping[str, SurfacePreset] = {
    **DEFAULTS,
    **_rows(
        "MONAI 1.6.2",
        {**_VOXELS, "order": "image", "nothing_left": 0},
        monai_hausdorff={},
        monai_hd95=_HD95,
        monai_asd=_ASD,
        monai_assd=_ASSD,
        monai_nsd=_NSD,
    ),
    **_rows(
        "MedPy 0.5.2",
        _VOXELS,
        medpy_hausdorff={},
        medpy_hd95={**_HD95, "directions": "pooled"},
        medpy_asd=_ASD,
        medpy_assd=_ASSD,
    ),
    **_rows(
        "surface-distance 0.1",
        {"one_empty": "undefined"},
        deepmind_hausdorff={},
        deepmind_hd95=_HD95,
        deepmind_asd_from_truth={**_ASD, "directions": "from-truth"},
        deepmind_asd_from_prediction=_ASD,
        deepmind_nsd=_NSD,
    ),
    **_rows(CHAOS_TOOL, {**_VOXELS, "border": "foreground"}, chaos_assd=_ASSD, chaos_mssd={}),
}


def with_custom(settings: Surface) -> dict[str, SurfacePreset]:
    """The presets, one for each further percentile, and the user's, each based on an earlier."""
    presets, problems = dict(SURFACE_PRESETS), []
    for percent in settings.percentiles:
        presets.setdefault(f"hd{percent:g}", SurfacePreset(SurfaceConvention(percentile=percent)))
    for name, custom in settings.conventions.items():
        subject = f"surface.conventions.{name}"
        if name in presets:
            problems.append(Problem(subject, "is a built-in name", "choose another."))
        elif custom.base not in presets:
            remedy = f"use one of {', '.join(presets)}."
            problems.append(Problem(f"{subject}.base", f"'{custom.base}' is no distance", remedy))
        else:
            changes = custom.changes()
            presets[name] = SurfacePreset(presets[custom.base].convention.but(**changes))
    refuse(problems)
    return presets
