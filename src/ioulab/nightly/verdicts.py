"""What a gate can find, and how a change of score decides it."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

from ioulab.config.nightly import Gate
from ioulab.conventions.uncertainty import TIE, Difference
from ioulab.report.wording import counted
from ioulab.scales import Scale

# The most urgent first.
GateOutcome = Literal[
    "regressed",
    "error",
    "doubtful",
    "lower",
    "unchecked",
    "postponed",
    "accepted",
    "first",
    "passed",
]
OUTCOMES_OF_A_DROP = ("regressed", "doubtful", "lower")
# With fewer, a bootstrap's interval is so narrow that equal models often seem to differ.
FEWEST_UNITS = 6
_LIMIT_IN_TOLERANCES = 5
_LIMIT_AS_SHARE = 0.05


@dataclass(frozen=True)
class Verdict:
    """What one gate found for one model. `baseline` is None for the model's last good run."""

    model: str
    convention: str
    baseline: str | None
    tolerance: float
    outcome: GateOutcome = "unchecked"
    note: str = ""
    difference: float | None = None
    interval: tuple[float, float] | None = None
    samples: int = 0
    score: float | None = None
    limit: float | None = None

    @property
    def rank(self) -> int:
        """0 for the most urgent outcome."""
        return get_args(GateOutcome).index(self.outcome)

    @property
    def is_alarming(self) -> bool:
        return self.outcome not in ("passed", "accepted", "first")

    @property
    def may_become_baseline(self) -> bool:
        """Whether this gate lets the run replace the model's baseline.

        A `lower` run may, so that its new samples are gated from now on. The drop is still
        reported each night, since the model's best score is kept.
        """
        return not self.is_alarming or self.outcome in ("lower", "unchecked")

    def noting(self, *notes: str) -> Self:
        return replace(self, note="; ".join(filter(None, [self.note, *notes])))

    def at_least(self, outcome: GateOutcome, note: str) -> Self:
        """The verdict with a further finding, which may make it more urgent but never less."""
        return min(self, replace(self, outcome=outcome), key=lambda v: v.rank).noting(note)


@dataclass(frozen=True)
class ScoreChange:
    """A score minus its baseline's. The interval resampled `units` samples or groups."""

    difference: Difference
    units: int = 0
    unit: str = "sample"

    @property
    def why_no_interval(self) -> str:
        """Empty if the interval can be relied on."""
        if self.difference.interval is None:
            return "there is no interval"
        if self.units < FEWEST_UNITS or self.difference.significant is None:
            return f"an interval over {counted(self.units, self.unit)} is unreliable"
        return ""


def limit_of(gate: Gate, scale: Scale, baseline_score: float) -> float:
    """The largest drop that chance can excuse."""
    if gate.limit is not None:
        return gate.limit
    whole = 1 if is_fraction(scale) else abs(baseline_score)
    return max(_LIMIT_IN_TOLERANCES * gate.tolerance, _LIMIT_AS_SHARE * whole)


def is_fraction(scale: Scale) -> bool:
    return scale.unit == "fraction"


def verdict_on_change(blank: Verdict, gate: Gate, scale: Scale, change: ScoreChange) -> Verdict:
    """Fill in `blank`, which names the gate and the model and has today's score."""
    assert blank.score is not None
    difference = change.difference
    drop = -scale.merit(difference.value)
    limit = limit_of(gate, scale, blank.score - difference.value)
    verdict = replace(
        blank,
        outcome="passed" if drop <= gate.tolerance + TIE else "regressed",
        difference=difference.value,
        interval=difference.interval,
        samples=difference.samples,
        limit=limit,
    )
    if reason := change.why_no_interval:
        return verdict.noting(f"{reason}, so the tolerance decided alone")
    assert difference.interval
    is_surely_worse = max(map(scale.merit, difference.interval)) < -TIE
    if verdict.outcome == "passed" or is_surely_worse:
        return verdict
    if drop > limit + TIE:
        return verdict.noting(f"the drop is beyond the limit of {limit:.4g}, whatever the interval")
    return replace(verdict, outcome="doubtful").noting("the drop may be chance")
