"""What every format's polygons go through: checks, repairs, and the columns that follow."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ioulab.array_types import Flags, Floats, Indices
from ioulab.counting.matching.objects import BOX
from ioulab.counting.tables import SampleTable
from ioulab.errors import InputError, Problem, input_error
from ioulab.geometry.corners import upright_corners
from ioulab.geometry.polygon_arrays import Polygons, Shapes, Wkb, as_wkb, of_corners
from ioulab.readers.annotations.model import (
    ANY_OBJECT,
    MAX_COORDINATE,
    Annotations,
    Header,
    Image,
    Request,
    coded,
    object_table,
    refuse_some,
)
from ioulab.readers.headings import CLASS, CLASS_ID, column_key

# A `name` is that of one building or field, and not of its class.
_CLASS_FIELDS = (*CLASS, "classification", "class name", "label name", "category name", *CLASS_ID)
_LIKE_AN_IMAGE = re.compile("tile|chip|patch|scene|frame|page|slide|photo|image|img|file")
_DEGREES = "EPSG:4326"
_NAMED = 3
_RANGE = f"give finite coordinates within ±{MAX_COORDINATE:g}."
_LARGEST_IN_DEGREES = 0.01  # a median area: about 100 km², or a hundredth of a pixel


def class_fields(request: Request) -> tuple[str, ...]:
    """The names under which to look for a class. Predictions need not use the truth's."""
    if not (field := request.settings.class_field):
        return _CLASS_FIELDS
    return (field,) if request.is_truth else (field, *_CLASS_FIELDS)


def unused_image_fields(file: object, fields: Iterable[str]) -> list[str]:
    """A warning, if a file that is taken as one image has a field that may tell several apart."""
    return [
        f"All polygons in {file} are taken to lie in one image. If its '{field}' names their "
        "images, rename that to image_id."
        for field in fields
        if _LIKE_AN_IMAGE.match(column_key(field))
    ][:1]


def polygon_annotations(
    format_name: str,
    images: list[Image],
    owners: ArrayLike,
    wkb: Wkb,
    *,
    labels: Sequence[str] = (),
    scores: ArrayLike | None = None,
    flags: ArrayLike = 0,
) -> Annotations:
    """A reader's columns, for `finished_polygons`. Without labels there is one class."""
    codes, categories = coded(labels) if labels else ([0], {0: ANY_OBJECT})
    has_scores = scores is not None or not len(wkb)
    table = object_table(
        *(len(images), owners, codes, np.zeros((len(wkb), 4))),
        scores=1.0 if scores is None else scores,
        flags=flags,
        polygons=wkb,
    )
    header = Header(format_name, images, categories, has_scores=has_scores, numbering="labels")
    return Annotations(header, table)


def annotations_of_shapes(
    format_name: str,
    images: list[Image],
    owners: ArrayLike,
    shapes: Shapes,
    where: Callable[[int], str],
    request: Request,
    *,
    labels: Sequence[str],
    scores: ArrayLike,
    flags: ArrayLike,
) -> Annotations:
    """As `polygon_annotations`, from any geometries. An empty one only names its image.

    A label is empty, and a score NaN, where none is given.
    """
    is_given, is_area = ~shapely.is_empty(shapes), shapely.get_dimensions(shapes) == 2
    rows = np.flatnonzero(is_given & is_area)
    kept_labels = [labels[row] for row in rows.tolist()]
    kept_scores = np.asarray(scores, np.float64)[rows]
    has_labels = any(kept_labels)
    has_scores = not request.is_truth and not np.isnan(kept_scores).all()
    for lacks, what in (
        (has_labels & ~np.array(kept_labels, object).astype(bool), "class"),
        (has_scores & np.isnan(kept_scores), "score"),
    ):
        refuse_some(
            Problem(where(row), f"has no {what}, unlike others", f"give every polygon a {what}.")
            for row in rows[lacks].tolist()
        )
    annotations = polygon_annotations(
        *(format_name, images, np.asarray(owners, np.int64)[rows], as_wkb(shapes[rows])),
        labels=kept_labels if has_labels else (),
        scores=kept_scores if has_scores else None,
        flags=np.asarray(flags, np.uint8)[rows],
    )
    if not len(others := np.flatnonzero(is_given & ~is_area)):
        return annotations
    return annotations.noting(
        f"{len(others):,} shapes in {request.source.path} are points or lines, and are left out; "
        f"the first is {where(others[0])}."
    )


@np.errstate(invalid="ignore")  # for the NaN that it refuses
def finished_polygons(annotations: Annotations, request: Request) -> Annotations:
    """Make a reader's polygons valid, and measure their boxes and any areas that are NaN.

    An object without a polygon gets the rectangle of its box.
    """
    header, objects, place = annotations.header, annotations.objects, request.source.path
    if header.area_source == "mask":
        raise masks_error(request)

    def where(row: int) -> str:
        image = objects.sample_of_row[row]
        return f"image {header.images[image].id}, object {row - objects.offsets[image] + 1}"

    wkb, is_upright = _with_rectangles(objects)
    polygons = Polygons(wkb)
    refuse_some(
        Problem(f"{place}, {where(row)}", "has a coordinate that is out of range", _RANGE)
        for row in np.flatnonzero(~(polygons.reaches <= MAX_COORDINATE)).tolist()
    )
    polygons, invalid = polygons.repaired()
    areas = np.where(np.isnan(objects["area"]), polygons.areas, objects["area"])
    notes = [*_repair_notes(invalid, polygons.areas == 0, where, place)]
    if len(is_upright) and is_upright.all():
        notes.append(f"{place} holds only upright boxes, which are scored as rectangles.")
    crs = header.crs or _DEGREES * _look_like_degrees(polygons, header)
    area_source = "polygon" if np.isnan(objects["area"]).any() else header.area_source
    table = with_polygons(objects, polygons, areas)
    return Annotations(header, table).changed(crs=crs, area_source=area_source).noting(*notes)


def with_polygons(objects: SampleTable, polygons: Polygons, areas: Floats) -> SampleTable:
    left, top, right, bottom = polygons.bounds.T
    boxes = dict(zip(BOX, (left.copy(), top.copy(), right - left, bottom - top), strict=True))
    columns = {**objects.columns, **boxes, "area": areas, "polygon": polygons.wkb}
    return SampleTable(objects.offsets, columns)


def masks_error(request: Request) -> InputError:
    cause = "holds masks, but the task scores polygons"
    return input_error(request.source.path, cause, "use --task instances.")


def check_same_crs(truth: Annotations, prediction: Annotations, places: Sequence[str]) -> None:
    """A side that states no system is taken to be in the other's, unless that is in degrees."""
    systems = truth.header.crs, prediction.header.crs
    has_objects = all(len(side.objects["label"]) for side in (truth, prediction))
    if has_objects and systems[0] != systems[1] and (all(systems) or _DEGREES in systems):
        true, predicted = (system or "pixels or unstated units" for system in systems)
        cause = f"has coordinates in {predicted}, but {places[0]} has them in {true}"
        raise input_error(places[1], cause, "convert one side, as with ogr2ogr -t_srs.")


def _with_rectangles(objects: SampleTable) -> tuple[Wkb, Flags]:
    wkb = objects.columns.get("polygon", np.full(len(objects["label"]), b"", object)).copy()
    is_upright = ~wkb.astype(bool)
    boxes = np.stack([objects[name][is_upright] for name in BOX], axis=1)
    wkb[is_upright] = of_corners(upright_corners(boxes))
    return wkb, is_upright


def _repair_notes(
    invalid: Indices, is_empty: Flags, where: Callable[[int], str], place: str
) -> Iterator[str]:
    def named(rows: Indices) -> str:
        return "; ".join(map(where, rows[:_NAMED].tolist())) + "; …" * (len(rows) > _NAMED)

    if len(crossing := invalid[~is_empty[invalid]]):
        yield (
            f"Polygons that cross or touch themselves in {place}: {len(crossing):,} "
            f"({named(crossing)}). Each covers what its outline encloses an odd number of times."
        )
    if len(empty := np.flatnonzero(is_empty)):
        yield (
            f"Polygons without area in {place}: {len(empty):,} ({named(empty)}). They count as "
            "objects, but match nothing."
        )


def _look_like_degrees(polygons: Polygons, header: Header) -> bool:
    """GeoJSON and WKT need not say whether their coordinates are pixels or places on a map."""
    if header.format not in ("geojson", "polygon-table") or not polygons.areas.any():
        return False
    is_on_globe = (np.abs(polygons.bounds) <= (360, 90, 360, 90)).all()
    return bool(is_on_globe and np.median(polygons.areas) < _LARGEST_IN_DEGREES)
