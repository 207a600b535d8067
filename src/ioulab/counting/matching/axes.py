"""The axes along which ways of matching differ."""

import hashlib
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Literal

from ioulab.config.detection import Credit, Crowd, Overlap, Rule

# Later axes enter a key only where they are set, so that a new axis leaves stored matches valid.
_AXES_IN_EVERY_KEY = 13


@dataclass(frozen=True)
class Matching:
    """One way to pair detections with truths. `CustomMatching` explains the fields."""

    thresholds: tuple[float, ...]
    overlap: Overlap = "iou"
    extra_pixel: bool = False
    strict: bool = False
    rule: Rule = "coco"
    equal_overlaps: Literal["first", "last"] = "last"
    crowd: Crowd = "absorb"
    difficult: Literal["ignore", "count"] = "count"
    limit: int | None = None
    limit_per: Literal["class", "image"] = "class"
    min_score: float | None = None
    area_range: tuple[float, float] | None = None
    federated: bool = False  # honour LVIS's lists of absent and partly annotated classes
    min_area: float | None = None
    credit: Credit = "match"
    skips_empty_images: bool = False  # detections count only in images that have a true object

    @cached_property
    def key(self) -> str:
        """A column name that equal matchings share, whichever conventions use them."""
        values = astuple(self)[:_AXES_IN_EVERY_KEY] + tuple(
            (axis.name, getattr(self, axis.name))
            for axis in fields(self)[_AXES_IN_EVERY_KEY:]
            if getattr(self, axis.name) != axis.default
        )
        return "m" + hashlib.sha256(repr(values).encode()).hexdigest()[:12]
