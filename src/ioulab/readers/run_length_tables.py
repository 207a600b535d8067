"""Kaggle's tables of run lengths: pairs of a start, counted from 1, and a length."""

import re
from collections.abc import Collection

import numpy as np

from ioulab.array_types import Indices
from ioulab.errors import input_error
from ioulab.readers.headings import is_total
from ioulab.readers.source_file import SourceFile
from ioulab.readers.spreadsheet import Sheet, sheet_of

RUNS = (
    *("encoded pixels", "rle mask", "rle", "mask rle", "rle encoding", "encoding"),
    *("segmentation", "predicted", "prediction", "annotation", "pixels"),
)
COLUMNS_ASSUMED = (
    "The run lengths of {} are read down the columns, as most Kaggle competitions count. Some "
    "count along the rows; declare 'run_order: rows' or 'run_order: columns' for this source."
)
_NO_PIXELS = ("", "-", "-1", "nan", "none", "null", "na")
_SEPARATORS = str.maketrans("[],", "   ")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,15}")


def run_length_sheet(
    file: SourceFile, encoding: str | None, other_headings: Collection[str] = ()
) -> tuple[Sheet, list[str]]:
    """The table without a last row of totals, which would pass for an empty image; and warnings."""
    sheet = sheet_of(file, (*RUNS, *other_headings), encoding=encoding)
    if (column := sheet.find(*RUNS)) is None or not sheet.rows:
        return sheet, []
    last = sheet.rows[-1]
    label = next(filter(None, last))
    if not is_total(label) or len(_words(last[column])) > 1:
        return sheet, []
    note = f"{sheet.where(-1)} is taken for a row of totals, and not for an image called {label}."
    return sheet.only(range(len(sheet.rows) - 1)), [note]


def has_runs(cell: str) -> bool:
    return cell.translate(_SEPARATORS).strip().lower() not in _NO_PIXELS


def spans_of(cell: str, shape: tuple[int, ...], subject: object, size_remedy: str) -> Indices:
    """Each run's first pixel and the one after its last, counted from 0."""
    if not has_runs(cell):
        return np.empty((0, 2), np.int64)
    words = _words(cell)
    if len(words) % 2 or not all(map(_WHOLE_NUMBER.fullmatch, words)):
        cause = f"has run lengths that are not pairs of whole numbers ('{cell[:30]}')"
        raise input_error(subject, cause, "write each run as its start and its length: 5 4 12 2.")
    starts, lengths = np.array(words, np.int64).reshape(-1, 2).T
    ends = starts + lengths - 1
    if starts.min() < 1:
        cause, remedy = "has a run that starts at 0", "number the pixels from 1, as Kaggle does."
    elif (starts[1:] <= ends[:-1]).any():
        cause = "has runs that overlap or are out of order"
        remedy = "sort them. If each start counts from the run before, as in SIIM's, add them up."
    elif ends[-1] > shape[0] * shape[1]:
        cause = f"has a run that ends at pixel {ends[-1]:,}, beyond its {shape[1]}x{shape[0]}"
        remedy = size_remedy
    else:
        return np.stack([starts - 1, ends], 1)
    raise input_error(subject, cause, remedy)


def _words(cell: str) -> list[str]:
    return cell.translate(_SEPARATORS).split()
