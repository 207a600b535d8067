"""Every convention for label maps, from one model's counts."""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from ioulab.array_types import Indices
from ioulab.config.conventions import Convention, CustomConvention
from ioulab.conventions._batches import (
    Finished,
    FirstPassWork,
    PassWork,
    finish_all,
    list_cases,
    load_counts,
    summarise_batch,
)
from ioulab.conventions._counts import Counts
from ioulab.conventions._details import by_size, pixel_details, pixel_warnings
from ioulab.conventions._engine import kind_of_member
from ioulab.conventions._named import NamedScores, score_of
from ioulab.conventions._overview import Overview
from ioulab.conventions._pixels import NotApplicable, Pixels
from ioulab.conventions._plan import Plan
from ioulab.conventions._proposals import fit_proposals
from ioulab.conventions._tails import Percents, TailRanker
from ioulab.conventions._variations import variations_for
from ioulab.conventions.case_table import PLAIN_COLUMNS, CaseTable, case_table
from ioulab.conventions.explain import Axes, AxisSpace
from ioulab.conventions.presets import with_custom
from ioulab.conventions.reduction import Batch, Shards, Totals, reduce_shards
from ioulab.conventions.roster import Partition
from ioulab.conventions.scorer import (
    CaseValues,
    Description,
    Observation,
    SampleFigures,
    Score,
    Scorer,
    Values,
)
from ioulab.conventions.sequences import Frames, GroupContext, group_contexts
from ioulab.conventions.weightings import Weighting
from ioulab.labels.space import LabelSpace
from ioulab.limits import MAX_PROPOSALS
from ioulab.measures import Measure
from ioulab.measures.cases import CaseScore, Tables
from ioulab.measures.proposals import Proposals

_ROWS_PER_BUCKET = 2**22  # of the tables, which have several for each member of a tail


def take_overview(space: LabelSpace, shards: Shards) -> Overview:
    overview: Overview = shards.add_up("overview", functools.partial(Overview.of, space))
    return overview


class LabelMapScorer(Scorer):
    """Scores label maps. Samples are in natural order, which decides first and last frames.

    `pooled` says that the counts are already summed over images, as in a confusion matrix.
    `measures` are those whose tables the counts have, and may define further scores. With
    `forfeits`, a sample without a prediction scores the worst. `frames` places the samples in their
    groups, if those also have truths that are not scored.
    """

    def __init__(
        self,
        sample_ids: Sequence[str],
        groups: Sequence[str] | Partition,
        space: LabelSpace,
        counts: Tables | Shards,
        custom: Mapping[str, CustomConvention] | None = None,
        *,
        pooled: bool = False,
        overview: Overview | None = None,
        measures: Sequence[Measure] = (),
        headline: str | None = None,
        forfeits: bool = False,
        frames: Frames | None = None,
    ) -> None:
        super().__init__(sample_ids)
        self.space, self.presets = space, with_custom(custom or {})
        self.region_names = tuple(space.regions)
        self._custom, self._pooled, self._measures = custom, pooled, measures
        self._headline, self._forfeits = headline, forfeits
        self._groups = groups if isinstance(groups, Partition) else Partition.of(groups)
        self._frames = frames or Frames.of(self._groups.codes)
        self._shards = counts if isinstance(counts, Shards) else Shards.held(counts)
        self._overview = overview or take_overview(space, self._shards)
        self._known: dict[Hashable, Score] = {}

    def descriptions(self) -> Mapping[str, Description]:
        return self._named.descriptions

    def in_memory(self) -> Self:
        return type(self)(
            *(self.sample_ids, self._groups, self.space, self._shards.fetched(), self._custom),
            pooled=self._pooled,
            overview=self._overview,
            measures=self._measures,
            headline=self._headline,
            forfeits=self._forfeits,
            frames=self._frames,
        )

    def cases(self, names: Sequence[str]) -> Mapping[str, CaseValues]:
        rules = {name: rule for name in names if (rule := self._named.rule_of(name))}
        steps = [functools.partial(list_cases, rules, batch, load) for batch, load in self._batches]
        listed = self._shards.add_results("list cases", steps) if rules else {}
        return {name: CaseValues.joined(parts) for name, parts in listed.items()}

    @property
    def case_columns(self) -> list[str]:
        return [*PLAIN_COLUMNS, *self._named.rules_for_cases()]

    def case_tables(self) -> list[tuple[slice, Callable[[], CaseTable]]]:
        """For each batch of samples, a way for a worker to make their part of cases.csv."""
        make = functools.partial(case_table, self._named.rules_for_cases())
        return [(batch.span, functools.partial(make, load)) for batch, load in self._batches]

    def score(self, convention: Convention) -> Score:
        """The score under any combination of axes."""
        try:
            plan = self._plan(convention)
        except NotApplicable as reason:
            return Score(np.nan, not_applicable=f"it {reason}")
        if plan.key not in self._known:
            (finished,), _ = self._run([plan], {}, [self._each_once], observes=False)
            self._known[plan.key] = score_of(plan, finished)
        return self._known[plan.key]

    def axis_space(self) -> AxisSpace:
        return AxisSpace(
            {name: dict(preset.convention) for name, preset in self.presets.items()},
            lambda axes: self.score(Convention().but(**axes)).value,
            "dataset",
            variations_for(self._first_sample.pooled),
            [space for measure in self._measures for space in self._spaces_of(measure)],
        )

    def _spaces_of(self, measure: Measure) -> Iterator[AxisSpace]:
        def score(axes: Axes) -> float:
            if (found := measure.score_under(axes)) is None:
                return np.nan
            (finished,), _ = self._run([], {"": found}, [self._each_once], observes=False)
            return float(finished[""][0][0])

        named = {name: found.description.axes for name, found in measure.scores().items()}
        for base, variations in measure.variations().items():
            yield AxisSpace(named, score, base, variations)

    def _reduce(
        self, weightings: Sequence[Weighting], observes: bool
    ) -> tuple[list[Values], Observation | None]:
        plans = [*self._named.all_plans, *(self._union_plans.values() if observes else ())]
        finished, totals = self._run(plans, self._named.case_scores, weightings, observes)
        values: list[Values] = [self._named.values(each) for each in finished]
        return values, self._observation_from(finished[0], totals) if observes else None

    def _run(
        self,
        plans: Sequence[Plan],
        case_scores: Mapping[str, CaseScore],
        weightings: Sequence[Weighting],
        observes: bool,
    ) -> tuple[list[Finished], Totals]:
        """One pass over the shards."""
        distinct = {plan.key: plan for plan in plans}
        ranker = self._ranker(list(distinct.values()))
        work = PassWork(
            [plan.rule for plan in distinct.values()],
            ranker.buckets,
            [self._keeps_groups_whole(weighting) for weighting in weightings],
            case_scores,
            self._first_pass_work() if observes else None,
        )
        summarisers = [
            functools.partial(
                summarise_batch, work, batch, load, [each[batch.span] for each in weightings]
            )
            for batch, load in self._batches
        ]
        by_class = {plan.key for plan in self._named.plans_by_class.values()}
        finish = functools.partial(finish_all, work, by_class, self._first_sample)
        return reduce_shards(self._shards, summarisers, ranker, weightings, finish, describes=False)

    @cached_property
    def _batches(self) -> list[tuple[Batch, Callable[[], Counts]]]:
        """Each batch, with the way to get its counts. Counts in memory keep their tallies."""
        batches = self._shards.batches()
        contexts = self._contexts(self._proposals, [batch.span for batch in batches])
        loads: list[Callable[[], Counts]] = [
            functools.partial(
                load_counts, self.space, self._overview, context, self._forfeits, batch
            )
            for context, batch in zip(contexts, batches, strict=True)
        ]
        if self._shards.are_held:
            loads = [functools.cache(load) for load in loads]
        return list(zip(batches, loads, strict=True))

    @cached_property
    def _first_sample(self) -> Counts:
        """Counts to make plans on in the client. They get the same rules and labels as a batch."""
        (context,) = self._contexts(self._proposals, [slice(0, 1)])
        return Counts(
            self.space, self._overview.first_sample, self._overview, context, self._forfeits
        )

    def _contexts(
        self, proposals: Mapping[int, Indices], spans: Sequence[slice]
    ) -> Iterator[GroupContext]:
        return group_contexts(self._groups.codes, self._frames, proposals, spans)

    @cached_property
    def _proposals(self) -> dict[int, Indices]:
        """For each group, the proposals that its objects are matched with. It takes a pass."""
        if Proposals.name not in self._overview.first_sample:
            return {}
        pooled = Pixels.of(self._overview.pooled, self.space)
        objects = int(max(pooled.truth.max(), self._frames.greatest_in_skipped_first.max(), 0))
        if max(objects, pooled.prediction.max()) > MAX_PROPOSALS:
            return {}
        batches = self._shards.batches()
        contexts = self._contexts({}, [batch.span for batch in batches])
        steps = [
            functools.partial(fit_proposals, objects, context, batch.load)
            for context, batch in zip(contexts, batches, strict=True)
        ]
        fits = self._shards.add_results("fit proposals", steps)
        return {group: fit.best_proposals() for group, fit in fits.items()}

    def _ranker(self, plans: Sequence[Plan]) -> TailRanker:
        wanted: dict[Hashable, list[Percents]] = {}
        for plan in (plan for plan in plans if plan.rule.tail):
            wanted.setdefault(kind_of_member(plan), []).append(plan.rule.tail)
        buckets = min(len(self.space.names), 1 + self._overview.rows // _ROWS_PER_BUCKET)
        # Wang et al. size the tails of the order `class` in PyTorch, and the others in Python.
        single = {kind_of_member(plan) for plan in plans if plan.rule.order == "class"}
        return TailRanker(wanted, buckets if wanted else 0, single)

    def _keeps_groups_whole(self, weighting: Weighting) -> bool:
        """Whether all the samples of a group that count at all always weigh the same."""
        included = weighting.included
        group, unit = self._groups.codes[included], weighting.unit_of_sample[included]
        unit_of_group = np.empty(len(self._groups.names), unit.dtype)
        unit_of_group[group] = unit
        return bool((unit_of_group[group] == unit).all())

    def _first_pass_work(self) -> FirstPassWork:
        per_instance = self._named.plans.get("per-instance")
        by_size = per_instance.rule if per_instance else None
        return FirstPassWork(self._named.rules_for_samples(), by_size, self._measures)

    def _observation_from(self, finished: Finished, totals: Totals) -> Observation:
        pooled = self._first_sample.pooled
        details = pixel_details(pooled)
        for labels, plan in self._union_plans.items():
            _, by_column = finished[plan.key]
            assert by_column is not None
            ious = zip(getattr(self.space, labels), plan.by_label(by_column[0]), strict=True)
            details[labels] = {name: None if np.isnan(v) else float(v) for name, v in ious}
        if "by size" in totals:
            details["by_size"] = by_size(totals["by size"])
        warnings = list(pixel_warnings(pooled, self._plan(Convention()).scored))
        for measure in self._measures:
            details |= measure.details(totals[measure.name])
            warnings += measure.warnings(totals[measure.name])
        figures = totals.get("figures", SampleFigures())
        return Observation(self._named.scores(finished), figures, details, warnings)

    def _plan(self, convention: Convention) -> Plan:
        if self._pooled and (
            convention.order not in ("dataset", "micro")
            or convention.support != "mask"
            or convention.samples not in ("all", "labelled")
        ):
            raise NotApplicable(
                "needs the masks, since a confusion matrix has lost images and shapes"
            )
        return Plan(self._first_sample, convention)

    @cached_property
    def _named(self) -> NamedScores:
        return NamedScores(self.space, self.presets, self._measures, self._headline, self._plan)

    @cached_property
    def _union_plans(self) -> dict[str, Plan]:
        """For the pooled IoU of each category and region, where the dataset declares them."""
        declared = (labels for labels in ("categories", "regions") if getattr(self.space, labels))
        return {labels: self._plan(Convention().but(labels=labels)) for labels in declared}
