"""The lookup of each side, from the settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ioulab.config.base import as_tuple
from ioulab.config.classes import ClassSettings
from ioulab.errors import Problem, input_error
from ioulab.labels._lookup import (
    ClassIndex,
    MapStep,
    compose,
    id_table,
    map_key,
    raw_value,
    with_colours,
)
from ioulab.labels.maps import STRAY, VOID, LabelMap, describe_raw, greys_as_values, raw_colour
from ioulab.labels.presets import ClassSet
from ioulab.limits import MAX_OVERLAPPING_CHANNELS


class SideBuilder:
    """Resolves names and maps, and gathers what is wrong with them."""

    def __init__(self, settings: ClassSettings, classes: ClassSet, warnings: list[str]) -> None:
        self.settings, self.index, self.warnings = settings, ClassIndex(classes), warnings
        self.problems: list[Problem] = []
        by_id = self.index.by_id
        numbers = {label for label in settings.ignore if isinstance(label, int)}
        others = [label for label in settings.ignore if isinstance(label, str)]
        colours = {raw for raw in map(raw_value, others) if raw is not None}
        names = [label for label in others if raw_value(label) is None]
        named = {*self.find_all("ignore", names), *(self.index.by_colour.get(c) for c in colours)}
        self.void_values = numbers | colours | {v for v, c in by_id.items() if c in named}
        kept = {c for value, c in by_id.items() if value not in self.void_values}
        self.ignored = frozenset(by_id.values()) - kept

    def find_all(self, setting: str, labels: Iterable[int | str]) -> list[int]:
        found = {label: self.index.find(label) for label in labels}
        self.problems += [self.index.unknown(setting, k) for k, c in found.items() if c is None]
        return sorted({c for c in found.values() if c is not None})

    def unions(
        self, setting: str, unions: Mapping[str, Sequence[int | str]]
    ) -> dict[str, Sequence[int]]:
        return {name: self.find_all(f"{setting}.{name}", of) for name, of in unions.items()}

    def side(
        self, side: str, seen: list[int], overlaps: bool, aliases: Mapping[int, str] | None = None
    ) -> LabelMap:
        """The lookup of "truth" or "prediction", given the raw values that it holds.

        `aliases` gives further mask values a class, by name.
        """
        steps = self.settings.truth_map if side == "truth" else self.settings.prediction_map
        voided = self.ignored if side == "truth" else frozenset()
        if overlaps or _maps_to_lists(steps):
            return self._overlapping_side(side, steps, voided, overlaps)
        ids = id_table(self.index.classes)
        ids |= {value: self.index.names.index(name) for value, name in (aliases or {}).items()}
        void = dict.fromkeys(self.void_values, VOID)
        # A prediction of an ignored class keeps its class, since conventions differ on its fate.
        base = LabelMap(
            ids | void if side == "truth" else void | ids, 1 if self.settings.binary else STRAY
        )
        if side == "prediction" and self.settings.binary and 255 in void:
            base = self._resolve_white(base, seen)
        table = compose(side, steps, base, self.index, self.problems)
        colours = dict.fromkeys(map(raw_colour, self.index.classes.void_colours), VOID)
        colours |= {raw: VOID if c in voided else c for raw, c in self.index.by_colour.items()}
        if not steps:
            self._doubt_id_space(side, seen)
        table = with_colours(table, colours, seen)
        for raw in sorted(self.index.classes_of_colour.keys() & set(seen) - table.keys()):
            names = " and ".join(
                self.index.names[c] for c in sorted(self.index.classes_of_colour[raw])
            )
            cause = f"holds {describe_raw(raw)}, the colour of both {names}"
            remedy = f'save class indices, or map "#{raw & 0xFFFFFF:06x}" to one in {side}_map.'
            self.problems.append(Problem(f"the {side}", cause, remedy))
        return LabelMap(table, base.default)

    def _overlapping_side(
        self, side: str, steps: Sequence[MapStep], voided: frozenset[int], has_channels: bool
    ) -> LabelMap:
        count, setting = len(self.index.names), f"{side}_map"
        if count > MAX_OVERLAPPING_CHANNELS:
            raise input_error(
                "classes",
                f"there are {count}, but at most {MAX_OVERLAPPING_CHANNELS} may overlap",
                "score them in several runs.",
            )
        channels = LabelMap({c: VOID if c in voided else c for c in range(count)}, overlaps=True)
        if not steps:
            return channels
        if has_channels:
            raise input_error(
                setting,
                "does not apply to overlapping channels",
                "list the classes in channel order.",
            )
        if len(steps) > 1 or isinstance(entries := steps[0], str):
            raise input_error(
                setting,
                "has lists of classes and further steps",
                "give one mapping that names every value.",
            )
        sets = dict.fromkeys(self.void_values - set(self.index.by_id), VOID)
        for key, target in entries.items():
            if (raw := map_key(side, key, self.problems)) is not None:
                members = self.find_all(setting, as_tuple(target))
                sets[raw] = VOID if target is None else sum(1 << c for c in members)
        return replace(channels, to_sets=LabelMap(with_colours(sets, {}, ())))

    def _resolve_white(self, base: LabelMap, seen: list[int]) -> LabelMap:
        """Decide if a binary prediction's 255 is void, as in the truth, or its foreground."""
        values = set(greys_as_values(np.array(seen, np.int64)).tolist())
        if values <= {0, 255}:
            return replace(base, table={**base.table, 255: 1})
        if 255 in values:
            self.warnings.append(
                "The predictions hold 255 beside other foreground values, so 255 is read as void, "
                "which is a miss. If it is foreground, set prediction_map to {255: 1}."
            )
        return base

    def _doubt_id_space(self, side: str, seen: list[int]) -> None:
        """Warn if the classes have label ids, and this side seems to hold train ids."""
        count, void_ids = len(self.index.names), set(self.index.classes.void_ids)
        # Where the ids merely start at 1, a truth that lacks the last class is ordinary.
        is_telling = side == "prediction" or max(self.index.by_id) > count
        if (
            is_telling
            and seen
            and max(seen) < count
            and void_ids.intersection(seen)
            and not self.settings.binary
        ):
            self.warnings.append(
                f"Every {side} value is below {count}, and some are void as label ids: these look "
                f"like train ids. Set {side}_map to train-ids if so, or to label-ids if not."
            )


def _maps_to_lists(steps: Sequence[MapStep]) -> bool:
    return any(
        isinstance(t, tuple) for step in steps if not isinstance(step, str) for t in step.values()
    )
