"""Why numbers differ: which conventions give reported scores, and what each axis contributes.

Nothing here knows the task. A convention is a mapping from axis names to values.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ioulab.config.spacing import PIXELS
from ioulab.errors import input_error
from ioulab.units import metres_in

Axes = Mapping[str, Any]

_NUMBER_AND_UNIT = re.compile(r"(-?(?=[.,]?\d)\d{0,12}(?:[.,](\d{0,17}))?)\s*(%|[cmkµun]?m|px)?")
_SAME_DECIMALS = 6  # scores that agree this far count as one, unless more digits were reported
_NEIGHBOURHOOD = 0.01  # how far from a number to count scores, to estimate coincidences
_NEAREST_SHOWN = 3


@dataclass(frozen=True)
class AxisSpace:
    """The conventions that one model's counts allow."""

    named: Mapping[str, Axes]
    score: Callable[[Axes], float]  # NaN where undefined or not applicable
    base: str  # the named convention that the variations change
    variations: Sequence[Axes] = ()
    others: Sequence["AxisSpace"] = ()  # for scores that have other axes, such as distances


def grid(choices: Mapping[str, Sequence[Any]]) -> Iterator[Axes]:
    """Every combination of one value for each axis."""
    return (
        dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())
    )


@dataclass(frozen=True)
class Reported:
    """A score as someone printed it.

    >>> Reported.parse("88.7").fits(0.8868)
    True
    >>> Reported.parse("0.37cm").in_unit("mm").fits(3.72)
    True
    """

    text: str
    number: float
    decimals: int
    unit: str = ""  # as printed
    factor: float = 1  # turns `number` into the unit of the scores that it is compared with

    @classmethod
    def parse(cls, text: str) -> "Reported":
        """Read 0.887, 88.7, 88.7% or 3.7mm. As a fraction, anything above 1 is a percentage."""
        found = _NUMBER_AND_UNIT.fullmatch(text.strip())
        if not found or not found[1].isascii():
            raise input_error(
                f"'{text}'",
                "is not a score",
                "give a number as it was printed, such as 0.887 or 88.7, or two convention names.",
            )
        number, unit = float(found[1].replace(",", ".")), found[3] or ""
        is_percentage = unit == "%" or (not unit and abs(number) > 1)
        return cls(text.strip(), number, len(found[2] or ""), unit, 0.01 if is_percentage else 1)

    @property
    def value(self) -> float:
        return self.number * self.factor

    @property
    def step(self) -> float:
        """The worth of the last printed digit."""
        return self.factor * 10.0**-self.decimals

    def in_unit(self, unit: str) -> "Reported | None":
        """The number, to be compared with scores of that unit. None if it cannot be one."""
        if unit == "fraction":
            return self if self.unit in ("", "%") and abs(self.number) <= 100 else None
        if self.unit in ("", unit) or (self.unit, unit) == ("px", PIXELS):
            return replace(self, factor=1)
        printed, wanted = metres_in(self.unit), metres_in(unit)
        return replace(self, factor=printed / wanted) if printed and wanted else None

    def fits(self, score: float) -> bool:
        return abs(score - self.value) <= self.step / 2 + 1e-12


class Clue(NamedTuple):
    """A number that was reported for one model, and the scores that the model can have."""

    reported: Reported
    named_scores: Mapping[str, float | None]
    space: AxisSpace


@dataclass(frozen=True)
class Variation:
    """A named convention with some axes changed, and one model's score under it."""

    changes: Axes
    score: float
    base: str


@dataclass(frozen=True)
class Search:
    """The conventions that fit every reported number, with one model's score under each."""

    named: Mapping[str, float]
    variations: Sequence[Variation]  # the simplest way to each other score that fits
    nearest: Mapping[str, float]  # if no named convention fits, those that come closest
    base: str
    named_tried: int
    variations_tried: int
    distinct: int  # how many different outcomes all those that were tried have
    by_chance: float  # how many of those would fit arbitrary numbers nearby that are as precise

    @property
    def is_found(self) -> bool:
        return bool(self.named or self.variations)


class _Candidate(NamedTuple):
    """A convention that was tried."""

    name: str
    changes: Axes | None  # None for the named convention itself
    scores: tuple[float, ...]  # one for each model


def search(clues: Mapping[str, Clue], units: Mapping[str, str]) -> dict[str, Search]:
    """Find the conventions under which every model gets its reported number.

    `clues` and the result go by model. `units` has the unit of each named score.
    """
    fitting: list[_Candidate] = []
    nearest: list[_Candidate] = []
    tried: list[_Candidate] = []
    distinct, by_chance = 0, 0.0
    for unit, numbers in _readings(clues, units).items():
        candidates = _candidates(list(clues.values()), {n for n in units if units[n] == unit})
        unique = _without_repeats(candidates, numbers)
        named = sorted(_named(candidates), key=lambda candidate: _distance(candidate, numbers))
        varied = [candidate for candidate in unique if candidate.changes is not None]
        fitting += [c for c in (*named, *varied) if all(map(Reported.fits, numbers, c.scores))]
        nearest += _without_repeats(named, numbers)[:_NEAREST_SHOWN]
        tried += candidates
        distinct += len(unique)
        by_chance += _expected_coincidences(unique, numbers)
    return {
        model: Search(
            named={c.name: c.scores[at] for c in _named(fitting)},
            variations=[Variation(c.changes, c.scores[at], c.name) for c in fitting if c.changes],
            nearest={} if _named(fitting) else {c.name: c.scores[at] for c in nearest},
            base=clue.space.base,
            named_tried=len(_named(tried)),
            variations_tried=len(tried) - len(_named(tried)),
            distinct=distinct,
            by_chance=by_chance,
        )
        for at, (model, clue) in enumerate(clues.items())
    }


def _readings(clues: Mapping[str, Clue], units: Mapping[str, str]) -> dict[str, list[Reported]]:
    """The numbers in each unit that all of them can have. 3.7 may be a percentage or a distance."""
    readings = {}
    for unit in dict.fromkeys(units.values()):
        numbers = [number for clue in clues.values() if (number := clue.reported.in_unit(unit))]
        if len(numbers) == len(clues):
            readings[unit] = numbers
    if not readings:
        texts = ", ".join(f"'{clue.reported.text}'" for clue in clues.values())
        remedy = f"give numbers of one of their units: {', '.join(dict.fromkeys(units.values()))}."
        raise input_error(texts, "is not a score that these results have", remedy)
    return readings


def _candidates(clues: Sequence[Clue], names: set[str]) -> list[_Candidate]:
    """The conventions of those names, then their variations from the simplest.

    One that leaves any model without a score is left out.
    """
    named = []
    for name in filter(names.__contains__, clues[0].named_scores):
        scores = [score for clue in clues if (score := clue.named_scores.get(name)) is not None]
        if len(scores) == len(clues):
            named.append(_Candidate(name, None, tuple(scores)))
    by_base = [{space.base: space for space in (c.space, *c.space.others)} for c in clues]
    varied = [
        candidate
        for base in by_base[0]
        if base in names and all(base in spaces for spaces in by_base)
        for candidate in _try_variations([spaces[base] for spaces in by_base])
    ]
    return named + sorted(varied, key=lambda candidate: len(candidate.changes or ()))


def _try_variations(spaces: Sequence[AxisSpace]) -> Iterator[_Candidate]:
    """Try on every model what any offers: they differ where only one predicts some class."""
    base = spaces[0].base
    base_axes = spaces[0].named[base]
    for axes in {repr(axes): axes for space in spaces for axes in space.variations}.values():
        changes = {axis: value for axis, value in axes.items() if base_axes[axis] != value}
        scores = tuple(space.score({**base_axes, **changes}) for space in spaces)
        if not any(map(math.isnan, scores)):
            yield _Candidate(base, changes, scores)


def _named(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    return [candidate for candidate in candidates if candidate.changes is None]


def _decimals(numbers: Sequence[Reported]) -> int:
    """To how many decimals two scores must agree to count as the same."""
    return max(_SAME_DECIMALS, *(2 - round(math.log10(number.step)) for number in numbers))


def _without_repeats(
    candidates: Sequence[_Candidate], numbers: Sequence[Reported]
) -> list[_Candidate]:
    """Of the candidates that give the same scores, only the first."""
    decimals = _decimals(numbers)
    first: dict[tuple[float, ...], _Candidate] = {}
    for candidate in candidates:
        first.setdefault(tuple(round(score, decimals) for score in candidate.scores), candidate)
    return list(first.values())


def _distance(candidate: _Candidate, numbers: Sequence[Reported]) -> float:
    """The greatest miss of any model, rounded so that equal scores keep their order."""
    pairs = zip(candidate.scores, numbers, strict=True)
    return round(max(abs(score - number.value) for score, number in pairs), _decimals(numbers))


def _expected_coincidences(candidates: Sequence[_Candidate], numbers: Sequence[Reported]) -> float:
    """How many candidates would fit, were each number drawn at random from its neighbourhood."""

    def chance(score: float, number: Reported) -> float:
        reach = max(_NEIGHBOURHOOD * max(1, abs(number.value)), number.step)
        return number.step / (2 * reach) if abs(score - number.value) <= reach else 0

    return sum(math.prod(map(chance, candidate.scores, numbers)) for candidate in candidates)


@dataclass(frozen=True)
class WalkStep:
    changes: Mapping[str, tuple[Any, Any]]  # each axis's value before and after
    score: float
    difference: float
    name: str | None  # the named convention that this step arrives at, if any


def walk(space: AxisSpace, start: str, end: str) -> list[WalkStep]:
    """From one convention to another, an axis at a time. The differences add up to the gap."""
    space = _space_of_both(space, start, end)
    axes, goal = dict(space.named[start]), space.named[end]
    score, steps = space.score(axes), []
    while axes != goal:
        move = _smallest_move(space, axes, goal)
        changes = {axis: (axes[axis], value) for axis, value in move.items()}
        axes |= move
        before, score = score, space.score(axes)
        names = (name for name in (end, *space.named) if dict(space.named[name]) == axes)
        steps.append(WalkStep(changes, score, score - before, next(names, None)))
    return steps


def _space_of_both(space: AxisSpace, start: str, end: str) -> AxisSpace:
    for candidate in (space, *space.others):
        named = candidate.named
        if {start, end} <= named.keys() and named[start].keys() == named[end].keys():
            return candidate
    remedy = "name two overlap scores, such as davis and dataset, or two distances."
    raise input_error(f"{start} and {end}", "have no axes in common to walk along", remedy)


def _smallest_move(space: AxisSpace, axes: Axes, goal: Axes) -> Axes:
    """The fewest axes that can take the goal's values and still give a score; usually one."""
    remaining = {axis: value for axis, value in goal.items() if axes[axis] != value}
    for size in range(1, len(remaining)):
        for move in itertools.combinations(remaining.items(), size):
            if not math.isnan(space.score({**axes, **dict(move)})):
                return dict(move)
    return remaining
