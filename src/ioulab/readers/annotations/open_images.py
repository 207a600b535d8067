"""What Open Images keeps beside its boxes: image-level labels, and a hierarchy of classes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from ioulab.config.detection import Detection
from ioulab.counting.matching.objects import BOX
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.errors import input_error
from ioulab.labels.names import name_key, plain_name
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import Annotations, Category, Image, Request, image_id
from ioulab.readers.files import SourceFile, list_files
from ioulab.readers.headings import CLASS, CLASS_NAME, IMAGE
from ioulab.readers.json_files import json_bytes, parsing_json
from ioulab.readers.numbers import parse_integer
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS, sheet_of

_LABEL = ("LabelName", *CLASS, *CLASS_NAME)


class _Node(msgspec.Struct):
    name: str = msgspec.field(name="LabelName")
    children: list["_Node"] = msgspec.field(name="Subcategory", default_factory=list)


class _Label(NamedTuple):
    """A class that was looked for in an image."""

    image: str
    name: str
    is_present: bool


def list_companions(settings: Detection) -> list[SourceFile]:
    """The files that the settings `image_labels` and `hierarchy` name."""
    return [_one_file(path) for path in (settings.image_labels, settings.hierarchy) if path]


def with_companions(truth: Annotations, request: Request) -> Annotations:
    """The truth with each object repeated for its ancestors, and each image's verified classes."""
    settings = request.settings
    if not (settings.image_labels or settings.hierarchy):
        return truth
    if any(category.name is None for category in truth.header.categories.values()):
        cause = "numbers its classes, but image_labels and hierarchy name them"
        raise input_error(request.source.path, cause, "write the classes' names in the truth.")
    ancestors = _read_hierarchy(settings.hierarchy, truth, request) if settings.hierarchy else {}
    if _is_expanded(truth, ancestors):
        cause = "already repeats each box for its class's ancestors, which would count twice"
        remedy = "leave out 'hierarchy', or give the boxes as they were before expansion."
        raise input_error(request.source.path, cause, remedy)
    truth = _with_ancestors(truth, ancestors)
    if not settings.image_labels:
        return truth
    return _with_labels(truth, _read_labels(settings.image_labels, truth, request), ancestors)


def _one_file(path: str) -> SourceFile:
    files = list_files(path, (".json", *TABLE_EXTENSIONS))
    if len(files) != 1:
        raise input_error(path, "is not one JSON file or table", "name the file itself.")
    return files[0]


def _read_hierarchy(path: str, truth: Annotations, request: Request) -> dict[str, set[str]]:
    """The ancestors of each class. A class may stand in several places, and the root is none."""
    file = _one_file(path)
    data = json_bytes(file, request.encoding)
    remedy = "give nested objects with LabelName and Subcategory, as Open Images does."
    with parsing_json(file, data, "a hierarchy of classes", remedy):
        root = msgspec.json.decode(data, type=_Node)
    ancestors: dict[str, set[str]] = {}
    pending = [(node, set[str]()) for node in root.children]
    while pending:
        node, above = pending.pop()
        name = plain_name(node.name)
        ancestors.setdefault(name, set()).update(above - {name})
        pending += [(child, above | {name}) for child in node.children]
    if unknown := [str(c) for c in truth.header.categories.values() if c.name not in ancestors]:
        cause = f"lacks classes of the truth: {some_names(unknown)}"
        raise input_error(file, cause, "give the hierarchy of the same release, or add them.")
    return ancestors


def _read_labels(path: str, truth: Annotations, request: Request) -> list[_Label]:
    sheet = sheet_of(_one_file(path), _LABEL, encoding=request.encoding)
    images = list(map(image_id, sheet.parsed(sheet.require(*IMAGE), _filled)))
    spelling = {name_key(name): name for name in _codes(truth.header.categories)}
    cells = sheet.parsed(sheet.require(*_LABEL), _filled)
    name_of = {cell: spelling.get(name_key(cell), plain_name(cell)) for cell in set(cells)}
    for kind, named, known in (
        ("image", images, {image.id for image in truth.header.images}),
        ("class", name_of.values(), set(spelling.values())),
    ):
        if known.isdisjoint(named):
            cause = f"names no {kind} of {request.source.path}"
            raise input_error(sheet.location, cause, "give the labels that go with that truth.")
    are_present = sheet.parsed(sheet.require("Confidence"), _is_present)
    return list(map(_Label, images, map(name_of.__getitem__, cells), are_present))


def _filled(cell: str) -> str:
    if not cell:
        raise ValueError("is blank")
    return cell


def _is_present(cell: str) -> bool:
    if (confidence := parse_integer(cell)) not in (0, 1):
        raise ValueError("is neither 0 nor 1, so the label is not a verified one")
    return confidence == 1


def _codes(categories: Mapping[int, Category]) -> dict[str, int]:
    return {str(category): code for code, category in categories.items()}


def _is_expanded(truth: Annotations, ancestors: Mapping[str, set[str]]) -> bool:
    """Whether every box has a copy for each ancestor, as Open Images' expansion script writes."""
    if not any(ancestors.values()):
        return False
    objects = truth.objects
    columns = objects.sample_of_row, *(objects[name] for name in BOX)
    boxes = zip(*(column.tolist() for column in columns), strict=True)
    name_of = {code: str(category) for code, category in truth.header.categories.items()}
    names = (name_of.get(code, "") for code in objects["label"].tolist())
    present = set(zip(boxes, names, strict=True))
    copies = [(box, above) for box, name in present for above in ancestors.get(name, ())]
    return bool(copies) and present.issuperset(copies)


def _with_ancestors(truth: Annotations, ancestors: Mapping[str, set[str]]) -> Annotations:
    categories = dict(truth.header.categories)
    above = {code: ancestors.get(str(category), set()) for code, category in categories.items()}
    new = sorted(set().union(*above.values()) - set(map(str, categories.values())))
    categories |= enumerate(map(Category, new), max(categories, default=-1) + 1)
    truth, code_of = truth.changed(categories=categories), _codes(categories)
    lineage = {code: [code, *sorted(map(code_of.__getitem__, above[code]))] for code in above}
    labels = [lineage.get(code, [code]) for code in truth.objects["label"].tolist()]
    copies = np.fromiter(map(len, labels), np.int64)
    columns = {name: np.repeat(column, copies) for name, column in truth.objects.columns.items()}
    columns["label"] = np.array(
        [code for object_labels in labels for code in object_labels], np.int64
    )
    return Annotations(
        truth.header, SampleTable(offsets_of(copies)[truth.objects.offsets], columns)
    )


def _with_labels(
    truth: Annotations, labels: list[_Label], ancestors: Mapping[str, set[str]]
) -> Annotations:
    """A class is judged wherever it was looked for. An image may have labels but no object."""
    code_of = _codes(truth.header.categories)
    verified: dict[str, set[int]] = defaultdict(set)
    for image, name in _implied(labels, ancestors):
        # Thousands of classes have labels but no boxes, and so no AP.
        verified[image].update([code_of[name]] if name in code_of else [])
    boxless = sorted(verified.keys() - {image.id for image in truth.header.images})
    images = [
        msgspec.structs.replace(image, absent=tuple(sorted(verified[image.id])))
        for image in (*truth.header.images, *map(Image, boxless))
    ]
    offsets = np.pad(truth.objects.offsets, (0, len(boxless)), "edge")
    objects = SampleTable(offsets, truth.objects.columns)
    return Annotations(truth.header, objects).changed(images=images)


def _implied(labels: list[_Label], ancestors: Mapping[str, set[str]]) -> Iterator[tuple[str, str]]:
    """An image with a dog has an animal, and one without an animal has no dog."""
    descendants = defaultdict(set)
    for name, above in ancestors.items():
        for ancestor in above:
            descendants[ancestor].add(name)
    for image, name, is_present in labels:
        for implied in (name, *(ancestors if is_present else descendants).get(name, ())):
            yield image, implied
