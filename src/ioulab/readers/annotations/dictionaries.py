"""Objects in a dictionary of arrays for each image, as torchvision and torchmetrics have them.

boxes       (n, 4), by default two corners
masks       (n, height, width); needed only where masks are scored, or there are no boxes
polygons    the corners of each object, (k, 2); without them, the polygons are the boxes
labels      (n,), numbers or names
scores      (n,), of predictions
iscrowd, difficult, area    (n,), of the truth, and optional
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats
from ioulab.config.detection import READING_SETTINGS, BoxFormat
from ioulab.counting.matching.objects import BOX, CROWD, DIFFICULT
from ioulab.counting.on_device import encode_stack, is_on_device, to_numpy
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.errors import InputError, Problem, input_error
from ioulab.geometry.corners import upright_corners
from ioulab.geometry.polygon_arrays import Wkb, of_corners, of_rings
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
from ioulab.readers.annotations.polygons import finished_polygons
from ioulab.readers.annotations.sizes import with_declared_sizes
from ioulab.readers.drawing import measured

FORMAT = "dictionaries"
_FORM = (
    "give each image a dictionary of 'boxes' (n, 4), 'masks' (n, height, width) or 'polygons', "
    "with 'labels' (n) and, for predictions, 'scores' (n)."
)


def read_dictionaries(
    entries: Mapping[str, Mapping[str, Any]], request: Request
) -> tuple[list[Image], SampleTable]:
    """Copies of the objects of some images, by sample id. Masks become run lengths.

    Labels stay as they were given, and a score that was not given is NaN.
    """
    opened = [_ImageDictionary(sample_id, entry, request) for sample_id, entry in entries.items()]
    sizes = [entry.size for entry in opened]
    owners, offsets = np.repeat(np.arange(len(opened)), sizes), offsets_of(sizes)

    def where(row: int) -> str:
        return f"{opened[owners[row]].name}, object {row - offsets[owners[row]]}"

    def column(key: str, default: float) -> Floats:
        return np.concatenate([entry.numbers(key, default) for entry in opened], dtype=np.float64)

    has_only_masks = any("masks" in entry and "boxes" not in entry for entry in entries.values())
    masks = polygons = None
    if request.wants_polygons and any("polygons" in entry for entry in entries.values()):
        polygons = np.concatenate([entry.polygons() for entry in opened])
        boxes = np.full((len(polygons), 4), np.nan)  # `finished_polygons` measures them
    elif request.wants_masks or (has_only_masks and not request.wants_polygons):
        masks = np.concatenate([entry.masks() for entry in opened])
        strides = np.array([math.prod(entry.image.layout[1:]) for entry in opened], np.int64)
        boxes, pixels, _ = measured(masks, strides[owners])
    else:
        given = np.concatenate([entry.boxes() for entry in opened], dtype=np.float64)
        boxes = _checked_boxes(given, where, request)
        polygons = of_corners(upright_corners(boxes)) if request.wants_polygons else None
    areas = pixels if _area_source(request) == "mask" else boxes[:, 2] * boxes[:, 3]
    flags: Any = 0
    if request.is_truth:
        flags = CROWD * (column("iscrowd", 0) != 0) | DIFFICULT * (column("difficult", 0) != 0)
    if request.is_truth and request.settings.truth_area == "stated":
        areas = np.where((stated := column("area", 0)) > 0, stated, areas)
    table = object_table(
        len(opened),
        *(owners, 0, boxes),
        scores=1.0 if request.is_truth else column("scores", np.nan),
        flags=flags,
        areas=areas,
        masks=masks if request.wants_masks else None,
        polygons=polygons,
    )
    columns = {**table.columns, "label": np.concatenate([entry.labels for entry in opened])}
    return [entry.image for entry in opened], SampleTable(offsets, columns)


def describe_dictionaries(
    images: list[Image], objects: SampleTable, request: Request
) -> Annotations:
    """Add the header, which needs all of a side's images to list the classes."""
    labels, scores = objects["label"], objects["score"]
    if labels.dtype.kind == "U":
        codes, categories = coded(labels.tolist())
        labels = np.array(codes, np.int64)
    else:
        categories = {number: Category(number=number) for number in np.unique(labels).tolist()}
    is_unscored = np.isnan(scores)
    if has_scores := not (len(scores) and is_unscored.all()):
        refuse_some(
            Problem(f"{request.source.path}[{images[at].id}]", "has no 'scores'", _FORM)
            for at in np.unique(objects.sample_of_row[is_unscored]).tolist()
        )
    # Whole numbers as ids may be those of a truth in COCO's JSON.
    if are_numbers := all(i.id.isdecimal() and i.id == str(int(i.id)) for i in images):
        images = [msgspec.structs.replace(image, coco_id=int(image.id)) for image in images]
    header = Header(
        FORMAT,
        images,
        categories,
        names_images=not are_numbers,
        is_relative=_box_format(request) == "yolo" and request.form == "boxes",
        has_scores=has_scores and not request.is_truth,
        area_source=_area_source(request),
        notes=list(_doubts(objects, request)),
        unused_settings=_unused_settings(request),
    )
    columns = {**objects.columns, "label": labels, "score": np.where(is_unscored, 1.0, scores)}
    annotations = Annotations(header, SampleTable(objects.offsets, columns))
    if request.wants_polygons:
        annotations = finished_polygons(annotations, request)
    return with_declared_sizes(annotations, request) if request.is_truth else annotations


class _ImageDictionary:
    """One image's dictionary. Each of its arrays must have a row for each label."""

    def __init__(self, sample_id: str, given: Mapping[str, Any], request: Request) -> None:
        self.image, self.name = Image(sample_id), f"{request.source.path}[{sample_id}]"
        self._given, self._threshold = given, request.source.threshold
        self.labels = self._checked_labels(self._array("labels").reshape(-1) if given else [])
        self.size = len(self.labels)

    def numbers(self, key: str, default: float) -> NDArray[Any]:
        if key not in self._given:
            return np.full(self.size, default)
        values = self._numeric(key).reshape(-1)
        self._check_rows(key, values.shape, len(values) == self.size)
        if not np.isfinite(values).all():
            raise self._error(f"has NaN or infinity in '{key}'", "give finite numbers.")
        return values

    def boxes(self) -> NDArray[Any]:
        boxes = self._numeric("boxes") if self._given else np.empty(0)
        fits = boxes.shape == (self.size, 4) or boxes.size == self.size == 0
        self._check_rows("boxes", boxes.shape, fits)
        return boxes.reshape(-1, 4)

    def masks(self) -> NDArray[np.object_]:
        """As run lengths. They also tell the image's size."""
        stack: Any = self._given.get("masks")
        if stack is None and not self.size:
            return np.empty(0, object)
        stack = stack if is_on_device(stack) else self._numeric("masks")
        if stack.ndim == 4 and stack.shape[1] == 1:  # as Mask R-CNN gives them
            stack = stack[:, 0]
        shape = tuple(stack.shape)
        has_size = len(shape) in (3, 4) and all(shape[1:])
        self._check_rows("masks", shape, shape[:1] == (self.size,) and (has_size or not self.size))
        self.image = Image(self.image.id, shape=shape[1:] if has_size else ())
        return encode_stack(self._binary(stack)).encoded() if self.size else np.empty(0, object)

    def polygons(self) -> Wkb:
        given = self._given.get("polygons", ())
        try:
            rings = [to_numpy(ring).astype(np.float64).ravel().tolist() for ring in given]
            polygons = of_rings(rings)
        except (TypeError, ValueError):
            raise self._error("has 'polygons' that are not lists of x and y", _FORM) from None
        self._check_rows("polygons", (len(rings),), len(rings) == self.size)
        return polygons

    def _binary(self, stack: Any) -> Any:
        if "bool" in str(stack.dtype):
            return stack
        is_float = "float" in str(stack.dtype)
        if is_float and (stack != stack).any():
            raise self._error("has NaN in 'masks'", "check the model that made them.")
        if self._threshold is not None:
            return stack > self._threshold
        if is_float and (stack != stack.round()).any():
            remedy = "declare a 'threshold' for this side: 0.5 for probabilities, 0 for logits."
            raise self._error("has fractions in 'masks'", remedy)
        return stack != 0

    def _checked_labels(self, labels: Any) -> NDArray[Any]:
        if not len(labels):
            return np.empty(0, np.int64)
        if labels.dtype.kind in "biu":
            return labels.astype(np.int64)
        # Detectors that give all their numbers in one array give the class as a float.
        if labels.dtype.kind == "f" and np.isfinite(labels).all() and not (labels % 1).any():
            return labels.astype(np.int64)
        if not all(isinstance(label, str) for label in labels.tolist()):
            raise self._error("has 'labels' that are neither whole numbers nor names", _FORM)
        return labels.astype(str)

    def _array(self, key: str) -> NDArray[Any]:
        if key not in self._given:
            raise self._error(f"has no '{key}'", _FORM)
        try:
            return to_numpy(self._given[key])
        except (TypeError, ValueError, RuntimeError):
            raise self._error(f"has '{key}' that are not one array", _FORM) from None

    def _numeric(self, key: str) -> NDArray[Any]:
        if (values := self._array(key)).dtype.kind not in "biuf":
            raise self._error(f"has '{key}' that are not numbers", _FORM)
        return values

    def _check_rows(self, key: str, shape: Sequence[int], fits: bool) -> None:
        if not fits:
            raise self._error(f"has {self.size} labels, but '{key}' of shape {shape}", _FORM)

    def _error(self, cause: str, remedy: str) -> InputError:
        return input_error(self.name, cause, remedy)


def _box_format(request: Request) -> BoxFormat:
    settings = request.settings
    return getattr(settings, request.box_format_setting) or settings.box_format or "xyxy"


def _area_source(request: Request) -> str:
    return request.mask_area_source if request.wants_masks else "box"


def _checked_boxes(given: Floats, where: Callable[[int], str], request: Request) -> Floats:
    box_format = _box_format(request)
    remedy = "declare their box_format: xyxy, xywh, cxcywh, or yolo for cxcywh in fractions."
    boxes = as_xywh(given, box_format)
    check_boxes(boxes, where, f"the boxes are read as {box_format}; {remedy}")
    if box_format == "yolo" and np.abs(given).max(initial=0) > MAX_RELATIVE:
        cause = "has boxes in pixels, but the format yolo is in fractions of the image"
        raise input_error(request.source.path, cause, remedy)
    return boxes


def _doubts(objects: SampleTable, request: Request) -> Iterator[str]:
    if _box_format(request) == "xywh" and request.form == "boxes":
        given = np.stack([objects[name] for name in BOX], axis=1)
        if doubt := corners_doubt(given, "xywh", request.source.path):
            yield doubt


def _unused_settings(request: Request) -> list[str]:
    given = request.settings.model_dump(include=READING_SETTINGS, exclude_defaults=True)
    used = {"truth_box_format", "truth_area", "image_sizes"} if request.is_truth else {"area"}
    return sorted(given.keys() - used - {"box_format"})
