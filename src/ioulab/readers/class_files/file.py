"""A class file's content, parsed once for all the formats that look at it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ioulab.errors import InputError, input_error
from ioulab.readers.documents import parse_json, parse_yaml_as_text
from ioulab.readers.numbers import parse_integer


@dataclass(frozen=True)
class ClassFile:
    location: str
    text: str

    def has_extension(self, *extensions: str) -> bool:
        return self.location.lower().endswith(extensions)

    @property
    def is_document(self) -> bool:
        return self.has_extension(".json", ".yaml", ".yml") or self.text.lstrip().startswith("{")

    @cached_property
    def document(self) -> Any:
        """The content of a JSON or YAML file, and None for any other."""
        if not self.is_document:
            return None
        parse = parse_json if self.has_extension(".json") else parse_yaml_as_text
        return parse(self.text, self.location)

    def field(self, key: str) -> Any:
        """A top-level value of the document, or None."""
        return self.document.get(key) if isinstance(self.document, dict) else None

    @cached_property
    def lines(self) -> dict[int, str]:
        """The lines that are neither blank nor comments, by their number."""
        stripped = enumerate(map(str.strip, self.text.split("\n")), 1)
        return {number: line for number, line in stripped if line and not _is_comment(line)}

    def whole_number(self, value: object, key: str) -> int:
        try:
            return parse_integer(str(value))
        except ValueError as error:
            raise self.fault(key, f"'{str(value)[:60]}' {error}") from None

    def fault(self, key: str, cause: str) -> InputError:
        return input_error(f"{self.location}: {key}", cause, "correct that entry.")


def _is_comment(line: str) -> bool:
    """Names such as #1 and colours such as #804080 are not comments."""
    return line.startswith(("# ", "#\t", "##", "#No.", "#$")) or line == "#"
