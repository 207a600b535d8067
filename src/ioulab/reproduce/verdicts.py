"""Published figures beside ours."""

import difflib
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from ioulab.config.claim import Claim, Printed
from ioulab.errors import Problem, refuse
from ioulab.reproduce.measured import Measured

Verdict = Literal["passed", "mismatch", "data differs", "not run"]

# A figure printed to 16 digits still depends on the order of a sum.
_FLOAT_SLACK = 1e-12


@dataclass(frozen=True)
class Figure:
    model: str
    score: str
    published: Printed
    verdict: Verdict
    ours: float | None = None
    tolerance: float | None = None


@dataclass(frozen=True)
class Outcome:
    """What became of one claim."""

    name: str
    claim: Claim
    figures: Sequence[Figure]
    notes: Sequence[str] = ()
    data_differs: bool = False
    problems: Sequence[Problem] = ()  # faults of the claim or its files that kept it from running
    plots: Mapping[str, str] = field(default_factory=dict)
    results_folders: Sequence[Path] = ()

    @property
    def verdict(self) -> Literal["passed", "failed", "not run"]:
        verdicts = {figure.verdict for figure in self.figures}
        if self.data_differs or "mismatch" in verdicts:
            return "failed"
        return "not run" if "not run" in verdicts else "passed"

    @cached_property
    def weakness(self) -> str | None:
        """Why passing would prove little, if that is so."""
        if self.claim.weak:
            return self.claim.weak
        if methods := _methods_not_told_apart(self.claim, self.figures):
            return f"The tolerance is too wide to tell {methods[0]} from {methods[1]}."
        return None

    @property
    def passed(self) -> int:
        return sum(figure.verdict == "passed" for figure in self.figures)

    @property
    def counted(self) -> int:
        """The number of figures that count as reproduced."""
        return 0 if self.weakness else self.passed


def unjudged(claim: Claim) -> list[Figure]:
    """Every figure of a claim, as not run."""
    return [
        Figure(model, score, published, "not run")
        for model, row in claim.figures.items()
        for score, published in row.items()
    ]


def judge(
    claim_path: str,
    claim: Claim,
    measured: Measured,
    lacking_data: Collection[str],
    on_other_data: Collection[str],
) -> list[Figure]:
    """Compare each figure with ours, except those of the models that are `lacking_data`.

    No figure of a model that ran `on_other_data` can pass.
    """
    figures = unjudged(claim)
    refuse(
        _unknown_figure(claim_path, figure, measured)
        for figure in figures
        if figure.model not in lacking_data and (figure.model, figure.score) not in measured.values
    )
    return [
        figure
        if figure.model in lacking_data
        else _judged(figure, claim, measured, figure.model in on_other_data)
        for figure in figures
    ]


def _judged(figure: Figure, claim: Claim, measured: Measured, data_differs: bool) -> Figure:
    key, published = (figure.model, figure.score), figure.published
    ours, tolerance = measured.values[key], published.step / 2
    if claim.tolerance:
        if claim.tolerance.absolute is not None:
            tolerance = claim.tolerance.absolute
        tolerance += claim.tolerance.deviations * measured.deviations.get(key, 0)
    tolerance = max(tolerance, _FLOAT_SLACK)
    verdict: Verdict = "mismatch"
    if ours is not None and abs(ours - published.value) <= tolerance + _FLOAT_SLACK:
        verdict = "data differs" if data_differs else "passed"
    return Figure(*key, published, verdict, ours, tolerance)


def _unknown_figure(claim_path: str, figure: Figure, measured: Measured) -> Problem:
    known = [f"{model}: {score}" for model, score in measured.values]
    wanted = f"{figure.model}: {figure.score}"
    cause = f"has the figure '{wanted}', which its protocol does not give"
    nearest = ", ".join(map(repr, difflib.get_close_matches(wanted, known, cutoff=0)))
    remedy = f"name one that it does, such as {nearest}."
    if "@" in figure.score:
        remedy += " After @ comes the name of a group or the id of a sample."
    return Problem(claim_path, cause, remedy)


# A published value, and how far from it ours may lie.
_Range = tuple[float, float]


def _methods_not_told_apart(claim: Claim, figures: Sequence[Figure]) -> tuple[str, str] | None:
    """Two methods whose published figures differ, though one set of values would pass for both."""
    if not claim.tolerance:
        return None  # rounding alone tells apart whatever was printed differently
    ranges: dict[str, dict[str, _Range]] = {}
    for figure in figures:
        if figure.tolerance is not None:
            allowed = figure.published.value, figure.tolerance
            ranges.setdefault(figure.model, {})[figure.score] = allowed
    for first, second in itertools.combinations(ranges, 2):
        if _are_confusable(ranges[first], ranges[second]):
            return first, second
    # A ratio such as wdes/random compares two methods by itself: 1 means that they are alike.
    for ratio in (name for name in ranges if claim.split and "/" in name):
        if _are_confusable(ranges[ratio], dict.fromkeys(ranges[ratio], (1, 0))):
            method, baseline = ratio.split("/", 1)
            return method, baseline
    return None


def _are_confusable(first: Mapping[str, _Range], second: Mapping[str, _Range]) -> bool:
    """Whether some scores differ as published, yet the allowed ranges of every score overlap."""
    shared = [(*first[score], *second[score]) for score in first if score in second]
    differ = any(a != b for a, _, b, _ in shared)
    return differ and all(abs(a - b) <= a_reach + b_reach for a, a_reach, b, b_reach in shared)
