"""The pairs of objects that intersect, and their overlap under each measure."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.compiled import kernel
from ioulab.config.detection import Overlap
from ioulab.counting.matching.masks import Masks
from ioulab.counting.matching.neighbours import near_pairs
from ioulab.counting.matching.objects import BOX, VOID_LABEL
from ioulab.counting.tables import SampleTable
from ioulab.geometry.polygon_arrays import Polygons


class SortedObjects:
    """The objects of some images, sorted by image and class, and then as `order` had them."""

    def __init__(self, table: SampleTable, order: Indices) -> None:
        groups = table.sample_of_row << 32 | (table["label"] - VOID_LABEL)
        self._table = table
        self.rows = order[np.argsort(groups[order], kind="stable")]
        self.groups = groups[self.rows]
        self.images = table.sample_of_row
        self.areas, self.flags = self.column("area"), self.column("flags")
        self.boxes = np.stack([self.column(name) for name in BOX], 1)
        self.masks = Masks.decoded(self.column("mask")) if "mask" in table.columns else None
        self.polygons = Polygons(self.column("polygon")) if "polygon" in table.columns else None

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> NDArray[Any]:
        return self._table[name][self.rows]

    def has(self, flag: int) -> NDArray[np.bool_]:
        return self.flags & flag != 0

    @cached_property
    def sizes(self) -> Floats:
        if self.polygons:
            return self.polygons.areas
        if self.masks is None:
            return self.boxes[:, 2] * self.boxes[:, 3]
        return self.masks.areas.astype(np.float64)


class Pairs:
    """Every detection with each truth of its image and class that it may intersect."""

    def __init__(
        self,
        truths: SortedObjects,
        detections: SortedObjects,
        layouts: Sequence[tuple[int, ...]],
        boundary_width: float | None,
        may_grow: bool = True,
    ) -> None:
        self.truths, self.detections = truths, detections
        self._layouts, self._boundary_width = layouts, boundary_width
        # VOC's extra pixel can bridge a gap between two boxes.
        reach = 1.0 if may_grow and not (truths.masks or truths.polygons) else 0.0
        self.offsets, self.truth = near_pairs(
            truths.groups, truths.boxes, detections.groups, detections.boxes, reach
        )
        self.detection = np.repeat(np.arange(len(detections)), np.diff(self.offsets))
        self._measured: dict[tuple[Overlap, bool], tuple[Floats, Floats]] = {}

    def of_any_class(self) -> "Pairs":
        """The pairs of the same rows, with every truth of a detection's image."""
        labels = np.append(self.truths.column("label"), self.detections.column("label"))
        if (labels == labels[:1]).all():  # which spares measuring every overlap again
            return self
        truths, detections = copy.copy(self.truths), copy.copy(self.detections)
        truths.groups, detections.groups = truths.images, detections.images
        return Pairs(truths, detections, self._layouts, self._boundary_width)

    @cached_property
    def void_of_image(self) -> Indices:
        """The row of each image's void among the truths, or -1."""
        rows = np.flatnonzero(self.truths.column("label") == VOID_LABEL)
        voids = np.full(len(self._layouts), -1)
        voids[self.truths.images[rows]] = rows
        return voids

    @cached_property
    def on_void(self) -> Floats:
        """How many of each detection's pixels lie on void."""
        pixels = np.zeros(len(self.detections))
        if self.truths.masks and self.detections.masks:
            voids = self.void_of_image[self.detections.images]
            rows = np.flatnonzero(voids >= 0)
            pixels[rows] = self.detections.masks.intersections(rows, self.truths.masks, voids[rows])
        return pixels

    @cached_property
    def intersections(self) -> Floats:
        if self.truths.masks and self.detections.masks:
            shared = self.detections.masks.intersections(
                self.detection, self.truths.masks, self.truth
            )
            return shared.astype(np.float64)
        if (true := self.truths.polygons) and (detected := self.detections.polygons):
            return detected.intersections(self.detection, true, self.truth)
        return _box_intersections(*self._boxes(extra_pixel=False))

    def measured(self, overlap: Overlap, extra_pixel: bool) -> tuple[Floats, Floats]:
        """Each pair's overlap, and the share of its detection that its truth covers."""
        if (overlap, extra_pixel) not in self._measured:
            self._measured[overlap, extra_pixel] = self._measure(overlap, extra_pixel)
        return self._measured[overlap, extra_pixel]

    def _measure(self, overlap: Overlap, extra_pixel: bool) -> tuple[Floats, Floats]:
        if overlap == "iou":
            return self._iou(extra_pixel)
        ious, covered = self.measured("iou", extra_pixel)
        if overlap == "boundary":
            return np.minimum(ious, self._boundary_ious(np.flatnonzero(ious))), covered
        return ious - _box_penalties(*self._boxes(extra_pixel), overlap), covered

    def _iou(self, extra_pixel: bool) -> tuple[Floats, Floats]:
        if extra_pixel:
            true, detected = self._boxes(extra_pixel)
            shared = _box_intersections(true, detected)
            true_sizes, detected_sizes = true[:, 2] * true[:, 3], detected[:, 2] * detected[:, 3]
        else:
            shared = self.intersections
            true_sizes = self.truths.sizes[self.truth]
            detected_sizes = self.detections.sizes[self.detection]
        unions = detected_sizes + true_sizes - shared - self.on_void[self.detection]
        return _ratio(shared, unions), _ratio(shared, detected_sizes)

    def _boxes(self, extra_pixel: bool) -> tuple[Floats, Floats]:
        true = self.truths.boxes.take(self.truth, axis=0)
        detected = self.detections.boxes.take(self.detection, axis=0)
        if extra_pixel:
            true[:, 2:] += 1
            detected[:, 2:] += 1
        return true, detected

    def _boundary_ious(self, pairs: Indices) -> Floats:
        from ioulab.counting.matching.bands import band_ious

        assert self.truths.masks
        assert self.detections.masks
        assert self._boundary_width
        ious = np.zeros(len(self.truth))
        images = self.detections.images[self.detection[pairs]]
        for in_image in np.split(pairs, np.flatnonzero(np.diff(images)) + 1) if len(pairs) else ():
            image = self.detections.images[self.detection[in_image[0]]]
            ious[in_image] = band_ious(
                (self.truths.masks, self.truth[in_image]),
                (self.detections.masks, self.detection[in_image]),
                self.void_of_image[image],
                self._layouts[image],
                self._boundary_width,
            )
        return ious


def _ratio(shared: Floats, whole: Floats) -> Floats:
    return np.divide(shared, whole, out=np.zeros(len(shared)), where=(shared > 0) & (whole > 0))


@kernel
def _box_intersections(one: Floats, other: Floats) -> Floats:
    # The order of operations is pycocotools', so that a pair on a threshold falls on its side.
    shared = np.ones(len(one))
    for pair in range(len(one)):
        for axis in range(2):
            start, other_start = one[pair, axis], other[pair, axis]
            end = min(start + one[pair, axis + 2], other_start + other[pair, axis + 2])
            shared[pair] *= max(end - max(start, other_start), 0.0)
    return shared


def _box_penalties(one: Floats, other: Floats, overlap: Overlap) -> Floats:
    """What GIoU or DIoU takes off the IoU."""
    width, height = (
        np.maximum(one[:, axis] + one[:, axis + 2], other[:, axis] + other[:, axis + 2])
        - np.minimum(one[:, axis], other[:, axis])
        for axis in range(2)
    )
    if overlap == "giou":
        unions = one[:, 2] * one[:, 3] + other[:, 2] * other[:, 3] - _box_intersections(one, other)
        return _ratio(width * height - unions, width * height)
    across, down = (one[:, :2] - other[:, :2] + (one[:, 2:] - other[:, 2:]) / 2).T
    return _ratio(across**2 + down**2, width**2 + height**2)
