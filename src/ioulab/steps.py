"""Work described as data, so that packages which do not import Dask can still run on it."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")
Later = TypeVar("Later")

# How many partial results one step adds up.
_FAN_IN = 8


@dataclass(frozen=True, eq=False)
class Step(Generic[Result]):
    """A call of `function` with the results of the steps in `inputs`. It becomes one Dask task."""

    name: str  # such as "count-unet"; Dask's dashboard groups tasks by it
    function: Callable[..., Result]
    inputs: Sequence["Step[Any]"] = ()


# Runs some steps, and all that they need, and returns their results in order.
Compute = Callable[[Sequence[Step[Any]]], list[Any]]


def added(name: str, steps: Sequence[Step[Result]]) -> Step[Result]:
    """The sum of one or more steps' results, added from left to right in a tree."""
    while len(steps) > 1:
        starts = range(0, len(steps), _FAN_IN)
        steps = [Step(name, _add, steps[start : start + _FAN_IN]) for start in starts]
    return steps[0]


def _add(*partials: Any) -> Any:
    return functools.reduce(operator.add, partials)


def compute_here(steps: Sequence[Step[Any]]) -> list[Any]:
    """Run the steps in this thread, for counts that are already in memory."""
    results: dict[Step[Any], Any] = {}
    for step in in_order(steps):
        results[step] = step.function(*(results[needed] for needed in step.inputs))
    return [results[step] for step in steps]


def in_order(steps: Sequence[Step[Any]]) -> list[Step[Any]]:
    """These steps and all that they need, each once and after its inputs."""
    ordered: dict[Step[Any], None] = {}

    def visit(step: Step[Any]) -> None:
        if step not in ordered:
            for needed in step.inputs:
                visit(needed)
            ordered[step] = None

    for step in steps:
        visit(step)
    return list(ordered)


@dataclass(frozen=True)
class Unfinished(Generic[Result]):
    """What a worker returns when it finds more work than one task should do.

    The runner spreads the `pieces` over the workers, and then has one call `finish` with their
    results. Either may again be unfinished.
    """

    pieces: Sequence[Callable[[], Any]]
    finish: Callable[[list[Any]], "Result | Unfinished[Result]"]


def then(
    outcome: Result | Unfinished[Result], follow: Callable[[Result], Later | Unfinished[Later]]
) -> Later | Unfinished[Later]:
    """Pass an outcome to `follow`, now or once it is finished."""
    if isinstance(outcome, Unfinished):
        return Unfinished(outcome.pieces, functools.partial(_finish_then, outcome.finish, follow))
    return follow(outcome)


def _finish_then(finish: Callable[..., Any], follow: Callable[..., Any], results: list[Any]) -> Any:
    return then(finish(results), follow)
