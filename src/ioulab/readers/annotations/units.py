"""Boxes and polygons that are fractions of their image, brought to pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.matching.objects import BOX
from ioulab.counting.tables import SampleTable
from ioulab.errors import input_error
from ioulab.geometry.polygon_arrays import Polygons
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import MAX_RELATIVE, Header, Image
from ioulab.readers.annotations.polygons import with_polygons
from ioulab.readers.drawing import drawn, measured

SURELY_PIXELS = 16
_GIVE_SIZES = (
    "pass --image-sizes with WIDTHxHEIGHT, a folder of the images, or a table with the columns "
    "id, width and height."
)


def in_same_units(
    sides: Sequence[tuple[SampleTable, Header]],
    shapes: Sequence[tuple[int, ...]],
    images: Sequence[Image],
    places: tuple[str, str],
) -> tuple[SampleTable, SampleTable, bool]:
    """Pixels where possible. Fractions on both sides will do, since they keep IoU the same."""
    (true, _), (predicted, _) = sides
    reaches = [max(table[name].max(initial=0) for name in BOX) for table, _ in sides]
    is_relative = [
        header.is_relative
        or (header.format == "text" and reach <= MAX_RELATIVE and (table["width"] % 1).any())
        for (table, header), reach in zip(sides, reaches, strict=True)
    ]
    for side, (_, header) in enumerate(sides):
        if is_relative[side] and not header.is_relative:
            if reaches[1 - side] > SURELY_PIXELS:
                flag = "--box-format" if side else "--truth-box-format"
                cause = "has boxes in fractions of the image, and the other side in pixels"
                raise input_error(places[side], cause, f"pass {flag} yolo, or write pixels.")
            is_relative[side] = is_relative[1 - side] or not reaches[1 - side]
    if not any(is_relative):
        return true, predicted, True
    has_boxes = [np.diff(table.offsets) > 0 for table, _ in sides]
    is_unsized = np.array([not shape for shape in shapes])
    in_pixels = not any(
        (is_unsized & has_boxes[side]).any() for side in (0, 1) if is_relative[side]
    )
    if not all(is_relative) and len(
        stuck := np.flatnonzero(is_unsized & has_boxes[0] & has_boxes[1])
    ):
        names = some_names([images[row].id for row in stuck.tolist()])
        cause = f"has relative boxes, but the size of {names} is unknown"
        raise input_error(places[is_relative.index(True)], cause, _GIVE_SIZES)
    sizes = np.array([shape or (1, 1) for shape in shapes], np.float64)
    true, predicted = (
        _scaled(table, sizes) if needs_scaling else table
        for (table, _), needs_scaling in zip(sides, is_relative, strict=True)
    )
    return true, predicted, in_pixels


def _scaled(table: SampleTable, sizes: NDArray[np.float64]) -> SampleTable:
    height, width = sizes[table.sample_of_row].T
    if "polygon" in table.columns:
        polygons = Polygons(table["polygon"]).scaled(np.stack([width, height], axis=1))
        return with_polygons(table, polygons, polygons.areas)
    box = {name: table[name] * by for name, by in zip(BOX, (width, height) * 2, strict=True)}
    return SampleTable(
        table.offsets, {**table.columns, **box, "area": box["width"] * box["height"]}
    )


def with_polygons_drawn(
    table: SampleTable,
    header: Header,
    shapes: Sequence[tuple[int, ...]],
    images: Sequence[Image],
    place: str,
) -> SampleTable:
    """YOLO's polygons as masks, now that either side may have given the sizes."""
    if not header.is_relative:
        return table
    owners = table.sample_of_row.tolist()
    if unsized := [images[row].id for row in dict.fromkeys(owners) if len(shapes[row]) != 2]:
        cause = f"has relative polygons, but the size of {some_names(unsized)} is unknown"
        raise input_error(place, cause, _GIVE_SIZES)
    masks = np.full(len(owners), b"", object)
    for row, owner in enumerate(owners):
        corners = np.frombuffer(table["mask"][row]).reshape(-1, 2) * shapes[owner][::-1]
        try:
            masks[row] = drawn([corners.ravel().tolist()], shapes[owner])
        except ValueError as error:
            subject = f"{place}, image {images[owner].id}"
            raise input_error(subject, f"cannot be drawn: {error}", "check its size.") from None
    boxes, pixels, _ = measured(masks, np.array([shapes[owner][0] for owner in owners], np.int64))
    areas = boxes[:, 2] * boxes[:, 3] if header.area_source == "box" else pixels.astype(np.float64)
    columns = dict(zip(BOX, boxes.T, strict=True), area=areas, mask=masks)
    return SampleTable(table.offsets, {**table.columns, **columns})
