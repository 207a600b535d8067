"""What a split reads from a manifest: columns to balance, and where the samples lie."""

import itertools
from collections.abc import Sequence

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.split import Split
from ioulab.errors import input_error
from ioulab.phrases import some_names
from ioulab.readers import headings
from ioulab.readers.headings import column_key
from ioulab.readers.numbers import is_number, number_parser
from ioulab.readers.samples import BLANK, one_spelling, rows_of_samples
from ioulab.readers.spreadsheet import Sheet, read_sheet
from ioulab.splits.columns import CATEGORY, NUMBER, Column, name_and_kind
from ioulab.splits.systems import LONGITUDE_LATITUDE, UNKNOWN_SYSTEM, as_boxes

_UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"}
_LONGITUDE, _LATITUDE = ("longitude", "lon", "lng", "long"), ("latitude", "lat")
# The headings of each coordinate, for each usual way to give a place. Boxes say more than points.
_USUAL_COORDINATES = (
    (("west",), ("south",), ("east",), ("north",)),
    (("minx",), ("miny",), ("maxx",), ("maxy",)),
    (_LONGITUDE, _LATITUDE),
    (("easting",), ("northing",)),
    (("x",), ("y",)),
)
_SYSTEM = ("crs", "epsg", "srid")
# In a table of counts, these could also be classes.
_PLAIN_WORDS = {"west", "x"}


def read_manifest(location: str, ids: Sequence[str], encoding: str | None) -> Sheet:
    """The manifest, with the row of each of those samples in their order."""
    sheet = read_sheet(location, headings.SAMPLE, encoding=encoding)
    rows = rows_of_samples(sheet, sheet.require(*headings.SAMPLE), ids)
    return sheet.only(rows)


def balance_column(sheet: Sheet, request: str) -> Column:
    """A column that is mostly numbers must be all numbers, so that a typing error shows."""
    name, kind = name_and_kind(request)
    index = _named_column(sheet, name)
    cells = sheet.column(index)
    known = {cell for cell in cells if cell.lower() not in _UNKNOWN}
    if not known:
        raise input_error(sheet.location, f"has no value under {name}", "fill in the column.")
    numbers = {cell for cell in known if is_number(cell.removesuffix("%"))}
    if kind == CATEGORY or (kind != NUMBER and 2 * len(numbers) <= len(known)):
        texts = one_spelling([cell or BLANK for cell in cells])
        return Column.of(sheet.header[index], np.array(texts), CATEGORY)
    parse = number_parser(cell.removesuffix("%") for cell in numbers)

    def number(cell: str) -> float:
        if cell not in known:
            return np.nan
        if cell not in numbers:
            raise ValueError(f"is not a number (for categories, balance {name}:{CATEGORY})")
        return parse(cell[:-1]) / 100 if cell.endswith("%") else parse(cell)

    return Column.of(sheet.header[index], np.array(sheet.parsed(index, number)), kind)


def listed_places(sheet: Sheet, names: Sequence[str]) -> tuple[list[str], Floats] | None:
    """Each sample's coordinate system and box, from the named columns or else the usual ones."""
    columns = [_named_column(sheet, name) for name in names] or _usual_columns(sheet)
    if not columns:
        return None
    keys = [column_key(sheet.header[column]) for column in columns]
    if keys[0] in (*_LATITUDE, "northing", "y") and len(columns) == 2:
        columns, keys = columns[::-1], keys[::-1]
    boxes = as_boxes(np.transpose(sheet.numbers(columns)))
    system_column = sheet.find(*_SYSTEM)
    # Beside longitudes, a column of systems describes the rasters and not the coordinates.
    if keys[0] in _LONGITUDE:
        return [LONGITUDE_LATITUDE] * len(boxes), boxes
    if system_column is None:
        return [UNKNOWN_SYSTEM] * len(boxes), boxes
    return sheet.column(system_column), boxes


def describing_columns(header: Sequence[str], settings: Split) -> set[str]:
    """The keys of those columns of a table of counts that place or describe the samples."""
    keys = set(map(column_key, header))
    named = [*settings.coordinates, *(name_and_kind(request)[0] for request in settings.balance)]
    found = keys & {*map(column_key, named), *_SYSTEM}
    has_places = settings.needs_places or not keys.isdisjoint(_SYSTEM)
    for way in _USUAL_COORDINATES:
        is_complete = all(keys.intersection(names) for names in way)
        if is_complete and (has_places or way[0][0] not in _PLAIN_WORDS):
            found |= keys.intersection(itertools.chain(*way))
    return found


def _usual_columns(sheet: Sheet) -> list[int]:
    for way in _USUAL_COORDINATES:
        columns = [column for names in way if (column := sheet.find(*names)) is not None]
        if len(columns) == len(way):
            return columns
    return []


def _named_column(sheet: Sheet, name: str) -> int:
    if (index := sheet.find(name)) is None:
        cause = f"has no column named {name}; its headings are {some_names(sheet.header, 20)}"
        raise input_error(sheet.location, cause, "name one of them.")
    return index
