"""Tables as people type them and as spreadsheets save them. Cells stay text until asked for."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.limits import MAX_TABLE_BYTES
from ioulab.readers.files import SourceFile
from ioulab.readers.headings import column_key
from ioulab.readers.numbers import is_number, number_parser
from ioulab.readers.text import decode_text, typed_file
from ioulab.readers.workbooks import (
    WORKBOOK_EXTENSIONS,
    is_workbook,
    several_sheets,
    workbook_sheets,
)

TABLE_EXTENSIONS = (".csv", ".tsv", *WORKBOOK_EXTENSIONS)

_Value = TypeVar("_Value")
_Row = tuple[int, list[str]]  # a line number and its cells

_DELIMITERS = ",;\t|"
_ROWS_TO_SNIFF = 50
_CHARACTERS_TO_SNIFF = 50_000
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a"))


@dataclass(frozen=True)
class Sheet:
    """A table of stripped text cells. Every row is as long as the header."""

    location: str
    header: list[str]  # as typed; all empty where the table has none
    rows: list[list[str]]
    lines: list[int]  # the line of the file on which each row ends
    unit: str = "line"  # what those numbers count

    def find(self, *names: str) -> int | None:
        """The column with the first of these headings that occurs, however it is spelt."""
        keys = [column_key(heading) for heading in self.header]
        for key in map(column_key, names):
            if keys.count(key) > 1:
                raise input_error(
                    self.location, f"has two columns named {key}", "rename or remove one."
                )
            if key in keys:
                return keys.index(key)
        return None

    def require(self, *names: str) -> int:
        """Like `find`, but a table without the column is refused."""
        if (index := self.find(*names)) is None:
            raise input_error(
                self.location,
                f"has no column named {names[0]}; its headings are {', '.join(self.header)[:200]}",
                f"add a header row with a column named {names[0]}.",
            )
        return index

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def only(self, rows: Sequence[int]) -> "Sheet":
        """The table with just those rows."""
        return replace(self, rows=[self.rows[r] for r in rows], lines=[self.lines[r] for r in rows])

    def parsed(self, index: int, parse: Callable[[str], _Value]) -> list[_Value]:
        """A column's values. Every cell for which `parse` raises ValueError is reported."""
        values, problems = [], []
        heading = self.header[index] or f"column {index + 1}"
        for number, row in enumerate(self.rows):
            try:
                values.append(parse(row[index]))
            except ValueError as error:
                cause = f"{heading} '{row[index][:60]}' {error}"
                remedy = "correct the cell, or remove its row."
                problems.append(Problem(self.where(number), cause, remedy))
        refuse(problems)
        return values

    def numbers(self, columns: Sequence[int]) -> list[list[float]]:
        """The values of each column. Pass all numeric ones: a 0.9 shows that 1,100 means 1100."""
        parse = number_parser(row[column] for row in self.rows for column in columns)
        return self.parsed_columns(columns, parse)

    def parsed_columns(
        self, columns: Iterable[int], parse: Callable[[str], _Value]
    ) -> list[list[_Value]]:
        """Like `parsed` for several columns, whose faults are reported together."""
        values: list[list[_Value]] = []
        problems: list[Problem] = []
        for column in columns:
            try:
                values.append(self.parsed(column, parse))
            except InputError as error:
                problems += error.problems
        refuse(problems)
        return values

    def where(self, row: int) -> str:
        """The file and line of a row, for messages."""
        return f"{self.location}, {self.unit} {self.lines[row]}"


def read_sheet(
    location: str | os.PathLike[str],
    expect: Collection[str] = (),
    *,
    headerless: bool = False,
    encoding: str | None = None,
) -> Sheet:
    """Read CSV or a workbook, whose header is the first row with one of the `expect`ed headings.

    Titles above the header, blank rows and blank columns are dropped. If no row has such a
    heading, the first full row is the header, or with `headerless` the first row of data.
    """
    return sheet_of(typed_file(location), expect, headerless=headerless, encoding=encoding)


def sheet_of(
    file: SourceFile,
    expect: Collection[str] = (),
    *,
    headerless: bool = False,
    encoding: str | None = None,
) -> Sheet:
    """Like `read_sheet`, for a file that has been listed."""
    return parse_sheet(table_text(file, expect, encoding), str(file), expect, headerless=headerless)


def table_text(file: SourceFile, expect: Collection[str] = (), encoding: str | None = None) -> str:
    """A file's text. Of a workbook, the one sheet with an `expect`ed heading, as CSV."""
    data = file.read_bytes()
    if not is_workbook(data):
        return decode_text(data, file, encoding)
    sheets = workbook_sheets(data, str(file))
    keys = set(map(column_key, expect))
    fits = {name: _fit(rows[:_ROWS_TO_SNIFF], keys) for name, rows in sheets.items()}
    fitting = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(fitting) > 1:
        raise several_sheets(str(file), fitting)
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
        sheets[fitting[0]] if fitting else []
    )
    return text.getvalue()


def _fit(rows: list[list[str]], keys: set[str]) -> bool:
    """Whether a sheet has one of the headings, or if none is expected, a block of numbers."""
    if keys:
        return any(keys & set(map(column_key, row)) for row in rows)
    return sum(sum(map(is_number, row)) > 1 for row in rows) > 1


def parse_sheet(
    text: str, location: str, expect: Collection[str] = (), *, headerless: bool = False
) -> Sheet:
    """Like `read_sheet`, for text that is already read."""
    text = text.translate(_INVISIBLE)
    if hint := re.match(r'"?sep=([^\n"])"?[,;\t]*\n', text, re.IGNORECASE):  # Excel's hint
        delimiter, text = hint[1], text[hint.end() - 1 :]
    else:
        delimiter = find_delimiter(text, expect)
    rows = list(_rows(text, delimiter, location))
    if not rows:
        raise input_error(location, "is empty", "check that this is the right file.")
    start, has_heading = _start(rows[:_ROWS_TO_SNIFF], set(map(column_key, expect)))
    rows = rows[start:]
    if headerless and not has_heading:
        width = max(len(cells) for _, cells in rows)
        return _rectangular(location, [""] * width, rows)
    header, body = rows[0][1], [row for row in rows[1:] if row[1] != rows[0][1]]
    refuse(
        Problem(
            f"{location}, line {line}",
            f"has {len(cells)} cells, but the header has {len(header)}",
            f"give each column a heading, and put cells that hold {delimiter!r} in double quotes.",
        )
        for line, cells in body
        if len(cells) > len(header)
    )
    return _rectangular(location, header, body)


def find_delimiter(text: str, expect: Collection[str] = ()) -> str:
    """The delimiter of a table. If a header is found, only characters in it are considered."""
    import clevercsv

    lines = text[:_CHARACTERS_TO_SNIFF].split("\n")[:_ROWS_TO_SNIFF]
    keys, delimiters = set(map(column_key, expect)), list(_DELIMITERS)
    pieces = [list(map(column_key, re.split(f"[{_DELIMITERS}]", line))) for line in lines]
    headers = [row for row, cells in enumerate(pieces) if keys.intersection(cells)]
    if headers:
        top = max(
            headers, key=lambda row: (len(keys.intersection(pieces[row])), len(pieces[row]) > 1)
        )
        lines, delimiters = lines[top:], [d for d in _DELIMITERS if d in lines[top]] or ["\t"]
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters, method="consistency")
    return (dialect and dialect.delimiter) or delimiters[0]


def _rows(text: str, delimiter: str, location: str) -> Iterator[_Row]:
    """The rows that are not blank, less trailing blank cells."""
    csv.field_size_limit(MAX_TABLE_BYTES)  # an outline, or the runs of a slide, may fill megabytes
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            # An unclosed quote swallows the rest of the file, final newline and all.
            if raw and raw[-1].count("\n") > 1 and text.endswith(raw[-1]):
                raise csv.Error("a quotation mark is never closed")
            if cells:
                yield reader.line_num, cells
    except csv.Error as error:
        raise input_error(
            f"{location}, line {reader.line_num}",
            f"is not valid CSV ({error})",
            "look for a stray quotation mark on or above this line.",
        ) from error


def _start(rows: list[_Row], keys: set[str]) -> tuple[int, bool]:
    """The index of the row that starts the table, and whether it has one of the headings."""
    widths = [sum(map(bool, cells)) for _, cells in rows]
    usual = Counter(reversed(widths)).most_common(1)[0][0]
    if named := [i for i, (_, cells) in enumerate(rows) if keys & set(map(column_key, cells))]:
        # A title may be a word that is also a heading, but it is narrower than the table.
        return next((i for i in named if widths[i] >= usual), named[0]), True
    return next(
        i for i, width in enumerate(widths) if width >= min(usual, max(2, usual - 1))
    ), False


def _rectangular(location: str, header: list[str], rows: list[_Row]) -> Sheet:
    padded = [cells + [""] * (len(header) - len(cells)) for _, cells in rows]
    used = [i for i, heading in enumerate(header) if heading or any(row[i] for row in padded)]
    if len(used) < len(header):
        header, padded = [header[i] for i in used], [[row[i] for i in used] for row in padded]
    return Sheet(location, header, padded, [line for line, _ in rows])
