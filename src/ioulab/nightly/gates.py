"""Regression gates. Their rule is that a score never falls far without a person being told.

A gate compares a model with its baseline on the same samples, truth and settings. A change to any
of those could hide a drop, so it also compares today's score with those that were recorded.
"""

import functools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ioulab.config.nightly import Gate
from ioulab.conventions.uncertainty import TIE, Difference
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import Job
from ioulab.nightly.baselines import baseline_of, keep_baseline
from ioulab.nightly.comparisons import PairedComparison, compare_with_model, compare_with_past
from ioulab.nightly.gate_checks import select_models, subject_of, unknown_models, unsuitable_score
from ioulab.nightly.records import Best, Record
from ioulab.nightly.verdicts import ScoreChange, Verdict, limit_of, verdict_on_change
from ioulab.report.wording import counted as counted_noun
from ioulab.report.wording import number
from ioulab.store.history import History
from ioulab.tasks.counted import Counted


class Gatekeeper:
    """Judges one run of a dataset. `counted` holds only models whose inputs were all complete."""

    def __init__(
        self,
        job: Job,
        counted: Mapping[str, Counted],
        history: History,
        accepted: Collection[str],
        time: str,
    ) -> None:
        self._job, self._counted, self._history = job, counted, history
        self._accepted, self._time = {model for model in accepted if model in counted}, time
        # Gates on several scores share one comparison.
        self._with_past = functools.cache(self._compare_with_past)
        self._with_model = functools.cache(self._compare_with_model)
        self.verdicts: list[Verdict] = []
        self.problems: list[Problem] = []

    def judge(self) -> None:
        models = self._job.dataset.models
        for gate in self._job.config.gates:
            if gate.applies_to(self._job.name):
                self.problems += unknown_models(gate, self._job.name, models)
                gated = (m for m in select_models(gate.models, models) if m != gate.baseline)
                self.verdicts += (self._verdict(gate, model) for model in gated)

    def state_to_keep(self) -> dict[str, Any]:
        """What the next run's gates need, for this run's entry in the history."""
        return {
            "baselines": {**self._history.baselines, **dict(self._new_baselines())},
            "records": {**self._history.latest.get("records", {}), **dict(self._new_records())},
            "lost_baselines": sorted(self._lost_baselines - self._accepted),
        }

    def _new_baselines(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Update a model's baseline only if every gate that compares it with its past allows it."""
        on_past = [verdict for verdict in self.verdicts if verdict.baseline is None]
        blocked = {verdict.model for verdict in on_past if not verdict.may_become_baseline}
        for model in dict.fromkeys(verdict.model for verdict in on_past):
            if model not in blocked:
                yield model, keep_baseline(self._job, model, self._counted[model], self._time)

    def _new_records(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """A model that has lost predictions keeps its old record, so the loss is reported again."""
        watched: dict[str, list[str]] = {}
        for verdict in (verdict for verdict in self.verdicts if verdict.score is not None):
            for model in filter(None, [verdict.model, verdict.baseline]):
                watched.setdefault(model, []).append(verdict.convention)
        for model, names in watched.items():
            before, now = self._record(model, names), self._todays_record(model, names)
            if not before.predictions_lost(now):
                yield model, before.followed_by(now, self._counted[model]).to_json()

    @functools.cached_property
    def _lost_baselines(self) -> set[str]:
        """The models whose baseline may have been in an entry that the history has lost."""
        lost = set(self._history.latest.get("lost_baselines", ()))
        if self._history.lost_end:
            lost |= {*self._history.baselines, *self._job.dataset.models}
        return lost

    def _verdict(self, gate: Gate, model: str) -> Verdict:
        blank = Verdict(model, gate.convention, gate.baseline, gate.tolerance)
        involved = [model] if gate.baseline is None else [model, gate.baseline]
        if involved[-1] not in self._job.dataset.models:
            return replace(blank, outcome="error", note="there is no such baseline")
        if any(name not in self._counted for name in involved):
            note = "its files are incomplete or at fault"
            return self._keeping_regression(replace(blank, outcome="postponed", note=note))
        try:
            scores = [self._score(gate, name) for name in involved]
            blank = replace(blank, score=scores[0])
            if gate.baseline is None:
                return self._against_past(gate, blank)
            comparison = self._with_model(model, gate.baseline)
            verdict = self._judge_comparison(gate, blank, comparison, whole_score=scores[1])
            for name in involved:
                verdict = self._check_record(gate, verdict, name)
            return verdict
        except InputError as error:
            self.problems += error.problems
            return replace(blank, outcome="error", note=error.problems[0].cause)

    def _score(self, gate: Gate, model: str) -> float:
        scorer = self._counted[model].scorer
        refuse(unsuitable_score(gate, self._job.name, scorer.scales()))
        score = scorer.scores()[gate.convention]
        if score.not_applicable or not math.isfinite(score.value):
            cause = f"has no score for {model}, since {score.not_applicable or 'it is undefined'}"
            raise input_error(subject_of(gate), cause, "gate on a convention that applies.")
        return float(score.value)

    def _against_past(self, gate: Gate, blank: Verdict) -> Verdict:
        model, baseline = blank.model, baseline_of(self._history, blank.model)
        if model in self._accepted:
            return replace(blank, outcome="accepted", note="this run is the new baseline")
        if baseline is None:
            note = "there is no earlier run to compare with"
            verdict = replace(blank, outcome="first", note=note)
        elif baseline.is_repeated_by(self._job, model, self._counted[model], gate.convention):
            verdict = replace(blank, outcome="passed", note="its predictions are unchanged")
        else:
            recorded = baseline.scores.get(gate.convention)
            verdict = self._judge_comparison(
                gate, blank, self._with_past(model), whole_score=recorded
            )
        verdict = self._check_record(gate, verdict, model)
        if model in self._lost_baselines and verdict.outcome != "regressed":
            raise input_error(
                model,
                "its baseline was in an entry of the history that is damaged or gone",
                "look at its scores, and make this run the baseline with --accept MODEL.",
            )
        return self._keeping_regression(verdict) if verdict.outcome == "unchecked" else verdict

    def _judge_comparison(
        self, gate: Gate, blank: Verdict, comparison: PairedComparison, whole_score: float | None
    ) -> Verdict:
        """Judge the change on the shared samples and, if that may hide a drop, on all samples.

        `whole_score` is the baseline's score on all of its samples. The worse verdict counts.
        """
        score = blank.score
        assert score is not None
        scorer = self._counted[blank.model].scorer
        scale = scorer.scales()[gate.convention]
        blank, doubt = blank.noting(comparison.note), comparison.doubt
        verdicts = []
        paired = comparison.changes.get(gate.convention)
        if paired and math.isfinite(paired.difference.value):
            verdicts.append(verdict_on_change(blank, gate, scale, paired))
        else:
            doubt = doubt or "no sample that both have, with the same truth, gives this score"
        if doubt and whole_score is not None:
            whole = Difference(score - whole_score, None, None, len(scorer.sample_ids))
            source = "its whole score" if gate.baseline else "the recorded score"
            noted = blank.noting(f"{doubt}, so {source} of {number(whole_score)} was used")
            verdicts.append(verdict_on_change(noted, gate, scale, ScoreChange(whole)))
        verdict = min(verdicts, key=lambda verdict: verdict.rank, default=blank.noting(doubt))
        return _check_losses(verdict, blank.model, comparison.predictions_lost)

    def _check_record(self, gate: Gate, verdict: Verdict, model: str) -> Verdict:
        """Worsen the verdict if `model` has lost predictions, or is far below its best score."""
        if verdict.outcome == "regressed":
            return verdict
        before = self._record(model, [gate.convention])
        now = self._todays_record(model, [gate.convention])
        verdict = _check_losses(verdict, model, before.predictions_lost(now))
        best, today = before.best.get(gate.convention), now.best[gate.convention]
        scale = self._counted[model].scorer.scales()[gate.convention]
        if best is None:
            return verdict
        if scale.merit(best.score - today.score) <= limit_of(gate, scale, best.score) + TIE:
            return verdict
        fall = f"{model} scored {number(best.score)} on {best.time}, and {number(today.score)} now"
        if best.terms != today.terms:
            return verdict.at_least("lower", f"{fall}, with other data or settings")
        return verdict.at_least("lower" if gate.baseline else "regressed", fall)

    def _record(self, model: str, names: Collection[str]) -> Record:
        if model in self._accepted:
            return Record()
        if fields := self._history.latest.get("records", {}).get(model):
            return Record.from_json(fields)
        # Older histories have no records, so the baseline's scores count as the best.
        if (baseline := baseline_of(self._history, model)) is None:
            return Record()
        scores = baseline.scores
        return Record({n: Best(scores[n], baseline.time, "") for n in names if n in scores})

    def _todays_record(self, model: str, names: Collection[str]) -> Record:
        return Record.of_run(self._job, model, self._counted[model], names, self._time)

    def _compare_with_past(self, model: str) -> PairedComparison:
        baseline = baseline_of(self._history, model)
        assert baseline
        return compare_with_past(self._job, model, self._counted[model], baseline)

    def _compare_with_model(self, model: str, baseline: str) -> PairedComparison:
        scorers = (self._counted[name].scorer for name in (model, baseline))
        return compare_with_model(self._job, *scorers)

    def _keeping_regression(self, verdict: Verdict) -> Verdict:
        """If a model cannot be judged now and its last verdict was a regression, repeat that."""
        key = (verdict.model, verdict.convention, verdict.baseline, verdict.tolerance)
        for run in reversed(self._history.runs):
            for past in (Verdict(**fields) for fields in run["gates"]):
                is_same = (past.model, past.convention, past.baseline, past.tolerance) == key
                if is_same and past.outcome == "regressed":
                    note = f"as found earlier; this time {verdict.note}"
                    return replace(past, note=note, score=verdict.score)
                if is_same and past.outcome not in ("postponed", "error"):
                    return verdict
        return verdict


def _check_losses(verdict: Verdict, model: str, lost: int) -> Verdict:
    note = f"{model} has lost {counted_noun(lost, 'prediction')} that it had"
    return verdict.at_least("regressed", note) if lost else verdict
