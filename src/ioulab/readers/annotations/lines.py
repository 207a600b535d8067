"""Text files in which each line is a word or phrase followed by numbers."""

import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from ioulab.array_types import Indices
from ioulab.counting.matching.objects import DIFFICULT
from ioulab.errors import Problem, refuse
from ioulab.readers.annotations.format import Files
from ioulab.readers.annotations.model import MOST_COUNTED, Request
from ioulab.readers.files import SourceFile
from ioulab.readers.numbers import is_number, number_parser
from ioulab.readers.text import text_of

_PLAIN = re.compile(r"(?:[ \t]++[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)++\s*+", re.ASCII)
# A broken number among the words of a label means that the line is no box.
_LIKE_A_NUMBER = re.compile(r"[-+]?\d*[.,]\d.*|nan|[-+]?inf", re.IGNORECASE)


@dataclass
class Lines:
    """The lines of some files as columns, without comments, headings and blank lines."""

    files: Files = ()
    owners: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # each line's file
    line_numbers: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    values: list[list[float]] = field(default_factory=list)  # at least four
    flags: list[int] = field(default_factory=list)

    @classmethod
    def of_files(
        cls, files: Iterable[SourceFile], parse: Callable[[SourceFile], "Lines"], request: Request
    ) -> "Lines":
        listed = list(files)
        parsed = request.each(parse, listed)
        lines = cls(
            listed, np.repeat(np.arange(len(listed)), [len(part.labels) for part in parsed])
        )
        for part in parsed:
            lines.line_numbers += part.line_numbers
            lines.labels += part.labels
            lines.values += part.values
            lines.flags += part.flags
        return lines

    def add(self, line_number: int, label: str, values: list[float], flags: int = 0) -> None:
        self.line_numbers.append(line_number)
        self.labels.append(label)
        self.values.append(values)
        self.flags.append(flags)

    def where(self, row: int) -> str:
        return f"{self.files[self.owners[row]]}, line {self.line_numbers[row]}"


def read_lines(files: Files, layout: str, request: Request) -> Lines:
    """`layout` is the remedy for a line that is not a label and four or more numbers."""
    return Lines.of_files(files, functools.partial(_parse_file, layout, request.encoding), request)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, less the empty cells at their ends."""
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip(" \t,;\x1a")) and line[0] != "#":
            yield number, line


def split_line(line: str) -> tuple[list[str], list[str]]:
    """The words of the label, and the numbers that end the line."""
    words = re.split(r"\s*;\s*|,?\s+", line.strip(" \t,;"))
    if len(words) < 5 or words[-1].count(",") > 2:  # the commas are not decimal marks
        words = re.split(r"[\s,;]+", line.strip(" \t,;"))
    words = [word.strip("\"'") for word in words]
    start = len(words)
    while start > 1 and is_number(words[start - 1]):
        start -= 1
    return words[:start], words[start:]


def _parse_file(layout: str, encoding: str | None, file: SourceFile) -> Lines:
    text = text_of(file, encoding)
    lines, problems, headings = Lines(), list[Problem](), list[Problem]()

    @functools.cache
    def parser() -> Callable[[str], float]:
        return number_parser(cell for line in text.split("\n") for cell in split_line(line)[1])

    for number, line in numbered_lines(text):
        try:
            label, values = _parse_line(line.removesuffix("difficult"), parser)
        except ValueError as error:
            cause = f"is not a box: {line[:70]!r}{error}"
            is_heading = not lines.labels and not re.search(r"(^|[\s,;])[-+.]?\d", line)
            (headings if is_heading else problems).append(
                Problem(f"{file}, line {number}", cause, layout)
            )
            if len(problems) >= MOST_COUNTED:
                break
        else:
            lines.add(number, label, values, DIFFICULT * line.endswith("difficult"))
    refuse(problems if lines.labels else headings + problems)
    return lines


def _parse_line(line: str, parser: Callable[[], Callable[[str], float]]) -> tuple[str, list[float]]:
    """Raises ValueError, with any detail to add to the message."""
    label, *cells = line.split() or [""]
    # Nearly every line is one word and plain numbers, which is far faster to read.
    if len(cells) >= 4 and _PLAIN.fullmatch(line, len(label)) and label[-1] not in ",;\"'":
        values = list(map(float, cells))
        if math.isfinite(sum(values)):
            return label, values
    words, cells = split_line(line)
    if len(cells) < 4 or not words[0] or any(map(_LIKE_A_NUMBER.fullmatch, words[1:])):
        raise ValueError("")
    values = []
    for cell in cells:
        try:
            values.append(parser()(cell))
        except ValueError as error:
            raise ValueError(f", in which {cell} {error}") from None
    return " ".join(words), values
