"""The workers' half of scoring label maps: each batch to its sums, and their total to scores."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.conventions import Convention
from ioulab.conventions._cases import finish_cases, score_each_sample, sum_cases
from ioulab.conventions._counts import Counts
from ioulab.conventions._details import sum_by_size
from ioulab.conventions._engine import finish, kind_of_member, list_terms, sum_batch, tail_members
from ioulab.conventions._overview import Overview
from ioulab.conventions._plan import Plan
from ioulab.conventions._sums import Weights
from ioulab.conventions.reduction import Batch, Reduced, Summary, Totals
from ioulab.conventions.scorer import CaseValues, SampleFigures
from ioulab.conventions.sequences import GroupContext
from ioulab.conventions.weightings import Weighting
from ioulab.labels.space import LabelSpace
from ioulab.measures import Measure
from ioulab.measures.cases import Cases, CaseScore
from ioulab.scales import FRACTION

# By a plan's key or a case score's name: the score in each row, and that of each column or label.
Finished = dict[Hashable, tuple[Floats, Floats | None]]


@dataclass(frozen=True)
class PassWork:
    """What every batch is to compute in one pass over the counts."""

    rules: Sequence[Convention]
    buckets: int
    keeps_groups_whole: Sequence[bool]  # for each weighting
    case_scores: Mapping[str, CaseScore]
    first_pass: "FirstPassWork | None" = None


@dataclass(frozen=True)
class FirstPassWork:
    """What the first pass computes besides: each sample's figures, and the model's details."""

    figures: Mapping[str, Convention | CaseScore]  # for each sample; the first finds the worst
    by_size: Convention | None
    measures: Sequence[Measure]


def load_counts(
    space: LabelSpace, overview: Overview, context: GroupContext, forfeits: bool, batch: Batch
) -> Counts:
    return Counts(space, batch.load(), overview, context, forfeits)


def summarise_batch(
    work: PassWork, batch: Batch, load: Callable[[], Counts], weightings: Sequence[Weighting]
) -> Summary:
    """One batch's sums, keyed by the index of each weighting, and the members of its tails."""
    counts, totals = load(), Totals()
    plans = [Plan(counts, rule) for rule in work.rules]
    terms = list_terms(plans)
    cases = {name: counts.cases(score) for name, score in work.case_scores.items()}
    for number, weighting in enumerate(weightings):
        whole = weighting.included if work.keeps_groups_whole[number] else None
        weights = Weights(weighting.weights())
        totals[number] = sum_batch(plans, terms, weights, whole)
        for name, score in work.case_scores.items():
            totals[number][name] = sum_cases(score, cases[name], weights)
    if work.first_pass:
        totals |= _observe(work.first_pass, batch, counts, cases)
    with_tails = {kind_of_member(plan): plan for plan in plans if plan.rule.tail}
    members = {kind: tail_members(plan, batch.start) for kind, plan in with_tails.items()}
    by_bucket = [
        {kind: ranked.in_bucket(bucket, work.buckets) for kind, ranked in members.items()}
        for bucket in range(work.buckets)
    ]
    return Summary(totals, by_bucket)


def _observe(
    work: FirstPassWork, batch: Batch, counts: Counts, cases: Mapping[str, Cases]
) -> Totals:
    totals = Totals({m.name: Totals(m.tally(counts.tables)) for m in work.measures})
    figures = {
        name: score_each_sample(rule, cases[name], counts.samples)
        if isinstance(rule, CaseScore)
        else Plan(counts, rule).per_sample.values()
        for name, rule in work.figures.items()
    }
    if first := next(iter(work.figures.values()), None):
        scale = first.description.scale if isinstance(first, CaseScore) else FRACTION
        totals["figures"] = SampleFigures.of(batch, figures, scale)
    if work.by_size:
        totals["by size"] = sum_by_size(Plan(counts, work.by_size))
    return totals


def finish_all(
    work: PassWork, by_class: Collection[Hashable], first_sample: Counts, reduced: Reduced
) -> tuple[list[Finished], Totals]:
    """The scores under each weighting, and those totals that are not sums for a weighting.

    The plans whose keys are in `by_class` keep their columns' scores in every row.
    """
    plans, totals = [Plan(first_sample, rule) for rule in work.rules], reduced.totals
    finished: list[Finished] = []
    for number, tails in enumerate(reduced.ranked):
        sums = totals.pop(number)
        finished.append({p.key: finish(p, sums, tails, p.key in by_class) for p in plans})
        for name, score in work.case_scores.items():
            labels = len(score.regions or first_sample.space.names)
            finished[-1][name] = finish_cases(score, sums[name], labels)
    return finished, totals


def list_cases(
    rules: Mapping[str, Convention | CaseScore], batch: Batch, load: Callable[[], Counts]
) -> Totals:
    """For each score, a list with this batch's `CaseValues`. Adding joins those lists."""
    counts = load()
    listed = Totals()
    for name, rule in rules.items():
        values = case_values(counts, rule)
        listed[name] = [values._replace(sample=values.sample + batch.start)]
    return listed


def case_values(counts: Counts, rule: Convention | CaseScore) -> CaseValues:
    if isinstance(rule, CaseScore):
        cases = counts.cases(rule)
        return CaseValues(cases.sample, cases.label, cases.values)
    plan = Plan(counts, rule)
    (score, is_counted, _), cells = plan.cell_ratios, plan.cells
    kept = is_counted & plan.scored[cells.label]
    absent = np.nan if isinstance(rule.absent, str) else rule.absent
    return CaseValues(cells.sample[kept], cells.label[kept], score[kept], absent)
