"""The cells of an Excel or OpenDocument workbook, as text."""

import datetime
import io
import re
import zipfile

from ioulab.errors import InputError, input_error
from ioulab.limits import MAX_TABLE_BYTES
from ioulab.phrases import some_names
from ioulab.readers.source_file import reading

WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CELL_PARTS = re.compile(r"xl/worksheets/[^/]+\.xml|content\.xml")
# Cells that calamine reads as blank, each with a spelling that it reads as text.
_FAILED_CELLS = (
    # Excel's errors, such as #DIV/0!.
    (re.compile(rb'(<(?:\w+:)?c\s[^>]*\bt=")e"'), rb'\1str"'),
    # Formulas that a program wrote, and no spreadsheet has yet calculated.
    (
        re.compile(rb'(<c r="\w+"(?: s="\d+")?)><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>'),
        rb'\1 t="str"><v>=\2</v></c>',
    ),
    # LibreOffice's errors, whose text stands beside an empty value.
    (re.compile(rb'(?: office:string-value="")? calcext:value-type="error"'), b""),
)


def is_workbook(data: bytes) -> bool:
    return data.startswith(_SIGNATURES)


def workbook_sheets(data: bytes, location: str) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet that is not empty, by the sheet's name."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with reading(location, "workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(_with_failures_as_text(data)))
        sheets = {
            about.name: book.get_sheet_by_name(about.name).to_python(skip_empty_area=False)
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
        }
    return {
        name: [list(map(_as_text, row)) for row in rows] for name, rows in sheets.items() if rows
    }


def several_sheets(location: str, names: list[str]) -> InputError:
    cause = f"has several sheets that may hold the table: {some_names(names)}"
    return input_error(location, cause, "hide or remove the others, or save the right one as CSV.")


def _with_failures_as_text(data: bytes) -> bytes:
    """A blank may mean 0, so a cell that failed must show what it would in a CSV export."""
    if not data.startswith(_SIGNATURES[0]):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        if sum(member.file_size for member in book.infolist()) > MAX_TABLE_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_TABLE_BYTES:,} bytes")
        parts = {name: book.read(name) for name in book.namelist()}
    failures = 0
    for name in filter(_CELL_PARTS.fullmatch, parts):
        for pattern, as_text in _FAILED_CELLS:
            parts[name], found = pattern.subn(as_text, parts[name])
            failures += found
    if not failures:
        return data
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)
    return stream.getvalue()


def _as_text(cell: object) -> str:
    """A workbook keeps 7 as a float, and a date as a time at midnight."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
