"""Kaggle's tables of run lengths, in which each row is an object."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from ioulab.array_types import Indices
from ioulab.errors import InputError, Problem, input_error
from ioulab.phrases import some_names
from ioulab.readers.annotations.format import AnnotationFormat, Files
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
from ioulab.readers.drawing import Bitmap, compressed, drawn
from ioulab.readers.headings import CLASS, CLASS_ID, HEIGHT, IMAGE, SCORE, WIDTH, column_key
from ioulab.readers.numbers import parse_integer
from ioulab.readers.pairing import pair_samples
from ioulab.readers.run_length_tables import (
    COLUMNS_ASSUMED,
    RUNS,
    has_runs,
    run_length_sheet,
    spans_of,
)
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS, Sheet
from ioulab.readers.text import opening

_BOXES = ("xmin", "x1", "left", "x", "cx", "xc", "xcenter")
_CELLS_TO_SNIFF = 100  # enough for a title above the headings
_GIVE_SIZES = "add the columns width and height, or pass --image-sizes."


def _claim(files: Files, request: Request) -> Files:
    cells = re.split(r"[,;|\t\r\n]", opening(files[0]))[:_CELLS_TO_SNIFF]
    headings = set(map(column_key, cells))
    has_boxes = not headings.isdisjoint(_BOXES)
    return (
        files
        if headings & set(map(column_key, RUNS)) and (request.wants_masks or not has_boxes)
        else ()
    )


def read_run_lengths(files: Files, beside: Files, request: Request) -> Annotations:
    sheet, notes = run_length_sheet(files[0], request.encoding)
    images, owners = images_named(sheet.column(sheet.require(*IMAGE, "id")))
    shapes = _shapes(sheet, images, owners, request)
    pages = [Page(Image(image.id, shape=shapes.get(image.id, ())), []) for image in images]
    if unsized := [page.image.id for page in pages if not page.image.shape]:
        raise input_error(files[0], f"does not give the size of {some_names(unsized)}", _GIVE_SIZES)
    class_column, score_column = sheet.find(*CLASS, *CLASS_ID, "cell type"), sheet.find(*SCORE)
    problems: list[Problem] = []
    order = request.source.run_order
    for row, runs in enumerate(sheet.column(sheet.require(*RUNS))):
        page, cells, where = pages[owners[row]], sheet.rows[row], sheet.where(row)
        if not has_runs(runs):  # an image without objects
            continue
        try:
            spans = spans_of(runs, page.image.shape, where, _GIVE_SIZES)
            mask = _mask(spans, page.image.shape, by_rows=order == "rows")
            score = None if score_column is None else float(cells[score_column])
            label = str(ANY_OBJECT) if class_column is None else cells[class_column]
            if not label or not math.isfinite(score or 0):
                raise ValueError("its class or its score is missing")
        except InputError as error:
            problems += error.problems
        except (ValueError, OverflowError) as error:
            remedy = "give it a class and a score, if the table has them; and check the size."
            problems.append(Problem(where, f"is not an object: {error}", remedy))
        else:
            page.shapes.append(Shape(where, label, (0, 0, 0, 0), score, mask=mask))
    refuse_some(problems)
    if order is None:
        notes.append(COLUMNS_ASSUMED.format(files[0]))
    return gathered("run-lengths", pages, request).noting(*notes)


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
    return {sample_id: true[true_id] for sample_id, true_id in matches.items()}


def _mask(spans: Indices, shape: tuple[int, ...], *, by_rows: bool) -> bytes:
    lengths = np.diff(spans.ravel(), prepend=0, append=math.prod(shape))
    return (
        drawn([Bitmap.of_runs(lengths.tolist(), shape)], shape)
        if by_rows
        else compressed(lengths.tolist(), shape)
    )


RUN_LENGTHS = AnnotationFormat(
    "a table of run lengths",
    TABLE_EXTENSIONS,
    read_run_lengths,
    _claim,
    holds_masks=lambda files: True,
    settings={"area", "run_order"},
    is_one_file=True,
)
