"""Overlap near contours: Boundary IoU and trimap IoU."""

from collections.abc import Callable
from typing import ClassVar, Self

from ioulab.config.project import Dataset
from ioulab.counting.boundary import band_width, count_boundary, count_trimap
from ioulab.counting.tables import Rows
from ioulab.labels.space import LabelSpace
from ioulab.measures.measure import MaskPair, Measure


class _Band(Measure):
    merge_keys = ("label",)
    overlap_columns = ("intersection", "truth_area", "prediction_area")
    option = "--boundary"
    kernel: ClassVar[Callable[..., Rows]]

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        """A halo of the band's width makes a tile's counts those that the whole mask would give."""
        width = band_width(pair.shape, self.width)
        first, last = max(start - width, 0), min(stop + width, pair.shape[0])
        core = (start - first, stop - first)
        return type(self).kernel(*self.read_classes(pair, first, last), width, core)


class Boundary(_Band):
    name = support = "boundary"
    version = 1
    kernel = count_boundary

    @classmethod
    def requested(cls, dataset: Dataset, space: LabelSpace) -> Self | None:
        return cls(space, dataset.boundary.width) if dataset.boundary else None


class Trimap(_Band):
    name = support = "trimap"
    version = 1
    kernel = count_trimap

    @classmethod
    def requested(cls, dataset: Dataset, space: LabelSpace) -> Self | None:
        return cls(space, dataset.boundary.trimap_width) if dataset.boundary else None
