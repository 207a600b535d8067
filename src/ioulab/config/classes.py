"""What the values in a dataset's masks mean."""

import codecs
import os
import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from ioulab.config.base import Settings, as_tuple, resolve_location
from ioulab.limits import MAX_CLASSES

ClassPreset = Literal["cityscapes", "cityscapes-train-ids", "voc", "ade20k", "camvid", "loveda"]
CLASS_PRESETS: tuple[str, ...] = get_args(ClassPreset)
ID_SPACES = ("label-ids", "train-ids", "reduce-zero")


def _number_if_numeric(value: Any) -> Any:
    """Command lines and JSON keys spell numbers as text, and NumPy has integers of its own."""
    if isinstance(value, bool):
        raise ValueError("must be a number or a name; put yes, no, on and off in quotes")
    if isinstance(value, str):
        value = int(value) if re.fullmatch(r"\s*[-+]?\d+\s*", value) else value.strip()
    if hasattr(value, "__index__") and not -(2**31) <= (value := value.__index__()) < 2**31:
        raise ValueError("must fit in 32 bits, as label values do")
    return value


def _checked_step(step: Any) -> Any:
    if isinstance(step, dict) or step in ID_SPACES:
        return step
    raise ValueError(f"must be a mapping such as {{255: 1}}, or one of {', '.join(ID_SPACES)}")


# A value as it is in the masks, a class name, or a colour such as "#804080".
Label = Annotated[int | str, BeforeValidator(_number_if_numeric)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(as_tuple)]
MapStep = Annotated[
    dict[Label, Label | tuple[Label, ...] | None] | str, BeforeValidator(_checked_step)
]
MapSteps = Annotated[tuple[MapStep, ...], BeforeValidator(as_tuple)]


class ClassSettings(Settings):
    """The classes of a dataset, and how the values on each side map to them."""

    classes: int | str | tuple[str, ...] | None = None
    """The number of classes, a preset, a table file, or a list of names."""
    binary: bool = False
    """0 is background and any other value foreground."""
    ignore: Labels = ()
    """Void values or classes. Pixels whose truth is void do not count at all."""
    exclude: Labels = ()
    """Classes left out of the mean. Their pixels still count as errors of other classes."""
    allow_strays: bool = False
    """Score undeclared values by each convention's own rule, where they would be an error."""
    truth_map: MapSteps = ()
    """{value: class}, label-ids, train-ids or reduce-zero, or a list of these applied in order.
    A value may also map to null, which is void, or to a list of overlapping classes."""
    prediction_map: MapSteps = ()
    """As truth_map, for the predictions."""
    regions: dict[str, Labels] = Field(default_factory=dict)
    """Named unions of classes, which may overlap."""
    categories: dict[str, Labels] = Field(default_factory=dict)
    """Named groups of classes, each class in at most one."""
    class_weights: tuple[Annotated[float, Field(ge=0, allow_inf_nan=False)], ...] = ()
    """One weight for each class, for the conventions that take supplied weights."""
    encoding: str | None = None
    """The encoding of text files that are not Unicode, such as cp1251. By default Windows-1252."""

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)  # unlike a look-up, this also refuses codecs such as zip
            return codecs.lookup(encoding).name
        except (LookupError, ValueError):
            raise ValueError("is not an encoding, such as cp1251, gbk or shift_jis") from None

    @field_validator("classes", mode="before")
    @classmethod
    def _resolve_classes(cls, value: Any, info: ValidationInfo) -> Any:
        value = _number_if_numeric(value.tolist() if hasattr(value, "tolist") else value)
        if isinstance(value, str) and value.lower() in CLASS_PRESETS:
            return value.lower()
        if isinstance(value, str | os.PathLike):
            location = resolve_location(value, info)
            if re.fullmatch(r"[\w-]*", str(value)) and not os.path.exists(location):  # noqa: PTH110
                raise ValueError(
                    f"'{value}' is not a number, a file or a preset ({', '.join(CLASS_PRESETS)})"
                )
            return location
        if value is not None and not isinstance(value, int | list | tuple):
            raise ValueError("must be a whole number, a preset, a table file or a list of names")
        count = len(value) if isinstance(value, list | tuple) else value
        if count is not None and not 1 <= count <= MAX_CLASSES:
            raise ValueError(f"there must be between 1 and {MAX_CLASSES:,} classes")
        return value

    @property
    def class_file(self) -> str | None:
        """The location of the class table, if the classes are in one."""
        is_file = isinstance(self.classes, str) and self.classes not in CLASS_PRESETS
        return str(self.classes) if is_file else None
