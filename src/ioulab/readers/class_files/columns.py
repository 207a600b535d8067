"""What the columns of a class table mean. Every format ends here, as rows under headings."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

from ioulab.counting.runs import COLOUR_BASE
from ioulab.errors import Problem, input_error, refuse
from ioulab.labels.maps import Colour
from ioulab.labels.names import name_key, plain_name
from ioulab.labels.presets import ClassTable
from ioulab.limits import MAX_CLASSES
from ioulab.phrases import some_names
from ioulab.readers import headings
from ioulab.readers.class_files.colours import read_colours
from ioulab.readers.headings import column_key
from ioulab.readers.numbers import parse_integer
from ioulab.readers.spreadsheet import Sheet

_ID = ("id", *headings.CLASS_ID[:3], "idx", "index", "value", "pixel value", "code")
_LIKE_AN_ID = re.compile(r".*(id|ids|idx|index|value|code|number|gr[ae]y|level|intensity)|no|nr")
_TRAIN_ID = ("train id", "train ids")
_VOID_TRAIN_IDS = (255, -1)
_IGNORED = ("ignore in eval", "ignore", "ignored", "void")
_EVALUATED = ("evaluate", "evaluated", "eval")
_CATEGORY = ("supercategory", "category")
_TRUE, _FALSE = {"true", "yes", "y", "1", "x"}, {"false", "no", "n", "0", ""}

HEADINGS = (*headings.CLASS_NAME, *headings.CLASS, *_ID, *headings.CLASS_ID, *headings.COLOUR)
LAYOUT = "give a CSV with the columns name and id, name and r,g,b, or all five; or one name a line."


@dataclass(frozen=True)
class _Row:
    name: str
    value: int
    colour: Colour | None
    is_void: bool
    category: str


def table_of_records(records: Sequence[Mapping[str, Any]], location: str) -> ClassTable:
    """The classes in the entries of a document, whose keys are the headings."""
    _check_count(len(records), location)
    header = list(dict.fromkeys(key for record in records for key in record))
    rows = [[_cell(record.get(heading)) for heading in header] for record in records]
    return table_of_sheet(Sheet(location, header, rows, list(range(1, len(rows) + 1)), "entry"))


def table_of_sheet(sheet: Sheet) -> ClassTable:
    _check_count(len(sheet.rows), sheet.location)
    colours = read_colours(sheet)
    name_column, id_column = _name_and_id_columns(sheet, colours is not None)
    train_column = sheet.find(*_TRAIN_ID)
    if train_column is not None and not are_whole(sheet.column(train_column)):
        train_column = None
    train_ids = None if train_column is None else sheet.parsed(train_column, _parse_id)
    void = _void_rows(sheet, train_ids)
    if id_column is None and train_ids is not None and _are_distinct(train_ids, void):
        id_column = train_column
    ids = list(range(len(void))) if id_column is None else sheet.parsed(id_column, _parse_id)
    names = list(map(str, ids)) if name_column is None else sheet.parsed(name_column, _parse_name)
    # Beside ids, colours are mostly for display. One that is shared is refused if a mask has it.
    refuse(
        _repeats(sheet, "colour", colours or (), names)
        if id_column is None
        else _repeats(sheet, "id", ids, [None if v else row for row, v in enumerate(void)])
    )
    categories = _categories(sheet, name_column, id_column)
    rows = list(map(_Row, names, ids, colours or repeat(None), void, categories))
    notes = list(_unused_columns(sheet, ids, id_column, train_column, colours is not None))
    if train_ids is not None and train_column != id_column:
        notes += _merge_note(rows, train_ids, sheet.location)
        rows = _as_trained(rows, train_ids)
    table = _table(rows, sheet.location, has_ids=id_column is not None or any(void))
    return replace(table, notes=notes or ())


def are_whole(cells: Iterable[str]) -> bool:
    return all(re.fullmatch(r"[+-]?[0-9]+([.,]0+)?", cell) for cell in cells)


def is_marked(value: object) -> bool:
    """Whether a class file's cell says yes, which a spreadsheet may do with an x."""
    return str(value).lower() in _TRUE


def _table(rows: Sequence[_Row], location: str, has_ids: bool) -> ClassTable:
    kept, void = ([row for row in rows if row.is_void == side] for side in (False, True))
    if not kept:
        raise input_error(location, "marks every class as ignored", "unmark those to be scored.")
    categories: dict[str, list[int]] = {}
    first_rows = {row.name: row for row in reversed(kept)}
    for row in kept:
        if row.category and row is first_rows[row.name]:
            categories.setdefault(row.category, []).append(row.value)
    return ClassTable(
        [row.name for row in kept],
        [row.value for row in kept] if has_ids else None,
        [row.colour for row in kept if row.colour] or None,
        void_ids=[row.value for row in void] or (),
        void_colours=[row.colour for row in void if row.colour] or (),
        categories=categories if len(categories) > 1 else None,
    )


def _check_count(count: int, location: str) -> None:
    if not 0 < count <= MAX_CLASSES:
        remedy = f"list at least one and at most {MAX_CLASSES:,}."
        raise input_error(location, f"lists {count:,} classes", remedy)


def _name_and_id_columns(sheet: Sheet, has_colours: bool) -> tuple[int | None, int | None]:
    name_column, id_column = sheet.find(*headings.CLASS_NAME), sheet.find(*_ID)
    for column in map(sheet.find, headings.CLASS):
        if column is None:
            continue
        if are_whole(sheet.column(column)):
            id_column = column if id_column is None else id_column
        elif name_column is None:
            name_column = column
    if id_column is None:
        id_column = _likely_id_column(sheet, has_colours)
    if name_column is None and id_column is None:
        raise input_error(sheet.location, "has no column named name or id", LAYOUT)
    return name_column, id_column


def _likely_id_column(sheet: Sheet, has_colours: bool) -> int | None:
    """A column such as train_id, which must not be passed over in favour of the rows' order."""
    found = [
        index
        for index, heading in enumerate(sheet.header)
        if _LIKE_AN_ID.fullmatch(column_key(heading))
        and are_whole(cells := sheet.column(index))
        and not (has_colours and len(set(cells)) < len(cells))
    ]
    if len(found) > 1:
        raise input_error(
            sheet.location,
            f"has several columns that may be the ids: {', '.join(sheet.header[i] for i in found)}",
            "rename the one whose values are in the masks to id.",
        )
    return found[0] if found else None


def _void_rows(sheet: Sheet, train_ids: Sequence[int] | None) -> list[bool]:
    """Cityscapes marks them with ignoreInEval and the train id 255, Mapillary with evaluate."""
    marks = [[False] * len(sheet.rows)]
    if (column := sheet.find(*_IGNORED)) is not None:
        marks.append(sheet.parsed(column, _parse_flag))
    if (column := sheet.find(*_EVALUATED)) is not None:
        marks.append([not flag for flag in sheet.parsed(column, _parse_flag)])
    trained = set(train_ids or ()) - set(_VOID_TRAIN_IDS)
    # Beside 0 alone, or beside shades such as 128, 255 is white and a class.
    if train_ids and len(trained) > 1 and max(trained) <= len(trained):
        marks.append([train_id in _VOID_TRAIN_IDS for train_id in train_ids])
    return list(map(any, zip(*marks, strict=True)))


def _are_distinct(ids: Sequence[int], void: Sequence[bool]) -> bool:
    kept = [value for value, is_void in zip(ids, void, strict=True) if not is_void]
    return len(set(kept)) == len(kept)


def _as_trained(rows: Sequence[_Row], train_ids: Sequence[int]) -> list[_Row]:
    """One class for each train id, and in their order, which is what the train-ids map reads."""
    name_of: dict[int, str] = {}
    return [
        row if row.is_void else replace(row, name=name_of.setdefault(train_id, row.name))
        for train_id, row in sorted(zip(train_ids, rows, strict=True), key=lambda pair: pair[0])
    ]


def _merge_note(rows: Sequence[_Row], train_ids: Sequence[int], location: str) -> list[str]:
    name_of = {row.value: row.name for row in _as_trained(rows, train_ids)}
    merged = [f"{r.name} as {name_of[r.value]}" for r in rows if name_of[r.value] != r.name]
    note = (
        f"Rows of {location} that share a train id are scored as one class: {some_names(merged)}. "
        "To keep them apart, remove that column."
    )
    return [note] if merged else []


def _categories(sheet: Sheet, *taken: int | None) -> list[str]:
    column = sheet.find(*_CATEGORY)
    if column is None or column in taken:
        return [""] * len(sheet.rows)
    return list(map(plain_name, sheet.column(column)))


def _unused_columns(
    sheet: Sheet, ids: list[int], id_column: int | None, train_column: int | None, has_colours: bool
) -> Iterator[str]:
    """Say so where a column that is not read could change what the values mean."""
    for column, heading in enumerate(sheet.header):
        cells, key = sheet.column(column), column_key(heading)
        if key in ("weight", "classweight"):
            yield f"The {heading} column of {sheet.location} is not used. Give it as class_weights."
        could_be_ids = _LIKE_AN_ID.fullmatch(key) or (id_column is None and not has_colours)
        if (
            could_be_ids
            and column not in (id_column, train_column)
            and are_whole(cells)
            and len(set(cells)) == len(cells) > 1
            and cells != list(map(str, ids))
            and key not in map(column_key, headings.CLASS_NAME)
        ):
            source = "the order of its rows" if id_column is None else sheet.header[id_column]
            yield (
                f"The mask values of {sheet.location} are taken from {source}, not from "
                f"{heading or f'column {column + 1}'}. If the masks hold that column's numbers, "
                "make it the only one headed id."
            )


def _repeats(
    sheet: Sheet, kind: str, values: Sequence[object], classes: Sequence[object]
) -> Iterator[Problem]:
    """Rows that give one value to different classes."""
    first: dict[object, int] = {}
    for row, value in enumerate(values):
        if classes[earlier := first.setdefault(value, row)] != classes[row]:
            yield Problem(
                sheet.where(row),
                f"repeats the {kind} {value} of {sheet.unit} {sheet.lines[earlier]}",
                f"give each row its own {kind}; rows that share a name are one class.",
            )


def _parse_name(cell: str) -> str:
    if not (name := plain_name(cell)):
        raise ValueError("is blank")
    return name


def _parse_id(cell: str) -> int:
    if abs(value := parse_integer(cell)) >= COLOUR_BASE:
        raise ValueError("is too large for a label")
    return value


def _parse_flag(cell: str) -> bool:
    if (flag := re.sub(r"[.,]0+$", "", name_key(cell))) not in _TRUE | _FALSE:
        raise ValueError("is neither true nor false")
    return flag in _TRUE


def _cell(value: Any) -> str:
    """A scalar or a colour's numbers as text; anything else is left blank."""
    if isinstance(value, list) and len(value) in (3, 4):
        return " ".join(str(part) for part in value if isinstance(part, int | str))
    return str(value).strip() if isinstance(value, int | float | str) else ""
