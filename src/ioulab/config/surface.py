"""Settings of the distances between surfaces, and the axes along which their conventions differ."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ioulab.config.base import as_items
from ioulab.config.conventions import Axes, ChangedAxes, Percent
from ioulab.config.spacing import Length, or_length
from ioulab.config.structures import StructureSettings

Directions = Literal["pooled", "worse", "mean", "from-truth", "from-prediction"]
_InSpacingsUnit = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Tolerance = Annotated[float | Length, or_length(_InSpacingsUnit)]


class SurfaceConvention(Axes):
    """One way from two masks to a distance. The defaults are the `hausdorff` score."""

    statistic: Literal["percentile", "mean", "surface-dice"] = "percentile"
    """What is taken of the distances: a percentile, their mean, or the share within tolerance."""
    percentile: Percent = 100
    """Which percentile. The 100th is the Hausdorff distance."""
    surface: Literal["elements", "faces", "edges", "corners"] = "elements"
    """Pieces of the surface between the voxels, weighted by area; or the voxels that meet another
    label across a face, across a face or an edge, or also across a corner."""
    border: Literal["background", "foreground"] = "background"
    """What lies beyond the image. If foreground, a structure that the border cuts is open there."""
    directions: Directions = "worse"
    """The distances from both surfaces together, the worse or the mean of the two directed
    figures, or one of those."""
    one_empty: Literal["worst", "undefined", "skip"] = "worst"
    """If only one side has the structure: the image's diagonal (or a surface Dice of 0), no score
    for any mean over it, or no part in the mean."""
    both_empty: Literal["skip", "best"] = "skip"
    """If neither side has it: no part in the mean, or a perfect score."""
    order: Literal["class", "image"] = "class"
    """Average over samples and then over classes, or over classes and then over samples."""
    nothing_left: Literal["nan", 0] = "nan"
    """The score when every case was skipped."""


class CustomSurfaceConvention(SurfaceConvention, ChangedAxes):
    """A distance of the user's own: a named one with some axes changed."""

    base: str = "hausdorff"
    """The score that gives every axis not set here."""


class Surface(StructureSettings):
    """Distances between surfaces. `true` gives the defaults."""

    tolerance: dict[str, _Tolerance] = Field({"default": 1.0})
    """How far off a surface may be and still count for surface Dice, as 2 or 2mm: one
    length, or one for each class or region by its name, with a `default` for the rest."""
    percentiles: Annotated[
        tuple[Percent, ...], BeforeValidator(as_items), Field(max_length=20)
    ] = ()
    """Further percentiles, each of which gives a score such as hd99."""
    conventions: dict[str, CustomSurfaceConvention] = Field(default_factory=dict)
    """Your own distances, by name."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {} if value is True else value

    @field_validator("tolerance", mode="before", json_schema_input_type=float | str | dict)
    @classmethod
    def _one_for_all(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"default": value}
