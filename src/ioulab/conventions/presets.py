"""The named conventions for label maps, each a row of values along the axes."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ioulab.config.conventions import Convention, CustomConvention
from ioulab.conventions._wording import formula
from ioulab.errors import Problem, refuse
from ioulab.measures import BY_SUPPORT
from ioulab.scales import Description


@dataclass(frozen=True)
class Preset:
    convention: Convention
    summary: str
    tool: str | None = None
    is_convention: bool = True
    binary_only: bool = False

    def description(self) -> Description:
        axes = self.convention.model_dump(mode="json")
        return Description(
            self.summary,
            formula(self.convention),
            axes,
            self.tool,
            self.is_convention,
            BY_SUPPORT[self.convention.support].scale,
            "Dice" if (axes["measure"], axes["support"]) == ("dice", "mask") else None,
        )


def _row(summary: str, tool: str | None = None, binary_only: bool = False, **axes: Any) -> Preset:
    return Preset(Convention(**axes), summary, tool, binary_only=binary_only)


def _figure(summary: str, tool: str | None = None, **axes: Any) -> Preset:
    return Preset(Convention(**axes), summary, tool, is_convention=False)


_POOLED = "the mean over classes of IoU from pixel counts pooled over the dataset"
_MICRO = "one IoU from pixel counts pooled over all images and classes"
_PER_IMAGE = "the mean over images of each image's mean IoU over classes"
_PER_CLASS = "the mean over classes of each class's mean IoU over images"
_PER_OBJECT = "the mean over classes of the mean IoU of each class's objects"
_WEIGHTED = "the mean of pooled class IoUs, each weighted by its class's truth pixels"
_RESCALED = "pooled IoU, each instance rescaled to its class's mean size"
_ONLY_TRUE = ", counting a class only where it is in the truth"

DAVIS_TOOL = "davis2017-evaluation ac7c43f"
_CITYSCAPES = "cityscapesScripts 2.3.0"
_DETECTRON = "detectron2 02b5c4e2"
_MONAI = "MONAI 1.6.2"
_NNUNET = "nnU-Net 2.8.1"
_SKLEARN = "scikit-learn 1.9.1"
_SMP = "segmentation-models-pytorch 0.6.0"
_TORCHMETRICS = "torchmetrics 1.9.0"
_WANG = "JDTLosses 68ce8ac"
_WANG_RELEASE = "JDTLosses af6c1f6"

_NO_STRAYS: dict[str, Any] = {"stray_truth": "error", "stray_prediction": "error"}
_DROP_STRAYS: dict[str, Any] = {"stray_truth": "drop", "stray_prediction": "drop"}
_KEEP: dict[str, Any] = {"ignored_class": "keep"}
_CITY: dict[str, Any] = {"tool": _CITYSCAPES, "stray_truth": "error"}
_TORCH: dict[str, Any] = {"tool": _TORCHMETRICS, **_NO_STRAYS}
_SMP_AXES: dict[str, Any] = {"tool": _SMP, "ignored_class": "error"}
_FINE: dict[str, Any] = {
    "stray_truth": "clamp",
    "stray_prediction": "error",
    "samples": "labelled",
    **_KEEP,
}
_REFERRING: dict[str, Any] = {"binary_only": True, "background": "exclude"}
_TRACKS: dict[str, Any] = {
    "order": "track",
    "samples": "inner",
    "tracks": "first-frame",
    "absent": 1,
    "background": "exclude",
    "void_truth": "background",
}

_GENERAL = {
    "dataset": _row(_POOLED),
    "micro": _row(_MICRO, order="micro"),
    "per-image": _row(_PER_IMAGE, order="image"),
    "per-class": _row(_PER_CLASS, order="class"),
    "per-group": _row("the mean over groups of each group's pooled mean IoU", order="group"),
    "frequency-weighted": _row(_WEIGHTED, weights="truth"),
    "foreground-dataset": _row(f"{_POOLED}, leaving out the background", background="exclude"),
    "foreground-per-image": _row(
        f"{_PER_IMAGE}, leaving out the background", order="image", background="exclude"
    ),
    "per-image-worst-5": _row(
        f"{_PER_IMAGE}, over only the worst 5% of images", order="image", tail=5
    ),
    "per-class-worst-5": _row(
        f"{_PER_CLASS}, over only the worst 5% of each class's images", order="class", tail=5
    ),
    "per-instance": _row(_PER_OBJECT, order="instance"),
    "regions": _row(
        "the mean over label regions of IoU from pooled pixel counts", labels="regions"
    ),
    "boundary": _row(
        "the mean over classes of the pooled IoU of the bands just inside each mask's contour",
        support="boundary",
    ),
    "trimap": _row(
        "the mean over classes of the pooled IoU within a band around the truth's contour",
        support="trimap",
    ),
    "pixiou-reconstructed": _row(
        "pooled IoU less a penalty for how far the wrong pixels lie, averaged over classes "
        "(a reconstruction of PixIoU, not comparable with its paper)",
        support="distance-weighted",
        predicted_only="skip",
    ),
}

_TOOLS = {
    "mmseg": _row(_POOLED, "mmsegmentation 1.2.2", **_KEEP),
    "hf-evaluate": _row(_POOLED, "Hugging Face evaluate a7dd338", **_KEEP),
    "cityscapes": _row(_POOLED, **_CITY),
    "cityscapes-category": _row(
        "the mean over categories of IoU from pooled pixel counts", labels="categories", **_CITY
    ),
    "cityscapes-iiou": _row(
        f"the mean over classes with instances of {_RESCALED}",
        support="instance-weighted",
        **_CITY,
    ),
    "cityscapes-category-iiou": _row(
        f"the mean over categories with instances of {_RESCALED}",
        support="instance-weighted",
        labels="categories",
        **_CITY,
    ),
    "voc": _row(
        f"{_POOLED}, undefined if a class is absent",
        "VOCdevkit 89f2ff3",
        absent="nan",
        **_NO_STRAYS,
    ),
    "ade20k": _row(f"{_POOLED}, an absent class scoring 0", "sceneparsing e202229", absent=0),
    "detectron2": _row(_POOLED + _ONLY_TRUE, _DETECTRON, predicted_only="skip", **_NO_STRAYS),
    "detectron2-fwiou": _row(
        _WEIGHTED, _DETECTRON, predicted_only="skip", weights="truth", **_NO_STRAYS
    ),
    "keras": _row(
        f"{_POOLED}, dropping pixels that have no valid prediction",
        "Keras 3.16.0",
        union_epsilon=1e-7,
        count_epsilon=1e-7,
        nothing_left=0,
        **_DROP_STRAYS,
        **_KEEP,
    ),
    "ultralytics": _row(
        f"{_POOLED}{_ONLY_TRUE} and dropping pixels that have no valid prediction",
        "Ultralytics 8.4.190",
        predicted_only="skip",
        nothing_left=0,
        **_DROP_STRAYS,
    ),
    "torchmetrics-jaccard": _row(_POOLED, **_TORCH),
    "torchmetrics-jaccard-weighted": _row(_WEIGHTED, weights="truth", absent=0, **_TORCH),
    "torchmetrics-jaccard-micro": _row(_MICRO, order="micro", absent=0, **_TORCH),
    "torchmetrics-meaniou": _row(
        "one mean of the IoUs of every class in every image", order="flat", **_TORCH, **_KEEP
    ),
    "torchmetrics-meaniou-per-class": _row(
        f"{_PER_CLASS}, leaving out the classes that the tool marks -1",
        order="class",
        **_TORCH,
        **_KEEP,
    ),
    "torchmetrics-meaniou-functional": _row(
        f"{_PER_IMAGE}, undefined if an image is empty",
        order="image",
        empty="nan",
        **_TORCH,
        **_KEEP,
    ),
    "sklearn-macro": _row(
        f"{_POOLED}, with every class listed in `labels`, so that an absent one scores 0",
        _SKLEARN,
        absent=0,
        **_KEEP,
    ),
    "sklearn-macro-default-labels": _row(
        f"{_POOLED}, every value seen being a class",
        _SKLEARN,
        stray_truth="class",
        stray_prediction="class",
        **_KEEP,
    ),
    "sklearn-weighted": _row(
        _WEIGHTED, _SKLEARN, weights="truth", absent=0, nothing_left=0, **_KEEP
    ),
    "sklearn-micro": _row(_MICRO, _SKLEARN, order="micro", absent=0, **_KEEP),
    "smp-micro": _row(_MICRO, order="micro", absent="nan", **_SMP_AXES),
    "smp-macro": _row(f"{_POOLED}, an absent class scoring 1", absent=1, **_SMP_AXES),
    "smp-weighted": _row(
        "the mean of pooled class IoUs under supplied weights, an absent class scoring 1",
        absent=1,
        weights="supplied",
        **_SMP_AXES,
    ),
    "smp-micro-imagewise": _row(
        "the mean over images of one IoU from each image's counts of all classes",
        order="image-micro",
        absent=1,
        **_SMP_AXES,
    ),
    "smp-macro-imagewise": _row(
        f"{_PER_CLASS}, scoring 1 wherever a class is absent", order="class", absent=1, **_SMP_AXES
    ),
    "monai": _row(
        _PER_IMAGE + _ONLY_TRUE,
        _MONAI,
        order="image",
        predicted_only="skip",
        nothing_left=0,
        **_KEEP,
    ),
    "monai-keep-empty": _row(
        f"{_PER_IMAGE}, scoring 1 wherever a class is absent",
        _MONAI,
        order="image",
        absent=1,
        **_KEEP,
    ),
    "nnunet": _row(
        f"{_PER_CLASS}, leaving out the background",
        _NNUNET,
        order="class",
        background="exclude",
        empty="nan",
    ),
    "nnunet-regions": _row(
        "the mean over label regions of each region's mean IoU over images",
        _NNUNET,
        order="class",
        labels="regions",
        empty="nan",
    ),
    "davis": _row(
        "the mean over all sequences' objects of each object's mean IoU over frames, without the "
        "first and last frame, an object that is rightly missing scoring 1",
        DAVIS_TOOL,
        **_TRACKS,
    ),
    "wang-dataset": _row(
        f"{_POOLED}, undefined if a class is absent", _WANG, absent="nan", **_FINE
    ),
}


def _with_tails(name: str, summary: str, things: str, tool: str, **axes: Any) -> dict[str, Preset]:
    axes |= {"predicted_only": "skip", **_FINE}
    return {
        name: _row(summary, tool, **axes),
        f"{name}-worst-5": _row(
            f"{summary}, over only the worst 5% of {things}", tool, tail=5, **axes
        ),
        f"{name}-qbar": _row(
            f"{summary}, averaged over the worst 10%, 20%, ..., 100% of {things}",
            tool,
            tail=range(10, 101, 10),
            **axes,
        ),
    }


_FINE_GRAINED = {
    **_with_tails("wang-image", _PER_IMAGE + _ONLY_TRUE, "images", _WANG, order="image"),
    **_with_tails(
        "wang-class",
        _PER_CLASS + _ONLY_TRUE,
        "each class's images",
        _WANG,
        order="class",
        empty="nan",
    ),
    **_with_tails(
        "wang-instance", _PER_OBJECT, "each class's objects", _WANG_RELEASE, order="instance"
    ),
}

_FOREGROUND = "the foreground's IoU from pixel counts pooled over the dataset"
_FOREGROUND_MEAN = "the mean over images of the foreground's IoU, an empty pair scoring"
_BINARY = {
    "wang-image-binary": _row(
        f"{_FOREGROUND_MEAN} 1", _WANG, order="image", absent=1, **_FINE, **_REFERRING
    ),
    "lavt-oiou": _row(_FOREGROUND, "LAVT-RIS 066bcf2", absent="nan", **_REFERRING),
    "lavt-miou": _row(
        f"{_FOREGROUND_MEAN} 0", "LAVT-RIS 066bcf2", order="image", absent=0, **_REFERRING
    ),
    "lisa-ciou": _row(_FOREGROUND, "LISA 3cb2d43", absent=0, union_epsilon=1e-10, **_REFERRING),
    "lisa-giou": _row(
        f"{_FOREGROUND_MEAN} 1",
        "LISA 3cb2d43",
        order="image",
        absent=1,
        union_epsilon=1e-5,
        count_epsilon=1e-5,
        **_REFERRING,
    ),
}

_FIGURES = {
    "dice": _figure("the mean over classes of Dice from pooled pixel counts", measure="dice"),
    "pixel-accuracy": _figure(
        "the share of labelled pixels that are predicted rightly",
        order="micro",
        measure="recall",
        exclude=(),
    ),
    "mean-accuracy": _figure(
        "the mean over classes of the share of truth pixels found", measure="recall"
    ),
    "foreground-dice": _figure(
        "pooled Dice, averaged over the classes other than the background",
        measure="dice",
        background="exclude",
    ),
    "dice-per-image": _figure(
        "the mean over images of each image's mean Dice over classes", measure="dice", order="image"
    ),
}

_DICE: dict[str, Any] = {"measure": "dice", "background": "exclude"}
_DICE_PER_CASE = "the mean over cases of each case's mean Dice over foreground classes"
_DICE_PER_CLASS = "the mean over foreground classes of each class's mean Dice over cases"
_CONTOUR: dict[str, Any] = {"measure": "dice", "support": "contour"}
_PASSING = "the mean over DAVIS's objects of the share of frames whose {} is above 0.5"
_UNSUPERVISED = _TRACKS | {"samples": "all", "tracks": "matched", "void_truth": "drop"}
UNSUPERVISED_TASK = ", in the unsupervised task"

# Configs that are older than these names may use them, so a custom convention may replace one.
_REPLACEABLE = {
    "mean-precision": _figure(
        "the mean over classes of the share of predicted pixels that are right", measure="precision"
    ),
    "dice-per-case": _figure(_DICE_PER_CASE, order="image", **_DICE),
    "dice-per-case-in-truth": _figure(
        _DICE_PER_CASE + _ONLY_TRUE, order="image", predicted_only="skip", **_DICE
    ),
    "dice-per-class": _figure(_DICE_PER_CLASS, order="class", **_DICE),
    "dice-per-class-in-truth": _figure(
        _DICE_PER_CLASS + _ONLY_TRUE, order="class", predicted_only="skip", **_DICE
    ),
    "dice-empty-1": _figure(
        f"{_DICE_PER_CLASS}, empty against empty scoring 1", order="class", absent=1, **_DICE
    ),
    "dice-empty-0": _figure(
        f"{_DICE_PER_CLASS}, empty against empty scoring 0", order="class", absent=0, **_DICE
    ),
    "dice-regions": _figure(
        "the mean over label regions of each region's mean Dice over cases, empty against empty "
        "scoring 1",
        measure="dice",
        labels="regions",
        order="class",
        absent=1,
    ),
    "davis-recall": _figure(_PASSING.format("J"), DAVIS_TOOL, pass_mark=0.5, **_TRACKS),
    "davis-f": _figure(
        "DAVIS's contour accuracy F, averaged as its J is", DAVIS_TOOL, **_CONTOUR, **_TRACKS
    ),
    "davis-f-recall": _figure(
        _PASSING.format("F"), DAVIS_TOOL, pass_mark=0.5, **_CONTOUR, **_TRACKS
    ),
    "davis-unsupervised": _figure(
        "DAVIS's J over all frames, each object being matched with one of its video's proposals",
        DAVIS_TOOL,
        **_UNSUPERVISED,
    ),
    "davis-unsupervised-recall": _figure(
        _PASSING.format("J") + UNSUPERVISED_TASK, DAVIS_TOOL, pass_mark=0.5, **_UNSUPERVISED
    ),
    "davis-unsupervised-f": _figure(
        f"DAVIS's contour accuracy F{UNSUPERVISED_TASK}", DAVIS_TOOL, **_CONTOUR, **_UNSUPERVISED
    ),
    "davis-unsupervised-f-recall": _figure(
        _PASSING.format("F") + UNSUPERVISED_TASK,
        DAVIS_TOOL,
        pass_mark=0.5,
        **_CONTOUR,
        **_UNSUPERVISED,
    ),
    "detectron2-boundary": _row(
        "the mean over classes of what detectron2 calls Boundary IoU, which scores the differences "
        "between neighbouring labels as if they were classes",
        _DETECTRON,
        support="label-difference",
        **_NO_STRAYS,
        **_KEEP,
    ),
}

_RESERVED = _GENERAL | _TOOLS | _FINE_GRAINED | _BINARY | _FIGURES
PRESETS: Mapping[str, Preset] = _RESERVED | _REPLACEABLE


def unknown_name(subject: str, name: str, known: Mapping[str, Any]) -> Problem:
    nearest = difflib.get_close_matches(name.lower(), known, n=3, cutoff=0.5)
    hint = f"try {' or '.join(nearest)}; " if nearest else ""
    return Problem(
        subject, f"there is no convention '{name}'", f"{hint}`ioulab conventions` lists them all."
    )


def with_custom(custom: Mapping[str, CustomConvention]) -> dict[str, Preset]:
    """The presets and the user's own conventions, each of which may build on an earlier one."""
    presets, problems = dict(PRESETS), []
    for name, given in custom.items():
        if name in _RESERVED:
            problems.append(Problem(f"conventions.{name}", "is a built-in name", "choose another."))
        elif given.base not in presets:
            problems.append(unknown_name(f"conventions.{name}.base", given.base, presets))
        else:
            base, changes = presets[given.base], sorted(given.model_dump(mode="json").items())
            said = ", ".join(f"{axis} = {value}" for axis, value in changes if axis != "base")
            summary = f"that of the {given.base} convention" + (f" with {said}" if said else "")
            convention = base.convention.but(**given.changes())
            presets[name] = Preset(convention, summary, binary_only=base.binary_only)
    refuse(problems)
    return presets
