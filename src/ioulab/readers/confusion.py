"""Confusion matrices as tools and spreadsheets save them."""

import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.readers.files import one_file
from ioulab.readers.headings import is_total
from ioulab.readers.numbers import is_number, parse_integer
from ioulab.readers.spreadsheet import parse_sheet, table_text
from ioulab.readers.text import typed_file

_MOST_CLASSES = 4096
_MOST_PIXELS = 2**53  # floats hold every whole number up to here
_SHAPE = "give a square table of whole pixel counts, with or without headings for the classes."


@dataclass(frozen=True)
class ConfusionMatrix:
    name: str
    counts: NDArray[np.int64]  # square
    labels: Sequence[str] | None  # the heading of each row and column, if the file has them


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
    return _aligned(name, counts, row_labels, column_labels)


def _is_numbered_header(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row of numbers heads the columns, as when pandas saves a table."""
    (corner, *headings), *body = rows
    if is_number(corner):  # then only its being one row too many gives it away
        top = [cell for cell in rows[0] if cell]
        return len(top) == len(body) and _counts_up(top)
    across = [cell for cell in headings if is_number(cell)]
    down = [row[0] for row in body if is_number(row[0])]
    is_ordered = across == sorted(set(across), key=lambda cell: (len(cell), cell))
    is_nested = bool(down) and ({*across} <= {*down} or {*down} <= {*across})
    return is_nested and (not corner or is_ordered or {*across} == {*down})


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(first + i) for i in range(len(cells))] for first in (0, 1))


def _parse_counts(
    name: str, rows: Sequence[Sequence[str]], lines: Sequence[int]
) -> NDArray[np.int64]:
    counts, problems = np.zeros((len(rows), len(rows[0])), np.int64), []
    for row, (cells, line) in enumerate(zip(rows, lines, strict=True)):
        for column, cell in enumerate(cells):
            try:
                counts[row, column] = parse_integer(cell)
            except ValueError as error:
                cause = f"'{cell[:40]}' {error}" if cell else "has an empty cell"
                remedy = _NOT_NORMALISED if re.fullmatch(r"0[.,]\d+|.*%", cell) else _SHAPE
                problems.append(Problem(f"{name}, line {line}", cause, remedy))
                break
    refuse(problems)
    return counts


def _aligned(
    name: str, counts: NDArray[np.int64], rows: Sequence[str] | None, columns: Sequence[str] | None
) -> ConfusionMatrix:
    """Put rows and columns in one order. Either may lack classes that the other has."""
    for labels in (rows or (), columns or ()):
        if len({label.casefold() for label in labels}) < len(labels) or not all(labels):
            raise input_error(
                name, "has a heading that is blank or repeated", "name each class once."
            )
    if not rows or not columns:
        return confusion_from_array(counts, name, rows or columns)
    row_keys, column_keys = ([label.casefold() for label in side] for side in (rows, columns))
    if set(row_keys).isdisjoint(column_keys):  # such as "true cat" and "predicted cat"
        return confusion_from_array(counts, name, rows)
    labels = max(rows, columns, key=len)
    position = {label.casefold(): index for index, label in enumerate(labels)}
    if odd := [key for key in (*row_keys, *column_keys) if key not in position]:
        raise input_error(
            name,
            f"has '{odd[0]}' among its rows or its columns, but not both",
            "spell the headings alike.",
        )
    square = np.zeros((len(labels), len(labels)), np.int64)
    square[np.ix_([position[k] for k in row_keys], [position[k] for k in column_keys])] = counts
    return confusion_from_array(square, name, labels)
