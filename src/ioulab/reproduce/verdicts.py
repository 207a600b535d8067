"""Published figures beside ours."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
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
    name: str
    claim: Claim
    figures: Sequence[Figure]
    notes: Sequence[str] = ()
    is_altered: bool = False
    problems: Sequence[Problem] = ()  # of the claim or of its files, which kept it from running
    plots: Mapping[str, str] = field(default_factory=dict)

    @property
    def verdict(self) -> Literal["passed", "failed", "not run"]:
        verdicts = {figure.verdict for figure in self.figures}
        if self.is_altered or "mismatch" in verdicts:
            return "failed"
        return "not run" if "not run" in verdicts else "passed"


def not_run(claim: Claim) -> list[Figure]:
    return [
        Figure(model, score, published, "not run")
        for model, own in claim.figures.items()
        for score, published in own.items()
    ]


def judge(
    subject: str,
    claim: Claim,
    measured: Measured,
    skipped: Collection[str],
    altered: Collection[str],
) -> list[Figure]:
    """Compare each figure, except those of the `skipped` models. None of `altered` can pass."""
    refuse(
        _unknown(subject, figure, measured)
        for figure in not_run(claim)
        if figure.model not in skipped and (figure.model, figure.score) not in measured.values
    )
    return [
        figure
        if figure.model in skipped
        else _judged(figure, claim, measured, figure.model in altered)
        for figure in not_run(claim)
    ]


def _judged(figure: Figure, claim: Claim, measured: Measured, is_altered: bool) -> Figure:
    key, published = (figure.model, figure.score), figure.published
    ours, tolerance = measured.values[key], published.step / 2
    if claim.tolerance:
        if claim.tolerance.absolute is not None:
            tolerance = claim.tolerance.absolute
        tolerance += claim.tolerance.deviations * measured.deviations.get(key, 0)
    verdict: Verdict = "mismatch"
    if ours is not None and abs(ours - published.value) <= tolerance + _FLOAT_SLACK:
        verdict = "data differs" if is_altered else "passed"
    return Figure(*key, published, verdict, ours, tolerance)


def _unknown(subject: str, figure: Figure, measured: Measured) -> Problem:
    known = [f"{model}: {score}" for model, score in measured.values]
    wanted = f"{figure.model}: {figure.score}"
    nearest = difflib.get_close_matches(wanted, known, cutoff=0)
    cause = f"has the figure '{wanted}', which its protocol does not give"
    return Problem(
        subject, cause, f"name one that it does, such as {', '.join(map(repr, nearest))}."
    )
