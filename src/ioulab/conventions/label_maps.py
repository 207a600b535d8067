"""Every convention for label maps, from one model's counts."""

import functools
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np

from ioulab.config.conventions import Convention, CustomConvention, Order
from ioulab.conventions._batches import Finished, Wanted, finish_all, load_counts, summarise_batch
from ioulab.conventions._counts import Counts
from ioulab.conventions._details import by_size, pixel_details, pixel_warnings, pixels_per_class
from ioulab.conventions._engine import kind_of_member
from ioulab.conventions._overview import Overview, group_contexts
from ioulab.conventions._pixels import NotApplicable
from ioulab.conventions._plan import Plan
from ioulab.conventions._tails import Percents, TailRanker
from ioulab.conventions.explain import AxisSpace, grid
from ioulab.conventions.presets import PRESETS, Preset, with_custom
from ioulab.conventions.reduction import Batch, Shards, Tables, Totals, reduce_shards
from ioulab.conventions.roster import Partition
from ioulab.conventions.scorer import Description, Observation, SampleFigures, Score, Scorer, Values
from ioulab.conventions.weightings import Weighting
from ioulab.labels.space import LabelSpace

_ROWS_PER_BUCKET = 2**22  # of the tables, which have several for each member of a tail
_PER_SAMPLE = ("per-image", "foreground-per-image", "dice-per-image", "pixel-accuracy")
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


class LabelMapScorer(Scorer):
    """Scores label maps. Samples are in natural order, which decides first and last frames.

    `pooled` says that the counts are already summed over images, as in a confusion matrix.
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
    ) -> None:
        super().__init__(sample_ids)
        self.space, self.presets = space, with_custom(custom or {})
        self._custom, self._pooled = custom, pooled
        self._groups = groups if isinstance(groups, Partition) else Partition.of(groups)
        self._shards = counts if isinstance(counts, Shards) else Shards.held(counts)
        self._overview = overview or take_overview(space, self._shards)
        self._known: dict[Hashable, Score] = {}

    def descriptions(self) -> Mapping[str, Description]:
        return {name: preset.description() for name, preset in self.presets.items()}

    def in_memory(self) -> Self:
        counts = (self.sample_ids, self._groups, self.space, self._shards.fetched(), self._custom)
        return type(self)(*counts, pooled=self._pooled, overview=self._overview)

    def score(self, convention: Convention) -> Score:
        """The score under any combination of axes."""
        try:
            plan = self._plan(convention)
        except NotApplicable as reason:
            return Score(np.nan, not_applicable=f"it {reason}")
        if plan.key not in self._known:
            (finished,), _ = self._run([plan], [self._each_once], observes=False)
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
        )

    def _reduce(
        self, weightings: Sequence[Weighting], observes: bool
    ) -> tuple[list[Values], Observation | None]:
        named = {name: plan for name, plan in self._named_plans.items() if isinstance(plan, Plan)}
        plans = [*named.values(), *(self._union_plans.values() if observes else ())]
        finished, totals = self._run(plans, weightings, observes)
        values = [{name: own[plan.key][0] for name, plan in named.items()} for own in finished]
        return values, self._observation_from(finished[0], totals) if observes else None

    def _run(
        self, plans: Sequence[Plan], weightings: Sequence[Weighting], observes: bool
    ) -> tuple[list[Finished], Totals]:
        """One pass over the shards."""
        distinct = {plan.key: plan for plan in plans}
        ranker = self._ranker(list(distinct.values()))
        per_instance = self._named_plans["per-instance"]
        wanted = Wanted(
            [plan.rule for plan in distinct.values()],
            ranker.buckets,
            [self._keeps_groups_whole(weighting) for weighting in weightings],
            self._per_sample_rules() if observes else None,
            per_instance.rule if observes and isinstance(per_instance, Plan) else None,
        )
        summarisers = [
            functools.partial(
                summarise_batch, wanted, batch, load, [own[batch.span] for own in weightings]
            )
            for batch, load in self._batches
        ]
        finish = functools.partial(finish_all, wanted.rules, self._specimen)
        return reduce_shards(self._shards, summarisers, ranker, weightings, finish, describes=False)

    @cached_property
    def _batches(self) -> list[tuple[Batch, Callable[[], Counts]]]:
        """Each batch, with the way to get its counts. Counts in memory keep their tallies."""
        batches = self._shards.batches()
        contexts = group_contexts(self._groups.codes, [batch.span for batch in batches])
        loads: list[Callable[[], Counts]] = [
            functools.partial(load_counts, self.space, self._overview, context, batch)
            for context, batch in zip(contexts, batches, strict=True)
        ]
        if self._shards.are_held:
            loads = [functools.cache(load) for load in loads]
        return list(zip(batches, loads, strict=True))

    @cached_property
    def _specimen(self) -> Counts:
        """The first sample's counts. A plan for them has the rules and labels of every batch."""
        (context,) = group_contexts(self._groups.codes, [slice(0, 1)])
        return Counts(self.space, self._overview.first_sample, self._overview, context)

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

    def _per_sample_rules(self) -> dict[str, Convention]:
        plans = {name: self._named_plans[name] for name in _PER_SAMPLE}
        rules = {name: plan.rule for name, plan in plans.items() if isinstance(plan, Plan)}
        if len(self.space.names) == 2 and isinstance(self._named_plans["davis"], Plan):
            # DAVIS's J for every frame, the first and last too.
            rules["davis"] = PRESETS["davis"].convention.but(order="image", samples="all")
        return rules

    def _observation_from(self, finished: Finished, totals: Totals) -> Observation:
        scores = {
            name: self._as_score(plan, finished)
            if isinstance(plan, Plan)
            else Score(np.nan, not_applicable=plan)
            for name, plan in self._named_plans.items()
        }
        pooled = self._specimen.pooled
        details = pixel_details(pooled)
        for labels, plan in self._union_plans.items():
            _, by_column = finished[plan.key]
            assert by_column is not None
            values = zip(getattr(self.space, labels), plan.by_label(by_column), strict=True)
            details[labels] = {name: None if np.isnan(v) else float(v) for name, v in values}
        if "by size" in totals:
            details["by_size"] = by_size(totals["by size"])
        warnings = list(pixel_warnings(pooled, self._plan(Convention()).scored))
        return Observation(scores, totals.get("figures", SampleFigures()), details, warnings)

    def _as_score(self, plan: Plan, finished: Finished) -> Score:
        value, by_column = finished[plan.key]
        if by_column is None or plan.rule.labels != "classes":
            return Score(float(value[0]))
        return Score(float(value[0]), plan.by_label(by_column)[: len(self.space.names)])

    def _plan(self, convention: Convention) -> Plan:
        if self._pooled and (
            convention.order not in ("dataset", "micro")
            or convention.support != "mask"
            or convention.samples == "inner"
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
    def _union_plans(self) -> dict[str, Plan]:
        """For the pooled IoU of each category and region, where the dataset declares them."""
        declared = (labels for labels in ("categories", "regions") if getattr(self.space, labels))
        return {labels: self._plan(Convention().but(labels=labels)) for labels in declared}
