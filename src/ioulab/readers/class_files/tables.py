"""Spreadsheets, and plain lists of names: the fallback when no tool's format fits."""

from dataclasses import replace
from itertools import pairwise

from ioulab.errors import input_error
from ioulab.labels.presets import ClassTable
from ioulab.readers import headings
from ioulab.readers.class_files.columns import HEADINGS, LAYOUT, are_whole, table_of_sheet
from ioulab.readers.class_files.file import ClassFile
from ioulab.readers.headings import column_key
from ioulab.readers.spreadsheet import TABLE_EXTENSIONS, Sheet, parse_sheet

# What the columns of a table without a header are, from which hold numbers (#) and which text (a).
_HEADINGS_BY_KINDS = {
    "a": "name",
    "#": "id",
    "#a": "id name",
    "a#": "name id",
    "a###": "name r g b",
    "###a": "r g b name",
    "#a###": "id name r g b",
}
_PLAIN_HEADINGS = set(map(column_key, headings.CLASS_NAME[:5]))  # no class is called so


def read(file: ClassFile) -> ClassTable:
    sheet = parse_sheet(file.text, file.location, HEADINGS, headerless=True)
    if not _is_header(sheet.header, file):
        sheet = parse_sheet(file.text, file.location, headerless=True)
    elif any(sheet.header):
        return _with_heading_note(table_of_sheet(sheet), sheet.header, file)
    kinds = "".join("#" if are_whole(sheet.column(c)) else "a" for c in range(len(sheet.header)))
    if len(sheet.rows) == 1 and set(kinds) == {"a"}:  # names side by side on one line
        names = [[name] for name in sheet.rows[0]]
        return table_of_sheet(Sheet(file.location, ["name"], names, sheet.lines * len(names)))
    is_ragged = len(kinds) > 1 and not all(row[1] for row in sheet.rows)
    is_list = not file.has_extension(*TABLE_EXTENSIONS) or (
        is_ragged and file.has_extension(".csv")
    )
    # A name may hold commas, as "person, individual" does, and in Darknet's lists may be a number.
    if is_list and (set(kinds) == {"a"} or (kinds == "#" and file.has_extension(".names"))):
        return _plain_list(file, sheet if kinds == "a" else None)
    if kinds not in _HEADINGS_BY_KINDS:
        raise input_error(file.location, "has no header that says what its columns hold", LAYOUT)
    return table_of_sheet(replace(sheet, header=_HEADINGS_BY_KINDS[kinds].split()))


def _plain_list(file: ClassFile, one_column: Sheet | None) -> ClassTable:
    lines = file.lines
    if one_column is not None:  # its cells have lost their quotes
        cells = zip(one_column.lines, one_column.column(0), strict=True)
        lines = {number: cell for number, cell in cells if number in file.lines}
    names = [[name] for name in lines.values()]
    table = table_of_sheet(Sheet(file.location, ["name"], names, list(lines)))
    all_lines = file.text.split("\n")
    blanks = [above + 1 for above, _ in pairwise(lines) if not all_lines[above].strip()]
    if not 0 < len(blanks) < len(lines) - 1:  # a blank after every line is only spacing
        return table
    note = (
        f"Line {blanks[0]} of {file.location} is blank, and takes no number. If it stands for a "
        "class, write a name on it."
    )
    return replace(table, notes=[*table.notes, note])


def _is_header(cells: list[str], file: ClassFile) -> bool:
    """A class may be called "label" or "title", and its row is then no header."""
    if len(cells) > 1:
        return not any(are_whole([cell]) for cell in cells)
    lines = [key for line in file.text.split("\n") if (key := column_key(line))]
    key = column_key(cells[0])
    return key in lines[:1] or (key in lines[:4] and key in _PLAIN_HEADINGS)


def _with_heading_note(table: ClassTable, header: list[str], file: ClassFile) -> ClassTable:
    is_list = len(header) == 1 and not file.has_extension(*TABLE_EXTENSIONS)
    if not is_list or header[0].startswith("#") or column_key(header[0]) in _PLAIN_HEADINGS:
        return table
    note = (
        f"The first line of {file.location}, '{header[0]}', is taken as a heading. If it is a "
        "class, put the line 'name' above it."
    )
    return replace(table, notes=[*table.notes, note])
