"""The conventions for objects: each a way of matching and a statistic of the matches."""

import fnmatch
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from ioulab.config.detection import CustomMatching, Detection, Integration, Statistic, WithoutTruth
from ioulab.conventions.detection.polygon_presets import polygon_axes, polygon_headline
from ioulab.counting.matching.axes import Matching
from ioulab.errors import Problem, input_error, refuse


@dataclass(frozen=True)
class ObjectConvention:
    matching: Matching
    statistic: Statistic = "ap"
    integration: Integration = "101-point"
    at: float | None = None  # one of the matching's thresholds, in place of the mean over all
    among: str | None = None  # a kind of class, such as "things" or "rare", to average over
    tool: str | None = None
    without_truth: WithoutTruth = "skip"

    @property
    def scores_every_class(self) -> bool:
        return self.statistic == "ap" and self.without_truth != "skip"

    @property
    def thresholds(self) -> tuple[float, ...]:
        return self.matching.thresholds if self.at is None else (self.at,)

    @property
    def levels(self) -> list[int]:
        """The positions of its thresholds among those of its matching."""
        return [self.matching.thresholds.index(threshold) for threshold in self.thresholds]

    @property
    def axes(self) -> dict[str, Any]:
        """The value on each axis, named as in the config."""
        names = ("thresholds", "statistic", "integration", "among", "without_truth")
        return asdict(self.matching) | {name: getattr(self, name) for name in names}

    def changed(self, **axes: Any) -> "ObjectConvention":
        """The convention with other values on any of its own axes or its matching's."""
        of_matching = {f.name: axes.pop(f.name) for f in fields(Matching) if f.name in axes}
        if "thresholds" in of_matching:
            axes["at"] = None
        return replace(self, matching=replace(self.matching, **of_matching), **axes)


@dataclass(frozen=True)
class Traits:
    """What decides which conventions can score a dataset."""

    task: str
    in_pixels: bool = True  # False for places on a map, or fractions of images of unknown size
    has_boundaries: bool = False
    has_scores: bool = True
    is_federated: bool = False  # the truth lists each image's absent classes, as LVIS does
    kinds: Collection[str] = ()  # the kinds of class that the truth tells apart
    truth_format: str = ""
    has_one_class: bool = True


TEN_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
SIZES = {"small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}

_COCO = ObjectConvention(Matching(TEN_THRESHOLDS, limit=100), tool="pycocotools 2.0.11")
# torchmetrics gives pycocotools thresholds and recalls in single precision, so an overlap or a
# recall of exactly 0.6 falls short of them.
_TORCHMETRICS = _COCO.changed(
    thresholds=tuple(np.array(TEN_THRESHOLDS, np.float32).tolist()),
    integration="101-point-float32",
    tool="torchmetrics 1.9.0",
)
_OF_TORCHMETRICS = {
    "torchmetrics-map": _TORCHMETRICS,
    "torchmetrics-map50": _TORCHMETRICS.changed(at=0.5),
    "torchmetrics-map75": _TORCHMETRICS.changed(at=0.75),
}
_LVIS = _COCO.changed(
    crowd="count", difficult="ignore", limit=300, limit_per="image", federated=True,
    tool="lvis 0.5.3",
)  # fmt: skip
_VOC = ObjectConvention(
    Matching((0.5,), rule="voc", equal_overlaps="first", crowd="ignore", difficult="ignore"),
    integration="all-point",
    tool="VOCdevkit 89f2ff3",
)
_DETECTRON2 = _VOC.changed(extra_pixel=True, strict=True, tool="detectron2 02b5c4e2")
_OPEN_IMAGES = _VOC.changed(difficult="count", tool="TensorFlow Object Detection API 2.8.0")
_OF_BOX_PROGRAMS = {
    "vocdevkit-ap": _VOC.changed(extra_pixel=True, without_truth="nan-if-detected"),
    "detectron2-voc2007-ap": _DETECTRON2.changed(integration="11-point", without_truth="zero"),
    "detectron2-voc2012-ap": _DETECTRON2.changed(without_truth="nan-if-detected"),
    "open-images-ap": _OPEN_IMAGES.changed(crowd="group", federated=True),
    "open-images-v2-ap": _OPEN_IMAGES.changed(crowd="optional-group"),
}
# Ultralytics keeps the scores above 0.001, which it compares in single precision.
_ABOVE_A_THOUSANDTH = math.nextafter(float(np.float32(0.001)), 1)
_ULTRALYTICS = ObjectConvention(
    Matching(
        TEN_THRESHOLDS, crowd="drop", limit=300, limit_per="image", min_score=_ABOVE_A_THOUSANDTH
    ),
    integration="trapezoid",
)
_LATEST_ULTRALYTICS = _ULTRALYTICS.changed(
    equal_overlaps="first", tool="Ultralytics 8.4.176 to 8.4.190"
)
# Each is named after the first release of its range.
_ULTRALYTICS_VERSIONS = {
    "8.3": _ULTRALYTICS.changed(
        rule="voc", integration="trapezoid-ramp", tool="Ultralytics 8.3.0 to 8.4.36"
    ),
    "8.4.37": _ULTRALYTICS.changed(rule="voc", tool="Ultralytics 8.4.37 to 8.4.175"),
    "8.4.176": _LATEST_ULTRALYTICS,
    "8.4": _LATEST_ULTRALYTICS,  # the older name, which configs and baselines may use
}
_PANOPTIC = ObjectConvention(
    Matching((0.5,), strict=True, rule="optimal", crowd="excuse"), "pq", tool="panopticapi 7bb4655"
)
_CELLS = ObjectConvention(
    Matching(TEN_THRESHOLDS, crowd="excuse"), "cell-ap", tool="Cellpose 4.2.1.1"
)
_OF_INSTANCE_MAPS = {
    "aji": _PANOPTIC.changed(
        statistic="aji", thresholds=(0.0,), rule="best-for-truth", tool="HoVer-Net 67e2ce5"
    ),
    "cell-ap": _CELLS,
    "cell-ap50": _CELLS.changed(at=0.5),
    "cell-ap75": _CELLS.changed(at=0.75),
    "cell-accuracy": _CELLS.changed(statistic="cell-accuracy", at=0.5, tool="StarDist 0.9.2"),
}
# Configs that are older than these names may use them, so a custom convention may replace one.
_REPLACEABLE = {
    *_OF_INSTANCE_MAPS,
    *_OF_BOX_PROGRAMS,
    *_OF_TORCHMETRICS,
    *(f"ultralytics-{release}-ap{at}" for release in ("8.4.37", "8.4.176") for at in ("", "50")),
}
# These are a mean over the thresholds of their matching, or take one of them.
_BY_THRESHOLD = ("ap", "recall", "cell-ap", "cell-accuracy")
_BOUNDARY = {"overlap": "boundary", "tool": "boundary-iou-api 37d2558"}

_Named = Iterator[tuple[str, ObjectConvention]]


def conventions_for(traits: Traits, settings: Detection) -> dict[str, ObjectConvention]:
    """The presets of a task and then the user's own conventions, the usual headline first."""
    ranked = dict(_ranked(traits, settings))
    unranked = dict(_unranked(traits, settings))
    # A panoptic prediction has no scores to rank, but its AP can still be a base.
    presets = unranked if traits.task == "panoptic" else ranked | unranked
    if traits.task == "instances" and not traits.has_scores:
        presets = unranked | ranked | _OF_INSTANCE_MAPS
    if traits.task == "polygons":
        presets = _of_polygons(presets, traits, settings)
        ranked = unranked = {}
    custom, problems = {}, []
    for name, given in settings.conventions.items():
        custom[name], fault = _customised(name, given, ranked | unranked | presets, traits)
        if fault:
            problems.append(Problem(f"detection.conventions.{name}", *fault))
    refuse(problems)
    return (_chosen(presets, settings.presets, traits) if settings.presets else presets) | custom


def _chosen(
    presets: Mapping[str, ObjectConvention], patterns: Collection[str], traits: Traits
) -> dict[str, ObjectConvention]:
    """The usual headline always stays, with its AP50, since curves and pictures are of those."""
    headline = next(name for name, preset in presets.items() if not why_not(preset, traits))
    names = {headline, f"{headline}50"}
    for pattern in patterns:
        if not (found := fnmatch.filter(presets, pattern)):
            raise input_error("detection.presets", *_no_such_preset(pattern, presets, traits))
        names.update(found)
    return {name: preset for name, preset in presets.items() if name in names}


def why_not(convention: ObjectConvention, traits: Traits) -> str | None:
    """Why a convention cannot score such a dataset, if it cannot."""
    matching = convention.matching
    if matching.federated and not traits.is_federated:
        return "the truth does not list each image's absent classes, as LVIS does"
    if matching.overlap == "boundary" and not traits.has_boundaries:
        return "boundaries were not asked for; add --boundary"
    is_ranked = convention.statistic == "ap" or matching.limit is not None
    if traits.task == "polygons" and is_ranked and not traits.has_scores:
        return "the predictions have no scores to rank"
    if matching.credit == "tiou" and not traits.has_one_class:
        return "TIoU is defined for one class; --binary makes all classes one"
    needs_pixels = (
        matching.extra_pixel
        or matching.area_range
        or matching.min_area
        or matching.overlap == "diou"
        or convention.statistic in ("pooled-iou", "aji")
    )
    if needs_pixels and not traits.in_pixels:
        if traits.task == "polygons":
            return "it needs coordinates in pixels; for fractions of images, give --image-sizes"
        return "it needs boxes in pixels; give --image-sizes"
    return None


def matchings_of(conventions: Mapping[str, ObjectConvention], traits: Traits) -> list[Matching]:
    """The distinct matchings that scoring these conventions needs."""
    usable = (c.matching for c in conventions.values() if not why_not(c, traits))
    return list(dict.fromkeys(usable))


def _ranked(traits: Traits, settings: Detection) -> _Named:
    coco = _COCO.changed(limit=max(settings.max_detections))
    voc = _VOC.changed(extra_pixel=traits.task == "boxes")
    vocs = {
        "voc2007-ap": voc.changed(integration="11-point", tool="VOCdevkit 2007 a688d97"),
        "voc2012-ap": voc,
    }
    if traits.task == "boxes" and settings.image_labels:
        yield "open-images-ap", _OF_BOX_PROGRAMS["open-images-ap"]
    elif traits.is_federated:
        yield from _by_threshold_and_size("lvis", _LVIS)
        yield from _by_kind("lvis-ap", _LVIS, traits, "rare", "common", "frequent")
        yield "lvis-ar300", _LVIS.changed(statistic="recall")
        yield from _by_size("lvis-ar", _LVIS.changed(statistic="recall"))
    yield from _by_threshold_and_size("coco", coco)
    for limit in sorted(settings.max_detections):
        yield f"coco-ar{limit}", coco.changed(statistic="recall", limit=limit)
    yield from _by_size("coco-ar", coco.changed(statistic="recall"))
    if traits.task == "boxes":
        yield "coco-ap-giou", coco.changed(overlap="giou", tool=None)
    else:
        yield "boundary-ap", coco.changed(**_BOUNDARY, difficult="ignore")
    yield from vocs.items()
    for threshold in settings.iou_thresholds:
        for name, base in {"coco-ap": coco, **vocs}.items():
            if name != "coco-ap" or threshold not in (0.5, 0.75):
                yield f"{name}{threshold * 100:g}", base.changed(thresholds=(threshold,))
    if traits.task == "boxes":
        yield from _OF_BOX_PROGRAMS.items()
    for version, ultralytics in _ULTRALYTICS_VERSIONS.items():
        yield f"ultralytics-{version}-ap", ultralytics
        yield f"ultralytics-{version}-ap50", ultralytics.changed(at=0.5)
    if traits.task != "polygons":
        # With masks, torchmetrics never passes on an image that has no true object.
        for name, preset in _OF_TORCHMETRICS.items():
            yield (
                name,
                preset.changed(
                    skips_empty_images=traits.task != "boxes", limit=coco.matching.limit
                ),
            )
    yield "lvis-ap", _LVIS


def _unranked(traits: Traits, settings: Detection) -> _Named:
    panoptic = _PANOPTIC.changed(min_score=settings.min_score)
    if traits.task != "boxes":
        for statistic in ("pq", "sq", "rq"):
            yield statistic, panoptic.changed(statistic=statistic)
        yield from _by_kind("pq", panoptic, traits, "things", "stuff")
        yield "boundary-pq", panoptic.changed(**_BOUNDARY)
    for statistic in ("object-iou", "pooled-iou"):
        yield statistic, panoptic.changed(statistic=statistic, thresholds=(0.0,), tool=None)


def _of_polygons(
    of_masks: Mapping[str, ObjectConvention], traits: Traits, settings: Detection
) -> dict[str, ObjectConvention]:
    """Of the presets for masks, those of COCO and the plain IoUs mean the same for polygons."""
    base = ObjectConvention(Matching((), difficult="ignore"))
    presets = {name: base.changed(**axes) for name, axes in polygon_axes(settings)}
    for name, convention in of_masks.items():
        if name.startswith("coco-") or name in ("object-iou", "pooled-iou"):
            presets[name] = convention
    headline = polygon_headline(
        traits.truth_format, has_scores=traits.has_scores, in_pixels=traits.in_pixels
    )
    return {headline: presets[headline], **presets}


def _by_threshold_and_size(family: str, base: ObjectConvention) -> _Named:
    yield f"{family}-ap", base
    yield f"{family}-ap50", base.changed(at=0.5)
    yield f"{family}-ap75", base.changed(at=0.75)
    yield from _by_size(f"{family}-ap", base)


def _by_size(name: str, base: ObjectConvention) -> _Named:
    return ((f"{name}-{size}", base.changed(area_range=areas)) for size, areas in SIZES.items())


def _by_kind(name: str, base: ObjectConvention, traits: Traits, *kinds: str) -> _Named:
    return ((f"{name}-{k}", base.changed(among=k)) for k in kinds if k in traits.kinds)


def _customised(
    name: str, given: CustomMatching, presets: Mapping[str, ObjectConvention], traits: Traits
) -> tuple[ObjectConvention, tuple[str, str] | None]:
    """The user's convention, and the cause and remedy of anything wrong with it."""
    if name in presets and name not in _REPLACEABLE:
        return _COCO, ("is the name of a preset", "choose another name.")
    if given.base not in presets:
        cause, remedy = _no_such_preset(given.base, presets, traits)
        return _COCO, (f"its base {cause}", remedy)
    axes = given.model_dump(exclude={"base"}, exclude_none=True)
    if axes.get("limit") == "none":
        axes["limit"] = None
    convention = presets[given.base].changed(**axes, tool=None)
    if convention.at is not None and _takes_one_threshold(convention):
        convention = convention.changed(thresholds=convention.thresholds)
    return convention, contradiction(convention, traits.task)


def _no_such_preset(name: str, presets: Collection[str], traits: Traits) -> tuple[str, str]:
    """The cause and the remedy."""
    near = ", ".join(get_close_matches(name, presets, cutoff=0.0))
    return f"'{name}' is not a preset of the task {traits.task}", f"name one such as {near}."


def _takes_one_threshold(convention: ObjectConvention) -> bool:
    return convention.statistic not in _BY_THRESHOLD or convention.matching.credit != "match"


def contradiction(convention: ObjectConvention, task: str) -> tuple[str, str] | None:
    """The cause and remedy, if a convention's axes make no sense together or for the task."""
    matching = convention.matching
    if task != "boxes" and (matching.extra_pixel or matching.overlap in ("giou", "diou")):
        return "GIoU, DIoU and the extra pixel apply to boxes", "use the task boxes."
    if task in ("boxes", "polygons") and matching.overlap == "boundary":
        return "Boundary IoU applies to masks", "use the task instances or panoptic."
    if matching.credit == "tiou" and task != "polygons":
        return "TIoU applies to polygons", "use the task polygons."
    if matching.credit != "match" and convention.statistic not in ("precision", "recall", "f1"):
        return f"{convention.statistic} counts every match as 1", "set credit to match."
    if _takes_one_threshold(convention) and len(matching.thresholds) > 1:
        return f"{convention.statistic} takes one threshold", "set thresholds to one number."
    if convention.statistic == "aji" and (matching.overlap != "iou" or matching.extra_pixel):
        return "aji takes plain IoU", "set overlap to iou, and extra_pixel to false."
    if convention.statistic == "pooled-iou" and matching.extra_pixel:
        return "pooled-iou does not take the extra pixel", "set extra_pixel to false."
    if matching.area_range and not 0 <= matching.area_range[0] <= matching.area_range[1]:
        return "its area range is empty or negative", "give [least, greatest]."
    return None
