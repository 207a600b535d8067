"""A table with a row for each polygon, as WKT or as four corners, such as SpaceNet's CSV."""

import re

import numpy as np
import shapely

from ioulab.array_types import Floats
from ioulab.errors import Problem
from ioulab.geometry.polygon_arrays import Shapes
from ioulab.phrases import some_names
from ioulab.readers.annotations.format import AnnotationFormat, Files
from ioulab.readers.annotations.model import Annotations, Request, images_named, refuse_some
from ioulab.readers.annotations.polygons import (
    annotations_of_shapes,
    class_fields,
    unused_image_fields,
)
from ioulab.readers.annotations.table_boxes import flags_of, read_table_boxes
from ioulab.readers.files import split_extension
from ioulab.readers.headings import IMAGE, SCORE
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS, Sheet, sheet_of

# SpaceNet's truth has each polygon twice, in pixels and on the map.
_WKT_HEADINGS = ("PolygonWKT_Pix", "wkt", "geometry", "geom", "polygon", "PolygonWKT_Geo")
_WKT = re.compile(r"(SRID=\d+;)?\s*(MULTI)?POLYGON\b", re.IGNORECASE)
_SRID = re.compile(r"SRID=(\d+);", re.IGNORECASE)  # PostGIS puts it before the WKT
_CORNERS = [f"{axis}{number}" for number in range(1, 5) for axis in "xy"]
_REMEDY = "write each shape as in POLYGON ((0 0, 4 0, 4 3, 0 0)), in double quotes."


def _read(files: Files, beside: Files, request: Request) -> Annotations:
    sheet = sheet_of(files[0], (*_WKT_HEADINGS, *IMAGE, "x1"), encoding=request.encoding)
    crs, notes = "", []
    if (column := _wkt_column(sheet)) is not None:
        shapes, crs = _from_wkt(sheet, column)
        if blank := [row for row, cell in enumerate(sheet.column(column)) if not cell]:
            notes.append(
                f"{len(blank):,} rows have no polygon, and are taken to name images without "
                f"objects; the first is {sheet.where(blank[0])}."
            )
    elif None not in map(sheet.find, _CORNERS):
        corners = np.array(sheet.numbers(list(map(sheet.require, _CORNERS)))).T
        shapes = shapely.polygons(corners.reshape(-1, 4, 2))
    else:
        return read_table_boxes(files, beside, request)
    names = [split_extension(files[0].name)[0]] * len(shapes)
    if (column := sheet.find(*IMAGE)) is not None:
        names = sheet.column(column)
    else:
        notes += unused_image_fields(files[0], sheet.header)
    refuse_some(
        Problem(sheet.where(row), "names no image", "fill in the row, or remove it.")
        for row, name in enumerate(names)
        if not name
    )
    is_named = request.is_truth and request.settings.class_field
    column = (sheet.require if is_named else sheet.find)(*class_fields(request))
    return (
        annotations_of_shapes(
            "polygon-table",
            *(*images_named(names), shapes, sheet.where, request),
            labels=[""] * len(shapes) if column is None else sheet.column(column),
            scores=np.full(len(shapes), np.nan) if request.is_truth else _scores(sheet),
            flags=flags_of(sheet),
        )
        .changed(crs=crs)
        .noting(*notes)
    )


def _wkt_column(sheet: Sheet) -> int | None:
    if (column := sheet.find(*_WKT_HEADINGS)) is not None:
        return column
    cells = (enumerate(row) for row in sheet.rows)
    return next((column for row in cells for column, cell in row if _WKT.match(cell)), None)


@np.errstate(invalid="ignore")  # a coordinate that is NaN is refused later
def _from_wkt(sheet: Sheet, column: int) -> tuple[Shapes, str]:
    """An empty cell names an image without objects, as POLYGON EMPTY does."""
    cells = sheet.column(column)
    texts = np.array([_SRID.sub("", cell, 1) or "POLYGON EMPTY" for cell in cells], object)
    shapes = shapely.from_wkt(texts, on_invalid="fix")  # which closes an open ring
    refuse_some(
        Problem(sheet.where(row), f"is not WKT: {cells[row][:50]!r}", _REMEDY)
        for row in np.flatnonzero(shapely.is_missing(shapes)).tolist()
    )
    systems = {f"EPSG:{stated[1]}" for stated in map(_SRID.match, cells) if stated}
    return shapes, some_names(sorted(systems))


def _scores(sheet: Sheet) -> Floats:
    """Each row's score, or NaN where it has none."""
    scores = np.full(len(sheet.rows), np.nan)
    if (column := sheet.find(*SCORE)) is not None:
        rows = [row for row, cell in enumerate(sheet.column(column)) if cell]
        scores[rows] = sheet.only(rows).numbers([column])[0]
    return scores


POLYGON_TABLE = AnnotationFormat(
    "a table of polygons",
    TABLE_EXTENSIONS,
    _read,
    settings={"class_field", "box_format", "truth_box_format"},
    is_one_file=True,
    is_for_polygons=True,
)
