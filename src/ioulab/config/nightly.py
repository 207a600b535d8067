"""The settings of `ioulab refresh`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, model_validator

from ioulab.config.base import Settings, as_fraction, as_tuple

_Names = Annotated[tuple[str, ...], BeforeValidator(as_tuple)]
_Drop = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(as_fraction)]


class Gate(Settings):
    """A check that fails when a score gets worse by more than the tolerance and than chance."""

    convention: str
    """The score to watch, such as dataset or coco-ap."""
    tolerance: _Drop = 0.0
    """The largest drop that passes, in the score's unit. Of a fraction, 0.01 and 1% are a point."""
    limit: _Drop | None = None
    """The largest drop that chance can excuse. The default is the greater of five tolerances and
    5 points, or for a score that is no fraction, 5% of the baseline's."""
    baseline: str | None = None
    """A model to compare with. By default each model is compared with its own last good run."""
    models: _Names = Field(("*",), min_length=1)
    """The models to check. In a name, * stands for any text."""
    datasets: _Names = ()
    """The datasets to check. The default is all."""

    _has_percentage: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _check_drops(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        gate = validate(value)
        if gate.limit is not None and gate.limit < gate.tolerance:
            raise ValueError("its limit must not be below its tolerance")
        if isinstance(value, dict):
            gate._has_percentage = any("%" in str(value.get(k)) for k in ("tolerance", "limit"))
        return gate

    @property
    def has_percentage(self) -> bool:
        """Whether a drop was typed with %, which suits only a score that is a fraction."""
        return self._has_percentage

    def applies_to(self, dataset: str) -> bool:
        return not self.datasets or dataset in self.datasets


class Refresh(Settings):
    """How a refresh treats files that are still arriving."""

    settle: float = Field(5.0, ge=0, le=86_400)
    """Seconds for which the files of the truth or a model must rest to count as complete."""
