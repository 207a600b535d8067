"""Compares a model with its last good run, or with another model, on the samples both have."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ioulab.conventions.scorer import Scorer
from ioulab.conventions.uncertainty import shared_bootstrap
from ioulab.job.job import Job
from ioulab.job.samples import roster_of
from ioulab.nightly.baselines import Baseline, recall_baseline
from ioulab.nightly.verdicts import ScoreChange
from ioulab.ordering import in_natural_order
from ioulab.pipeline.tasks import task_of
from ioulab.report.wording import counted as counted_noun
from ioulab.tasks.counted import Counted


@dataclass(frozen=True)
class PairedComparison:
    changes: Mapping[str, ScoreChange] = field(default_factory=dict)  # by the score's name
    note: str = ""
    # Why those changes may hide a drop. If there is a reason, gates also compare the whole scores.
    doubt: str = ""
    predictions_lost: int = 0


def compare_with_past(
    job: Job, model: str, counted: Counted, baseline: Baseline
) -> PairedComparison:
    """Only samples whose truth is the same in both runs are compared."""
    note = f"against the run of {baseline.time}"
    # On the very same data and predictions, only a setting can have moved a score.
    has_new_settings = baseline.has_other_settings(job, model) or baseline.has_inputs_of(counted)
    doubt = "the settings changed" if has_new_settings else ""
    with recall_baseline(job, model, baseline) as past:
        if past is None:
            return PairedComparison(note=note, doubt="today's settings need its pixels again")
        shared = past.unchanged.intersection(past.scorer.sample_ids, counted.scorer.sample_ids)
        if left_out := len(counted.scorer.sample_ids) - len(shared):
            note += f", without {counted_noun(left_out, 'new or relabelled sample')}"
        return PairedComparison(
            _changes(job, counted.scorer, past.scorer, shared),
            note,
            doubt or _too_few(shared, past.scorer),
            len(past.predicted.intersection(task_of(job).unpredicted(model))),
        )


def compare_with_model(job: Job, scorer: Scorer, baseline: Scorer) -> PairedComparison:
    shared = set(scorer.sample_ids).intersection(baseline.sample_ids)
    changes = _changes(job, scorer, baseline, shared)
    return PairedComparison(changes, doubt=_too_few(shared, baseline))


def _changes(
    job: Job, scorer: Scorer, baseline: Scorer, shared: Collection[str]
) -> dict[str, ScoreChange]:
    roster, _ = roster_of(job, in_natural_order(scorer.sample_ids))
    bootstrap = shared_bootstrap(scorer, baseline, roster, job.config.uncertainty, shared)
    if bootstrap is None:
        return {}
    return {
        name: ScoreChange(difference, bootstrap.units, bootstrap.unit.removesuffix("s"))
        for name, difference in bootstrap.compare(scorer, baseline).items()
    }


def _too_few(shared: Collection[str], baseline: Scorer) -> str:
    """A reason for doubt if fewer than half of the baseline's samples are shared; else empty."""
    samples = len(baseline.sample_ids)
    if 2 * len(shared) >= samples:
        return ""
    return f"only {len(shared):,} of the baseline's {samples:,} samples can be compared"
