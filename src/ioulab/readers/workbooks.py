"""The cells of an Excel or OpenDocument workbook, as text."""

import datetime
import io

from ioulab.errors import InputError, input_error
from ioulab.phrases import some_names
from ioulab.readers.source_file import reading

WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_workbook(data: bytes) -> bool:
    return data.startswith(_SIGNATURES)


def workbook_sheets(data: bytes, location: str) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet that is not empty, by the sheet's name."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with reading(location, "workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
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


def _as_text(cell: object) -> str:
    """A workbook keeps 7 as a float, and a date as a time at midnight."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
