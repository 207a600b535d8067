"""Why numbers differ: which rules give a reported score, and what each axis contributes.

Nothing here knows the task. A convention is a mapping from axis names to values.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ioulab.errors import input_error

Axes = Mapping[str, Any]

_SAME_DIGITS = 6  # scores that agree to so many decimals are one, unless more were reported
_NEIGHBOURHOOD = 0.01


@dataclass(frozen=True)
class AxisSpace:
    """The conventions that one model's counts allow."""

    named: Mapping[str, Axes]
    score: Callable[[Axes], float]  # NaN where undefined or not applicable
    base: str  # the named convention that the variations change
    variations: Sequence[Axes] = ()
    others: Sequence["AxisSpace"] = ()  # of scores with other axes, such as distances


def grid(choices: Mapping[str, Sequence[Any]]) -> Iterator[Axes]:
    """Every combination of one value for each axis."""
    return (
        dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())
    )


@dataclass(frozen=True)
class Reported:
    """A number as someone printed it."""

    text: str
    value: float  # as a fraction, until it is read `on` another unit
    step: float  # the worth of its last digit
    factor: float = 1  # that made a fraction of it
    is_fraction: bool = True  # False if it is too large to be one, or has a unit

    @classmethod
    def parse(cls, text: str) -> "Reported":
        """Read 0.887, 88.7, 88.7% or 3.7mm. As a fraction, anything above 1 is a percentage."""
        found = re.fullmatch(
            r"\s*(-?(?=[.,]?\d)\d{0,12}(?:[.,](\d{0,17}))?)\s*(%|[cmkµun]?m|px)?\s*", text
        )
        if not found or not found[1].isascii():
            raise input_error(
                f"'{text}'",
                "is not a score",
                "give a number as it was printed, such as 0.887 or 88.7, or two convention names.",
            )
        value = float(found[1].replace(",", "."))
        factor = 0.01 if found[3] or abs(value) > 1 else 1
        step = factor * 10.0 ** -len(found[2] or "")
        return cls(
            text.strip(),
            value * factor,
            step,
            factor,
            abs(value) <= 100 and found[3] in (None, "%"),
        )

    def on(self, unit: str) -> "Reported | None":
        """The number as a score in that unit would have it, if it can be one."""
        if unit == "fraction":
            return self if self.is_fraction else None
        if self.text.endswith("%") and unit != "%":
            return None
        return Reported(self.text, self.value / self.factor, self.step / self.factor)

    def fits(self, score: float) -> bool:
        return abs(score - self.value) <= self.step / 2 + 1e-12


@dataclass(frozen=True)
class Variation:
    """A named score with some axes changed."""

    changes: Axes
    score: float
    base: str


@dataclass(frozen=True)
class Search:
    named: Mapping[str, float]  # the named conventions that give the number
    variations: Sequence[Variation]  # the simplest way to each other score that gives it
    nearest: Mapping[str, float]  # if no named one gives it, those that come closest
    base: str
    named_tried: int
    variations_tried: int
    distinct: int  # different scores among all that were tried
    by_chance: float  # how many of those would fit any number nearby that is as precise

    @property
    def is_found(self) -> bool:
        return bool(self.named or self.variations)


def search(
    space: AxisSpace,
    scores: Mapping[str, float | None],
    reported: Reported,
    units: Mapping[str, str] | None = None,
) -> Search:
    """Look for the number among the named conventions' `scores`, then among the variations.

    `units` names the unit of each score that is no fraction. Each unit is searched on its own.
    """
    unit_of = defaultdict(lambda: "fraction", units or {})
    defined = {name: score for name, score in scores.items() if score is not None}
    searches = [
        _search_unit(
            [each for each in (space, *space.others) if unit_of[each.base] == unit],
            {name: score for name, score in defined.items() if unit_of[name] == unit},
            reading,
        )
        for unit in dict.fromkeys(["fraction", *(unit_of[name] for name in defined)])
        if (reading := reported.on(unit))
    ]
    if not searches:
        remedy = "give a fraction or a percentage, such as 0.887 or 88.7."
        raise input_error(f"'{reported.text}'", "is not a score that these results have", remedy)
    named = {name: score for each in searches for name, score in each.named.items()}
    return Search(
        named,
        [variation for each in searches for variation in each.variations],
        {} if named else {name: s for each in searches for name, s in each.nearest.items()},
        space.base,
        sum(each.named_tried for each in searches),
        sum(each.variations_tried for each in searches),
        sum(each.distinct for each in searches),
        sum(each.by_chance for each in searches),
    )


def _search_unit(
    spaces: Sequence[AxisSpace], named: Mapping[str, float], reported: Reported
) -> Search:
    tried = [variation for space in spaces for variation in _try_variations(space)]
    digits = max(_SAME_DIGITS, 2 - round(math.log10(reported.step)))
    distinct = {round(score, digits) for score in named.values()}
    fitting = []
    for variation in sorted(tried, key=lambda variation: len(variation.changes)):
        if (rounded := round(variation.score, digits)) not in distinct:
            distinct.add(rounded)
            fitting += [variation] if reported.fits(variation.score) else []
    by_distance = sorted(named, key=lambda name: round(abs(named[name] - reported.value), digits))
    matches = {name: named[name] for name in by_distance if reported.fits(named[name])}
    reach = max(_NEIGHBOURHOOD * max(1, abs(reported.value)), reported.step)
    nearby = sum(abs(score - reported.value) <= reach for score in distinct)
    nearest, by_chance = _nearest(named, reported.value), nearby * reported.step / (2 * reach)
    return Search(matches, fitting, nearest, "", len(named), len(tried), len(distinct), by_chance)


def _try_variations(space: AxisSpace) -> Iterator[Variation]:
    base = space.named[space.base]
    for axes in space.variations:
        changes = {axis: value for axis, value in axes.items() if base[axis] != value}
        if not math.isnan(score := space.score({**base, **changes})):
            yield Variation(changes, score, space.base)


def _nearest(scores: Mapping[str, float], value: float) -> dict[str, float]:
    first_name: dict[float, str] = {}
    for name, score in scores.items():
        first_name.setdefault(round(score, _SAME_DIGITS), name)
    names = sorted(first_name.values(), key=lambda name: abs(scores[name] - value))
    return {name: scores[name] for name in names[:3]}


@dataclass(frozen=True)
class Change:
    changes: Mapping[str, tuple[Any, Any]]  # each axis's value before and after
    score: float
    difference: float
    name: str | None  # the named convention that this step arrives at, if any


def walk(space: AxisSpace, start: str, end: str) -> list[Change]:
    """From one convention to another, an axis at a time. The differences add up to the gap.

    Axes change together only where none can change alone and still give a score.
    """
    sharing = (each for each in (space, *space.others) if {start, end} <= each.named.keys())
    space = next(sharing, space)
    if (
        not {start, end} <= space.named.keys()
        or space.named[start].keys() != space.named[end].keys()
    ):
        remedy = "name two overlap scores, such as davis and dataset, or two distances."
        raise input_error(f"{start} and {end}", "have no axes in common to walk along", remedy)
    here, goal = dict(space.named[start]), space.named[end]
    score, steps = space.score(here), []
    while left := [axis for axis in goal if here.get(axis) != goal[axis]]:
        for size in range(1, len(left) + 1):
            options = ({a: goal[a] for a in axes} for axes in itertools.combinations(left, size))
            move = next((m for m in options if not math.isnan(space.score(here | m))), None)
            if move:
                break
        move = move or {axis: goal[axis] for axis in left}
        changes = {axis: (here.get(axis), value) for axis, value in move.items()}
        here |= move
        before, score = score, space.score(here)
        names = (name for name in (end, *space.named) if dict(space.named[name]) == here)
        steps.append(Change(changes, score, score - before, next(names, None)))
    return steps
