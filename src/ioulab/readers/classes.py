"""Class tables: spreadsheets, plain lists, and the JSON and YAML files of training tools."""

import json
import re
from collections.abc import Sequence
from typing import Any

from ioulab.config.classes import ClassSettings
from ioulab.counting.runs import COLOUR_BASE
from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.presets import ClassTable, Colour, parse_colour
from ioulab.limits import MAX_CLASSES
from ioulab.readers.headings import column_key
from ioulab.readers.numbers import parse_integer
from ioulab.readers.spreadsheet import Sheet, parse_sheet, table_text
from ioulab.readers.text import typed_file

_NAME = ("name", "class name", "class names", "label name", "category name", "names", "title")
# These hold names in some tables and numbers in others.
_NAME_OR_ID = ("class", "label", "category", "classes", "labels")
_ID = ("id", "class id", "label id", "category id", "idx", "index", "value", "pixel value", "code")
_COLOUR = ("colour", "color", "rgb", "hex", "color rgb", "hex colour", "hex color", "rgb values")
_CHANNELS = (("r", "red"), ("g", "green"), ("b", "blue"))
_HEADINGS = (*_NAME, *_NAME_OR_ID, *_ID, *_COLOUR)
_LAYOUT = (
    "give a CSV with the columns name and id, name and r,g,b, or all five; or one name a line."
)

_LIKE_AN_ID = re.compile(r".*(id|ids|idx|index|value|code|number|gr[ae]y|level|intensity)|no|nr")
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]")

_TRIPLE = r"(?P<colour>\d{1,3}[ \t]+\d{1,3}[ \t]+\d{1,3})"
# Lists without a header that tools write: CVAT's, CamVid's, and numbered names.
_LINE_FORMS = (
    r"(?P<name>[^:]+):(?P<colour>\d+,\d+,\d+):.*",
    rf"(?:(?P<id>\d+)\s+)?{_TRIPLE}\s+(?P<name>[^\d\s].*)",
    rf"(?:(?P<id>\d+)\s+)?(?P<name>[^\d\s][^,;\t]*?)\s+{_TRIPLE}",
    r"(?P<id>-?\d+)(?: *: *| +)(?P<name>[^\s,;|][^\t]*)",
)


def declared_table(settings: ClassSettings) -> ClassTable | None:
    """The table of classes, if the settings name a file."""
    location = settings.class_file
    return read_class_table(location, settings.encoding) if location else None


def read_class_table(location: str, encoding: str | None = None) -> ClassTable:
    """The names in a file, with their ids and colours if it has them."""
    text = table_text(typed_file(location), _HEADINGS, encoding)
    if location.lower().endswith((".json", ".yaml", ".yml")) or text.lstrip().startswith("{"):
        sheet = _document_sheet(text, location)
    else:
        sheet = _list_sheet(text, location) or _table_sheet(text, location)
    if not 0 < len(sheet.rows) <= MAX_CLASSES:
        raise input_error(
            location,
            f"lists {len(sheet.rows):,} classes",
            f"list at least one and at most {MAX_CLASSES:,}.",
        )
    return _class_table(sheet)


def _class_table(sheet: Sheet) -> ClassTable:
    name_column, id_column = sheet.find(*_NAME), sheet.find(*_ID)
    for column in filter(lambda c: c is not None, map(sheet.find, _NAME_OR_ID)):
        assert column is not None
        if _is_whole(sheet.column(column)):
            id_column = column if id_column is None else id_column
        elif name_column is None:
            name_column = column
    colours = _colours(sheet)
    if id_column is None:
        id_column = _likely_id_column(sheet, colours is not None)
    ids = None if id_column is None else sheet.parsed(id_column, _parse_id)
    if name_column is None and ids is None:
        raise input_error(sheet.location, "has no column named name or id", _LAYOUT)
    names = (
        list(map(str, ids or ())) if name_column is None else sheet.parsed(name_column, _parse_name)
    )
    refuse([*_repeats(sheet, "id", ids, None), *_repeats(sheet, "colour", colours, names)])
    return ClassTable(names, ids, colours)


def _likely_id_column(sheet: Sheet, has_colours: bool) -> int | None:
    """A column such as train_id, which must not be passed over in favour of the rows' order."""
    found = [
        index
        for index, heading in enumerate(sheet.header)
        if _LIKE_AN_ID.fullmatch(column_key(heading))
        and _is_whole(cells := sheet.column(index))
        and not (has_colours and len(set(cells)) < len(cells))
    ]
    if len(found) > 1:
        raise input_error(
            sheet.location,
            f"has several columns that may be the ids: {', '.join(sheet.header[i] for i in found)}",
            "rename the one whose values are in the masks to id.",
        )
    return found[0] if found else None


def _colours(sheet: Sheet) -> list[Colour] | None:
    columns = [sheet.find(*names) for names in _CHANNELS]
    if None not in columns:
        red, green, blue = (sheet.parsed(column or 0, _parse_channel) for column in columns)
        return list(zip(red, green, blue, strict=True))
    if columns.count(None) == 1:
        raise input_error(sheet.location, "has only two of the columns r, g and b", _LAYOUT)
    column = sheet.find(*_COLOUR)
    return None if column is None else sheet.parsed(column, _parse_colour)


def _repeats(
    sheet: Sheet, kind: str, values: Sequence[object] | None, names: list[str] | None
) -> list[Problem]:
    """Rows that reuse a value. Given `names`, reuse within one class is allowed."""
    first: dict[object, int] = {}
    return [
        Problem(
            sheet.where(row),
            f"repeats the {kind} {value} of line {sheet.lines[earlier]}",
            f"give each row its own {kind}; rows that share a name are one class.",
        )
        for row, value in enumerate(values or ())
        if (earlier := first.setdefault(value, row)) != row
        and (names is None or names[earlier] != names[row])
    ]


def _parse_name(cell: str) -> str:
    if not (name := " ".join(_CONTROLS.sub(" ", cell).split())):
        raise ValueError("is blank")
    return name


def _parse_id(cell: str) -> int:
    if abs(value := parse_integer(cell)) >= COLOUR_BASE:
        raise ValueError("is too large for a label")
    return value


def _parse_channel(cell: str) -> int:
    if not 0 <= (value := parse_integer(cell)) <= 255:
        raise ValueError("is not between 0 and 255")
    return value


def _parse_colour(cell: str) -> Colour:
    if digits := re.fullmatch(r"(?:#|0x)?([0-9a-f]{6})(?:ff)?", cell, re.IGNORECASE):
        return parse_colour(digits[1])
    parts = re.split(r"[,;/\s]+", re.sub(r"(?i)^(rgb)?\s*[(\[]|[)\]]$", "", cell).strip())
    if len(parts) != 3:
        raise ValueError("is not a colour such as #804080 or '128 64 128'")
    red, green, blue = map(_parse_channel, parts)
    return red, green, blue


def _is_whole(cells: list[str]) -> bool:
    return all(re.fullmatch(r"[+-]?\d+([.,]0+)?", cell) for cell in cells)


def _content_lines(text: str) -> dict[int, str]:
    return {
        number: line.strip()
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and not line.startswith("# ")
    }


def _list_sheet(text: str, location: str) -> Sheet | None:
    lines = _content_lines(text)
    for form in map(re.compile, _LINE_FORMS):
        if lines and all(len(line) < 1000 and form.fullmatch(line) for line in lines.values()):
            rows = [match.groupdict() for match in map(form.fullmatch, lines.values()) if match]
            header = [heading for heading, cell in rows[0].items() if cell is not None]
            cells = [[row[heading] or "" for heading in header] for row in rows]
            return Sheet(location, header, cells, list(lines))
    return None


def _table_sheet(text: str, location: str) -> Sheet:
    sheet = parse_sheet(text, location, _HEADINGS, headerless=True)
    if len(sheet.header) == 1 and not _is_first_line(sheet.header[0], text):
        # In a plain list, a class may be called "label" or "title".
        sheet = parse_sheet(text, location, headerless=True)
    if any(sheet.header):
        return sheet
    kinds = "".join("#" if _is_whole(sheet.column(c)) else "a" for c in range(len(sheet.header)))
    if len(sheet.rows) == 1 and set(kinds) == {"a"}:  # names side by side on one line
        return Sheet(
            location, ["name"], [[name] for name in sheet.rows[0]], sheet.lines * len(kinds)
        )
    if (
        kinds.startswith("aa")
        and "#" not in kinds
        and not location.lower().endswith((".csv", ".tsv"))
    ):
        return _lines_as_names(text, location)  # such as "person, individual"
    headings = {
        "a": "name",
        "#": "id",
        "#a": "id name",
        "a#": "name id",
        "a###": "name r g b",
        "###a": "r g b name",
        "#a###": "id name r g b",
    }
    if kinds not in headings:
        raise input_error(location, "has no header that says what its columns hold", _LAYOUT)
    return Sheet(location, headings[kinds].split(), sheet.rows, sheet.lines)


def _lines_as_names(text: str, location: str) -> Sheet:
    lines = _content_lines(text)
    return Sheet(location, ["name"], [[line] for line in lines.values()], list(lines))


def _is_first_line(heading: str, text: str) -> bool:
    """Whether only a title, if anything, stands above this heading of a single column."""
    lines = [key for line in text.split("\n") if (key := column_key(line))]
    key = column_key(heading)
    return key in lines[:1] or (key in lines[:4] and key in map(column_key, _NAME[:5]))


def _document_sheet(text: str, location: str) -> Sheet:
    """A list of names or of records, or a mapping between ids and names, perhaps under a key."""
    import yaml

    try:
        # BaseLoader keeps every scalar as text, so that a class called "no" stays one.
        document = (
            json.loads(text)
            if location.lower().endswith(".json")
            else yaml.load(text, yaml.BaseLoader)
        )
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        detail = " ".join(str(error).split())[:200]
        raise input_error(
            location, f"is not valid JSON or YAML ({detail})", "correct it."
        ) from error
    for key in ("id2label", "names", "labels", "classes", "categories"):
        if isinstance(document, dict) and isinstance(document.get(key), dict | list):
            document = document[key]
            break
    records = _records(document)
    if not records:
        raise input_error(location, "holds no list of classes", _LAYOUT)
    header = list(records[0])
    rows = [[_cell(record.get(heading)) for heading in header] for record in records]
    return Sheet(location, header, rows, list(range(1, len(rows) + 1)))


def _records(document: Any) -> list[dict[str, Any]]:
    if isinstance(document, list):
        return [entry if isinstance(entry, dict) else {"name": entry} for entry in document]
    if not isinstance(document, dict):
        return []
    if _is_whole(list(map(str, document))):
        return [
            {"id": key, **(entry if isinstance(entry, dict) else {"name": entry})}
            for key, entry in sorted(
                document.items(), key=lambda item: float(item[0].replace(",", "."))
            )
        ]
    heading = "id" if _is_whole(list(map(_cell, document.values()))) else "colour"
    return [{"name": name, heading: entry} for name, entry in document.items()]


def _cell(value: Any) -> str:
    """A scalar or a colour's three numbers as text; anything else is left blank."""
    if isinstance(value, list) and len(value) == 3:
        return " ".join(str(part) for part in value if isinstance(part, int | str))
    return str(value).strip() if isinstance(value, int | float | str) else ""
