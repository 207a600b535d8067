"""Warnings that files may have been misread, which only comparing the two sides reveals."""

from collections.abc import Iterator, Sequence

import numpy as np

from ioulab.array_types import Floats
from ioulab.counting.matching.objects import BOX
from ioulab.counting.tables import SampleTable
from ioulab.readers.annotations.model import MAX_RELATIVE, Header
from ioulab.readers.annotations.units import SURELY_PIXELS

_Side = tuple[SampleTable, Header]

_FLAGS = ("box_format", "truth_box_format", "score_column", "subset", "voc_pixels", "id_divisor")
_AS_CORNERS = (
    " COCO's bbox is read as x, y, width and height; for results that hold corners, pass --set "
    "detection.results_box_format=xyxy."
)
_BEYOND = 1.1  # unclipped detections reach a little out of their image


def unused_settings(truth: Header, prediction: Header, places: tuple[str, str]) -> Iterator[str]:
    for name in (name for name in truth.unused_settings if name in prediction.unused_settings):
        flag = "--" + name.replace("_", "-") if name in _FLAGS else f"detection.{name}"
        hint = _AS_CORNERS * (name == "box_format" and prediction.format.startswith("coco"))
        yield f"{flag} has no effect: it applies neither to the truth nor to {places[1]}.{hint}"


def box_doubts(
    sides: tuple[_Side, _Side], shapes: Sequence[tuple[int, ...]], places: tuple[str, str]
) -> Iterator[str]:
    """Both tables have a sample for each of the `shapes`."""
    sizes = np.array([shape or (np.inf, np.inf) for shape in shapes], np.float64)
    reaches = [max(table[name].max(initial=0) for name in BOX) for table, _ in sides]
    for side, (table, header) in enumerate(sides):
        if _reaches_out(table, sizes):
            hint = _AS_CORNERS * (side == 1 and header.format.startswith("coco"))
            yield (
                f"Many boxes of {places[side]} reach far out of their images, so they may be in "
                f"another box format or on another scale.{hint}"
            )
        if 0 < reaches[side] <= MAX_RELATIVE and reaches[1 - side] > SURELY_PIXELS:
            yield (
                f"The boxes of {places[side]} are read as pixels, but all are so small that they "
                "may be fractions of the image."
            )
        other, of_other = sides[1 - side]
        if header.is_one_based and not of_other.is_one_based and _is_one_ahead(table, other):
            yield (
                f"{places[side]} seems to count pixels from 1, as Pascal VOC does, and the other "
                "side from 0, which lowers every overlap. To convert its 1-based boxes, pass "
                "--voc-pixels zero-based (all four numbers less 1) or edges (only xmin and ymin)."
            )


def _reaches_out(table: SampleTable, sizes: Floats) -> bool:
    height, width = _BEYOND * sizes[table.sample_of_row].T
    is_out = (table["x"] + table["width"] > width) | (table["y"] + table["height"] > height)
    return 4 * int(is_out.sum()) > len(is_out)


def _is_one_ahead(table: SampleTable, other: SampleTable) -> bool:
    """Boxes at the border start at 1 where the others start at 0, or most corners are 1 apart."""
    least, least_other = (min(t[n].min(initial=np.inf) for n in "xy") for t in (table, other))
    if least < 1:
        return False
    if least == 1 and least_other < 0.5:
        return True
    corners = set(
        zip(table.sample_of_row.tolist(), table["x"].tolist(), table["y"].tolist(), strict=True)
    )
    moved = zip(
        other.sample_of_row.tolist(),
        (other["x"] + 1).tolist(),
        (other["y"] + 1).tolist(),
        strict=True,
    )
    return 2 * len(corners.intersection(moved)) > len(corners)
