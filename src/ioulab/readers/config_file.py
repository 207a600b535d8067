"""The YAML config file, as people type it."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from ioulab.config.project import Config
from ioulab.config.validation import KeyPath, validate
from ioulab.errors import InputError, input_error
from ioulab.limits import MAX_CONFIG_BYTES, MAX_CONFIG_VALUES
from ioulab.readers.documents import YamlLoader, yaml_faults
from ioulab.readers.text import decode_text

_REMEDY = "give a YAML file of `key: value` lines; for a config, `ioulab init` writes one."
_MERGE_TAG = "tag:yaml.org,2002:merge"
_TEXT_TAG = "tag:yaml.org,2002:str"


def read_config(path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Config:
    """Read and validate a config; `overrides` replace its top-level keys."""
    file = Path(path)
    data, where = read_yaml(file)
    return validate(Config, {**data, **(overrides or {})}, where, file.absolute().parent)


def read_yaml(
    file: Path, text_keys: Collection[str] = ()
) -> tuple[dict[str, Any], Callable[[KeyPath], str]]:
    """A file's keys and values, and a function that names the place of a key.

    Every value below one of the top-level `text_keys` stays text, so 12.10 keeps its zero.
    """
    data, lines = _parse(file, _read_text(file), text_keys)
    if not isinstance(data, dict):
        cause = "is empty" if data is None else "is not a set of keys and values"
        raise input_error(file, cause, _REMEDY)

    def where(keys: KeyPath) -> str:
        known = (keys[:depth] for depth in range(len(keys), 0, -1) if keys[:depth] in lines)
        line = lines.get(next(known, ()))
        place = f"{file}, line {line}" if line else str(file)
        return f"{place}: {'.'.join(map(str, keys))}" if keys else place

    return data, where


def _read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise input_error(file, f"cannot be read ({error.strerror})", _REMEDY) from None
    if len(content) > MAX_CONFIG_BYTES:
        raise input_error(file, "is larger than 4 MiB", _REMEDY)
    try:
        return decode_text(content, file)
    except InputError as error:  # the encoding setting is inside this file, so cannot help it
        raise input_error(file, error.problems[0].cause, "save it as UTF-8.") from None


def _parse(file: Path, text: str, text_keys: Collection[str]) -> tuple[Any, dict[KeyPath, int]]:
    lines: dict[KeyPath, int] = {}
    with yaml_faults(text, file):
        loader = YamlLoader(text)
        if (root := loader.get_single_node()) is None:
            return None, lines
        _prepare(file, root, lines, text_keys)
        return loader.construct_document(root), lines


def _prepare(
    file: Path, root: yaml.Node, lines: dict[KeyPath, int], text_keys: Collection[str]
) -> None:
    """Note each key's line, refuse repeated keys, and keep names such as 007 and no as text."""
    pending: list[tuple[KeyPath, yaml.Node]] = [((), root)]
    for _ in range(MAX_CONFIG_VALUES):
        if not pending:
            return
        keys, node = pending.pop()
        if len(keys) > 20:
            break
        if isinstance(node, yaml.SequenceNode):
            pending += [((*keys, index), item) for index, item in enumerate(node.value)]
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                here = (*keys, str(key.value))
                if here in lines:
                    raise input_error(
                        f"{file}, line {key.start_mark.line + 1}",
                        f"repeats the key '{key.value}' of line {lines[here]}",
                        "rename or remove one of them.",
                    )
                lines[here] = key.start_mark.line + 1
                if isinstance(key, yaml.ScalarNode) and key.tag != _MERGE_TAG:
                    key.tag = _TEXT_TAG
                pending.append((here, value))
        elif _is_text_mistaken_for_a_value(node) or (keys and keys[0] in text_keys):
            node.tag = _TEXT_TAG
    raise input_error(file, "is too large or too deeply nested", "remove aliases that nest.")


def _is_text_mistaken_for_a_value(node: yaml.Node) -> bool:
    """YAML reads 010 as 8, 12:30 as 750 and 2026-01-31 as a date."""
    if node.tag.endswith(":timestamp"):
        return True
    return node.tag.endswith(":int") and bool(re.fullmatch(r"0\d+|.*[:_].*", node.value))
