"""Kaggle's tables of run lengths, in which each row is an object."""

import csv
import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from ioulab.errors import Problem, input_error
from ioulab.limits import MAX_TABLE_BYTES
from ioulab.phrases import some_names
from ioulab.readers.annotations.format import Files, Format
from ioulab.readers.annotations.model import (
    ANY_OBJECT,
    Annotations,
    Image,
    Request,
    image_shape,
    images_named,
    refuse_some,
)
from ioulab.readers.annotations.shapes import Page, Shape, gathered
from ioulab.readers.annotations.sizes import declared_shapes
from ioulab.readers.drawing import Patch, compressed, drawn
from ioulab.readers.headings import CLASS, CLASS_ID, HEIGHT, IMAGE, SCORE, WIDTH, column_key
from ioulab.readers.numbers import parse_integer
from ioulab.readers.pairing import pair_samples
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS, Sheet, sheet_of
from ioulab.readers.text import opening

_RUNS = ("encodedpixels", "rlemask", "rle", "annotation", "predicted", "segmentation")
_BOXES = ("xmin", "x1", "left", "x", "cx", "xc", "xcenter")
_CELLS_TO_SNIFF = 100  # enough for a title above the headings


def _claim(files: Files, request: Request) -> Files:
    cells = re.split(r"[,;|\t\r\n]", opening(files[0]))[:_CELLS_TO_SNIFF]
    headings = set(map(column_key, cells))
    has_boxes = not headings.isdisjoint(_BOXES)
    return files if headings & set(_RUNS) and (request.wants_masks or not has_boxes) else ()


def read_run_lengths(files: Files, beside: Files, request: Request) -> Annotations:
    csv.field_size_limit(MAX_TABLE_BYTES)  # a large object fills megabytes of one cell
    sheet = sheet_of(files[0], _RUNS, encoding=request.encoding)
    images, owners = images_named(sheet.column(sheet.require(*IMAGE, "id")))
    shapes = _shapes(sheet, images, owners, request)
    pages = [Page(Image(image.id, shape=shapes.get(image.id, ())), []) for image in images]
    if unsized := [page.image.id for page in pages if not page.image.shape]:
        remedy = "add the columns width and height, or pass --image-sizes."
        raise input_error(files[0], f"does not give the size of {some_names(unsized)}", remedy)
    class_column, score_column = sheet.find(*CLASS, *CLASS_ID, "cell type"), sheet.find(*SCORE)
    problems, order = [], request.source.run_order
    for row, runs in enumerate(sheet.column(sheet.require(*_RUNS))):
        page, cells = pages[owners[row]], sheet.rows[row]
        if runs.lower() in ("", "-1", "nan"):  # an image without objects
            continue
        try:
            mask = _mask(runs, page.image.shape, by_rows=order == "rows")
            score = None if score_column is None else float(cells[score_column])
            label = str(ANY_OBJECT) if class_column is None else cells[class_column]
            if not label or not math.isfinite(score or 0):
                raise ValueError("its class or its score is missing")
        except (ValueError, OverflowError) as error:
            remedy = "write each run as its start, from 1, and its length; and check the size."
            problems.append(Problem(sheet.where(row), f"is not an object: {error}", remedy))
        else:
            page.shapes.append(Shape(sheet.where(row), label, (0, 0, 0, 0), score, mask=mask))
    refuse_some(problems)
    annotations = gathered("run-lengths", pages, request)
    if order:
        return annotations
    return annotations.noting(
        f"The run lengths of {files[0]} are read down the columns. If they count along the rows, "
        "declare 'run_order: rows' for this source."
    )


def _shapes(
    sheet: Sheet, images: Sequence[Image], owners: Sequence[int], request: Request
) -> Mapping[str, tuple[int, ...]]:
    """From the table, the settings, or else the truth."""
    height, width = sheet.find(*HEIGHT), sheet.find(*WIDTH)
    if height is not None and width is not None:
        stated = zip(owners, *sheet.parsed_columns([height, width], parse_integer), strict=True)
        return {images[owner].id: image_shape(*size) for owner, *size in stated}
    if request.settings.image_sizes:
        return declared_shapes(images, request)
    true = {str(key): shape for key, shape in request.true_shapes().items() if len(shape) == 2}
    if len(set(true.values())) == 1:
        return dict.fromkeys((image.id for image in images), next(iter(true.values())))
    matches = pair_samples([image.id for image in images], true).matches
    return {own: true[other] for own, other in matches.items()}


def _mask(runs: str, shape: tuple[int, ...], *, by_rows: bool) -> bytes:
    numbers = np.array(runs.strip("[]").replace(",", " ").split(), np.int64)
    if len(numbers) % 2 or np.abs(numbers).max(initial=0) > math.prod(shape):
        raise ValueError("its runs are not pairs within its image")
    edges = np.cumsum(numbers.reshape(-1, 2), 1).ravel() - 1
    lengths = np.diff([0, *edges, math.prod(shape)])
    if lengths.min() < 0:
        raise ValueError("its runs are out of order, or reach beyond its image")
    return (
        drawn([Patch.of_runs(lengths.tolist(), shape)], shape)
        if by_rows
        else compressed(lengths.tolist(), shape)
    )


RUN_LENGTHS = Format(
    "a table of run lengths",
    TABLE_EXTENSIONS,
    read_run_lengths,
    _claim,
    holds_masks=lambda files: True,
    settings={"area", "run_order"},
    is_one_file=True,
)
