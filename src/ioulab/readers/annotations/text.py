"""One text file for each image, with lines of `class [score] four numbers`. YOLO is one kind."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.config.detection import BoxFormat
from ioulab.errors import Problem, input_error
from ioulab.geometry.polygon_arrays import of_rings
from ioulab.phrases import some_names
from ioulab.readers.annotations.format import (
    AnnotationFormat,
    Files,
    base_name,
    first_lines,
    no_masks_error,
)
from ioulab.readers.annotations.lines import Lines, read_lines, split_line
from ioulab.readers.annotations.model import (
    MAX_RELATIVE,
    Annotations,
    Category,
    Header,
    Image,
    Request,
    as_xywh,
    check_boxes,
    coded,
    corners_doubt,
    object_table,
    refuse_some,
)
from ioulab.readers.annotations.sizes import unannotated_note, with_picture_sizes
from ioulab.readers.annotations.yolo_dataset import (
    YoloDescription,
    backgrounds,
    describe,
    select,
)
from ioulab.readers.annotations.yolo_lines import YoloShapes, yolo_shapes
from ioulab.readers.files import SourceFile
from ioulab.readers.naming import files_by_id
from ioulab.readers.text import opening

_LAYOUT = "write each line as: class, then a score if it is a prediction, then four numbers."
_OTHER_TEXTS = re.compile(
    r"(classes|labels|names|notes|(readme|licen[cs]e).*"
    r"|(autosplit_)?(train|val|valid|test|trainval|test-dev)(20\d\d)?)\.txt"
)
_FORMATS = "xyxy (two corners), xywh (corner and size), cxcywh (centre and size) or yolo"
_LINES_TO_SNIFF = 20
_TOLERANCE = 0.01  # how far Ultralytics lets a label's values stray from 0 to 1


def label_files(files: Files, request: Request) -> Files:
    """The text files, less lists of classes or images."""
    if files[0].location == request.source.path:
        return files
    return [file for file in files if "/ImageSets/" not in f"/{file.name}" and not _is_list(file)]


def _is_list(file: SourceFile) -> bool:
    """An image may have the name of such a list, so the content decides."""
    if not _OTHER_TEXTS.fullmatch(base_name(file)):
        return False
    lines = [line for line in opening(file).splitlines() if line.strip()]
    return bool(lines) and all(len(split_line(line)[1]) < 4 for line in lines[:_LINES_TO_SNIFF])


def _holds_polygons(files: Files) -> bool:
    return any(len(split_line(line)[1]) > 5 for line in islice(first_lines(files), _LINES_TO_SNIFF))


def read_text_boxes(files: Files, beside: Files, request: Request) -> Annotations:
    description = describe(beside, request)
    selection = select(files, beside, description, request)
    by_id = files_by_id(selection.labels, request.source) if selection.labels else {}
    lines = read_lines(list(by_id.values()), _LAYOUT, request)
    kpt_shape = request.settings.kpt_shape or (description.kpt_shape if description else None)
    has_long_lines = any(len(values) > 5 for values in lines.values)
    shapes = yolo_shapes(lines, kpt_shape, request) if has_long_lines else None
    masks = _polygons(shapes, lines, request) if request.wants_masks else None
    polygons = _outlines(shapes) if shapes and request.wants_polygons else None
    values = _same_width(shapes.boxes if shapes else lines.values, lines, request)
    codes, categories = coded(lines.labels)
    listed = _listed_classes(description, categories, request)
    box_format, setting = ("yolo", None) if shapes else _box_format(values, bool(listed), request)
    scores, given = _split_scores(values, box_format, request, is_last=shapes is not None)
    boxes = as_xywh(given, box_format)
    check_boxes(
        boxes, lines.where, f"check that the boxes are {box_format}; else pass --box-format."
    )

    is_yolo_truth = box_format == "yolo" and request.is_truth
    empty = backgrounds(by_id, selection) if is_yolo_truth else []
    ids = sorted([*by_id, *empty], key=lambda stem: f"{stem}.txt") if empty else list(by_id)
    position = {sample_id: index for index, sample_id in enumerate(ids)}
    owners = np.array([position[sample_id] for sample_id in by_id], np.int64)[lines.owners]
    kept = _first_of_equals(lines, codes) if is_yolo_truth else np.arange(len(codes))
    images = [Image(sample_id) for sample_id in ids]
    notes = [note for part in (description, selection, shapes) if part for note in part.notes]
    if is_yolo_truth:
        notes += _yolo_notes(lines, kept, given, empty, request)
    else:
        notes += unannotated_note(images, selection.pictures, request)
    if not shapes and (doubt := corners_doubt(given, box_format, request.source.path)):
        notes.append(doubt)
    if box_format == "yolo":
        images = with_picture_sizes(images, selection.pictures, request)
    header = Header(
        "text",
        images,
        listed or categories,
        declares_classes=bool(listed),
        is_relative=box_format == "yolo",
        has_scores=values.shape[1] == 5 or not len(values),
        area_source=request.mask_area_source if request.wants_masks else "box",
        notes=notes,
        numbering="yolo" if box_format == "yolo" else "labels",
        long_lines=shapes.kind if shapes else "",
        subset=selection.subset,
        unused_settings=_unused_settings(setting, box_format, description, request),
    )
    table = object_table(
        len(ids),
        owners[kept],
        np.array(codes, np.int64)[kept],
        boxes[kept],
        scores=scores[kept],
        flags=np.array(lines.flags, np.uint8)[kept],
        masks=None if masks is None else masks[kept],
        polygons=None if polygons is None else polygons[kept],
    )
    return Annotations(header, table)


def _polygons(shapes: YoloShapes | None, lines: Lines, request: Request) -> NDArray[np.object_]:
    polygons = shapes.polygons if shapes else [[]] * len(lines.values)
    if polygons and not any(polygons):
        raise no_masks_error(request)
    refuse_some(
        Problem(lines.where(row), "is a box among polygons", "outline it, or use --task boxes.")
        for row, polygon in enumerate(polygons)
        if not polygon
    )
    return np.fromiter((np.array(polygon).tobytes() for polygon in polygons), object, len(polygons))


def _outlines(shapes: YoloShapes) -> NDArray[np.object_]:
    """Each line's polygon as WKB, which is empty where the line is a box."""
    wkb = of_rings(shapes.polygons)
    wkb[[not polygon for polygon in shapes.polygons]] = b""
    return wkb


def _same_width(rows: list[list[float]], lines: Lines, request: Request) -> Floats:
    width = 4 if request.is_truth or not rows else len(rows[0])
    refuse_some(
        _wrong_width(lines.where(row), len(values), request.is_truth)
        for row, values in enumerate(rows)
        if len(values) != width
    )
    return np.array(rows, np.float64).reshape(-1, width)


def _wrong_width(where: str, count: int, is_truth: bool) -> Problem:
    if is_truth:
        remedy = "give the truth first and the predictions second; a true box has no score."
        return Problem(where, "has five numbers after its class", remedy)
    cause = "has a score, unlike the first line" if count == 5 else "has no score, unlike the first"
    return Problem(where, cause, "give every prediction a score.")


def _listed_classes(
    description: YoloDescription | None, found: dict[int, Category], request: Request
) -> dict[int, Category]:
    """The names that a YOLO folder gives to its class numbers."""
    if not description or any(category.name for category in found.values()):
        return {}
    listed, name = description.classes, description.file.name
    if unknown := sorted(found.keys() - listed.keys()):
        cause = f"uses class {unknown[0]}, but {name} lists only {len(listed)} classes"
        raise input_error(request.source.path, cause, "list every class, the first being class 0.")
    return listed


def _box_format(
    values: Floats, has_class_list: bool, request: Request
) -> tuple[BoxFormat, str | None]:
    """The format, and the setting that gave it."""
    settings, place = request.settings, request.source.path
    is_relative = np.abs(values).max(initial=0) <= MAX_RELATIVE
    setting = "truth_box_format" if request.is_truth and settings.truth_box_format else "box_format"
    if setting == "box_format" and request.is_truth and has_class_list and is_relative:
        return "yolo", None
    declared = getattr(settings, setting)
    flag = "--truth-box-format" if request.is_truth and declared else "--box-format"
    if declared == "yolo" and np.abs(values[:, -4:-1]).max(initial=0) > MAX_RELATIVE:
        cause = "has boxes in pixels, but the format yolo is in fractions of the image"
        raise input_error(place, cause, f"pass {flag} with xyxy, xywh or cxcywh.")
    if declared or not len(values):
        return declared or "xywh", setting
    if is_relative:
        hint = "all are fractions, so perhaps yolo"
    elif (values[:, -2:] >= values[:, -4:-2]).all():
        hint = "the last two never fall below the first two, so perhaps xyxy"
    else:
        hint = "they cannot be xyxy"
    cause = f"does not say what its four numbers are ({hint})"
    raise input_error(place, cause, f"pass --box-format with {_FORMATS}.")


def _unused_settings(
    setting: str | None,
    box_format: BoxFormat,
    description: YoloDescription | None,
    request: Request,
) -> list[str]:
    overruled = [
        name
        for name in ("box_format", "truth_box_format")
        if name != setting and (setting or getattr(request.settings, name) != box_format)
    ]
    return overruled if description and description.subsets else [*overruled, "subset"]


def _split_scores(
    values: Floats, box_format: BoxFormat, request: Request, *, is_last: bool
) -> tuple[Floats, Floats]:
    if values.shape[1] == 4:
        return np.ones(len(values)), values
    readings = {"second": (values[:, 0], values[:, 1:]), "last": (values[:, 4], values[:, :4])}
    if place := "last" if is_last else request.settings.score_column:
        return readings[place]
    if box_format != "yolo":
        is_score = (values.min(0) >= 0) & (values.max(0) <= 1)
        if not is_score[4] or is_score[0]:
            return readings["second"]
    else:
        # Ultralytics puts the score last, and other tools second.
        spills = {place: _spill(boxes) for place, (_, boxes) in readings.items()}
        better, worse = sorted(spills, key=spills.__getitem__)
        if spills[worse] > 10 * spills[better] + 1e-3:
            return readings[better]
    cause = "does not show whether the score is the second column or the last"
    raise input_error(request.source.path, cause, "pass --score-column second or last.")


def _spill(boxes: Floats) -> float:
    """How far relative boxes reach out of the image, on average."""
    reach = np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 - 0.5
    return float(np.maximum(reach, 0).sum(1).mean())


def _first_of_equals(lines: Lines, codes: list[int]) -> Indices:
    """The rows that do not repeat an earlier line of their file."""
    first: dict[tuple[float, ...], int] = {}
    for row, owner in enumerate(lines.owners.tolist()):
        first.setdefault((owner, codes[row], *lines.values[row]), row)
    return np.fromiter(first.values(), np.int64, len(first))


def _yolo_notes(
    lines: Lines, kept: Indices, given: Floats, empty: list[str], request: Request
) -> Iterator[str]:
    if empty:
        yield (
            f"{len(empty):,} images in {request.source.path} have no label file, and so have no "
            f"objects, as in YOLO: {some_names(empty)}."
        )
    if repeats := np.setdiff1d(np.arange(len(given)), kept).tolist():
        yield (
            f"{len(repeats):,} true boxes repeat an earlier line of their file, and are left out, "
            f"as in Ultralytics; the first is {lines.where(repeats[0])}."
        )
    if outside := np.flatnonzero((np.abs(given - 0.5) > 0.5 + _TOLERANCE).any(1)).tolist():
        yield (
            f"{len(outside):,} true boxes have values beyond 0 to 1; the first is "
            f"{lines.where(outside[0])}. They count here, but Ultralytics leaves out their images."
        )


TEXT = AnnotationFormat(
    "a text or YOLO file for each image",
    (".txt",),
    read_text_boxes,
    label_files,
    _holds_polygons,
    settings={
        *("box_format", "truth_box_format", "score_column", "file_per"),
        *("kpt_shape", "subset", "area"),
    },
    has_file_per_image=True,
)
