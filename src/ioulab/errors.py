"""The errors that users are meant to see."""

from collections.abc import Iterable
from dataclasses import dataclass

_LONGEST_LIST = 12  # a longer one is folded
_EXAMPLES = 5


@dataclass(frozen=True)
class Problem:
    """One thing that the user must fix: where it is, what is wrong, and what to do."""

    subject: str
    cause: str
    remedy: str


class MissingExtra(Problem):
    """The input may be sound, but reading it needs optional dependencies."""


class InputError(ValueError):
    """Bad input or usage. Commands print it without a traceback and exit with status 2.

    `problems` lists every fault that was found, each with its `subject`, `cause` and `remedy`.

    >>> import ioulab
    >>> try:
    ...     ioulab.evaluate("no-such-folder", "predictions", classes=2)
    ... except ioulab.InputError as error:
    ...     print(error.problems[0].cause)
    does not exist
    """

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        """Problems that share a remedy stand together, and a long list shows a few examples."""
        by_remedy: dict[str, list[Problem]] = {}
        for problem in dict.fromkeys(self.problems):
            by_remedy.setdefault(problem.remedy, []).append(problem)
        groups = list(by_remedy.values())
        shown = groups if len(groups) <= _LONGEST_LIST else groups[:_EXAMPLES]
        lines = [line for alike in shown for line in _lines(alike)]
        if others := sum(map(len, groups[len(shown) :])):
            lines.append(f"... and {others:,} other problems")
        return "\n".join(lines)


def _lines(alike: list[Problem]) -> list[str]:
    shown = alike if len(alike) <= _LONGEST_LIST else _examples(alike)
    lines = [f"{problem.subject}: {problem.cause}" for problem in shown]
    if len(shown) < len(alike):
        lines.append(f"... and {len(alike) - len(shown):,} more like these, {len(alike):,} in all")
    return [*lines, f"  To fix: {alike[0].remedy}"]


def _examples(alike: list[Problem]) -> list[Problem]:
    """A few problems, different causes first, so that a common one hides no rare one."""
    first_of_cause: dict[str, Problem] = {}
    for problem in alike:
        first_of_cause.setdefault(problem.cause, problem)
    return list(dict.fromkeys([*first_of_cause.values(), *alike[:_EXAMPLES]]))[:_EXAMPLES]


def input_error(subject: object, cause: str, remedy: str) -> InputError:
    """An error with a single problem."""
    return InputError(Problem(str(subject), cause, remedy))


def refuse(problems: Iterable[Problem]) -> None:
    """Raise all the problems at once, if there are any."""
    if found := tuple(problems):
        raise InputError(*found)


def missing_extra(feature: str, extra: str) -> InputError:
    """The error for a feature whose optional dependencies are not installed."""
    cause = f"needs the '{extra}' extra, which is not installed"
    remedy = f'run pip install ".[{extra}]" in an ioulab checkout.'
    return InputError(MissingExtra(feature, cause, remedy))
