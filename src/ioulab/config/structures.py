"""Settings of the scores that take each class or region as a binary mask."""

from typing import Any, Literal

from pydantic import Field, model_validator

from ioulab.config.base import Settings

# The dilation and the least volume of each BraTS 2023 challenge.
_BRATS = {"gli": (3, 50), "ssa": (3, 50), "ped": (3, 50), "men": (1, 50), "met": (1, 2)}


class StructureSettings(Settings):
    labels: Literal["classes", "regions"] | None = None
    """What is scored: by default the regions if the dataset declares any, and else the classes."""
    background: Literal["include", "exclude"] = "exclude"
    """Whether the background is among those classes."""


class Lesions(StructureSettings):
    """Lesion-wise scores. `true` gives BraTS's rules for gliomas; or name a BraTS 2023 challenge:
    gli, men, met, ped or ssa."""

    dilation: int = Field(3, ge=0, le=20)
    """Each true lesion is grown by so many pixels. Those that then touch are one lesion, and a
    predicted one that reaches into it finds it."""
    min_volume: float = Field(50, ge=0, allow_inf_nan=False)
    """A true lesion of this volume or less, in the spacing's unit, is not scored."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return {} if value is True else value
        if (name := value.lower().removeprefix("brats-")) not in _BRATS:
            raise ValueError(f"must be true, a mapping, or one of {', '.join(_BRATS)}")
        return dict(zip(("dilation", "min_volume"), _BRATS[name], strict=True))
