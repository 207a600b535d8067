"""What every section of the config shares."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo

from ioulab.config.descriptions import describe_keys


class Settings(BaseModel):
    """A frozen section that rejects unknown keys. Attribute docstrings reach the JSON Schema."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        json_schema_extra=describe_keys,
        defer_build=True,
    )


def is_url(location: str) -> bool:
    return "://" in location


def as_tuple(value: Any) -> Any:
    """One value may stand for a list of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None:
        return ()
    return tuple(value) if isinstance(value, list | tuple | set | range) else (value,)


def as_items(value: Any) -> Any:
    """As `as_tuple`, and a text may list the items between commas."""
    return tuple(map(str.strip, value.split(","))) if isinstance(value, str) else as_tuple(value)


def as_fraction(value: Any) -> Any:
    """Read a percentage, such as 2% or 0,5%. Any other value is left as it is."""
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip().removesuffix("%").replace(",", ".")) / 100
    return value


def resolve_location(value: Any, info: ValidationInfo) -> Any:
    """Make a path absolute, from the folder of the config file or else the working directory."""
    if not isinstance(value, str | os.PathLike):
        return value
    location = os.fspath(value).removeprefix("file://").removeprefix("local://")
    if is_url(location):
        # Locations are copied to logs and results, so they must not hold secrets.
        if "@" in location.split("/")[2] or "?" in location:
            raise ValueError("put credentials in the environment, not in the address")
        return location.rstrip("/")
    base = (info.context or {}).get("base", Path.cwd())
    return os.path.normpath(Path(base) / Path(location).expanduser())


Names = Annotated[tuple[str, ...], BeforeValidator(as_items)]
# An absolute path, or a URL such as s3://bucket/masks.
Location = Annotated[str, BeforeValidator(resolve_location)]
