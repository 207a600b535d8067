"""Physical lengths: a pixel's size, and widths with a unit."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import GetPydanticSchema, PlainSerializer, PlainValidator, WrapValidator

from ioulab.config.base import as_tuple
from ioulab.units import metres_in

PIXELS, DEGREES = "pixels", "degrees"
_SHORTEST, _LONGEST = 1e-12, 1e9
_NUMBER_AND_UNIT = re.compile(r"\s*(\d*[.,]?\d+)\s*([^\W\d]+)\s*")

Steps = tuple[float, ...]


@dataclass(frozen=True)
class Length:
    value: float
    unit: str

    @classmethod
    def parse(cls, written: Any) -> Self | None:
        """Read a text such as 3mm or 0,5 m. Anything else gives None."""
        found = _NUMBER_AND_UNIT.fullmatch(str(written))
        if not found or metres_in(found[2]) is None:
            return None
        return cls(_checked(found[1].replace(",", ".")), found[2])

    def converted_to(self, unit: str) -> float | None:
        """None if that is no unit of length, as pixels are not."""
        from_metres, to_metres = metres_in(self.unit), metres_in(unit)
        return self.value * (from_metres / to_metres) if from_metres and to_metres else None

    def __str__(self) -> str:
        return f"{self.value:.12f}".rstrip("0").rstrip(".") + self.unit


def or_length(number: Any) -> GetPydanticSchema:
    """Annotates a setting that is a number of that type, or else a length with its unit."""
    either = Annotated[
        number,
        WrapValidator(
            lambda value, as_number: Length.parse(value) or as_number(value), float | str
        ),
        PlainSerializer(lambda value: str(value) if isinstance(value, Length) else value),
    ]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(either))


def _checked(number: Any) -> float:
    try:
        length = float(str(number))
    except ValueError:
        remedy = "write lengths as in 2.5,0.7,0.7, and any unit but mm in 'spacing_unit'"
        raise ValueError(f"'{number}' is not a number; {remedy}") from None
    if not _SHORTEST <= length <= _LONGEST:
        raise ValueError(f"a length must be above 0 and at most {_LONGEST:,.0f}, not {number}")
    return length


def _read_steps(value: Any) -> Steps:
    if isinstance(value, str):
        text = value.strip(" []()")
        # Decimal commas can be told from separators only where something else separates.
        if re.search(r"[x×;]", text):
            value = re.split(r"[x×;]", text.replace(",", "."))
        elif re.search(r"(?<![\d.])0,\d", text):
            raise ValueError("seems to have decimal commas; write 2.5,0.7,0.7 or 2,5x0,7x0,7")
        else:
            value = re.split(r"\s*,\s*|\s+", text)
    if not (steps := tuple(map(_checked, as_tuple(value)))):
        raise ValueError("needs a length, or one for each axis")
    return steps


def _read_spacing(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(sample_id): _read_steps(steps) for sample_id, steps in value.items()}
    is_pixels = isinstance(value, str) and value.strip().lower() in (PIXELS, "voxels")
    return PIXELS if is_pixels else _read_steps(value)


Spacing = Annotated[
    Literal["pixels"] | Steps | dict[str, Steps],
    PlainValidator(
        _read_spacing, json_schema_input_type=str | float | Steps | dict[str, float | Steps]
    ),
    PlainSerializer(lambda spacing: spacing),
]
