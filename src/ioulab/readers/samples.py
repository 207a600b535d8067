"""What is known of each sample besides its masks: its group, and the slices that it is in."""

import re
import sys
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field

from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.names import name_key
from ioulab.phrases import some_names
from ioulab.readers import headings
from ioulab.readers.files import split_extension
from ioulab.readers.formats.registry import MASK_EXTENSIONS
from ioulab.readers.headings import column_key
from ioulab.readers.pairing import pair_samples
from ioulab.readers.spreadsheet import Sheet, read_sheet

_LIKE_A_GROUP = re.compile("(patient|subject|video|sequence)(id|name)?$")
_LIKE_AN_INSTRUCTION = {"weight", "sampleweight", "exclude", "include", "ignore", "skip"}
_NO_GROUP = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "?", "-"}
_TOP_FOLDER = "."
BLANK = "(blank)"
# A column with more values than this is a note or a measurement, not a way to slice.
_MOST_SLICE_VALUES = 50


@dataclass(frozen=True)
class SampleInfo:
    groups: list[str]  # aligned with the ids
    groups_declared: bool  # otherwise they are merely the folders
    slices: dict[str, list[str]] = field(default_factory=dict)  # by column, aligned with the ids
    warnings: list[str] = field(default_factory=list)


def describe_samples(
    ids: Sequence[str], group: str | None, manifest: str | None, encoding: str | None = None
) -> SampleInfo:
    """Groups come from `group`, else the manifest's `group` column, else the folders.

    `group` is a column of the manifest, or a regular expression to search for in each id. The
    manifest's other columns are slices.
    """
    if manifest is None:
        groups = None if group is None else _matched_groups(ids, group)
        return SampleInfo(groups or _folders(ids), groups is not None)
    sheet = read_sheet(manifest, headings.SAMPLE, encoding=encoding)
    id_column = sheet.require(*headings.SAMPLE)
    rows = rows_of_samples(sheet, id_column, ids)
    groups, group_column = _declared_groups(sheet, rows, ids, group)
    columns = {
        heading: one_spelling([sheet.rows[row][index] or BLANK for row in rows])
        for index, heading in enumerate(sheet.header)
        if heading and index not in (id_column, group_column)
    }
    slices = {
        name: cells for name, cells in columns.items() if len(set(cells)) <= _MOST_SLICE_VALUES
    }
    warnings = list(_warnings(list(columns), slices, groups))
    return SampleInfo(groups or _folders(ids), groups is not None, slices, warnings)


def _folders(ids: Sequence[str]) -> list[str]:
    """Interned, so that a million samples share a few strings."""
    return [sys.intern(sample.rpartition("/")[0] or _TOP_FOLDER) for sample in ids]


def _declared_groups(
    sheet: Sheet, rows: list[int], ids: Sequence[str], group: str | None
) -> tuple[list[str] | None, int | None]:
    """Each sample's group, and the column that they come from."""
    is_heading = group is None or re.fullmatch(r"[\w -]+", group) or group in sheet.header
    column = sheet.find(*([group] if group else headings.GROUP)) if is_heading else None
    if column is not None:
        return _listed_groups(sheet, column, rows), column
    if group is None:
        return None, None
    if is_heading:  # as a pattern, a plain word would put every sample in one group
        raise input_error(
            sheet.location,
            f"has no column named {group}; its headings are {some_names(sheet.header, 20)}",
            "give one of them as the group, or a regular expression such as '^([^_]+)_'.",
        )
    return _matched_groups(ids, group), None


def _warnings(names: list[str], slices: Container[str], groups: list[str] | None) -> Iterator[str]:
    if unused := [name for name in names if name not in slices]:
        yield (
            f"Scores are not broken down by the manifest's {some_names(unused)}, since a slice "
            f"column may have at most {_MOST_SLICE_VALUES} values."
        )
    if groups is None and (likely := [n for n in names if _LIKE_A_GROUP.match(column_key(n))]):
        yield (
            f"Samples are not grouped by the manifest's {likely[0]}. To keep them together in "
            f"folds and intervals, declare 'group: {likely[0]}'."
        )
    if steering := [name for name in names if column_key(name) in _LIKE_AN_INSTRUCTION]:
        yield (
            f"The manifest's {some_names(steering)} does not weigh samples or leave any out: "
            "every sample is scored alike."
        )
    if unknown := sorted(name for name in set(groups or ()) if name.lower() in _NO_GROUP):
        yield (
            f"All samples whose group is '{unknown[0]}' are taken as one group. If they are "
            "unrelated, give each a group of its own."
        )


def listed_id(cell: str) -> str:
    """The sample id in a cell, which may be a file's path as any system writes it."""
    path = cell.replace("\\", "/").removeprefix("./")
    return split_extension(path)[0] if path.lower().endswith(MASK_EXTENSIONS) else path


def rows_of_samples(sheet: Sheet, id_column: int, ids: Sequence[str]) -> list[int]:
    """The row that describes each sample. Rows of other samples are ignored."""
    row_of: dict[str, int] = {}
    problems = []
    present = set(ids)
    for row, cell in enumerate(sheet.column(id_column)):
        listed = cell if cell in present else listed_id(cell)
        first = row_of.setdefault(listed, row)
        if cell and sheet.rows[first] != sheet.rows[row]:
            cause = f"lists {cell} again, and differently from line {sheet.lines[first]}"
            problems.append(Problem(sheet.where(row), cause, "keep one row for each sample."))
    row_of.pop("", None)
    pairing = pair_samples(ids, row_of)
    if unlisted := [sample for sample in ids if sample not in pairing.matches]:
        remedy = "add a row for every sample, with its id or its file name."
        if any(sample.rpartition("/")[2].lstrip("0") in row_of for sample in unlisted):
            remedy = "restore the leading zeros, which a spreadsheet drops unless ids are text."
        elif not pairing.matches and row_of:
            remedy = (
                f"ids are read from the column {sheet.header[id_column]}, which holds "
                f"{some_names(list(row_of))}; head the samples' ids or file names with id instead."
            )
        problems.append(
            Problem(sheet.location, f"has no row for {some_names(unlisted, 10)}", remedy)
        )
    refuse(problems)
    return [row_of[pairing.matches[sample]] for sample in ids]


def _listed_groups(sheet: Sheet, column: int, rows: list[int]) -> list[str]:
    refuse(
        Problem(sheet.where(row), f"has no {sheet.header[column]}", "give every sample a group.")
        for row in rows
        if not sheet.rows[row][column]
    )
    return one_spelling([sheet.rows[row][column] for row in rows])


def one_spelling(cells: list[str]) -> list[str]:
    """Rain and rain are one value, spelt as it first is."""
    first: dict[str, str] = {}
    spelling = {cell: first.setdefault(name_key(cell), cell) for cell in dict.fromkeys(cells)}
    return [spelling[cell] for cell in cells]


def _matched_groups(ids: Sequence[str], pattern: str) -> list[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise input_error(
            f"group {pattern}",
            f"is not a regular expression ({error})",
            "give one such as '^([^_]+)_', whose brackets hold the group's name.",
        ) from error
    groups, unmatched = [], []
    for sample in ids:
        # A pattern anchored with ^ may be meant for the file's name, not its folders.
        match = expression.search(sample) or expression.search(sample.rpartition("/")[2])
        if match is None:
            unmatched.append(sample)
        elif "group" in expression.groupindex:
            groups.append(match["group"] or "")
        else:
            groups.append("/".join(filter(None, match.groups())) or match[0])
    if unmatched:
        raise input_error(
            f"group {pattern}",
            f"is not found in {some_names(unmatched, 10)}",
            "give a regular expression that every sample id matches, or a column of the manifest.",
        )
    return groups
