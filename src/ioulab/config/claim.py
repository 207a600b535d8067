"""A claim file: published figures, the data behind them, and how to recompute them."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, PositiveInt, field_validator, model_validator

from ioulab.config.base import Location, Names, Settings
from ioulab.config.classes import ClassSettings
from ioulab.config.conventions import CustomConvention
from ioulab.config.project import Dataset

_PROTOCOLS = ("evaluate", "matrices", "overlaps", "split", "set_functions", "box_regression")
_ANSWERS = {"no": 0.0, "yes": 1.0}
_NUMBER = re.compile(r"(-?(?=[.,]?\d)\d{0,20}(?:[.,](\d{0,20}))?) ?(%|e[-+]?\d{1,2})?", re.ASCII)

SourceKind = Literal["paper", "leaderboard", "repository", "example"]
_NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Printed:
    """A figure as it was printed: 0.320, 12.10%, 955e-5, yes or no."""

    text: str
    value: float
    decimals: int = 0
    unit: str = ""  # a percent sign or an exponent

    @classmethod
    def parse(cls, written: Any) -> "Printed":
        text = str(written).strip().lower()
        if text in _ANSWERS:
            return cls(text, _ANSWERS[text])
        if not (found := _NUMBER.fullmatch(text)):
            raise ValueError("should be a number as it was printed, such as 0.320 or 32.0%")
        unit = found[3] or ""
        value = float(found[1].replace(",", ".") + _exponent(unit))
        return cls(text, value, len(found[2] or ""), unit)

    @property
    def is_answer(self) -> bool:
        return self.text in _ANSWERS

    @property
    def step(self) -> float:
        """The worth of the last printed digit."""
        return 0 if self.is_answer else _scale(self.unit) * 10.0**-self.decimals

    def format_alike(self, value: float, sign: str = "") -> str:
        """Another number in the same unit, with a further digit."""
        if self.is_answer:
            return "yes" if value else "no"
        return f"{value / _scale(self.unit):{sign}z.{min(self.decimals + 1, 16)}f}{self.unit}"


def _exponent(unit: str) -> str:
    return "e-2" if unit == "%" else unit


def _scale(unit: str) -> float:
    return float("1" + _exponent(unit))


class Input(Settings):
    """A file, folder or archive that the protocol reads."""

    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")] | None = None
    """The SHA-256 digest of the content. Without one, `ioulab reproduce` prints it."""
    extension: str = ""
    """The ending of the files that the protocol reads. The digest leaves out all others."""
    folders: Names = ()
    """The only subfolders that the figures depend on. The digest leaves out all others."""
    url: Annotated[str, Field(pattern="^https?://")] | None = None
    """The public source: a file, or a zip or tar archive."""
    inside: str | None = None
    """The path of the input within that archive."""
    convert: Literal["dataset-ninja"] | None = None
    """The source is Dataset Ninja's table of class areas, to be turned into pixel counts. The
    digest is that of the counts."""


class Tolerance(Settings):
    """How far our figure may lie from the published one. The default is its rounding."""

    absolute: _NonNegative | None = None
    """In place of half a unit of the last printed digit."""
    deviations: _NonNegative = 0
    """Added to that: so many standard deviations of the figure over seeds, as measured."""
    reason: str
    """Why rounding alone is not enough."""


class Matrices(ClassSettings):
    """Confusion matrices with the truth in their rows."""

    models: dict[str, Location] = Field(min_length=1)
    """The file of each model."""


class SplitProtocol(ClassSettings):
    """The quality of folds. Figures go by method, or by a ratio such as wdes/random."""

    sources: list[Location] = Field(min_length=1)
    """Folders of masks or tables of class counts, which together are the dataset."""
    suffix: str | None = None
    """Read only the masks whose names end like this."""
    folds: int = Field(ge=2)
    """The number of folds."""
    seeds: int = Field(10, ge=2, le=1000)
    """Our figure is the mean over this many seeds."""


class SetFunctions(Settings):
    """The modularity of `iou` and of `misprediction-loss`, for every truth."""

    pixels: int = Field(ge=2, le=8)
    """The size of the largest image."""


class BoxRegression(Settings):
    """The DIoU paper's simulation. Figures go by loss, and are named like step-20."""

    centres: int = Field(ge=2, le=100_000)
    """The number of starting points, each with 343 pairs of anchor and target."""


_Overlap = tuple[Annotated[int, Field(ge=0)], Annotated[PositiveInt, Field(le=10**7)]]


class Claim(Settings):
    """Published figures, with exactly one protocol that recomputes them."""

    format: Literal[1] = 1
    """The version of this file format."""
    title: str
    """What is claimed, in a line."""
    source: str
    """Where the figures are printed."""
    kind: SourceKind | None = None
    """Whose figures they are: a paper's, an official leaderboard's, those that a project gives for
    its models in its own repository, or only an example, such as a tool's."""
    weak: str | None = None
    """Why passing would prove little. The claim is then labelled weak, and is not counted."""
    terms: str | None = None
    """Who made the data and how it may be used. It is shown before any download."""
    obtain: str | None = None
    """How to get data that has no URL."""
    data: dict[str, Input] = Field(default_factory=dict)
    """The inputs, by their paths below the data folder. The protocol names them likewise."""
    evaluate: Dataset | None = None
    """A protocol: a dataset with its models, as in a config."""
    matrices: Matrices | None = None
    """A protocol: scores from confusion matrices."""
    overlaps: dict[str, Annotated[list[_Overlap], Field(min_length=1)]] | None = None
    """A protocol: for each model, the foreground's [intersection, union] in each image."""
    split: SplitProtocol | None = None
    """A protocol: the quality of folds."""
    set_functions: SetFunctions | None = None
    """A protocol: submodularity."""
    box_regression: BoxRegression | None = None
    """A protocol: the DIoU simulation."""
    conventions: dict[str, CustomConvention] = Field(default_factory=dict)
    """Conventions of your own for label maps, as in a config."""
    figures: dict[
        str,
        Annotated[
            dict[str, Annotated[Printed, PlainValidator(Printed.parse)]], Field(min_length=1)
        ],
    ] = Field(min_length=1)
    """The published figures of each model, by score, score/class, score@group or score@sample."""
    tolerance: Tolerance | None = None
    """A tolerance other than the rounding of the printed figures."""

    @property
    def protocol(self) -> str:
        return next(key for key in _PROTOCOLS if getattr(self, key) is not None)

    @field_validator("data")
    @classmethod
    def _check_paths(cls, data: dict[str, Input]) -> dict[str, Input]:
        for path in map(PurePosixPath, data):
            if path.is_absolute() or ".." in path.parts:
                raise ValueError(f"'{path}' is not a path below the data folder")
        return data

    @model_validator(mode="after")
    def _check_protocol(self) -> Self:
        if sum(getattr(self, key) is not None for key in _PROTOCOLS) != 1:
            raise ValueError(f"needs exactly one of the protocols {', '.join(_PROTOCOLS)}")
        if any(
            shared > union for pairs in (self.overlaps or {}).values() for shared, union in pairs
        ):
            raise ValueError("has an intersection that exceeds its union")
        if self.evaluate and any(model.command for model in self.evaluate.models.values()):
            raise ValueError("gives a model a command, but a claim runs none; name its predictions")
        if self.tolerance and self.tolerance.deviations and not (self.split or self.box_regression):
            raise ValueError("allows deviations, but its protocol has no seeds; give 'absolute'")
        scored = self.evaluate or self.matrices
        models = scored.models if scored else self.overlaps
        if models is not None and (unknown := [m for m in self.figures if m not in models]):
            raise ValueError(f"has figures for '{unknown[0]}', which is not among its models")
        return self
