"""The labelmap.txt of CVAT and Datumaro: name:r,g,b:parts:actions."""

import re
from dataclasses import replace

from ioulab.errors import Problem, refuse
from ioulab.labels.presets import ClassTable
from ioulab.readers.class_files.columns import table_of_sheet
from ioulab.readers.class_files.file import ClassFile
from ioulab.readers.spreadsheet import Sheet

# Exports without masks leave the colour out. Parts and actions belong to objects, not to pixels.
_LINE = re.compile(r"(.+?):\s*(\d+\s*,\s*\d+\s*,\s*\d+)\s*:.*|(.+?)::[^:]*:[^:]*")
_REMEDY = "write it as name:r,g,b::, or start it with '# ' if it is a comment."
# Datumaro lists Pascal VOC's void as if it were a class.
_VOC_VOID = ("ignored", "224,224,192")


def read(file: ClassFile) -> ClassTable | None:
    matches = [_LINE.fullmatch(line[:1000]) for line in file.lines.values()]
    rows = [[match[1] or match[3], match[2] or ""] for match in matches if match]
    has_colours, has_void = any(colour for _, colour in rows), list(_VOC_VOID) in rows
    if not rows or (len(rows) < len(matches) and not has_colours):
        return None
    refuse(
        Problem(f"{file.location}, line {number}", "is not like the other lines", _REMEDY)
        for number, match in zip(file.lines, matches, strict=True)
        if not match
    )
    cells = [[name, colour, str((name, colour) == _VOC_VOID)] for name, colour in rows]
    header = ["name", "colour" if has_colours else "", "ignore"]
    table = table_of_sheet(Sheet(file.location, header, cells, list(file.lines)))
    if has_void and 255 not in (table.ids or ()):
        return replace(table, void_ids=[*table.void_ids, 255])
    return table
