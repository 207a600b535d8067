"""Tables with a row for each sample: its id, and its pixels or objects of each class."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.names import plain_name
from ioulab.readers import headings
from ioulab.readers.headings import column_key, is_total
from ioulab.readers.numbers import number_parser
from ioulab.readers.spreadsheet import (
    TABLE_EXTENSIONS,
    Sheet,
    find_delimiter,
    parse_sheet,
    table_text,
)
from ioulab.readers.text import typed_file

COUNT_TABLE_EXTENSIONS = (*TABLE_EXTENSIONS, ".txt")

Describing = Callable[[Sequence[str]], set[str]]  # from a header to the keys of some columns

_NO_CLASS = "remove the column, or name it with --group or --balance."
# pandas writes row numbers without a heading, and calls them this when it reads them back.
_ROW_NUMBER = re.compile(r"unnamed\d+")
_DESCRIPTION = re.compile(r"(patient|subject|video|sequence|scene|case|image|sample)id")
_MAYBE_THOUSANDS = re.compile(r"\.\d{3}(?!\d)")


@dataclass(frozen=True, eq=False)
class CountTable:
    ids: list[str]
    class_names: list[str]
    counts: NDArray[np.float64]
    groups: list[str] | None = None  # from a column, if the table has one
    group_heading: str = ""
    describes_samples: bool = False  # whether it also has columns such as a manifest has

    def is_grouped_by(self, heading: str) -> bool:
        return self.groups is not None and self.group_heading == heading


def read_class_counts(
    location: str,
    group: str | None = None,
    encoding: str | None = None,
    describing: Describing = lambda header: set(),
) -> CountTable:
    """Read counts. A column named `group`, or as that argument says, holds each sample's group.

    The columns that `describing` picks from the header are no classes either.
    """
    text = table_text(typed_file(location), headings.SAMPLE, encoding)
    group = group if group and re.fullmatch(r"[\w -]+", group) else "group"
    table = _read_plain(text, group, describing) or _read_any(
        parse_sheet(text, location, headings.SAMPLE), group, describing
    )
    refuse(
        Problem(location, f"lists {sample} {times} times", "keep one row for each sample.")
        for sample, times in Counter(table.ids).items()
        if times > 1
    )
    refuse(_not_classes(table.class_names, location))
    return _without_totals(table, location)


def _group_headings(group: str) -> tuple[str, ...]:
    return headings.GROUP if group == "group" else (group,)


def _not_classes(names: list[str], location: str) -> Iterator[Problem]:
    """Columns of numbers that would be balanced as if they were classes."""
    keys = list(map(column_key, names))
    if set(keys) & set(map(column_key, headings.FOLD[:4])):
        remedy = "give masks or counts as the source, and the folds to --audit or --extend."
        yield Problem(location, "is a fold file, or has a column of folds", remedy)
    sizes = {"width", "height"} if {"width", "height"} <= set(keys) else set()
    for name, key in zip(names, keys, strict=True):
        if key in sizes or _DESCRIPTION.fullmatch(key):
            yield Problem(location, f"has the column {name}, which is no class", _NO_CLASS)
    for name, times in Counter(names).items():
        if times > 1:
            yield Problem(location, f"has two columns named {name}", "add them up, or rename one.")


def _read_plain(text: str, group: str, describing: Describing) -> CountTable | None:
    """A table as a program writes it, without a Python object for each of millions of cells."""
    header, *lines = text.rstrip("\n").split("\n")
    delimiter = find_delimiter(text, ["id"])
    first, *names = map(plain_name, header.split(delimiter))
    if (
        first != "id"
        or not (lines and names and all(names))
        or any(_ROW_NUMBER.fullmatch(column_key(name)) for name in names)
        or describing(names)
        or not set(map(column_key, _group_headings(group))).isdisjoint(map(column_key, names))
        or '"' in text
        or _MAYBE_THOUSANDS.search(text)
        or any(line.count(delimiter) != len(names) for line in lines)
    ):
        return None
    try:
        columns = range(1, len(names) + 1)
        counts = np.loadtxt(lines, delimiter=delimiter, comments=None, usecols=columns, ndmin=2)
    except ValueError:
        return None
    ids = [line.partition(delimiter)[0].strip() for line in lines]
    is_sound = np.isfinite(counts.sum()) and counts.min() >= 0
    is_plain = all(sample and sample.isprintable() for sample in ids)
    return CountTable(ids, names, counts) if is_sound and is_plain else None


def _read_any(sheet: Sheet, group: str, describing: Describing) -> CountTable:
    other_keys = describing(sheet.header)
    id_column, group_column = sheet.require(*headings.SAMPLE), sheet.find(*_group_headings(group))
    classes = [
        column
        for column, name in enumerate(sheet.header)
        if name
        and not _ROW_NUMBER.fullmatch(column_key(name))
        and column not in (id_column, group_column)
        and column_key(name) not in other_keys
    ]
    if not classes or not sheet.rows:
        remedy = "give a row for each sample, and a column of counts for each class."
        raise input_error(sheet.location, "holds no counts", remedy)
    # A blank count is 0, as in a pivot table, but a row of nothing else may be a footnote.
    refuse(
        Problem(sheet.where(number), "has no counts", "write 0 for none, or remove the row.")
        for number, row in enumerate(sheet.rows)
        if not any(row[column] for column in classes)
    )
    refuse(
        Problem(sheet.where(number), f"has no {sheet.header[column]}", "fill in the cell.")
        for column in (id_column, group_column)
        for number, row in enumerate(sheet.rows)
        if column is not None and not row[column] and not is_total(row[id_column])
    )
    return CountTable(
        sheet.column(id_column),
        [plain_name(sheet.header[column]) for column in classes],
        _counts(sheet, classes),
        None if group_column is None else sheet.column(group_column),
        group,
        bool(other_keys),
    )


def _counts(sheet: Sheet, columns: list[int]) -> NDArray[np.float64]:
    refuse(
        Problem(
            sheet.location,
            f"has text in the column {sheet.header[column]}, where counts belong",
            _NO_CLASS,
        )
        for column in columns
        if not any(map(re.compile(r"\d|^$").search, sheet.column(column)))
    )
    parse = number_parser((row[column] for row in sheet.rows for column in columns), counts=True)

    @cache
    def count(cell: str) -> float:
        if (value := parse(cell or "0")) < 0:
            raise ValueError("is negative")
        return value

    return np.array(sheet.parsed_columns(columns, count)).T


def _without_totals(table: CountTable, location: str) -> CountTable:
    """Drop a last row or column that says it is a total, and is the sum of the others."""
    ids, names, counts, groups = table.ids, table.class_names, table.counts, table.groups
    if len(ids) > 1 and is_total(ids[-1]) and np.allclose(counts[:-1].sum(0), counts[-1]):
        ids, counts, groups = ids[:-1], counts[:-1], groups and groups[:-1]
    if len(names) > 1 and is_total(names[-1]) and np.allclose(counts[:, :-1].sum(1), counts[:, -1]):
        names, counts = names[:-1], counts[:, :-1]
    if totals := [
        label for label in (*ids, *names) if is_total(label) and "total" in label.lower()
    ]:
        cause = f"has a row or column called {totals[0]} that is not the last, or not the sum"
        raise input_error(location, cause, "remove it.")
    return replace(table, ids=ids, class_names=names, counts=counts, groups=groups)
