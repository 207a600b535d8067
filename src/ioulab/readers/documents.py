"""JSON and YAML that people type or edit, with errors that name the line and a remedy."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.constructor import BaseConstructor, SafeConstructor
from yaml.resolver import BaseResolver, Resolver

from ioulab.errors import InputError, input_error

_YAML_REMEDY = "indent with spaces alone, and put text with :, #, {, * or \\ in single quotes."


class _Nodes(Composer, CParser):
    """libyaml's parser, which takes tabs wherever YAML allows them, under Python's composer.

    The compiled composer would crash the process on deep nesting.
    """

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)


class YamlLoader(_Nodes, SafeConstructor, Resolver):
    def __init__(self, text: str) -> None:
        _Nodes.__init__(self, text)
        SafeConstructor.__init__(self)
        Resolver.__init__(self)


class _TextLoader(_Nodes, BaseConstructor, BaseResolver):
    """Keeps every scalar as text, so that a class called "no" stays one."""

    def __init__(self, text: str) -> None:
        _Nodes.__init__(self, text)
        BaseConstructor.__init__(self)
        BaseResolver.__init__(self)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        pairs = self.construct_pairs(node, deep)
        return _without_repeats([(str(key), value) for key, value in pairs])


def parse_json(text: str, location: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise input_error(location, f"is not valid JSON ({error})", "correct it.") from None


def parse_yaml_as_text(text: str, location: str) -> Any:
    with yaml_faults(text, location):
        return _TextLoader(text).get_single_data()


@contextmanager
def yaml_faults(text: str, location: object) -> Iterator[None]:
    """Turn errors from parsing `text` as YAML into input errors that name the line."""
    lines = text.split("\n")
    # Text pasted from a web page. YAML would take these spaces for a part of the key.
    for number, line in enumerate(lines, 1):
        if line.lstrip(" ").startswith(("\xa0", "-\xa0")) or ":\xa0" in line.partition("#")[0]:
            remedy = "replace them with plain spaces."
            raise input_error(f"{location}, line {number}", "is set with no-break spaces", remedy)
    try:
        yield
    except InputError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError, LookupError, AttributeError) as error:
        mark = getattr(error, "problem_mark", None)
        detail = " ".join(str(getattr(error, "problem", None) or error).split())[:200]
        if mark and "".join(lines[mark.line : mark.line + 1]).lstrip(" ").startswith("\t"):
            detail = "it is indented with a tab"
        place = f"{location}, line {mark.line + 1}" if mark else location
        raise input_error(place, f"is not valid YAML ({detail})", _YAML_REMEDY) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers keep the last of two equal keys, which would lose a class or a fold in silence."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key '{key[:60]}' is repeated")
    return mapping
