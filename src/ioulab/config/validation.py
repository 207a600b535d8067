"""Settings from plain data, with pydantic's errors put in the user's terms."""

import difflib
import re
import typing
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ioulab.errors import InputError, Problem

Section = TypeVar("Section", bound=BaseModel)
KeyPath = tuple[str | int, ...]
_DECIMAL_COMMA = re.compile(r"-?(?![1-9]\d*,\d{3}$)\d+,\d+")  # 1,000 could be either


def validate(
    section: type[Section],
    data: Any,
    where: Callable[[KeyPath], str],
    base: Path | None = None,
) -> Section:
    """Validate `data`, or list all that is wrong with it. `where` names the place of a key."""
    while True:
        try:
            return section.model_validate(data, context={"base": base or Path.cwd()})
        except ValidationError as error:
            details = error.errors()
        before = data
        for detail in details:
            data = _respelt(section, data, detail)
        if data is before:
            break
    # A value that fits no branch of a union fails once for each, and the first is enough.
    problems: dict[KeyPath, Problem] = {}
    for detail in _causes_first(section, details):
        keys = _typed_keys(data, detail)
        problems.setdefault(keys, Problem(where(keys), *_explain(section, detail)))
    raise InputError(*problems.values())


def _causes_first(section: type[BaseModel], details: list[ErrorDetails]) -> list[ErrorDetails]:
    """Unknown keys come first, and a key is not also called missing where it is misspelt."""
    unknown = [detail for detail in details if detail["type"] == "extra_forbidden"]
    meant = {(*d["loc"][:-1], _nearest_key(section, d["loc"])) for d in unknown}
    return unknown + [
        detail
        for detail in details
        if detail["type"] != "extra_forbidden"
        and not (detail["type"] == "missing" and detail["loc"] in meant)
    ]


def _nearest_key(section: type[BaseModel], path: KeyPath) -> str | None:
    known = _known_keys(section, path[:-1])
    return next(iter(difflib.get_close_matches(_plain_key(path[-1]), known, 1, 0.5)), None)


def _respelt(section: type[BaseModel], data: Any, detail: ErrorDetails) -> Any:
    """The data with another letter case or a decimal comma put right, if that was the fault."""
    keys, value = _typed_keys(data, detail), detail["input"]
    if not keys:
        return data
    key = keys[-1]
    if detail["type"] == "extra_forbidden" and key == detail["loc"][-1]:
        if (plain := _plain_key(key)) in _known_keys(section, detail["loc"][:-1]):
            return _replaced(data, keys, value, plain, value)
    elif detail["type"] == "literal_error" and isinstance(value, str):
        plain = value.strip().lower().replace("colors", "colours")
        if plain != value and repr(plain) in detail["msg"]:
            return _replaced(data, keys, value, key, plain)
    elif detail["type"] == "float_parsing" and _DECIMAL_COMMA.fullmatch(str(value)):
        return _replaced(data, keys, value, key, value.replace(",", "."))
    return data


def _replaced(data: Any, keys: KeyPath, old: Any, new_key: str | int, new: Any) -> Any:
    """A copy with the entry at `keys` replaced; `data` itself if that entry is not `old`."""
    key, *below = keys
    if below:
        new_key, new = key, _replaced(data[key], tuple(below), old, new_key, new)
        if new is data[key]:
            return data
    elif (new_key != key and new_key in data) or (new_key == key and data[key] != old):
        return data
    if isinstance(data, list):
        return [new if index == key else item for index, item in enumerate(data)]
    return dict((new_key, new) if name == key else (name, item) for name, item in data.items())


def _plain_key(key: str | int) -> str:
    return re.sub(r"[ -]", "_", str(key).lower())


def _typed_keys(data: Any, detail: ErrorDetails) -> KeyPath:
    """The error's location, without the names that pydantic gives to branches of unions."""
    keys = []
    for key in detail["loc"]:
        if isinstance(data, dict) and (key in data or detail["type"] == "missing"):
            keys.append(key)
            data = data.get(key)
        elif isinstance(data, list) and isinstance(key, int) and key < len(data):
            keys.append(key)
            data = data[key]
    return tuple(keys)


def _explain(section: type[BaseModel], detail: ErrorDetails) -> tuple[str, str]:
    *parents, key = detail["loc"] or ("",)
    if detail["type"] == "extra_forbidden":
        if str(key).isdigit() and detail["input"] is None:
            return "is not a known key", "inside { }, write 0.5 for 0,5: a comma ends the value."
        if nearest := _nearest_key(section, detail["loc"]):
            return "is not a known key", f"did you mean '{nearest}'?"
        known = _known_keys(section, parents)
        return "is not a known key", f"remove it, or use one of: {', '.join(known)}."
    if detail["type"] == "missing":
        return "is required", f"add '{key}'."
    if detail["input"] is None:
        return "has no value", "give it one, or remove the line."
    if detail["type"] in ("model_type", "dict_type"):
        return "should be a set of keys and values", "write each as `key: value`, indented alike."
    cause = detail["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return cause, "correct the value."


def _known_keys(section: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    steps = iter(path)
    for key in steps:
        if field := section.model_fields.get(str(key)):
            section = [section, *_sections_in(field.annotation)][-1]
            if typing.get_origin(field.annotation) is dict:
                next(steps, None)  # a name chosen by the user, which may look like a key
    return list(section.model_fields)


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _sections_in(argument)
