"""CVAT's XML for images, one file for a whole task or project."""

import re
from collections import Counter
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from ioulab.errors import Problem, input_error
from ioulab.geometry.corners import turned_corners
from ioulab.phrases import some_names
from ioulab.readers.annotations.attributes import ROTATED_REMEDY, Attributes
from ioulab.readers.annotations.format import AnnotationFormat, Files, no_masks_error
from ioulab.readers.annotations.model import Annotations, Form, Image, Request, as_xywh, image_id
from ioulab.readers.annotations.shapes import Page, Shape, checked, gathered, joined
from ioulab.readers.annotations.xml_files import parse_xml, shape_of, stated_shape
from ioulab.readers.drawing import Bitmap, Polygon, ellipse
from ioulab.readers.files import SourceFile
from ioulab.readers.numbers import parse_integer, parse_number
from ioulab.readers.text import opening

_OUTLINES = ("polygon", "ellipse", "mask")
_SHAPES = ("box", *_OUTLINES, "polyline", "points", "cuboid", "skeleton")


def _claim(files: Files, request: Request) -> Files:
    root = re.search(r"<(\w+)", opening(files[0]))
    return files if root and root[1] == "annotations" else ()


def _holds_masks(files: Files) -> bool:
    return any(re.search(rb"<(polygon|ellipse|mask) ", file.read_bytes()) for file in files)


def read_cvat(files: Files, beside: Files, request: Request) -> Annotations:
    roots = [(file, parse_xml(file, "annotations", request.encoding)) for file in files]
    for file, root in roots:
        if root.find("track") is not None:
            raise input_error(file, "holds video tracks", "export it as 'CVAT for images'.")
    images = [(file, image) for file, root in roots for image in root.findall("image")]
    subsets = sorted({image.get("subset", "") for _, image in images} - {""})
    subset = request.settings.subset if request.is_truth and subsets else None
    if subset and subset != "all":
        if subset not in subsets:
            remedy = f"pass --subset with all, or one of {some_names(subsets, 6)}."
            raise input_error(request.source.path, f"has no subset {subset}", remedy)
        images = [(file, image) for file, image in images if image.get("subset") == subset]
    kinds = _kinds_to_read({shape.tag for _, image in images for shape in image}, request)
    pages = [
        _page(file, image, number, kinds, request.form)
        for number, (file, image) in enumerate(images)
    ]
    declared = [
        name.strip()
        for _, root in roots
        for label in root.iterfind("meta//label")
        # The points of a skeleton are labels too, with a parent.
        if (name := label.findtext("name", "")).strip() and label.find("parent") is None
    ]
    annotations = gathered("cvat", pages, request, declared).changed(
        subset="" if subset == "all" else subset or "",
        unused_settings=[] if subsets else ["subset"],
    )
    if request.is_truth and len(subsets) > 1 and not subset:
        return annotations.noting(
            f"All subsets of {request.source.path} are scored ({some_names(subsets, 6)}). --subset "
            "chooses one."
        )
    return annotations


def _kinds_to_read(present: set[str], request: Request) -> tuple[str, ...]:
    """Outlines beside boxes usually mark the same objects again, or regions such as roads."""
    if request.wants_polygons:
        return ("box", *_OUTLINES)
    if not request.wants_masks:
        return ("box",) if "box" in present else _OUTLINES
    if "box" in present and present.isdisjoint(_OUTLINES):
        raise no_masks_error(request)
    return _OUTLINES


def _page(
    file: SourceFile, element: Element, number: int, kinds: tuple[str, ...], form: Form
) -> Page:
    name = element.get("name") or element.get("id") or str(number)
    image = Image(image_id(name), shape=stated_shape(element.get("height"), element.get("width")))
    shapes = checked(
        _shape(shape, f"{file}, image {name}, {shape.tag} {place}", form)
        for place, shape in enumerate((shape for shape in element if shape.tag in kinds), 1)
    )
    left_out = Counter(
        child.tag for child in element if child.tag in _SHAPES and child.tag not in kinds
    )
    return Page(image, checked(joined(shapes, image, form)), left_out)


def _shape(element: Element, where: str, form: Form) -> Shape | Problem:
    added = {
        attribute.get("name", ""): attribute.text for attribute in element.findall("attribute")
    }
    added.pop("rotation", None)  # a user's attribute; the true rotation is an XML attribute
    attributes, label = Attributes(element.attrib | added), element.get("label")
    if element.tag == "box":
        if attributes.is_rotated and form != "polygons":
            return Problem(where, "is rotated", ROTATED_REMEDY)
        corners = {key: element.get(key) for key in ("xtl", "ytl", "xbr", "ybr")}
        box = shape_of(where, label, corners, attributes)
        if isinstance(box, Problem) or form != "polygons":
            return box
        upright = as_xywh(np.array([box.corners]), "xyxy")[0]
        turned = turned_corners(upright, np.array(attributes.rotation(where)))
        return replace(box, outline=turned.ravel().tolist())
    if isinstance(shape := shape_of(where, label, {}, attributes), Problem):
        return shape
    try:
        outline = _outline(element)
    except ValueError as error:
        return Problem(where, f"has a value that {error}", "export the task again.")
    group = element.get("group_id", "0")
    return replace(shape, outline=outline, group=None if group == "0" else group)


def _outline(element: Element) -> Polygon | Bitmap:
    if element.tag == "polygon":
        points = [point.partition(",") for point in element.get("points", "").split(";")]
        return [parse_number(value) for x, _, y in points for value in (x, y)]
    if element.tag == "ellipse":
        x, y, across, down = (parse_number(element.get(k, "")) for k in ("cx", "cy", "rx", "ry"))
        return ellipse(x, y, across, down, parse_number(element.get("rotation", "0")))
    left, top, width, height = (
        parse_integer(element.get(key, "")) for key in ("left", "top", "width", "height")
    )
    lengths = [parse_integer(length) for length in element.get("rle", "").split(",")]
    return Bitmap.of_runs(lengths, (height, width), left, top)


CVAT = AnnotationFormat(
    "CVAT XML",
    (".xml",),
    read_cvat,
    _claim,
    _holds_masks,
    settings={"subset", "area"},
    box_format="xyxy",
)
