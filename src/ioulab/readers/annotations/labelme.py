"""LabelMe's JSON, a file for each image, which X-AnyLabeling also writes."""

import functools
import io
import math
import re
from collections import Counter
from typing import Any

import msgspec
import numpy as np
from PIL import Image as Picture

from ioulab.errors import Problem
from ioulab.labels.names import name_key
from ioulab.readers.annotations.attributes import ROTATED_REMEDY, Attributes
from ioulab.readers.annotations.format import AnnotationFormat, Files
from ioulab.readers.annotations.model import Annotations, Form, Request, image_shape, named_image
from ioulab.readers.annotations.shapes import Page, Shape, checked, gathered, joined
from ioulab.readers.annotations.sizes import picture_shape, unannotated_note
from ioulab.readers.drawing import Bitmap, Polygon, corners_around, ellipse
from ioulab.readers.files import SourceFile
from ioulab.readers.json_files import json_bytes, parsing_json
from ioulab.readers.naming import files_by_id
from ioulab.readers.source_file import reading
from ioulab.readers.text import opening

_ROTATED = ("oriented_rectangle", "rotation")
_REGIONS = ("rectangle", "polygon", "circle", "mask", *_ROTATED)
_IGNORE, _BACKGROUND = "__ignore__", "_background_"


class _LabelMeShape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    mask: bytes | None = None  # a PNG file
    score: float | None = None
    difficult: bool | None = None

    @property
    def kind(self) -> str:
        if self.label == _BACKGROUND:
            return _BACKGROUND
        return name_key(self.shape_type or "polygon")


class _LabelMeFile(msgspec.Struct, rename="camel"):
    shapes: list[_LabelMeShape]
    image_path: str | None = None
    image_height: float | None = None
    image_width: float | None = None
    image_data: msgspec.Raw = msgspec.Raw()  # the whole picture, decoded only for its size


def _claim(files: Files, request: Request) -> Files:
    keys = r'"shapes"\s*:\s*\[\s*(\]|\{.*"points")|\A[^\[]*"imageData"'
    return files if any(re.search(keys, opening(file), re.DOTALL) for file in files[:3]) else ()


def read_labelme(files: Files, beside: Files, request: Request) -> Annotations:
    read = functools.partial(_page, request.encoding, request.form)
    pages = request.each(read, list(files_by_id(files, request.source).items()))
    annotations = gathered("labelme", pages, request)
    return annotations.noting(*unannotated_note(annotations.header.images, beside, request))


def _page(encoding: str | None, form: Form, entry: tuple[str, SourceFile]) -> Page:
    sample_id, file = entry
    data = json_bytes(file, encoding)
    remedy = "correct that value, or move the file away if it is not LabelMe's."
    with parsing_json(file, data, "LabelMe's JSON", remedy):
        document = msgspec.json.decode(data, type=_LabelMeFile, strict=False)
        size = image_shape(document.image_height, document.image_width) or _embedded_shape(document)
    image = named_image(sample_id, size, document.image_path)
    shapes = checked(
        _shape(shape, f"{file}, shape {number}", form)
        for number, shape in enumerate(document.shapes, 1)
        if shape.kind in _REGIONS
    )
    left_out = Counter(shape.kind for shape in document.shapes if shape.kind not in _REGIONS)
    return Page(image, checked(joined(shapes, image, form)), left_out)


def _embedded_shape(document: _LabelMeFile) -> tuple[int, ...]:
    """Early versions state no size."""
    picture = msgspec.json.decode(document.image_data or b"null", type=bytes | None)
    return picture_shape(io.BytesIO(picture)) if picture else ()


def _shape(given: _LabelMeShape, where: str, form: Form) -> Shape | Problem:
    remedy = "correct or remove the shape."
    if not (label := str(given.label).strip()):
        return Problem(where, "has no class", remedy)
    if given.kind in _ROTATED and form == "boxes":
        return Problem(where, "is rotated", ROTATED_REMEDY)
    if len(given.points) < (3 if given.kind in ("polygon", *_ROTATED) else 2):
        return Problem(where, f"is a {given.kind} of {len(given.points)} points", remedy)
    # As in LabelMe's converters, a group is one mask, but its rectangles are separate boxes.
    group = None if given.kind == "rectangle" and form == "boxes" else given.group_id
    return Shape(
        where,
        None if label == _IGNORE else label,
        score=given.score,
        flags=Attributes({"difficult": given.difficult, **(given.flags or {})}).flags,
        outline=_outline(given, where),
        group=_IGNORE if label == _IGNORE and form == "masks" else group,
    )


def _outline(shape: _LabelMeShape, where: str) -> Polygon | Bitmap:
    polygon = [value for point in shape.points for value in point]
    if shape.kind == "rectangle":  # its points are in the order in which it was dragged
        left, top, right, bottom = corners_around([polygon])
        return [left, top, right, top, right, bottom, left, bottom]
    if shape.kind == "circle":
        radius = math.dist(*shape.points[:2])
        return ellipse(*shape.points[0], radius, radius)
    if shape.kind == "mask":
        with reading(where, "PNG mask"), Picture.open(io.BytesIO(shape.mask or b"")) as picture:
            return Bitmap(np.asarray(picture.convert("L")) > 0, *map(round, shape.points[0]))
    return polygon


LABELME = AnnotationFormat(
    "LabelMe JSON",
    (".json",),
    read_labelme,
    _claim,
    holds_masks=lambda files: True,
    settings={"area"},
    box_format="xyxy",
    has_file_per_image=True,
)
