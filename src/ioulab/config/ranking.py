"""The settings of a challenge's ranking."""

from typing import Any, Literal

from pydantic import Field, model_validator

from ioulab.config.base import Names, Settings

Scheme = Literal["aggregate-then-rank", "rank-then-aggregate"]


class Ranking(Settings):
    """How models are ranked over several scores. A bare list stands for `scores`."""

    scores: Names = Field((), max_length=20)
    """The models are ranked by each, and their ranks averaged. By default, the headline alone."""
    scheme: Scheme = "aggregate-then-rank"
    """The official one: rank the scores over all samples, or rank within each case and then
    average the ranks. Both are reported."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"scores": value} if isinstance(value, str | list | tuple) else value
