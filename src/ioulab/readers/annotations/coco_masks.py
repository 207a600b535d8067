"""COCO's segmentations: polygons, and run lengths as a list or as compressed text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.errors import Problem
from ioulab.phrases import some_names
from ioulab.readers.annotations.model import Image, Request, refuse_some
from ioulab.readers.coco_schema import SEGMENTATION, Rle
from ioulab.readers.drawing import MAX_RUN_PIXELS, compressed, drawn, measured

_REMEDY = "give each object COCO polygons, or run lengths of its image's size."


@dataclass(frozen=True)
class Drawn:
    texts: NDArray[np.object_]
    boxes: NDArray[np.float64]
    pixels: Indices
    images: list[Image]  # with the shapes that their masks reveal
    notes: list[str]


def read_masks(
    segmentations: Sequence[msgspec.Raw],
    rows: Indices,
    owners: Indices,
    images: Sequence[Image],
    where: Callable[[int], str],
    request: Request,
) -> Drawn:
    """The masks of some entries, checked against the shapes of their images."""
    shapes = [image.shape for image in images]
    texts, problems, degenerate = np.full(len(rows), b"", object), [], []
    for index, (row, owner) in enumerate(zip(rows.tolist(), owners[rows].tolist(), strict=True)):
        try:
            given = SEGMENTATION.decode(segmentations[row] or b"null")
            if not given:
                problems.append(_no_mask(where(row), request))
            elif isinstance(given, Rle):
                shapes[owner] = shapes[owner] or given.size
                texts[index] = _compressed(given, shapes[owner])
            else:
                shapes[owner] = shapes[owner] or _true_shape(images[owner], request)
                texts[index] = drawn(given, shapes[owner])
                if min(map(len, given)) < 6:
                    degenerate.append(where(row))
        except (ValueError, msgspec.DecodeError) as error:
            problems.append(Problem(where(row), f"has a bad segmentation: {error}", _REMEDY))
    refuse_some(problems)
    sizes = np.array([shape or (1, 1) for shape in shapes], np.int64).reshape(-1, 2)[owners[rows]]
    boxes, pixels, totals = measured(texts, sizes[:, 0])
    refuse_some(
        Problem(where(row), "has run lengths that do not add up to its size", _REMEDY)
        for row in rows[totals != sizes.prod(1)].tolist()
    )
    note = f"Polygons of fewer than three points cover nothing: {some_names(degenerate)}."
    sized = [msgspec.structs.replace(i, shape=s) for i, s in zip(images, shapes, strict=True)]
    return Drawn(texts, boxes, pixels, sized, [note] if degenerate else [])


def _true_shape(image: Image, request: Request) -> tuple[int, ...]:
    shapes = request.true_shapes()
    return shapes.get(image.id) or shapes.get("" if image.coco_id is None else image.coco_id, ())


def _no_mask(where: str, request: Request) -> Problem:
    if request.wants_masks:
        return Problem(where, "has no segmentation", "add it, or score boxes with --task boxes.")
    return Problem(where, "has neither a bbox nor a segmentation", "add one, or remove the object.")


def _compressed(rle: Rle, shape: tuple[int, ...]) -> bytes:
    if rle.size != shape or not 0 < math.prod(shape) < MAX_RUN_PIXELS:
        raise ValueError(f"its size is {list(rle.size)}, and that of its image {list(shape)}")
    return rle.counts.encode() if isinstance(rle.counts, str) else compressed(rle.counts, shape)
