"""COCO and LVIS annotations, and lists of COCO results."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats
from ioulab.counting.matching.objects import CROWD, DIFFICULT
from ioulab.errors import Problem
from ioulab.phrases import some_names
from ioulab.readers.annotations.attributes import ROTATED_REMEDY, Attributes
from ioulab.readers.annotations.coco_header import coco_header, repeated
from ioulab.readers.annotations.coco_masks import Drawn, read_masks
from ioulab.readers.annotations.coco_polygons import ROTATED_FIELDS, read_outlines
from ioulab.readers.annotations.format import AnnotationFormat, Files, base_name
from ioulab.readers.annotations.model import (
    Annotations,
    Request,
    as_xywh,
    check_boxes,
    corners_doubt,
    object_table,
    refuse_some,
)
from ioulab.readers.annotations.panoptic import read_panoptic
from ioulab.readers.coco_schema import NO_CATEGORY, Annotation, Content, decode_coco
from ioulab.readers.files import SourceFile

_SIZE_LIMITS = (32**2, 96**2)
_CORNER_MODES = (0, "XYXY_ABS", "BoxMode.XYXY_ABS")
_AS_CORNERS = "--set detection.results_box_format=xyxy"


class _Shapes(NamedTuple):
    boxes: Floats
    areas: Floats
    masks: NDArray[np.object_] | None
    area_source: str
    notes: list[str]
    polygons: NDArray[np.object_] | None = None


def _claim(files: Files, request: Request) -> Files:
    """Label Studio puts a notes.json beside its YOLO files."""
    return [f for f in files if base_name(f) != "notes.json" or f.location == request.source.path]


def _holds_masks(files: Files) -> bool:
    contents = (file.read_bytes() for file in files)
    return any(b'"segments_info"' in data or b'"segmentation"' in data for data in contents)


def _read(files: Files, beside: Files, request: Request) -> Annotations:
    fields = ("bbox", *ROTATED_FIELDS) if request.wants_polygons else ("bbox",)
    content = decode_coco(files[0], request.encoding, fields)
    entries = content.document.annotations
    if entries and entries[0].segments_info is not None:
        panoptic = read_panoptic(files[0], content, beside, request)
        return panoptic.changed(unused_settings=list(COCO.settings))
    return read_coco(files[0], content, request)


def read_coco(file: SourceFile, content: Content, request: Request) -> Annotations:
    entries, codes = content.document.annotations, content.categories

    def where(row: int) -> str:
        has_id = entries and entries[row].id is not None
        name = f"annotation {entries[row].id}" if has_id else f"entry {row + 1}"
        return f"{file}, {name} (image {content.image_ids[content.images[row]]})"

    refuse_some(
        Problem(where(row), "has no category_id", "give every object one.")
        for row in np.flatnonzero(codes == NO_CATEGORY).tolist()
    )
    header, owners = coco_header(file, content, codes, request)
    scores = 1.0 if request.is_truth else _scores(content.scores, where)
    attributes = {
        row: Attributes(entry.attributes)
        for row, entry in enumerate(entries)
        if isinstance(entry.attributes, dict)
    }
    refuse_some(
        Problem(where(row), "is rotated", ROTATED_REMEDY)
        for row, of_entry in attributes.items()
        if of_entry.is_rotated and request.form == "boxes"
    )
    boxes, has_box = _stated_boxes(content, where, request)
    shapes = _Shapes(boxes, boxes[:, 2] * boxes[:, 3], None, "box", [])
    notes = list(_box_doubts(boxes if has_box.all() else boxes[has_box], file, request))
    if request.wants_polygons:
        polygons = read_outlines(content, boxes, has_box, attributes, where, request)
        is_sized_by_box = has_box & (_area_source(has_box, request) == "box")
        areas = np.where(is_sized_by_box, shapes.areas, np.nan)
        shapes = shapes._replace(areas=areas, polygons=polygons)
    elif request.wants_masks or not has_box.all():
        rows = np.flatnonzero(request.wants_masks | ~has_box)
        drawn = read_masks(content.segmentations, rows, owners, header.images, where, request)
        header = msgspec.structs.replace(header, images=drawn.images)
        shapes = _with_masks(shapes, has_box, rows, drawn, request)
    areas, flags = shapes.areas, [0]
    if request.is_truth:
        flags = [
            CROWD * bool(e.iscrowd) | DIFFICULT * bool(e.ignore or e.difficult) for e in entries
        ]
        for row, of_entry in attributes.items():
            flags[row] |= of_entry.flags
        notes += _differences_from_pycocotools(entries)
    if request.is_truth and request.settings.truth_area == "stated":
        stated = [sum(e.area) if isinstance(e.area, list) else e.area for e in entries]
        areas = np.where(np.isnan(given := np.array(stated, np.float64)), areas, given)
        notes += () if request.wants_polygons else _area_doubts(areas, shapes, where)
    table = object_table(
        len(header.images),
        *(owners, codes, shapes.boxes),
        scores=1.0 if scores is None else scores,
        flags=flags,
        areas=areas,
        masks=shapes.masks,
        polygons=shapes.polygons,
    )
    return (
        Annotations(header, table)
        .changed(has_scores=scores is not None, area_source=shapes.area_source)
        .noting(*shapes.notes, *notes)
    )


def _scores(scores: Floats, where: Callable[[int], str]) -> Floats | None:
    if len(scores) and np.isnan(scores).all():
        return None
    refuse_some(
        Problem(where(row), "has no score", "give every prediction a finite score.")
        for row in np.flatnonzero(~np.isfinite(scores)).tolist()
    )
    return scores


def _stated_boxes(
    content: Content, where: Callable[[int], str], request: Request
) -> tuple[Floats, NDArray[np.bool_]]:
    lengths, numbers = content.lists["bbox"]
    remedy = "write each bbox as [x, y, width, height]."
    if request.wants_polygons:
        remedy += f" A rotated box goes in obb, as {ROTATED_FIELDS['obb'][1]}."
    refuse_some(
        Problem(where(row), f"has a bbox of {lengths[row]} numbers", remedy)
        for row in np.flatnonzero((lengths != 0) & (lengths != 4)).tolist()
    )
    has_box = lengths > 0
    boxes = numbers.reshape(-1, 4)
    if not has_box.all():
        boxes, stated = np.zeros((len(lengths), 4)), boxes
        boxes[has_box] = stated
    if not request.is_truth and request.settings.results_box_format:
        boxes = as_xywh(boxes, request.settings.results_box_format)
    elif rows := [
        row
        for row, annotation in enumerate(content.document.annotations)
        if annotation.bbox_mode in _CORNER_MODES
    ]:
        boxes[rows] = as_xywh(boxes[rows], "xyxy")
    check_boxes(boxes, where, remedy)
    return boxes, has_box


def _box_doubts(boxes: Floats, file: SourceFile, request: Request) -> Iterator[str]:
    if request.settings.results_box_format and not request.is_truth:
        return
    if doubt := corners_doubt(boxes, "xywh", str(file)):
        yield doubt if request.is_truth else f"{doubt} If they are corners, pass {_AS_CORNERS}."


def _area_doubts(areas: Floats, shapes: _Shapes, where: Callable[[int], str]) -> Iterator[str]:
    """A mask's area may be far less than its box's, but converters also write placeholders."""
    of_boxes = shapes.boxes[:, 2] * shapes.boxes[:, 3]
    is_constant = len(areas) > 1 and areas.min() == areas.max()
    is_absurd = (areas <= 1) | (areas > 2 * of_boxes) | is_constant
    changes_size = np.digitize(areas, _SIZE_LIMITS) != np.digitize(shapes.areas, _SIZE_LIMITS)
    if rows := np.flatnonzero(is_absurd & changes_size | (areas < 0)).tolist():
        width, height = shapes.boxes[rows[0], 2:]
        yield (
            f"{len(rows):,} true objects state an area that their box contradicts: "
            f"{where(rows[0])} has area {areas[rows[0]]:g} and a box of {width:g} × {height:g}. As "
            "in pycocotools, the stated area makes an object small, medium or large; --set "
            "detection.truth_area=measured uses its box or mask."
        )


def _with_masks(
    stated: _Shapes,
    has_box: NDArray[np.bool_],
    rows: NDArray[np.int64],
    drawn: Drawn,
    request: Request,
) -> _Shapes:
    """Give `rows` the boxes of their masks, and areas from box or mask as the settings ask."""
    source = _area_source(has_box, request)
    boxes, areas = stated.boxes, stated.areas
    boxes[rows] = drawn.boxes
    of_boxes = np.where(has_box[rows], areas[rows], drawn.boxes[:, 2] * drawn.boxes[:, 3])
    areas[rows] = of_boxes if source == "box" else drawn.pixels
    return _Shapes(boxes, areas, drawn.texts if request.wants_masks else None, source, drawn.notes)


def _area_source(has_box: NDArray[np.bool_], request: Request) -> str:
    source = "mask" if request.is_truth else request.settings.area
    if source == "coco":
        return "box" if has_box[:1].all() else "mask"
    return source


def _differences_from_pycocotools(annotations: Sequence[Annotation]) -> Iterator[str]:
    ids = [annotation.id for annotation in annotations if annotation.id is not None]
    if 0 in ids:
        yield (
            "The truth has an annotation with id 0. It is matched like any other; pycocotools "
            "takes a match with it for a miss, and so may score lower."
        )
    if twice := repeated(ids):
        yield (
            f"The truth repeats annotation ids ({some_names(list(map(str, twice)))}). Every "
            "annotation counts; pycocotools sees only the last with each id, and so may differ."
        )


COCO = AnnotationFormat(
    "COCO JSON",
    (".json",),
    _read,
    _claim,
    _holds_masks,
    settings={"results_box_format", "area", "truth_area"},
    box_format="xywh",
    is_one_file=True,
)
