"""Every convention for label maps, from one model's counts."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.conventions import Convention, CustomConvention, Order
from ioulab.conventions._batches import (
    Finished,
    Observed,
    Wanted,
    finish_all,
    list_cases,
    load_counts,
    summarise_batch,
)
from ioulab.conventions._counts import Counts
from ioulab.conventions._details import by_size, pixel_details, pixel_warnings, pixels_per_class
from ioulab.conventions._engine import kind_of_member
from ioulab.conventions._overview import Overview, group_contexts
from ioulab.conventions._pixels import NotApplicable
from ioulab.conventions._plan import Plan
from ioulab.conventions._tails import Percents, TailRanker
from ioulab.conventions.case_table import PLAIN_COLUMNS, CaseTable, case_table
from ioulab.conventions.combinations import COMBINATIONS
from ioulab.conventions.explain import Axes, AxisSpace, grid
from ioulab.conventions.presets import PRESETS, Preset, with_custom
from ioulab.conventions.reduction import Batch, Shards, Tables, Totals, reduce_shards
from ioulab.conventions.roster import Partition
from ioulab.conventions.scorer import (
    CaseValues,
    Description,
    Observation,
    SampleFigures,
    Score,
    Scorer,
    Values,
    ValuesByClass,
)
from ioulab.conventions.weightings import Weighting
from ioulab.labels.space import LabelSpace
from ioulab.measures import Measure
from ioulab.measures.cases import CaseScore

_ROWS_PER_BUCKET = 2**22  # of the tables, which have several for each member of a tail
_PER_SAMPLE = ("per-image", "foreground-per-image", "dice-per-image", "pixel-accuracy")
_BY_CLASS = ("dataset", "mean-precision", "mean-accuracy", "dice")
_MOST_CLASSES_RESAMPLED = 2048  # each has a value in every resample
_USUAL_ORDERS = ("dataset", "image", "class")
_MOST_CLASSES_SEARCHED = 64  # no paper drops just one of hundreds
_SEARCHED: Mapping[str, Sequence[Any]] = {
    "order": get_args(Order),
    "background": ("include", "exclude"),
    "absent": ("skip", 0.0, 1.0),
    "predicted_only": ("zero", "skip"),
    "weights": ("uniform", "truth"),
    "void_truth": ("drop", "background"),
    "stray_prediction": ("miss", "drop"),
    "samples": ("all", "inner"),
    "measure": ("iou", "dice"),
}


def take_overview(space: LabelSpace, shards: Shards) -> Overview:
    overview: Overview = shards.add_up("overview", functools.partial(Overview.of, space))
    return overview


def _with_labels(value: Floats, by_label: Floats | None, are_regions: bool) -> Score:
    """The score in the first row."""
    first = None if by_label is None else by_label[0]
    return (
        Score(float(value[0]), per_region=first) if are_regions else Score(float(value[0]), first)
    )


class LabelMapScorer(Scorer):
    """Scores label maps. Samples are in natural order, which decides first and last frames.

    `pooled` says that the counts are already summed over images, as in a confusion matrix.
    `measures` are those whose tables the counts have, and may bring scores of their own. With
    `forfeits`, a sample without a prediction scores the worst.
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
    ) -> None:
        super().__init__(sample_ids)
        self.space, self.presets = space, with_custom(custom or {})
        self.region_names = tuple(space.regions)
        self._custom, self._pooled, self._measures = custom, pooled, measures
        self._headline, self._forfeits = headline, forfeits
        self._combinations = {n: row for n, row in COMBINATIONS.items() if n not in self.presets}
        self._case_scores = {
            name: score
            for measure in measures
            for name, score in measure.scores().items()
            if name not in self.presets
        }
        self._groups = groups if isinstance(groups, Partition) else Partition.of(groups)
        self._shards = counts if isinstance(counts, Shards) else Shards.held(counts)
        self._overview = overview or take_overview(space, self._shards)
        self._known: dict[Hashable, Score] = {}

    def descriptions(self) -> Mapping[str, Description]:
        return {
            **{name: preset.description() for name, preset in self.presets.items()},
            **{name: row.description() for name, row in self._combinations.items()},
            **{name: score.description for name, score in self._case_scores.items()},
        }

    def in_memory(self) -> Self:
        return type(self)(
            *(self.sample_ids, self._groups, self.space, self._shards.fetched(), self._custom),
            pooled=self._pooled,
            overview=self._overview,
            measures=self._measures,
            headline=self._headline,
            forfeits=self._forfeits,
        )

    def cases(self, names: Sequence[str]) -> Mapping[str, CaseValues]:
        rules = {name: rule for name in names if (rule := self._case_rule(name))}
        steps = [functools.partial(list_cases, rules, batch, load) for batch, load in self._batches]
        listed = self._shards.add_results("list cases", steps) if rules else {}
        return {name: CaseValues.joined(parts) for name, parts in listed.items()}

    @property
    def case_columns(self) -> list[str]:
        return [*PLAIN_COLUMNS, *self._tabulated]

    def case_tables(self) -> list[tuple[slice, Callable[[], CaseTable]]]:
        """For each batch of samples, a way for a worker to make their part of cases.csv."""
        make = functools.partial(case_table, self._tabulated)
        return [(batch.span, functools.partial(make, load)) for batch, load in self._batches]

    @property
    def _tabulated(self) -> dict[str, Convention | CaseScore]:
        rules: dict[str, Convention | CaseScore] = dict(self._case_scores)
        if contours := self._usable_plans.get("davis-f"):
            rules["davis-f"] = contours.rule.but(samples="all")
        return rules

    def score(self, convention: Convention) -> Score:
        """The score under any combination of axes."""
        try:
            plan = self._plan(convention)
        except NotApplicable as reason:
            return Score(np.nan, not_applicable=f"it {reason}")
        if plan.key not in self._known:
            (finished,), _ = self._run([plan], {}, [self._each_once], observes=False)
            self._known[plan.key] = self._as_score(plan, finished)
        return self._known[plan.key]

    def axis_space(self) -> AxisSpace:
        """What `explain` searches: the usual axes together, and each class excluded or void."""
        variations = list(grid(_SEARCHED))
        truth, predicted = pixels_per_class(self._specimen.pooled)
        if len(seen := np.flatnonzero(truth + predicted)) <= _MOST_CLASSES_SEARCHED:
            excluded = tuple(self.space.names[c] for c in sorted(self.space.excluded))
            for name, order in itertools.product(
                (self.space.names[c] for c in seen), _USUAL_ORDERS
            ):
                variations.append({"order": order, "exclude": (*excluded, name)})
                variations += [{"order": order, "ignore": (name,)}] * (order == "dataset")
        if self.space.excluded:
            variations += grid({"order": _USUAL_ORDERS, "exclude": [()]})
        return AxisSpace(
            {name: dict(preset.convention) for name, preset in self.presets.items()},
            lambda axes: self.score(Convention().but(**axes)).value,
            "dataset",
            variations,
            [space for measure in self._measures for space in self._spaces_of(measure)],
        )

    def _spaces_of(self, measure: Measure) -> Iterator[AxisSpace]:
        def score(axes: Axes) -> float:
            if (found := measure.score_under(axes)) is None:
                return np.nan
            (finished,), _ = self._run([], {"": found}, [self._each_once], observes=False)
            return float(finished[""][0][0])

        named = {name: own.description.axes for name, own in measure.scores().items()}
        for base, variations in measure.variations().items():
            yield AxisSpace(named, score, base, variations)

    def _reduce(
        self, weightings: Sequence[Weighting], observes: bool
    ) -> tuple[list[Values], Observation | None]:
        terms = (terms for terms in self._combined_plans.values() if not isinstance(terms, str))
        plans = [*self._usable_plans.values(), *(plan for each in terms for _, plan in each)]
        plans += self._union_plans.values() if observes else ()
        finished, totals = self._run(plans, self._case_scores, weightings, observes)
        values: list[Values] = [self._values_from(each) for each in finished]
        return values, self._observation_from(finished[0], values[0], totals) if observes else None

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
        wanted = Wanted(
            [plan.rule for plan in distinct.values()],
            ranker.buckets,
            [self._keeps_groups_whole(weighting) for weighting in weightings],
            case_scores,
            self._to_observe() if observes else None,
        )
        summarisers = [
            functools.partial(
                summarise_batch, wanted, batch, load, [own[batch.span] for own in weightings]
            )
            for batch, load in self._batches
        ]
        by_class = {plan.key for plan in self._plans_by_class.values()}
        finish = functools.partial(finish_all, wanted, by_class, self._specimen)
        return reduce_shards(self._shards, summarisers, ranker, weightings, finish, describes=False)

    def _values_from(self, finished: Finished) -> ValuesByClass:
        values = {name: finished[plan.key][0] for name, plan in self._usable_plans.items()}
        for name, terms in self._combined_plans.items():
            if not isinstance(terms, str):
                values[name] = np.sum([part * finished[plan.key][0] for part, plan in terms], 0)
        by_class = {
            name: plan.by_label(by_column)[:, : len(self.space.names)]
            for name, plan in self._plans_by_class.items()
            if (by_column := finished[plan.key][1]) is not None
        }
        for name, score in self._case_scores.items():
            values[name], by_label = finished[name]
            if by_label is not None and not score.regions:
                by_class[name] = by_label
        return ValuesByClass(values, by_class)

    @cached_property
    def _batches(self) -> list[tuple[Batch, Callable[[], Counts]]]:
        """Each batch, with the way to get its counts. Counts in memory keep their tallies."""
        batches = self._shards.batches()
        contexts = group_contexts(self._groups.codes, [batch.span for batch in batches])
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
    def _specimen(self) -> Counts:
        """The first sample's counts. A plan for them has the rules and labels of every batch."""
        (context,) = group_contexts(self._groups.codes, [slice(0, 1)])
        return Counts(
            self.space, self._overview.first_sample, self._overview, context, self._forfeits
        )

    def _ranker(self, plans: Sequence[Plan]) -> TailRanker:
        wanted: dict[Hashable, list[Percents]] = {}
        for plan in (plan for plan in plans if plan.rule.tail):
            wanted.setdefault(kind_of_member(plan), []).append(plan.rule.tail)
        buckets = min(len(self.space.names), 1 + self._overview.rows // _ROWS_PER_BUCKET)
        return TailRanker(wanted, buckets if wanted else 0)

    def _keeps_groups_whole(self, weighting: Weighting) -> bool:
        """Whether all the samples of a group that count at all always weigh the same."""
        included = weighting.included
        group, unit = self._groups.codes[included], weighting.unit_of_sample[included]
        unit_of_group = np.empty(len(self._groups.names), unit.dtype)
        unit_of_group[group] = unit
        return bool((unit_of_group[group] == unit).all())

    def _case_rule(self, name: str) -> Convention | CaseScore | None:
        plan = self._usable_plans.get(name)
        return plan.rule if plan else self._case_scores.get(name)

    def _to_observe(self) -> Observed:
        plans = self._usable_plans
        figures: dict[str, Convention | CaseScore] = {
            name: plans[name].rule for name in _PER_SAMPLE if name in plans
        }
        if len(self.space.names) == 2:
            # DAVIS's J and F for every frame, the first and last too.
            for name in filter(plans.__contains__, ("davis", "davis-f")):
                figures[name] = plans[name].rule.but(order="image", samples="all")
        figures |= self._case_scores
        if self._headline in figures:
            figures = {self._headline: figures[self._headline]} | figures
        by_size = plans["per-instance"].rule if "per-instance" in plans else None
        return Observed(figures, by_size, self._measures)

    def _observation_from(self, finished: Finished, values: Values, totals: Totals) -> Observation:
        scores = {name: Score(float(rows[0])) for name, rows in values.items()}
        scores |= {n: self._as_score(plan, finished) for n, plan in self._usable_plans.items()}
        for name, reason in (*self._named_plans.items(), *self._combined_plans.items()):
            if isinstance(reason, str):
                scores[name] = Score(np.nan, not_applicable=reason)
        for name, score in self._case_scores.items():
            scores[name] = _with_labels(values[name], finished[name][1], bool(score.regions))
        pooled = self._specimen.pooled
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
        in_order = {
            name: scores[name] for name in (*self.presets, *self._combinations, *self._case_scores)
        }
        return Observation(in_order, totals.get("figures", SampleFigures()), details, warnings)

    def _as_score(self, plan: Plan, finished: Finished) -> Score:
        value, by_column = finished[plan.key]
        labels = plan.rule.labels
        if by_column is None or labels == "categories":
            return Score(float(value[0]))
        if labels == "regions":
            return _with_labels(
                value, plan.by_label(by_column) if self.space.regions else None, True
            )
        return _with_labels(value, plan.by_label(by_column)[:, : len(self.space.names)], False)

    def _plan(self, convention: Convention) -> Plan:
        if self._pooled and (
            convention.order not in ("dataset", "micro")
            or convention.support != "mask"
            or convention.samples not in ("all", "labelled")
        ):
            raise NotApplicable(
                "needs the masks, since a confusion matrix has lost images and shapes"
            )
        return Plan(self._specimen, convention)

    def _preset_plan(self, preset: Preset) -> Plan | str:
        if preset.binary_only and len(self.space.names) != 2:
            return "it needs two classes, background and foreground"
        if preset is PRESETS["pixel-accuracy"] and self.space.overlaps:
            return "it needs each pixel to have one class"
        try:
            return self._plan(preset.convention)
        except NotApplicable as reason:
            return f"it {reason}"

    @cached_property
    def _named_plans(self) -> dict[str, Plan | str]:
        """Each preset's plan, or the reason that it has none."""
        return {name: self._preset_plan(preset) for name, preset in self.presets.items()}

    @cached_property
    def _usable_plans(self) -> dict[str, Plan]:
        return {name: plan for name, plan in self._named_plans.items() if isinstance(plan, Plan)}

    @cached_property
    def _plans_by_class(self) -> dict[str, Plan]:
        """Those whose classes get intervals too."""
        if len(self.space.names) > _MOST_CLASSES_RESAMPLED:
            return {}
        wanted = (*_BY_CLASS, self._headline)
        return {
            name: plan
            for name, plan in self._usable_plans.items()
            if name in wanted and plan.rule.labels == "classes"
        }

    @cached_property
    def _combined_plans(self) -> dict[str, list[tuple[float, Plan]] | str]:
        """Each combination's plans with their factors, or the reason that it has none."""
        plans: dict[str, list[tuple[float, Plan]] | str] = {}
        for name, combination in self._combinations.items():
            try:
                plans[name] = [(factor, self._plan(rule)) for factor, rule in combination.terms]
            except NotApplicable as reason:
                plans[name] = f"it {reason}"
        return plans

    @cached_property
    def _union_plans(self) -> dict[str, Plan]:
        """For the pooled IoU of each category and region, where the dataset declares them."""
        declared = (labels for labels in ("categories", "regions") if getattr(self.space, labels))
        return {labels: self._plan(Convention().but(labels=labels)) for labels in declared}
