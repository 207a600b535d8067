"""Regression gates: did a model get worse, by more than the tolerance and more than chance?"""

import difflib
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ioulab.config.nightly import Gate
from ioulab.conventions.scorer import Scorer
from ioulab.conventions.uncertainty import TIE, Difference, paired_differences
from ioulab.errors import InputError, Problem, input_error
from ioulab.job.job import Job
from ioulab.job.samples import roster_of
from ioulab.nightly.baselines import Baseline, keep_baseline, recall_baseline
from ioulab.ordering import natural_key
from ioulab.report.wording import counted as counted_noun
from ioulab.scales import Scale
from ioulab.store.history import History
from ioulab.tasks.counted import Counted

# The most urgent first.
Outcome = Literal["regressed", "error", "unchecked", "postponed", "accepted", "first", "passed"]
_BECOMES_BASELINE = ("passed", "accepted", "first", "unchecked")


@dataclass(frozen=True)
class Verdict:
    """What one gate found for one model. `baseline` is None for the model's last good run."""

    model: str
    convention: str
    baseline: str | None
    tolerance: float
    outcome: Outcome = "unchecked"
    note: str = ""
    difference: float | None = None
    interval: tuple[float, float] | None = None
    samples: int = 0

    @property
    def is_alarming(self) -> bool:
        return self.outcome not in ("passed", "accepted", "first")


@dataclass(frozen=True)
class _Comparison:
    differences: Mapping[str, Difference]
    note: str = ""


def select_models(patterns: Iterable[str], models: Iterable[str]) -> list[str]:
    """The models that fit any pattern, in which only * is special."""
    expression = "|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return [model for model in models if expression and re.fullmatch(expression, model, re.DOTALL)]


@dataclass
class Gatekeeper:
    """Judges one run of a dataset. `counted` holds only models whose inputs were all complete."""

    job: Job
    counted: Mapping[str, Counted]
    history: History
    accepted: Collection[str]
    verdicts: list[Verdict] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _comparisons: dict[tuple[str, str | None], _Comparison] = field(default_factory=dict)

    def judge(self) -> None:
        for gate in self.job.config.gates:
            if not gate.applies_to(self.job.name):
                continue
            self.problems += self._unknown_models(gate)
            for model in select_models(gate.models, self.job.dataset.models):
                if model != gate.baseline:
                    self.verdicts.append(self._verdict(gate, model))

    def next_baselines(self, time: str) -> dict[str, Baseline]:
        """Update a model's baseline only if every gate on its last good run has let it through."""
        own = [verdict for verdict in self.verdicts if verdict.baseline is None]
        held = {verdict.model for verdict in own if verdict.outcome not in _BECOMES_BASELINE}
        return {
            **self.history.baselines,
            **{
                model: keep_baseline(self.job, model, self.counted[model], time)
                for model in dict.fromkeys(verdict.model for verdict in own)
                if model not in held
            },
        }

    def _unknown_models(self, gate: Gate) -> Iterator[Problem]:
        models = self.job.dataset.models
        names = [name for name in gate.models if not select_models([name], models)]
        if gate.baseline is not None and gate.baseline not in models:
            names.append(gate.baseline)
        elif not names and select_models(gate.models, models) == [gate.baseline]:
            cause = f"has no model to compare with '{gate.baseline}'"
            yield Problem(_subject(gate), cause, "name others under its `models`.")
        for name in names:
            yield Problem(
                _subject(gate),
                f"names '{name}', and {self.job.name} has no such model",
                f"{_suggestion(name, models)}correct the name, or give the gate `datasets`.",
            )

    def _verdict(self, gate: Gate, model: str) -> Verdict:
        blank = Verdict(model, gate.convention, gate.baseline, gate.tolerance)
        if gate.baseline is not None and gate.baseline not in self.job.dataset.models:
            return replace(blank, outcome="error", note="there is no such baseline")
        if any(name not in self.counted for name in (model, gate.baseline or model)):
            note = "its files are incomplete or at fault"
            return self._unless_open(replace(blank, outcome="postponed", note=note))
        try:
            return self._decide(gate, blank)
        except InputError as error:
            self.problems += error.problems
            return replace(blank, outcome="error", note=error.problems[0].cause)

    def _decide(self, gate: Gate, blank: Verdict) -> Verdict:
        model = blank.model
        self._check_convention(gate, model)
        if gate.baseline is not None:
            self._check_convention(gate, gate.baseline)
        elif model in self.accepted:
            return replace(blank, outcome="accepted", note="this run is the new baseline")
        elif model not in self.history.baselines:
            return replace(blank, outcome="first", note="there is no earlier run to compare with")
        elif self.history.baselines[model]["digest"] == self.counted[model].prediction_digest:
            return replace(blank, outcome="passed", note="its predictions are unchanged")
        if (model, gate.baseline) not in self._comparisons:
            self._comparisons[model, gate.baseline] = self._compare(model, gate.baseline)
        comparison = self._comparisons[model, gate.baseline]
        difference = comparison.differences.get(gate.convention)
        if difference is None or math.isnan(difference.value):
            cause = "no sample that both have, with the same truth, gives this score"
            if gate.baseline is not None:
                raise input_error(_subject(gate), f"{model}: {cause}", "add predictions.")
            return self._unless_open(replace(blank, note=cause))
        scale = self.counted[model].scorer.descriptions()[gate.convention].scale
        return _weighed(blank, difference, scale, comparison.note)

    def _check_convention(self, gate: Gate, model: str) -> None:
        scores = self.counted[model].scorer.scores()
        score = scores.get(gate.convention)
        if score is None:
            remedy = f"{_suggestion(gate.convention, scores)}`ioulab conventions` lists the names."
            cause = f"names a convention that {self.job.name} does not have"
            raise input_error(_subject(gate), cause, remedy)
        if score.not_applicable or math.isnan(score.value):
            cause = f"has no score for {model}, since {score.not_applicable or 'it is undefined'}"
            raise input_error(_subject(gate), cause, "gate on a convention that applies.")

    def _compare(self, model: str, baseline: str | None) -> _Comparison:
        scorer = self.counted[model].scorer
        if baseline is not None:
            other = self.counted[baseline].scorer
            return _Comparison(self._differences(scorer, other))
        kept = self.history.baselines[model]
        with recall_baseline(self.job, model, kept) as past:
            shared = past.unchanged.intersection(past.scorer.sample_ids, scorer.sample_ids)
            note = f"against the run of {kept['time']}"
            if left_out := len(scorer.sample_ids) - len(shared):
                note += f", without {counted_noun(left_out, 'new or relabelled sample')}"
            return _Comparison(self._differences(scorer, past.scorer, shared), note)

    def _differences(
        self, scorer: Scorer, other: Scorer, among: Collection[str] | None = None
    ) -> Mapping[str, Difference]:
        roster, _ = roster_of(self.job, sorted(scorer.sample_ids, key=natural_key))
        return paired_differences(scorer, other, roster, self.job.config.uncertainty, among)

    def _unless_open(self, verdict: Verdict) -> Verdict:
        """A run that cannot judge a model does not clear its regression."""
        key = (verdict.model, verdict.convention, verdict.baseline, verdict.tolerance)
        for run in reversed(self.history.runs):
            for past in (Verdict(**fields) for fields in run["gates"]):
                is_same = (past.model, past.convention, past.baseline, past.tolerance) == key
                if is_same and past.outcome == "regressed":
                    return replace(past, note=f"as found earlier; this time {verdict.note}")
                if is_same and past.outcome in _BECOMES_BASELINE:
                    return verdict
        return verdict


def _weighed(blank: Verdict, difference: Difference, scale: Scale, note: str) -> Verdict:
    """Without an interval, as for a single sample, the tolerance decides alone."""
    is_drop = -scale.merit(difference.value) > blank.tolerance + TIE
    is_beyond_chance = (
        difference.interval is None or max(map(scale.merit, difference.interval)) < -TIE
    )
    notes = [note]
    if is_drop and difference.interval is None:
        notes.append("there is no interval, so the tolerance decided")
    elif is_drop and not is_beyond_chance:
        notes.append("the drop may be chance")
    return replace(
        blank,
        outcome="regressed" if is_drop and is_beyond_chance else "passed",
        note="; ".join(filter(None, notes)),
        difference=difference.value,
        interval=difference.interval,
        samples=difference.samples,
    )


def _subject(gate: Gate) -> str:
    return f"the gate on '{gate.convention}'"


def _suggestion(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(known), 1)
    return f"did you mean '{nearest[0]}'? Otherwise " if nearest else ""
