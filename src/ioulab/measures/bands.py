"""Overlap near contours: Boundary IoU and trimap IoU."""

from collections.abc import Callable
from typing import ClassVar, Self

from ioulab.config.spacing import Length
from ioulab.counting.boundary import band_width, count_boundary, count_trimap
from ioulab.counting.tables import Rows
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup


class _Band(Measure):
    merge_keys = ("label",)
    overlap_columns = ("intersection", "truth_area", "prediction_area")
    option = "--boundary"
    kernel: ClassVar[Callable[..., Rows]]

    @classmethod
    def of_width(cls, setup: Setup, width: float | Length) -> Self:
        if not isinstance(width, Length):
            return cls(setup.space, width)
        converted = setup.in_unit("boundary", width)
        return cls(setup.space, converted, uses_spacing=True, spacing=setup.dataset.spacing)

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        """Read a halo of the band's width too, so that the tiles add up to the whole mask."""
        if self.uses_spacing:
            widths = [max(1, round(self.width / step)) for step in pair.spacing]
        else:
            widths = [band_width(pair.shape, self.width)] * len(pair.shape)
        first, last = max(start - widths[0], 0), min(stop + widths[0], pair.shape[0])
        core = (start - first, stop - first)
        return type(self).kernel(*self.read_classes(pair, first, last), widths, core)


class BoundaryBand(_Band):
    name = support = "boundary"
    version = 1
    kernel = count_boundary

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        settings = setup.dataset.boundary
        return cls.of_width(setup, settings.width) if settings else None


class TrimapBand(_Band):
    name = support = "trimap"
    version = 1
    kernel = count_trimap

    @classmethod
    def requested(cls, setup: Setup) -> Self | None:
        settings = setup.dataset.boundary
        return cls.of_width(setup, settings.trimap_width) if settings else None
