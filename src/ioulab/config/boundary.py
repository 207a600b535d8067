"""Settings of the scores that look only near contours."""

from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from ioulab.config.base import Settings, as_fraction
from ioulab.config.spacing import Length, or_length

_DEFAULT_WIDTH = 0.02


def _read_percentage(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a width is a number, such as 0.02 of the diagonal or 3 pixels")
    width = as_fraction(value)
    if width is not value and width >= 1:
        raise ValueError("a share of the diagonal must be below 100%")
    return width


def _check_whole_pixels(width: float) -> float:
    if width >= 1 and not width.is_integer():
        raise ValueError("give a share of the diagonal below 1, or a whole number of pixels")
    return width


_InPixels = Annotated[
    float,
    Field(gt=0, le=10**9),
    BeforeValidator(_read_percentage),
    AfterValidator(_check_whole_pixels),
]
_Width = Annotated[float | Length, or_length(_InPixels)]


class Boundary(Settings):
    """Boundary IoU and trimap IoU. `true` gives the defaults, and a bare number is the width."""

    width: _Width = _DEFAULT_WIDTH
    """Depth of the band inside each contour: below 1 a share of the diagonal, else pixels; or a
    length such as 3mm."""

    trimap_width: _Width = _DEFAULT_WIDTH
    """Reach of the trimap on each side of the true contours. It is `width` unless given."""

    detectron2: bool = False
    """Also compute detectron2-boundary, which that library reports as Boundary IoU."""

    @property
    def width_in_pixels(self) -> float:
        """`width` for objects, whose dataset has refused a physical one."""
        assert not isinstance(self.width, Length)
        return self.width

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if value is True:
            return {}
        if isinstance(value, int | float | str):
            value = {"width": value}
        if isinstance(value, dict) and "width" in value:
            return {"trimap_width": value["width"], **value}
        return value
