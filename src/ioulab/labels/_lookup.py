"""Compose a side's ids, void values, maps and colours into one table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ioulab.counting.runs import COLOUR_BASE
from ioulab.errors import Problem
from ioulab.labels.maps import GREY_STEP, STRAY, VOID, LabelMap, raw_colour
from ioulab.labels.names import is_background, name_key, plain_name
from ioulab.labels.presets import ClassSet, parse_colour
from ioulab.phrases import some_names

# One step of a `truth_map` or `prediction_map`: a table, or a numbering such as "train-ids".
MapStep = Mapping[int | str, Any] | str
_USUAL_VOID = 255


def raw_value(label: int | str) -> int | None:
    """The raw value of a number or of "#rrggbb"; None for a name."""
    if isinstance(label, int):
        return label
    return raw_colour(parse_colour(label)) if re.fullmatch("#[0-9a-fA-F]{6}", label) else None


@dataclass(frozen=True)
class ClassIndex:
    """Finds a class by its name, its value in the masks, or its colour."""

    classes: ClassSet

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.classes.table.names))

    @cached_property
    def of_row(self) -> list[int]:
        """The class of each row of the table. Rows that share a name share a class."""
        position = {name: index for index, name in enumerate(self.names)}
        return [position[name] for name in self.classes.table.names]

    @cached_property
    def by_id(self) -> dict[int, int]:
        ids = self.classes.table.ids
        return dict(zip(map(int, ids or range(len(self.of_row))), self.of_row, strict=True))

    @cached_property
    def ids(self) -> dict[int, int]:
        """The first mask value of each class."""
        return {c: value for value, c in reversed(self.by_id.items())}

    @cached_property
    def classes_of_colour(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {}
        for colour, c in zip(self.classes.table.colours or (), self.of_row, strict=False):
            found.setdefault(raw_colour(colour), set()).add(c)
        return found

    @cached_property
    def by_colour(self) -> dict[int, int]:
        """The class of each colour, except of one that classes share, as two do in ADE20K."""
        return {raw: min(found) for raw, found in self.classes_of_colour.items() if len(found) == 1}

    @cached_property
    def background(self) -> int:
        """The background class: the one that the table declares, or one named like a background.

        Failing that, it is the black class of a table without ids, the class of 0, or the first.
        """
        table = self.classes.table
        if table.background in self.names:
            return self.names.index(table.background)
        at_zero = self.by_id.get(0, 0)
        named = [c for c, name in enumerate(self.names) if is_background(name)]
        if named:
            return at_zero if at_zero in named else named[0]
        return at_zero if table.ids else self.by_colour.get(raw_colour((0, 0, 0)), at_zero)

    def find(self, label: int | str) -> int | None:
        if isinstance(label, int) and label in self.by_id:
            return self.by_id[label]
        if (name := plain_name(str(label))) in self.names:
            return self.names.index(name)
        if (raw := raw_value(label)) is not None:
            return self.by_colour.get(raw)
        alike = [c for c, known in enumerate(self.names) if name_key(known) == name_key(name)]
        return alike[0] if len(alike) == 1 else None

    def unknown(self, setting: str, label: int | str) -> Problem:
        shown = some_names(self.names, 25)
        return Problem(
            setting, f"'{label}' is not a class", f"give the value or name of one of: {shown}."
        )


def id_table(classes: ClassSet) -> dict[int, int]:
    """The class, or `VOID`, of each mask value that the set declares."""
    return dict.fromkeys(classes.void_ids, VOID) | ClassIndex(classes).by_id


def compose(
    side: str,
    steps: Sequence[MapStep],
    base: LabelMap,
    index: ClassIndex,
    problems: list[Problem],
) -> dict[int, int]:
    """The table of `steps` followed by `base`, built from the last step back to the first."""
    table = dict(base.table)
    ignored = {
        v: VOID
        for v, c in table.items()
        if c == VOID and v not in index.classes.void_ids and v not in index.by_id
    }
    for step in reversed(steps):
        if isinstance(step, str):
            classes = _id_space(step, index).items()
            table = ignored | {
                v: VOID if c == VOID else table.get(index.ids[c], STRAY) for v, c in classes
            }
            continue
        entries = {}
        for key, target in step.items():
            found = _target(target, table, base.default, index)
            if found == STRAY:
                problems.append(index.unknown(f"{side}_map", str(target)))
            if (raw := map_key(side, key, problems)) is not None:
                entries[raw] = found
        table |= entries
    return table


def map_key(side: str, key: int | str, problems: list[Problem]) -> int | None:
    if (raw := raw_value(key)) is None:
        remedy = 'use a whole number, or a colour such as "#804080".'
        problems.append(Problem(f"{side}_map", f"'{key}' is not a mask value", remedy))
    return raw


def _target(
    target: int | str | None,
    table: Mapping[int, int],
    default: int,
    index: ClassIndex,
) -> int:
    if isinstance(target, int):
        return table.get(target, default)
    if target is not None and (found := index.find(target)) is not None:
        return table.get(index.ids[found], STRAY)
    return VOID if target is None or target.lower() in ("void", "ignore", "null") else STRAY


def _id_space(name: str, index: ClassIndex) -> dict[int, int]:
    """The class of each mask value under "label-ids", "train-ids" or "reduce-zero"."""
    if name == "label-ids":
        return id_table(index.classes.label_ids or index.classes)
    first = 1 if name == "reduce-zero" else 0
    return {_USUAL_VOID: VOID, first - 1: VOID} | {c + first: c for c in range(len(index.names))}


def with_colours(
    table: Mapping[int, int], colours: Mapping[int, int], seen: Sequence[int]
) -> dict[int, int]:
    """Let a table read RGB files, as class colours or else as values saved in three channels.

    Grey 128 is a class colour in some datasets and a value in others, so one reading is chosen for
    the whole side: values if every colour `seen` is grey and one of them is no class's colour.
    """
    as_colours = {**colours, **table}
    rgb = [value - COLOUR_BASE for value in seen if 0 <= value - COLOUR_BASE <= 0xFFFFFF]
    all_grey = all(value == (value & 0xFF) * GREY_STEP for value in rgb)
    if colours and (not all_grey or all(COLOUR_BASE + value in as_colours for value in rgb)):
        return as_colours
    return {COLOUR_BASE + v * GREY_STEP: c for v, c in table.items() if 0 <= v <= 255} | dict(table)
