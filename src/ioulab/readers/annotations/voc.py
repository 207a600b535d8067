"""Pascal VOC's XML, a file for each image."""

import functools
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ioulab.counting.tables import SampleTable
from ioulab.errors import Problem, input_error
from ioulab.phrases import some_names
from ioulab.readers.annotations.attributes import ROTATED_REMEDY, Attributes
from ioulab.readers.annotations.format import AnnotationFormat, Files, no_masks_error
from ioulab.readers.annotations.model import Annotations, Request, named_image
from ioulab.readers.annotations.shapes import Page, Shape, checked, gathered
from ioulab.readers.annotations.sizes import unannotated_note
from ioulab.readers.annotations.xml_files import parse_xml, shape_of, stated_shape
from ioulab.readers.files import SourceFile
from ioulab.readers.naming import files_by_id
from ioulab.readers.numbers import number_parser
from ioulab.readers.text import text_of

_IMAGE_SET = re.compile(r"(?:.*/)?ImageSets/Main/([^/]+)\.txt")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _claim(files: Files, request: Request) -> Files:
    """GDAL keeps statistics beside a raster in an .aux.xml."""
    return [file for file in files if not file.name.lower().endswith(".aux.xml")]


def read_voc(files: Files, beside: Files, request: Request) -> Annotations:
    if request.wants_masks:
        raise no_masks_error(request)
    by_id, subset = files_by_id(files, request.source), request.settings.subset
    lists = {m[1]: f for f in beside if (m := _IMAGE_SET.fullmatch(f.name)) and request.is_truth}
    subset = subset if lists and subset != "all" else None
    if subset:
        by_id = _of_image_set(by_id, subset, lists, request)
    pages = request.each(functools.partial(_page, request.encoding), list(by_id.items()))
    annotations = in_chosen_pixels(gathered("voc", pages, request), request)
    if subset:
        return annotations.changed(subset=subset)
    if not lists:
        annotations = annotations.changed(unused_settings=["subset"])
    elif not request.settings.subset:
        annotations = annotations.noting(
            f"All {len(by_id):,} annotated images of {request.source.path} are scored. --subset "
            f"chooses a list in ImageSets/Main: {_set_names(lists)}."
        )
    return annotations.noting(*unannotated_note(annotations.header.images, beside, request))


def in_chosen_pixels(annotations: Annotations, request: Request) -> Annotations:
    """VOC's boxes, whose first pixel is 1, converted as the setting `voc_pixels` asks."""
    how, objects = request.settings.voc_pixels, annotations.objects
    if how == "as-written":
        return annotations.changed(is_one_based=True)
    width, height = (objects[name] + (how == "edges") for name in ("width", "height"))
    box = {"x": objects["x"] - 1, "y": objects["y"] - 1, "width": width, "height": height}
    columns = {**objects.columns, **box, "area": width * height}
    return Annotations(annotations.header, SampleTable(objects.offsets, columns))


def _set_names(lists: dict[str, SourceFile]) -> str:
    return some_names(sorted(lists, key=len), 4)  # the lists of single classes have longer names


def _of_image_set(
    by_id: dict[str, SourceFile], subset: str, lists: dict[str, SourceFile], request: Request
) -> dict[str, SourceFile]:
    if subset not in lists:
        remedy = f"pass --subset with all, or one of {_set_names(lists)}."
        raise input_error(request.source.path, f"has no ImageSets/Main/{subset}.txt", remedy)
    lines = text_of(lists[subset], request.encoding).splitlines()
    # The lists of single classes end each line with -1, 0 or 1.
    listed = {re.sub(r"\s+-?[01]$", "", line.strip()) for line in lines if line.strip()}
    names = {sample_id: sample_id.rpartition("Annotations/")[2] for sample_id in by_id}
    if absent := sorted(listed - set(names.values())):
        cause = f"lists {len(absent):,} images that have no XML file: {some_names(absent)}"
        raise input_error(lists[subset], cause, "add their annotations, or remove their lines.")
    return {sample_id: file for sample_id, file in by_id.items() if names[sample_id] in listed}


def _page(encoding: str | None, entry: tuple[str, SourceFile]) -> Page:
    sample_id, file = entry
    root = parse_xml(file, "annotation", encoding)
    shape = stated_shape(root.findtext("size/height"), root.findtext("size/width"))
    image = named_image(sample_id, shape, root.findtext("filename"))
    return Page(image, checked(_boxes(root, file)))


def _boxes(root: Element, file: SourceFile) -> Iterator[Shape | Problem]:
    parse = number_parser(root.itertext())
    # Only an object's own box counts, and not those of its parts.
    for number, item in enumerate(root.findall("object"), 1):
        where = f"{file}, object {number}"
        added = item.iterfind("attributes/attribute")  # by CVAT
        attributes = Attributes(
            {attribute.findtext("name", ""): attribute.findtext("value") for attribute in added}
            | {child.tag: child.text for child in item}
        )
        if attributes.is_rotated or item.find("robndbox") is not None:
            yield Problem(where, "is rotated", ROTATED_REMEDY)
        else:
            cells = {key: item.findtext(f"bndbox/{key}") for key in _CORNERS}
            yield shape_of(where, item.findtext("name"), cells, attributes, parse)


VOC = AnnotationFormat(
    "Pascal VOC XML",
    (".xml",),
    read_voc,
    _claim,
    settings={"voc_pixels", "subset"},
    box_format="xyxy",
    has_file_per_image=True,
)
