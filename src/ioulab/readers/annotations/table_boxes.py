"""A table with a row for each box, such as Open Images' CSV."""

import numpy as np

from ioulab.array_types import Floats, Indices
from ioulab.config.detection import BoxFormat
from ioulab.errors import Problem, input_error
from ioulab.labels.names import plain_name
from ioulab.phrases import some_names
from ioulab.readers.annotations.attributes import FLAG_NAMES, ROTATED_REMEDY, ROTATION, is_true
from ioulab.readers.annotations.format import AnnotationFormat, Files, no_masks_error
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
    image_shape,
    images_named,
    object_table,
    refuse_some,
)
from ioulab.readers.headings import CLASS, CLASS_ID, CLASS_NAME, HEIGHT, IMAGE, SCORE, WIDTH
from ioulab.readers.numbers import is_number
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS, Sheet, sheet_of

_LEFT, _TOP = ("XMin", "x1", "left", "xtl", "min x"), ("YMin", "y1", "top", "ytl", "min y")
_RIGHT, _BOTTOM = ("XMax", "x2", "right", "xbr", "max x"), ("YMax", "y2", "bottom", "ybr", "max y")
_WIDTH, _HEIGHT = (
    ("bbox width", "box width", "w", "width"),
    ("bbox height", "box height", "h", "height"),
)
_X, _Y = ("x", "bbox x", "box x"), ("y", "bbox y", "box y")
_CENTRE_X, _CENTRE_Y = (
    (f"{axis} center", f"{axis} centre", f"center {axis}", f"centre {axis}", f"c{axis}", f"{axis}c")
    for axis in "xy"
)
# The headings of the four numbers, and their format if the headings tell it.
_LAYOUTS: tuple[tuple[tuple[tuple[str, ...], ...], BoxFormat | None], ...] = (
    ((_LEFT, _TOP, _RIGHT, _BOTTOM), "xyxy"),
    ((_LEFT, _TOP, _WIDTH, _HEIGHT), "xywh"),
    ((_CENTRE_X, _CENTRE_Y, _WIDTH, _HEIGHT), "cxcywh"),
    ((_X, _Y, _WIDTH, _HEIGHT), None),
)


def read_table_boxes(files: Files, beside: Files, request: Request) -> Annotations:
    whole = sheet_of(files[0], (*_LEFT, *_CENTRE_X, *_X), encoding=request.encoding)
    columns, stated_format = _box_columns(whole)
    if request.wants_masks:
        raise no_masks_error(request)
    image_column = whole.require(*IMAGE, "id", "name")
    refuse_some(
        Problem(whole.where(row), "names no image", "fill in the row, or remove it.")
        for row, name in enumerate(whole.column(image_column))
        if not name
    )
    images, owners = images_named(whole.column(image_column))
    rows = [row for row, cells in enumerate(whole.rows) if any(cells[c] for c in columns)]
    sheet = whole.only(rows)
    notes = _check_rotation(sheet, stated_format)
    if boxless := [
        cells[image_column] for cells in whole.rows if not any(cells[c] for c in columns)
    ]:
        notes.append(
            f"{len(boxless):,} rows of {whole.location} have no box, and are taken to name images "
            f"without objects: {some_names(boxless)}."
        )
    score_column = None if request.is_truth else sheet.find(*SCORE)
    scored = [] if score_column is None or not any(sheet.column(score_column)) else [score_column]
    numbers = np.array(sheet.numbers([*columns, *scored]), np.float64).T
    box_format = stated_format or _declared_format(sheet, request)
    boxes = as_xywh(numbers[:, :4], box_format)
    check_boxes(boxes, sheet.where, "put the smaller coordinates in XMin and YMin.")
    codes, categories = _classes(sheet, image_column)
    header = Header(
        "table",
        _with_sizes(images, owners, whole, columns, boxes),
        categories,
        is_relative=bool(rows) and np.abs(numbers[:, :4]).max().item() <= MAX_RELATIVE,
        has_scores=bool(scored) or not rows,
        notes=notes,
        numbering="labels",
        unused_settings=_unused_settings(stated_format, request),
    )
    table = object_table(
        len(images),
        [owners[row] for row in rows],
        codes,
        boxes,
        scores=numbers[:, 4] if scored else 1.0,
        flags=flags_of(sheet),
    )
    return Annotations(header, table)


def _box_columns(sheet: Sheet) -> tuple[list[int], BoxFormat | None]:
    for headings, box_format in _LAYOUTS:
        # With half of the second corner, `width` and `height` would be those of the image.
        has_corner = sheet.find(*_RIGHT, *_BOTTOM) is not None
        if None not in (sheet.find(*synonyms) for synonyms in headings) and (
            box_format == "xyxy" or not has_corner
        ):
            return [sheet.require(*synonyms) for synonyms in headings], box_format
    return [sheet.require(*synonyms) for synonyms in _LAYOUTS[0][0]], "xyxy"


def _declared_format(sheet: Sheet, request: Request) -> BoxFormat:
    settings = request.settings
    declared = (settings.truth_box_format if request.is_truth else None) or settings.box_format
    if declared in (None, "xyxy"):
        flag = "--truth-box-format" if request.is_truth else "--box-format"
        cause = "does not say whether x and y are a box's corner or its centre"
        raise input_error(sheet.location, cause, f"pass {flag} with xywh or cxcywh.")
    return declared or "xywh"


def _unused_settings(stated_format: BoxFormat | None, request: Request) -> list[str]:
    unused = set(TABLE.settings) if stated_format else set()
    if getattr(request.settings, request.box_format_setting) == stated_format:
        unused.discard(request.box_format_setting)
    return sorted(unused)


def _check_rotation(sheet: Sheet, stated_format: BoxFormat | None) -> list[str]:
    """Beside two corners, which may bound a turned object, an angle brings only a warning."""
    if (column := sheet.find(*ROTATION)) is None:
        return []
    heading, cells = sheet.header[column], sheet.column(column)
    rows = [row for row, cell in enumerate(cells) if is_number(cell) and cell.strip("+-0.,")]
    if rows and stated_format == "xyxy":
        return [f"The column {heading} of {sheet.location} is not used: the boxes are upright."]
    refuse_some(
        Problem(sheet.where(r), f"is rotated, by its {heading}", ROTATED_REMEDY) for r in rows
    )
    return []


def _classes(sheet: Sheet, image_column: int) -> tuple[list[int], dict[int, Category]]:
    """From a column of names or of numbers. Where there are both, a class has both."""
    found = (sheet.find(heading) for heading in ("LabelName", *CLASS, *CLASS_ID, *CLASS_NAME))
    columns = [column for column in found if column not in (None, image_column)]
    cells = [sheet.column(column or 0) for column in columns or [sheet.require(*CLASS)]]
    refuse_some(
        Problem(sheet.where(row), "names no class", "fill in the row, or remove it.")
        for row, label in enumerate(cells[0])
        if not label
    )
    codes, categories = coded(cells[0])
    if any(category.name for category in categories.values()):
        return codes, categories
    for names in cells[1:]:
        pairs = set(zip(codes, map(plain_name, names), strict=True))
        if len(pairs) == len(categories) and all(name and not is_number(name) for _, name in pairs):
            return codes, {code: Category(name, code) for code, name in sorted(pairs)}
    return codes, categories


def _with_sizes(
    images: list[Image], owners: list[int], sheet: Sheet, box_columns: list[int], boxes: Floats
) -> list[Image]:
    """TensorFlow's and Roboflow's tables give the image's size in every row.

    In others the same headings repeat the box's size, which then varies or equals it.
    """
    cells = [
        sheet.column(column)
        for headings in (HEIGHT, WIDTH)
        for column in [c for c in map(sheet.find, headings) if c not in (None, *box_columns)][:1]
        if column is not None
    ]
    if len(cells) < 2 or not all(cell.isdecimal() for side in cells for cell in side):
        return images
    sizes = np.array([list(map(float, side)) for side in cells]).T
    stated = set(zip(owners, map(tuple, sizes.tolist()), strict=True))
    are_of_boxes = len(sizes) == len(boxes) and (np.abs(sizes[:, ::-1] - boxes[:, 2:]) <= 1).all()
    if len(stated) > len(images) or are_of_boxes:
        return images
    shapes = {owner: image_shape(*size) for owner, size in stated}
    return [Image(image.id, shape=shapes[row]) for row, image in enumerate(images)]


def flags_of(sheet: Sheet) -> Indices:
    flags = np.zeros(len(sheet.rows), np.int64)
    for flag, headings in FLAG_NAMES.items():
        for column in (column for column in map(sheet.find, headings) if column is not None):
            flags |= flag * np.fromiter(map(is_true, sheet.column(column)), bool)
    return flags


TABLE = AnnotationFormat(
    "a table of boxes",
    TABLE_EXTENSIONS,
    read_table_boxes,
    settings={"box_format", "truth_box_format"},
    is_one_file=True,
)
