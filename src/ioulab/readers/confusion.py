"""Confusion matrices as tools and spreadsheets save them."""

import io
import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.labels.names import name_key, plain_name
from ioulab.readers.files import one_file
from ioulab.readers.headings import is_total
from ioulab.readers.numbers import is_number, number_parser
from ioulab.readers.spreadsheet import parse_sheet, table_text
from ioulab.readers.text import typed_file

_MOST_CLASSES = 4096
_MOST_PIXELS = 2**53  # floats hold every whole number up to here
_ROLE = re.compile(
    r"(?:(?P<truth>ground.?truth|truth|true|actual|reference|gt)"
    r"|(?P<prediction>predictions?|predicted|pred))(?:[\W_]+|$)",
    re.IGNORECASE,
)
# A spreadsheet saves a count as it shows it, and 1.23E+08 has lost most of its digits.
_ROUNDED = re.compile(r"\d[.,]\d{1,2}E\+(0[7-9]|1\d)")
_SHAPE = "give a square table of whole pixel counts, with or without headings for the classes."


@dataclass(frozen=True)
class ConfusionMatrix:
    name: str
    counts: NDArray[np.int64]  # square
    labels: Sequence[str] | None  # the heading of each row and column, if the file has them
    rows_are_predictions: bool = False  # whether the headings say so

    @property
    def warnings(self) -> list[str]:
        """Warn if the counts may be percentages that were rounded to whole numbers."""
        rounding = len(self.counts) / 2
        for axis, line in ((1, "row"), (0, "column")):
            sums = self.counts.sum(axis)
            if (np.abs(sums[sums > 0] - 100) <= min(rounding, 5)).all():
                return [
                    f"Every {line} of {self.name} adds up to about 100. If these are percentages, "
                    "the scores are wrong: IoU needs the counts."
                ]
        return []


def read_confusion(
    location: str | os.PathLike[str], encoding: str | None = None
) -> ConfusionMatrix:
    """Read a .npy array, or text: CSV, columns apart by spaces, or a printed or JSON list."""
    name = os.fspath(location)
    if name.lower().endswith(".npy"):
        try:
            array = np.load(io.BytesIO(one_file(name).read_bytes()), allow_pickle=False)
        except InputError:
            raise
        except (ValueError, EOFError, MemoryError) as error:
            raise input_error(name, "is not a NumPy array of numbers", _SHAPE) from error
        return confusion_from_array(array, name)
    return _from_cells(name, *_cells(table_text(typed_file(name), encoding=encoding), name))


def confusion_from_array(
    array: ArrayLike, name: str, labels: Sequence[str] | None = None
) -> ConfusionMatrix:
    counts = np.asarray(array)
    if counts.ndim != 2 or len(set(counts.shape)) > 1 or not 1 < len(counts) <= _MOST_CLASSES:
        raise input_error(
            name, f"has shape {counts.shape}, not that of 2 to {_MOST_CLASSES:,} classes", _SHAPE
        )
    if counts.dtype.kind not in "iuf" or not ((counts >= 0) & (counts == np.floor(counts))).all():
        raise input_error(name, "holds values that are not counts", _NOT_NORMALISED)
    if not 0 < counts.sum(dtype=np.float64) < _MOST_PIXELS:
        raise input_error(name, "must count at least one pixel, and fewer than 2^53", _SHAPE)
    whole = counts.astype(np.int64)
    if len(whole) > 2 and _ends_in_totals(whole) and _ends_in_totals(whole.T):
        raise input_error(
            name, "seems to end in a row and a column of totals", "remove them, or head them Total."
        )
    return ConfusionMatrix(name, whole, labels)


_NOT_NORMALISED = (
    "give whole pixel counts; IoU cannot be recovered from a matrix normalised by row or column."
)


def _ends_in_totals(counts: NDArray[np.int64]) -> bool:
    return bool((counts[:-1].sum(axis=0) == counts[-1]).all())


def _cells(text: str, name: str) -> tuple[list[list[str]], list[int]]:
    """The rows of the table and their line numbers."""
    if text.lstrip().startswith("["):  # print() wraps long rows, so only the brackets count
        rows = [row.replace(",", " ").split() for row in re.findall(r"\[([^][]*)]", text)]
        return rows, list(range(1, len(rows) + 1))
    sheet = parse_sheet(text, name, headerless=True)
    rows = (
        [[cell.strip('"') for cell in row[0].split()] for row in sheet.rows]
        if len(sheet.header) == 1
        else sheet.rows
    )
    # Captions and notes hold one cell, where a row of counts holds at least two.
    kept = [
        i
        for i, row in enumerate(rows)
        if _is_data(row) or (sum(map(bool, row)) > 1 and row[0] != "#")
    ]
    return [rows[i] for i in kept], [sheet.lines[i] for i in kept]


def _is_data(row: Sequence[str]) -> bool:
    return any(map(is_number, row[1:]))


def _from_cells(name: str, rows: list[list[str]], lines: list[int]) -> ConfusionMatrix:
    first = next((i for i, row in enumerate(rows) if _is_data(row)), None)
    if first is None or len(rows) > _MOST_CLASSES + 10:
        raise input_error(
            name, f"does not hold the counts of 2 to {_MOST_CLASSES:,} classes", _SHAPE
        )
    first += _is_numbered_header(rows[first:])
    body, lines = rows[first:], lines[first:]
    if not body:
        raise input_error(name, "has headings but no counts", _SHAPE)
    width = max(map(len, body))
    header = [cell for cell in rows[first - 1] if cell] if first else None
    has_corner = first > 0 and _is_data(rows[first - 1]) and not is_number(rows[first - 1][0])
    is_numbered = width == len(body) + 1 and _counts_up([row[0] for row in body])
    has_index = has_corner or is_numbered or not is_number(body[0][0])
    counts = _parse_counts(
        name, [row[has_index:] + [""] * (width - len(row)) for row in body], lines
    )
    row_labels = [row[0] for row in body] if has_index else None
    column_labels = (
        header[-counts.shape[1] :] if header and len(header) >= counts.shape[1] else None
    )
    if row_labels and is_total(row_labels[-1]) and _ends_in_totals(counts):
        counts, row_labels = counts[:-1], row_labels[:-1]
    if column_labels and is_total(column_labels[-1]) and _ends_in_totals(counts.T):
        counts, column_labels = counts[:, :-1], column_labels[:-1]
    corner = rows[first - 1][0] if first and len(rows[first - 1]) > counts.shape[1] else ""
    (row_role, row_labels), (column_role, column_labels) = map(_role, (row_labels, column_labels))
    # Only a corner that names both sides is clear: pandas puts the rows' name there in CSV, and
    # the columns' name when it prints.
    in_corner = _ROLE.match(corner)
    if in_corner and _ROLE.search(corner, in_corner.end()):
        row_role = row_role or in_corner.lastgroup
    is_transposed = row_role == "prediction" or column_role == "truth"
    matrix = _aligned(name, counts, row_labels, column_labels)
    return replace(matrix, rows_are_predictions=is_transposed)


def _role(labels: list[str] | None) -> tuple[str | None, list[str] | None]:
    """The side that headings such as "true cat" and "true dog" name, and the classes alone."""
    if not labels:
        return None, None
    matches = [match for label in labels if (match := _ROLE.match(label)) and label[match.end() :]]
    if len(matches) < len(labels) or len({match.lastgroup for match in matches}) > 1:
        return None, list(map(_plain_label, labels))
    return matches[0].lastgroup, [_plain_label(match.string[match.end() :]) for match in matches]


def _plain_label(label: str) -> str:
    """pandas heads a class 1.0 where its labels were floats."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain_name(label))


def _is_numbered_header(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row of numbers heads the columns, as when pandas saves a table."""
    (corner, *headings), *body = rows
    if is_number(corner):  # it is a header only if the table is square without it
        top = [cell for cell in rows[0] if cell]
        return len(top) == len(body) and _counts_up(top)
    across = [_plain_label(cell) for cell in headings if is_number(cell)]
    down = [_plain_label(row[0]) for row in body if is_number(row[0])]
    is_ordered = across == sorted(set(across), key=_signed_order)
    is_nested = bool(down) and ({*across} <= {*down} or {*down} <= {*across})
    return is_nested and (not corner or is_ordered or {*across} == {*down})


def _signed_order(label: str) -> float:
    return int(label) if re.fullmatch(r"-?[0-9]{1,18}", label) else math.inf


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _parse_counts(
    name: str, rows: Sequence[Sequence[str]], lines: Sequence[int]
) -> NDArray[np.int64]:
    counts, problems = np.zeros((len(rows), len(rows[0])), np.int64), []
    parse = number_parser((cell for cells in rows for cell in cells), counts=True)
    for row, (cells, line) in enumerate(zip(rows, lines, strict=True)):
        for column, cell in enumerate(cells):
            try:
                counts[row, column] = _count(cell, parse)
            except ValueError as error:
                cause = f"'{cell[:40]}' {error}" if cell else "has an empty cell"
                remedy = _NOT_NORMALISED if re.fullmatch(r"0[.,]\d+|.*%", cell) else _SHAPE
                problems.append(Problem(f"{name}, line {line}", cause, remedy))
                break
    refuse(problems)
    return counts


def _count(cell: str, parse: Callable[[str], float]) -> int:
    if _ROUNDED.fullmatch(cell):
        raise ValueError("is rounded to a few digits")
    if not (value := parse(cell)).is_integer() or abs(value) >= _MOST_PIXELS:
        raise ValueError("is not a whole number below 2^53")
    return int(value)


def _aligned(
    name: str, counts: NDArray[np.int64], rows: Sequence[str] | None, columns: Sequence[str] | None
) -> ConfusionMatrix:
    """Put rows and columns in one order. Either may lack classes that the other has."""
    for labels in (rows or (), columns or ()):
        if len({name_key(label) for label in labels}) < len(labels) or not all(labels):
            raise input_error(
                name, "has a heading that is blank or repeated", "name each class once."
            )
    if not rows or not columns:
        return confusion_from_array(counts, name, rows or columns)
    row_keys, column_keys = ([name_key(label) for label in side] for side in (rows, columns))
    if set(row_keys).isdisjoint(column_keys):  # such as names down and numbers across
        return confusion_from_array(counts, name, rows)
    labels = max(rows, columns, key=len)
    position = {name_key(label): index for index, label in enumerate(labels)}
    if odd := [key for key in (*row_keys, *column_keys) if key not in position]:
        raise input_error(
            name,
            f"has '{odd[0]}' among its rows or its columns, but not both",
            "spell the headings alike.",
        )
    square = np.zeros((len(labels), len(labels)), np.int64)
    square[np.ix_([position[k] for k in row_keys], [position[k] for k in column_keys])] = counts
    return confusion_from_array(square, name, labels)
