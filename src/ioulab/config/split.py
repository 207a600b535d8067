"""How the samples of a dataset are divided into folds."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ioulab.config.base import Location, Names, Settings, as_fraction
from ioulab.config.spacing import Length, or_length

Method = Literal["anneal", "wdes", "ips", "random"]
Objective = Literal["shares", "similarity", "counts", "lwd"]

DEFAULT_FOLDS = 5
MAX_FOLDS = 10_000
MAX_REPEATS = 1000
# A fold's name becomes a file name and part of a path.
_FOLD_NAME = re.compile(r"[\w-][\w .+-]{0,63}")
_OBJECTIVES = {"anneal": ("shares", "counts", "similarity"), "wdes": ("counts", "lwd")}
_USUAL_NAMES = {2: ("train", "test"), 3: ("train", "val", "test")}
# Thirds are typed as 0.333 or 0.3333.
_SUM_TOLERANCE = 0.0011
# A fold file is used as it is, so these only say what to check it for.
_CHECKS_OF_A_FILE = {"fractions", "balance", "blocks", "buffer", "coordinates", "crs"}

Distance = Annotated[float | Length, or_length(Annotated[float, Field(ge=0, le=1e12)])]


class Split(Settings):
    """Folds to make, or a file of folds made elsewhere."""

    method: Method = "anneal"
    """How folds are balanced. `wdes` and `ips` are the methods of "Stratify or Die"."""

    folds: int | None = Field(None, ge=2, le=MAX_FOLDS)
    """The number of equal folds, numbered from 0. Five unless `fractions` is given."""

    fractions: dict[str, float] | None = None
    """Uneven parts instead, such as {train: 0.7, val: 0.1, test: 0.2} or [0.7, 0.1, 0.2]."""

    repeats: int = Field(1, ge=1, le=MAX_REPEATS)
    """How many independent splits to make, for repeated cross-validation."""

    seed: int = Field(0, ge=0)
    """The same seed and data always give the same folds."""

    objective: Objective | None = None
    """For `anneal`: `shares`, the default for pixels; `counts`, the default for objects, which also
    evens out each class's total; or `similarity`, which also evens out the kinds of sample. For
    `wdes`: `counts` (the default, as in its authors' code) or `lwd`."""

    balance: Names = ()
    """Columns of the manifest to balance too: categories such as a site, or numbers such as a
    model's scores. Write `site:category` or `age:number` to say which a column is."""

    blocks: Distance | None = None
    """The side of the squares on the ground within which samples stay together, such as 5km."""

    buffer: Distance | None = None
    """No sample is trained on if it is nearer than this to one that is held out, such as 500m."""

    coordinates: Names = ()
    """The manifest's columns of x and y, or of west, south, east and north. By default places
    come from georeferenced masks, or else from columns with usual names, such as lon and lat."""

    crs: str | None = None
    """The coordinate system of samples that name none, such as EPSG:32633."""

    validation: Annotated[float, BeforeValidator(as_fraction), Field(ge=0, lt=1)] | None = None
    """The share of each fold's training samples that is set aside to validate on."""

    pins: Location | None = None
    """A fold file of samples that must lie in the fold it gives them."""

    extend: bool = True
    """When a workflow's dataset changes, leave the samples already placed where they are."""

    file: Location | None = None
    """A fold file to use as it is. Its quality is measured and its leaks are reported."""

    @property
    def parts(self) -> dict[str, float]:
        """The share of the samples that each fold should get, by its name."""
        if self.fractions:
            total = math.fsum(self.fractions.values())
            return {name: fraction / total for name, fraction in self.fractions.items()}
        folds = self.folds or DEFAULT_FOLDS
        return dict.fromkeys(map(str, range(folds)), 1 / folds)

    @property
    def needs_places(self) -> bool:
        return bool(self.blocks or self.buffer or self.coordinates or self.crs)

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        if isinstance(value, int):
            return {"folds": value}
        return {"file": value} if isinstance(value, str) else {} if value is None else value

    @field_validator("fractions", mode="before")
    @classmethod
    def _name_fractions(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        names = _USUAL_NAMES.get(len(value)) or map(str, range(len(value)))
        return dict(zip(names, value, strict=True))

    @field_validator("fractions")
    @classmethod
    def _check_fractions(cls, fractions: dict[str, float] | None) -> dict[str, float] | None:
        if fractions is None:
            return None
        if len(fractions) < 2 or not all(fraction > 0 for fraction in fractions.values()):
            raise ValueError("a split needs at least two fractions, each above 0")
        if abs((total := sum(fractions.values())) - 1) > _SUM_TOLERANCE:
            raise ValueError(f"the fractions sum to {total:g}, but must sum to 1")
        if unusable := [name for name in fractions if not _FOLD_NAME.fullmatch(name)]:
            raise ValueError(f"name a fold with letters, digits, - and _, not {unusable[0]!r}")
        if len({name.casefold() for name in fractions}) < len(fractions):
            raise ValueError("two folds have the same name")
        return fractions

    @field_validator("blocks", "buffer", mode="before")
    @classmethod
    def _check_distance(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if re.match(r"\s*[1-9]\d{0,2},\d{3}(?!\d)", value):
            raise ValueError(
                f"the comma in {value} may mark thousands or decimals; write it without"
            )
        if re.fullmatch(r"\s*0\s*k?m\s*", value):
            return 0
        if not (Length.parse(value) or re.fullmatch(r"[\d\s.,eE+-]+", value)):
            raise ValueError(f"give a distance on the ground, such as 500m or 2km, not {value}")
        return value

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.fractions and self.folds:
            raise ValueError("give either folds or fractions, not both")
        if self.objective and self.objective not in _OBJECTIVES.get(self.method, ()):
            choices = " or ".join(_OBJECTIVES.get(self.method, ())) or "not a choice"
            raise ValueError(f"the objective of {self.method} is {choices}")
        if self.balance and self.method != "anneal":
            raise ValueError("balance needs the method anneal")
        if self.blocks == 0:
            raise ValueError("blocks need a size above 0")
        if len(self.coordinates) not in (0, 2, 4):
            raise ValueError(
                "coordinates are two columns (x, y) or four (west, south, east, north)"
            )
        if self.validation and is_holdout(self.parts):
            raise ValueError("validation is for folds; give a holdout three fractions instead")
        changed = self.model_dump(exclude_defaults=True, exclude={"file", *_CHECKS_OF_A_FILE})
        if self.file and changed:
            raise ValueError(f"a fold file is used as it is, so takes no {', '.join(changed)}")
        return self


def is_holdout(names: Iterable[str]) -> bool:
    """Whether one part is the training set, so that the parts are not held out in turn."""
    return any(map(is_training, names))


def is_training(name: str) -> bool:
    return name.lower().startswith("train")


def repeat_names(name: str, repeats: int) -> list[str]:
    """The names under which the repeats of a split appear in results."""
    return [name] if repeats == 1 else [f"{name}.{repeat}" for repeat in range(repeats)]
