"""YOLO's lines that hold more than a box: a polygon, keypoints, or the id of a track."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ioulab.errors import Problem, input_error
from ioulab.readers.annotations.lines import Lines
from ioulab.readers.annotations.model import Header, Request, refuse_some

_MAX_FRACTION = 1.5  # below 2, which is a keypoint's visibility
_KEYPOINTS = (
    "for keypoints, give their count and the numbers of each, as in "
    "--set 'detection.kpt_shape=[17,3]'"
)
_REMEDY = (
    f"write a box as four numbers, and a polygon as pairs of fractions of the image; {_KEYPOINTS}."
)


@dataclass(frozen=True)
class YoloShapes:
    boxes: list[list[float]]  # centre and size, and then any score
    polygons: list[list[float]]  # empty where a line has none
    kind: Literal["", "polygons", "keypoints"]
    notes: list[str]


def yolo_shapes(lines: Lines, kpt_shape: tuple[int, int] | None, request: Request) -> YoloShapes:
    """Ultralytics writes the class, the shape, any score and any track, in that order."""
    rows = lines.values
    if not request.is_truth and request.settings.score_column == "second":
        rows = [values[1:] + values[:1] for values in rows]
    elif not request.is_truth and _ends_with_tracks(rows):
        rows = [values[:-1] for values in rows]
    keypoint_end = 4 + kpt_shape[0] * kpt_shape[1] if kpt_shape else None
    boxes, polygons, problems = [], [], []
    for row, values in enumerate(rows):
        polygon = []
        if keypoint_end and len(values) - keypoint_end in (0, 1):
            values = values[:4] + values[keypoint_end:]
        elif len(values) > 5:
            polygon = values[: len(values) // 2 * 2]
            xs, ys = polygon[::2], polygon[1::2]
            left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
            has_score = len(values) % 2
            if (
                keypoint_end
                or max(map(abs, polygon)) > _MAX_FRACTION
                or has_score * request.is_truth
            ):
                cause = f"is not a box: it has {len(values)} numbers after its class"
                problems.append(Problem(lines.where(row), cause, _REMEDY))
            box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
            values = box + values[len(polygon) :]
        boxes.append(values)
        polygons.append(polygon)
    refuse_some(problems)
    if any(polygons):
        return YoloShapes(boxes, polygons, "polygons", list(_doubts(polygons, request)))
    return YoloShapes(boxes, polygons, "keypoints" if kpt_shape else "", [])


def check_long_lines(truth: Header, prediction: Header, place: str) -> None:
    """A model's keypoints pass for a polygon, since no data.yaml lies beside them."""
    if (truth.long_lines, prediction.long_lines) == ("keypoints", "polygons"):
        cause = "has lines that may be polygons or, like the truth's, keypoints"
        raise input_error(place, cause, f"{_KEYPOINTS}.")


def _ends_with_tracks(rows: list[list[float]]) -> bool:
    """Whether every line ends with a score and then a whole number from 1."""
    return all(
        len(values) > 5 and values[-1] >= 1 and values[-1].is_integer() and 0 <= values[-2] <= 1
        for values in rows
    ) and (max(values[-1] for values in rows) > 1 or {len(values) for values in rows} == {6})


def _doubts(polygons: list[list[float]], request: Request) -> Iterator[str]:
    lengths, place = set(map(len, polygons)), request.source.path
    if lengths == {8} and request.form == "boxes" and not _are_upright(polygons):
        yield (
            f"Every line of {place} has four corners, as rotated boxes do. The upright boxes "
            "around them are scored; --task polygons scores the areas that they cover."
        )
    elif len(lengths) == 1 and len(polygons) > 1 and max(lengths) > 8:
        yield (
            f"The lines of {place} are read as polygons, though all have {max(lengths)} numbers; "
            f"{_KEYPOINTS}."
        )


def _are_upright(quadrangles: list[list[float]]) -> bool:
    corners = np.reshape(quadrangles, (-1, 4, 2))
    return bool((corners == np.roll(corners, 1, axis=1)).any(2).all())
