"""An exhaustive, exact test of diminishing returns in small set functions."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import Any

from ioulab.errors import input_error

SetFunction = Callable[[frozenset[Any]], Fraction | int]

_MOST_ELEMENTS = 16


@dataclass(frozen=True)
class Counterexample:
    """`element` adds `gain` to `subset`, but `later_gain` once `other` has joined the subset.

    >>> found = submodularity_counterexample(lambda members: len(members) ** 2, "ab")
    >>> int(found.gain), int(found.later_gain)
    (1, 3)
    """

    subset: frozenset[Any]
    element: Any
    other: Any
    gain: Fraction
    later_gain: Fraction

    def __str__(self) -> str:
        def braced(members: Iterable[Any]) -> str:
            return "{" + ", ".join(sorted(map(repr, members))) + "}"

        return (
            f"adding {self.element!r} changes the value by {self.gain} at {braced(self.subset)}, "
            f"but by {self.later_gain} at {braced({*self.subset, self.other})}"
        )


def submodularity_counterexample(
    function: SetFunction, elements: Iterable[Hashable]
) -> Counterexample | None:
    """A smallest case in which an element adds more to a larger set; None if there is none.

    `function` is called once on each subset of at most 16 `elements`, given as a frozenset. It
    must return a `Fraction` or an integer, because rounding would invent and hide violations.

    >>> print(submodularity_counterexample(lambda members: len(members) ** 2, "ab"))
    adding 'a' changes the value by 1 at {}, but by 3 at {'b'}
    """
    return next((c for c in _unequal_gains(function, elements) if c.later_gain > c.gain), None)


def supermodularity_counterexample(
    function: SetFunction, elements: Iterable[Hashable]
) -> Counterexample | None:
    """A smallest case in which an element adds less to a larger set; None if there is none.

    >>> print(supermodularity_counterexample(lambda members: len(members) ** 2, "ab"))
    None
    """
    return next((c for c in _unequal_gains(function, elements) if c.later_gain < c.gain), None)


def _unequal_gains(function: SetFunction, elements: Iterable[Hashable]) -> Iterator[Counterexample]:
    """Every case in which one more member changes an element's gain.

    Larger differences between the sets need no test: their changes are sums of these.
    """
    members = list(itertools.islice(elements, _MOST_ELEMENTS + 1))
    if len(members) > _MOST_ELEMENTS or len(set(members)) < len(members):
        raise input_error(
            "elements",
            "are too many to try every subset, or repeat",
            f"give at most {_MOST_ELEMENTS} distinct elements.",
        )
    values = {
        subset: _exact(function(subset))
        for size in range(len(members) + 1)
        for subset in map(frozenset, itertools.combinations(members, size))
    }
    for subset, value in values.items():
        outside = [member for member in members if member not in subset]
        for element, other in itertools.combinations(outside, 2):
            gain = values[subset | {element}] - value
            later_gain = values[subset | {element, other}] - values[subset | {other}]
            if gain != later_gain:
                yield Counterexample(subset, element, other, gain, later_gain)


def _exact(value: object) -> Fraction:
    if not isinstance(value, Rational):
        raise input_error(
            "function",
            f"returned {value!r}, which is not exact",
            "return an integer or a fractions.Fraction, such as Fraction(intersection, union).",
        )
    return Fraction(int(value.numerator), int(value.denominator))
