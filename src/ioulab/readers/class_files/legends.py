"""Lists with columns apart by spaces and no header, as viewers and datasets write them."""

import re

from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import table_of_sheet
from ioulab.readers.class_files.file import ClassFile
from ioulab.readers.spreadsheet import Sheet

_ID = r"(?P<id>-?\d+)"
_COLOUR = r"(?P<colour>\d{1,3}\s+\d{1,3}\s+\d{1,3})"
_FORMS = tuple(
    re.compile(form)
    for form in (
        rf'{_ID}\s+{_COLOUR}\s+[\d.]+\s+[01]\s+[01]\s+"(?P<name>.*)"',  # ITK-SNAP
        rf"{_ID}\s+(?P<name>\S+)\s+{_COLOUR}\s+(?P<alpha>\d{{1,3}})",  # FreeSurfer and 3D Slicer
        rf"{_ID}\s+{_COLOUR}\s+\d{{1,3}}\s+(?P<name>[^\d\s].*)",  # QGIS's .clr
        rf"(?:{_ID}\s+)?{_COLOUR}\s+(?P<name>[^\d\s].*)",  # CamVid
        rf"(?:{_ID}\s+)?(?P<name>[^\d\s][^,;\t]*?)\s+{_COLOUR}",
        rf"{_ID}(?: *: *| +)(?P<name>[^\s,;|][^\t]*)",
    )
)
_LONGEST_LINE = 1000  # bounds the time that the expressions can take


def read(file: ClassFile) -> ClassTable | None:
    lines = list(file.lines.values())
    # Darknet's lists hold names alone, even where one reads "30 km/h".
    if not lines or max(map(len, lines)) > _LONGEST_LINE or file.has_extension(".names"):
        return None
    rows = next(filter(None, (_rows(form, lines) for form in _FORMS)), None)
    if rows is None:
        return None
    header = [
        heading for heading in rows[0] if heading != "alpha" and any(row[heading] for row in rows)
    ]
    cells = [[row[heading] or "" for heading in header] for row in rows]
    return table_of_sheet(Sheet(file.location, header, cells, list(file.lines)))


def _rows(form: re.Pattern[str], lines: list[str]) -> list[dict[str, str]] | None:
    if not all(map(form.fullmatch, lines)):
        return None
    rows = [match.groupdict() for match in map(form.fullmatch, lines) if match]
    # In "1 zone 1 255 0 0" and "2 zone 2 0 255 0", the fourth number belongs to the name.
    if "alpha" in form.groupindex and len({row["name"] for row in rows}) < len(rows):
        return None
    return rows
