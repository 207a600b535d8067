"""The workers' half of scoring label maps: each batch to its sums, and their total to scores."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from ioulab.array_types import Floats
from ioulab.config.conventions import Convention
from ioulab.conventions._counts import Counts
from ioulab.conventions._details import sum_by_size
from ioulab.conventions._engine import finish, kind_of_member, list_terms, sum_batch, tail_members
from ioulab.conventions._overview import GroupContext, Overview
from ioulab.conventions._plan import Plan
from ioulab.conventions.reduction import Batch, Reduced, Summary, Totals
from ioulab.conventions.scorer import SampleFigures
from ioulab.conventions.weightings import Weighting
from ioulab.labels.space import LabelSpace
from ioulab.measures import BY_SUPPORT

# By a plan's key, what `finish` gives for it.
Finished = dict[Hashable, tuple[Floats, Floats | None]]


@dataclass(frozen=True)
class Wanted:
    """What one pass asks of every batch."""

    rules: Sequence[Convention]
    buckets: int
    keeps_groups_whole: Sequence[bool]  # for each weighting
    per_sample: Mapping[str, Convention] | None = None
    by_size: Convention | None = None


def load_counts(
    space: LabelSpace, overview: Overview, context: GroupContext, batch: Batch
) -> Counts:
    return Counts(space, batch.load(), overview, context)


def summarise_batch(
    wanted: Wanted, batch: Batch, load: Callable[[], Counts], weightings: Sequence[Weighting]
) -> Summary:
    """The totals hold each weighting's sums under its number."""
    counts, totals = load(), Totals()
    plans = [Plan(counts, rule) for rule in wanted.rules]
    terms = list_terms(plans)
    for number, weighting in enumerate(weightings):
        whole = weighting.included if wanted.keeps_groups_whole[number] else None
        totals[number] = sum_batch(plans, terms, weighting.weights(), whole)
    if wanted.per_sample:
        rules = wanted.per_sample
        figures = {name: Plan(counts, rule).per_sample.values() for name, rule in rules.items()}
        scale = BY_SUPPORT[next(iter(rules.values())).support].scale
        totals["figures"] = SampleFigures.of(batch, figures, scale)
    if wanted.by_size:
        totals["by size"] = sum_by_size(Plan(counts, wanted.by_size))
    with_tails = {kind_of_member(plan): plan for plan in plans if plan.rule.tail}
    members = {kind: tail_members(plan, batch.start) for kind, plan in with_tails.items()}
    by_bucket = [
        {kind: own.in_bucket(bucket, wanted.buckets) for kind, own in members.items()}
        for bucket in range(wanted.buckets)
    ]
    return Summary(totals, by_bucket)


def finish_all(
    rules: Sequence[Convention], specimen: Counts, reduced: Reduced
) -> tuple[list[Finished], Totals]:
    """The scores under each weighting, and those totals that are not sums for a weighting."""
    plans, totals = [Plan(specimen, rule) for rule in rules], reduced.totals
    sums = [totals.pop(number) for number in range(len(reduced.ranked))]
    finished: list[Finished] = [
        {plan.key: finish(plan, summed, tails) for plan in plans}
        for summed, tails in zip(sums, reduced.ranked, strict=True)
    ]
    return finished, totals
