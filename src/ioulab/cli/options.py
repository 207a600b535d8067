"""Options that mean the same in every command that reads data."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from ioulab.errors import input_error


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Truth = Annotated[
    str, typer.Argument(metavar="TRUTH", help="The ground truth: a folder, archive or file.")
]
Predictions = Annotated[
    list[str],
    typer.Argument(metavar="PRED...", help="Each model's predictions: PATH or NAME=PATH."),
]
Classes = Annotated[
    str | None,
    _option(
        "--classes",
        "N|FILE|PRESET",
        "Their number, a table, or cityscapes, voc, ade20k, camvid or loveda.",
    ),
]
Binary = Annotated[bool, _option("--binary", None, "0 is background, all else foreground.")]
Ignore = Annotated[
    list[str] | None, _option("--ignore", "VALUE", "Void: pixels with this truth do not count.")
]
Exclude = Annotated[
    list[str] | None, _option("--exclude", "CLASS", "Leave a class out of the mean only.")
]
AllowStrays = Annotated[
    bool, _option("--allow-strays", None, "Score undeclared values by each convention's rule.")
]
TruthMap = Annotated[
    str | None,
    _option("--truth-map", "MAP", "label-ids, train-ids, reduce-zero, or pairs as in 255:1,2:0."),
]
PredictionMap = Annotated[
    str | None, _option("--prediction-map", "MAP", "The same for the predictions.")
]
Group = Annotated[
    str | None, _option("--group", "REGEX", "Finds a sample's group, such as its video, in its id.")
]
Manifest = Annotated[
    str | None, _option("--manifest", "FILE", "A table of ids with their groups and slices.")
]
Encoding = Annotated[
    str | None, _option("--encoding", "NAME", "Of text files that are not Unicode, such as cp1251.")
]
Missing = Annotated[
    str | None,
    _option("--missing", "error|empty|skip|worst", "What a truth with no prediction gets."),
]
Resize = Annotated[
    str | None, _option("--resize", "nearest", "Resize each prediction to its truth.")
]
Align = Annotated[
    str | None, _option("--align", "truth", "Reproject each predicted map onto its truth's grid.")
]
Burn = Annotated[
    str | None, _option("--burn", "centre|all-touched", "Which pixels a true polygon takes.")
]
Task = Annotated[
    str | None,
    _option("--task", "TASK", "semantic (the default), boxes, polygons, instances or panoptic."),
]
Threshold = Annotated[
    float | None, _option("--threshold", "T", "Predicted values above this are foreground.")
]
TruthThreshold = Annotated[
    float | None, _option("--truth-threshold", "T", "The same for the truth, as in JPEG masks.")
]
Channels = Annotated[
    str | None,
    _option(
        "--channels", "argmax|overlapping|colours|alpha|depth", "What predicted channels hold."
    ),
]
TruthChannels = Annotated[
    str | None, _option("--truth-channels", "KIND", "The same for the truth.")
]
Suffix = Annotated[
    str | None, _option("--suffix", "TEXT", "The end of each prediction's name, such as _pred.")
]
TruthSuffix = Annotated[str | None, _option("--truth-suffix", "TEXT", "The same for the truth.")]
BoxFormat = Annotated[
    str | None, _option("--box-format", "xyxy|xywh|cxcywh|yolo", "The boxes in text files.")
]
TruthBoxFormat = Annotated[
    str | None, _option("--truth-box-format", "FORMAT", "The truth's box format, if it differs.")
]
ScoreColumn = Annotated[
    str | None, _option("--score-column", "second|last", "Where a text line has its score.")
]
ImageSizes = Annotated[
    str | None, _option("--image-sizes", "WxH|PATH", "For relative boxes: a size, images or table.")
]
Subset = Annotated[
    str | None, _option("--subset", "NAME", "The part of a YOLO, VOC or CVAT truth, such as test.")
]
VocPixels = Annotated[
    str | None,
    _option("--voc-pixels", "zero-based|edges", "How to convert VOC's pixels, which count from 1."),
]
Components = Annotated[
    str | None,
    _option("--components", "truth|prediction|both", "Each connected region is an object."),
]
IdDivisor = Annotated[
    int | None, _option("--id-divisor", "N", "An instance id is class × N + instance.")
]
Assignments = Annotated[
    list[str] | None,
    _option(
        "--set",
        "KEY=VALUE",
        "Any other key of a dataset or the config, as in uncertainty.resamples=0, "
        "truth.prefix=gt_ or prediction.key=labels.",
    ),
]
Workers = Annotated[int | None, _option("--workers", "N", "Threads; one for each core by default.")]
Scheduler = Annotated[
    str | None, _option("--scheduler", "ADDRESS", "Use the workers of this Dask scheduler.")
]
Json = Annotated[bool, _option("--json", None, "Print JSON and nothing else on standard output.")]


_PLAIN_KEYS = (
    *("classes", "binary", "allow_strays", "group", "manifest", "missing", "resize", "task"),
    *("objects", "instances", "pixiou", "proposals", "errors", "images", "encoding"),
    *("align", "error_raster"),
    *("lesions", "spacing", "headline", "columns"),
)
_READING_KEYS = ("threshold", "channels", "suffix")
_DETECTION_KEYS = (
    *("box_format", "truth_box_format", "score_column", "id_divisor", "max_detections"),
    *("min_score", "area", "subset", "voc_pixels", "components"),
)


def dataset_settings(parameters: Mapping[str, Any], **others: Any) -> dict[str, Any]:
    """The settings that a command's parameters stand for, going by their names."""
    flag = parameters.get
    size = re.fullmatch(r"(\d+)[x×](\d+)", flag("image_sizes") or "")
    settings = given(
        **{key: flag(key) for key in _PLAIN_KEYS},
        **{key: listed(flag(key)) for key in ("ignore", "exclude")},
        **{key: _label_map(flag(key)) for key in ("truth_map", "prediction_map")},
        truth_options=given(
            **{key: flag(f"truth_{key}") for key in _READING_KEYS}, burn=flag("burn")
        ),
        prediction_options=given(**{key: flag(key) for key in _READING_KEYS}),
        boundary=given(width=flag("boundary_width")) or flag("boundary"),
        surface=given(tolerance=_label_map(flag("tolerance"))) or flag("surface"),
        ranking=listed(flag("rank_by")),
        detection=given(
            **{key: flag(key) for key in _DETECTION_KEYS},
            image_sizes=size.groups() if size else flag("image_sizes"),
            iou_thresholds=flag("iou_threshold"),
        ),
        **others,
    )
    return _assigned(settings, flag("assignments"))


def given(**settings: Any) -> dict[str, Any]:
    """The settings without those that the user left alone."""
    return {k: v for k, v in settings.items() if v is not None and v is not False and v != {}}


def listed(values: list[str] | None) -> list[str] | None:
    """Take `--ignore 0,255` as `--ignore 0 --ignore 255`."""
    return [item for value in values for item in value.split(",")] if values else None


def _label_map(text: str | None) -> Any:
    if text is None or not {":", "="} & set(text):
        return text
    entries = (entry.replace("=", ":").partition(":") for entry in text.strip("{} ").split(","))
    return {value.strip(): target.strip() for value, _, target in entries}


def named_models(arguments: list[str]) -> dict[str, Any]:
    from pathlib import Path

    from ioulab.api.arguments import name_paths

    def parse(argument: str) -> tuple[str | None, str]:
        name, equals, path = argument.partition("=")
        # Checkpoint folders are often called like epoch=3.
        is_named = equals and "://" not in name and not Path(argument).exists()
        return (name, path) if is_named else (None, argument)

    return name_paths([parse(argument) for argument in arguments])


def _assigned(settings: dict[str, Any], assignments: list[str] | None) -> dict[str, Any]:
    """The settings with each `--set` applied."""
    for assignment in assignments or ():
        import yaml

        key, equals, text = assignment.partition("=")
        *parents, last = key.strip().split(".")
        if parents and parents[0] in ("truth", "prediction"):
            parents[0] += "_options"
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            remedy = "write KEY=VALUE, with the value as in the config file."
            raise input_error(f"--set {assignment}", "cannot be applied", remedy)
        if not parents and last == "cluster" and isinstance(value, str):
            # The short form sets only its key, so that --set cluster.options=... can go with it.
            parents, last = ["cluster"], "address" if ":" in value else "kind"
        section = settings
        for parent in parents:
            if section.get(parent) is True:  # a flag such as --surface, which is now refined
                section[parent] = {}
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                cause = f"cannot be applied, since '{parent}' was already given as one value"
                remedy = f"give that value as --set {parent}.KEY=VALUE too."
                raise input_error(f"--set {assignment}", cause, remedy)
        section[last] = value
    return settings
