"""Objects that are parsed one by one, as from XML or LabelMe, and gathering them into a table."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ioulab.counting.matching.objects import CROWD
from ioulab.errors import Problem, refuse
from ioulab.geometry.polygon_arrays import as_wkb, of_parts, traced
from ioulab.labels.names import plain_name
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import (
    VOID_CODE,
    Annotations,
    Category,
    Form,
    Header,
    Image,
    Request,
    as_xywh,
    check_boxes,
    coded,
    object_table,
    refuse_some,
)
from ioulab.readers.drawing import Bitmap, Polygon, corners_around, drawn, measured


@dataclass(frozen=True)
class Shape:
    where: str
    label: str | None  # None for a region in which no class is judged
    corners: Sequence[float] = ()  # left, top, right and bottom; `joined` gives them to outlines
    score: float | None = None
    flags: int = 0
    outline: Polygon | Bitmap = ()
    group: Hashable = None  # shapes of one label and group are parts of one object
    mask: bytes = b""
    polygon: bytes = b""  # as WKB


@dataclass(frozen=True)
class Page:
    """What a file says of one image."""

    image: Image
    shapes: list[Shape]
    left_out: Counter[str] = field(default_factory=Counter)  # how many of each kind of shape


def checked(found: Iterable[Shape | Problem]) -> list[Shape]:
    """The shapes, unless there are problems among them."""
    results = list(found)
    refuse(result for result in results if isinstance(result, Problem))
    return [result for result in results if isinstance(result, Shape)]


def joined(shapes: Sequence[Shape], image: Image, form: Form) -> Iterator[Shape | Problem]:
    """One shape for each group of outlines, with its box and any mask or polygon."""
    groups: dict[Hashable, list[Shape]] = {}
    for number, shape in enumerate(shapes):
        key = number if shape.group is None else (shape.label, shape.group)
        groups.setdefault(key, []).append(shape)
    for first, *others in groups.values():
        outlines = [part.outline for part in (first, *others)]
        try:
            corners = first.corners or corners_around(outlines)
            mask = drawn(outlines, image.shape) if form == "masks" else b""
            polygon = _polygon(outlines) if form == "polygons" else b""
        except ValueError as error:
            yield Problem(first.where, f"cannot be drawn: {error}", "correct or remove the shape.")
        else:
            yield replace(first, corners=corners, mask=mask, polygon=polygon, outline=())


def _polygon(outlines: Sequence[Polygon | Bitmap]) -> bytes:
    parts = [traced(o.pixels, o.left, o.top) if isinstance(o, Bitmap) else o for o in outlines]
    return bytes(as_wkb(of_parts(parts)).item())


def gathered(
    format_name: str, pages: Iterable[Page], request: Request, declared: Sequence[str] = ()
) -> Annotations:
    """`declared` are the classes that the files list, in their order."""
    place, pages = request.source.path, sorted(pages, key=lambda page: page.image.id)
    refuse_some(
        Problem(place, f"has the image {one.image.id} twice", "keep one entry for it.")
        for one, other in pairwise(pages)
        if one.image.id == other.image.id
    )
    by_page = [[s for s in page.shapes if s.label or request.is_truth] for page in pages]
    shapes = [shape for page_shapes in by_page for shape in page_shapes]
    owners = np.repeat(np.arange(len(pages)), list(map(len, by_page)))
    has_scores = any(shape.score is not None for shape in shapes)
    refuse_some(
        Problem(shape.where, "has no score, unlike others", "give every prediction a score.")
        for shape in shapes
        if has_scores and shape.score is None and not request.is_truth
    )
    boxes = as_xywh(np.array([s.corners for s in shapes], np.float64).reshape(-1, 4), "xyxy")
    check_boxes(boxes, lambda row: shapes[row].where, "put the smaller coordinates first.")
    areas, masks, area_source = None, None, "box"
    if request.wants_masks or any(shape.mask for shape in shapes):
        masks = np.fromiter((shape.mask for shape in shapes), object, len(shapes))
        heights = np.array([(*page.image.shape, 1)[0] for page in pages], np.int64)
        boxes, pixels, _ = measured(masks, heights[owners])
        area_source = request.mask_area_source if request.wants_masks else "box"
        areas = pixels if area_source == "mask" else None
    labels = list(dict.fromkeys([*declared, *(shape.label for shape in shapes if shape.label)]))
    codes, categories = _in_order(labels) if declared else coded(labels)
    code_of = dict(zip([None, *labels], [VOID_CODE, *codes], strict=True))
    header = Header(
        format_name,
        [page.image for page in pages],
        categories,
        declares_classes=bool(declared),
        has_scores=has_scores or not shapes,
        area_source=area_source,
        numbering="labels",
        notes=list(_left_out_note(pages, request)),
    )
    table = object_table(
        len(pages),
        owners,
        [code_of[shape.label] for shape in shapes],
        boxes,
        scores=[1.0 if shape.score is None else shape.score for shape in shapes],
        flags=[shape.flags if shape.label else CROWD for shape in shapes],
        areas=areas,
        masks=masks if request.wants_masks else None,
        polygons=np.array([s.polygon for s in shapes], object) if request.wants_polygons else None,
    )
    return Annotations(header, table)


def _in_order(labels: Sequence[str]) -> tuple[list[int], dict[int, Category]]:
    codes = {name: code for code, name in enumerate(dict.fromkeys(map(plain_name, labels)))}
    categories = {code: Category(name) for name, code in codes.items()}
    return [codes[plain_name(label)] for label in labels], categories


def _left_out_note(pages: Sequence[Page], request: Request) -> Iterator[str]:
    if kinds := sum((page.left_out for page in pages), Counter[str]()):
        counts = some_names([f"{count:,} {kind}" for kind, count in kinds.most_common()], 6)
        yield (
            f"{kinds.total():,} shapes in {request.source.path} are not "
            f"{request.form}, and are left out: {counts}."
        )
