"""The colours in a table of classes."""

import re

from ioulab.errors import input_error
from ioulab.labels.maps import Colour
from ioulab.labels.presets import parse_colour
from ioulab.readers import headings
from ioulab.readers.numbers import parse_integer
from ioulab.readers.spreadsheet import Sheet

_CHANNELS = (headings.RED, headings.GREEN, headings.BLUE)


def read_colours(sheet: Sheet) -> list[Colour] | None:
    channels = [column for names in _CHANNELS if (column := sheet.find(*names)) is not None]
    if len(channels) == 3:
        return list(zip(*sheet.parsed_columns(channels, _parse_channel), strict=True))
    if len(channels) == 2:
        raise input_error(
            sheet.location, "has only two of the columns r, g and b", "add the third."
        )
    if (column := sheet.find(*headings.COLOUR)) is not None:
        return sheet.parsed(column, _parse_cell)
    if (column := sheet.find(*headings.REVERSED_COLOUR)) is not None:
        return [(red, green, blue) for blue, green, red in sheet.parsed(column, _parse_cell)]
    return None


def _parse_channel(cell: str) -> int:
    if not 0 <= (value := parse_integer(cell)) <= 255:
        raise ValueError("is not between 0 and 255")
    return value


def _parse_cell(cell: str) -> Colour:
    if digits := re.fullmatch(r"(?:#|0x)?([0-9a-f]{6})(?:ff)?", cell, re.IGNORECASE):
        return parse_colour(digits[1])
    parts = re.split(r"[,;/\s]+", re.sub(r"(?i)^(rgba?)?\s*[(\[]|[)\]]$", "", cell).strip())
    if len(parts) != 3 and parts[3:] != ["255"]:
        raise ValueError("is not a colour such as #804080 or '128 64 128'")
    red, green, blue = map(_parse_channel, parts[:3])
    return red, green, blue
