"""Regression gates. Their rule is that a score never falls far without a person being told.

A gate compares a model with its baseline on equal terms: the same samples, truth and settings.
Since a change of those terms could hide a fall, it also looks at the scores as they were recorded.
"""

import functools
import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ioulab.config.nightly import Gate
from ioulab.conventions.scorer import Scorer
from ioulab.conventions.uncertainty import TIE, Bootstrap, Difference, paired_differences
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import Job
from ioulab.job.samples import roster_of
from ioulab.nightly.baselines import baseline_of, keep_baseline, recall_baseline
from ioulab.nightly.gate_checks import select_models, subject_of, unknown_models, unsuitable_score
from ioulab.nightly.records import Best, Record
from ioulab.nightly.verdicts import Change, Verdict, limit_of, weighed
from ioulab.ordering import natural_key
from ioulab.pipeline.tasks import task_of
from ioulab.report.wording import counted as counted_noun
from ioulab.report.wording import number
from ioulab.store.history import History
from ioulab.tasks.counted import Counted


@dataclass(frozen=True)
class _Comparison:
    """A model against its baseline, on the samples that they share."""

    changes: Mapping[str, Change] = field(default_factory=dict)
    note: str = ""
    # Why those changes may hide a fall, so that the whole scores must be compared as well.
    doubt: str = ""
    predictions_lost: int = 0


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
        """Update a model's baseline only if every gate on its last good run has let it through."""
        on_past = [verdict for verdict in self.verdicts if verdict.baseline is None]
        held = {verdict.model for verdict in on_past if not verdict.lets_through}
        for model in dict.fromkeys(verdict.model for verdict in on_past):
            if model not in held:
                yield model, keep_baseline(self._job, model, self._counted[model], self._time)

    def _new_records(self) -> Iterator[tuple[str, dict[str, Any]]]:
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
            return self._unless_open(replace(blank, outcome="postponed", note=note))
        try:
            scores = [self._score(gate, name) for name in involved]
            blank = replace(blank, score=scores[0])
            if gate.baseline is None:
                return self._against_past(gate, blank)
            comparison = self._with_model(model, gate.baseline)
            verdict = self._weighed(gate, blank, comparison, whole_score=scores[1])
            return self._with_record(gate, self._with_record(gate, verdict, model), gate.baseline)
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
        model, kept = blank.model, baseline_of(self._history, blank.model)
        if model in self._accepted:
            return replace(blank, outcome="accepted", note="this run is the new baseline")
        if kept is None:
            verdict = replace(
                blank, outcome="first", note="there is no earlier run to compare with"
            )
        elif kept.is_repeated_by(self._job, model, self._counted[model], gate.convention):
            verdict = replace(blank, outcome="passed", note="its predictions are unchanged")
        else:
            recorded = kept.scores.get(gate.convention)
            verdict = self._weighed(gate, blank, self._with_past(model), whole_score=recorded)
        verdict = self._with_record(gate, verdict, model)
        if model in self._lost_baselines and verdict.outcome != "regressed":
            raise input_error(
                model,
                "its baseline was in an entry of the history that is damaged or gone",
                "look at its scores, and make this run the baseline with --accept MODEL.",
            )
        return self._unless_open(verdict) if verdict.outcome == "unchecked" else verdict

    def _weighed(
        self, gate: Gate, blank: Verdict, comparison: _Comparison, whole_score: float | None
    ) -> Verdict:
        """The more urgent of the verdicts on the shared samples and, in doubt, on whole scores."""
        score = blank.score
        assert score is not None
        scorer, blank = self._counted[blank.model].scorer, blank.noting(comparison.note)
        scale, verdicts, doubt = scorer.scales()[gate.convention], [], comparison.doubt
        paired = comparison.changes.get(gate.convention)
        if paired and math.isfinite(paired.difference.value):
            verdicts.append(weighed(blank, gate, scale, paired))
        else:
            doubt = doubt or "no sample that both have, with the same truth, gives this score"
        if doubt and whole_score is not None:
            whole = Difference(score - whole_score, None, None, len(scorer.sample_ids))
            source = "its whole score" if gate.baseline else "the recorded score"
            noted = blank.noting(f"{doubt}, so {source} of {number(whole_score)} was used")
            verdicts.append(weighed(noted, gate, scale, Change(whole)))
        verdict = min(verdicts, key=lambda verdict: verdict.rank, default=blank.noting(doubt))
        return _with_loss(verdict, blank.model, comparison.predictions_lost)

    def _with_record(self, gate: Gate, verdict: Verdict, model: str) -> Verdict:
        """Add what the record of the gated model, or of the model it is compared with, shows."""
        if verdict.outcome == "regressed":
            return verdict
        before = self._record(model, [gate.convention])
        now = self._todays_record(model, [gate.convention])
        verdict = _with_loss(verdict, model, before.predictions_lost(now))
        best, today = before.best.get(gate.convention), now.best[gate.convention]
        scale = self._counted[model].scorer.scales()[gate.convention]
        if (
            not best
            or scale.merit(best.score - today.score) <= limit_of(gate, scale, best.score) + TIE
        ):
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
        # A history from before there were records starts them from the baseline.
        kept = baseline_of(self._history, model)
        recorded = (
            {name: kept.scores[name] for name in names if name in kept.scores} if kept else {}
        )
        return Record({name: Best(s, kept.time, "") for name, s in recorded.items() if kept})

    def _todays_record(self, model: str, names: Collection[str]) -> Record:
        return Record.of_run(self._job, model, self._counted[model], names, self._time)

    def _compare_with_past(self, model: str) -> _Comparison:
        job, counted, kept = self._job, self._counted[model], baseline_of(self._history, model)
        assert kept
        note = f"against the run of {kept.time}"
        # On the very same data and predictions, only a setting can have moved a score.
        has_new_settings = kept.has_other_settings(job, model) or kept.has_inputs_of(counted)
        doubt = "the settings changed" if has_new_settings else ""
        with recall_baseline(job, model, kept) as past:
            if past is None:
                return _Comparison(note=note, doubt="today's settings need its pixels again")
            shared = past.unchanged.intersection(past.scorer.sample_ids, counted.scorer.sample_ids)
            if left_out := len(counted.scorer.sample_ids) - len(shared):
                note += f", without {counted_noun(left_out, 'new or relabelled sample')}"
            return _Comparison(
                self._changes(counted.scorer, past.scorer, shared),
                note,
                doubt or _too_few(shared, past.scorer),
                len(past.predicted.intersection(task_of(job).unpredicted(model))),
            )

    def _compare_with_model(self, model: str, baseline: str) -> _Comparison:
        scorer, other = self._counted[model].scorer, self._counted[baseline].scorer
        shared = set(scorer.sample_ids).intersection(other.sample_ids)
        return _Comparison(self._changes(scorer, other, shared), doubt=_too_few(shared, other))

    def _changes(self, scorer: Scorer, other: Scorer, shared: set[str]) -> dict[str, Change]:
        if not shared:
            return {}
        roster, _ = roster_of(self._job, sorted(scorer.sample_ids, key=natural_key))
        settings = self._job.config.uncertainty
        bootstrap = Bootstrap(roster, roster.marked(shared), settings, scorer.scales())
        return {
            name: Change(difference, bootstrap.units, bootstrap.unit.removesuffix("s"))
            for name, difference in paired_differences(
                scorer, other, roster, settings, shared
            ).items()
        }

    def _unless_open(self, verdict: Verdict) -> Verdict:
        """A run that cannot judge a model does not clear its regression."""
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


def _too_few(shared: Collection[str], baseline: Scorer) -> str:
    samples = len(baseline.sample_ids)
    if 2 * len(shared) >= samples:
        return ""
    return f"only {len(shared):,} of the baseline's {samples:,} samples can be compared"


def _with_loss(verdict: Verdict, model: str, lost: int) -> Verdict:
    note = f"{model} has lost {counted_noun(lost, 'prediction')} that it had"
    return verdict.at_least("regressed", note) if lost else verdict
