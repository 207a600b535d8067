"""Every named score of one model: how it is computed, or why it cannot be."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.conventions import Convention
from ioulab.conventions._batches import Finished
from ioulab.conventions._pixels import NotApplicable
from ioulab.conventions._plan import Plan
from ioulab.conventions.combinations import COMBINATIONS, Combination
from ioulab.conventions.presets import PRESETS, Preset
from ioulab.conventions.scorer import Score, ValuesByClass
from ioulab.labels.space import LabelSpace
from ioulab.measures import Measure
from ioulab.measures.cases import CaseScore
from ioulab.scales import Description

Rule = Convention | CaseScore

_PER_SAMPLE = ("per-image", "foreground-per-image", "dice-per-image", "pixel-accuracy")
_WITH_CLASS_INTERVALS = ("dataset", "mean-precision", "mean-accuracy", "dice")
_MOST_CLASSES_RESAMPLED = 2048  # each has a value in every resample


class NamedScores:
    """The presets, their combinations and the measures' scores. Of equal names, a preset wins."""

    def __init__(
        self,
        space: LabelSpace,
        presets: Mapping[str, Preset],
        measures: Sequence[Measure],
        headline: str | None,
        plan: Callable[[Convention], Plan],
    ) -> None:
        self._space, self._headline = space, headline
        self.descriptions: dict[str, Description] = {}
        self.plans: dict[str, Plan] = {}
        self.case_scores: dict[str, CaseScore] = {}
        self._terms: dict[str, list[tuple[float, Plan]]] = {}
        self._reasons: dict[str, str] = {}
        rows: dict[str, Preset | Combination] = dict(presets)
        rows |= {name: row for name, row in COMBINATIONS.items() if name not in presets}
        for name, row in rows.items():
            self.descriptions[name] = row.description()
            try:
                if isinstance(row, Preset):
                    _check_labels(row, space)
                    self.plans[name] = plan(row.convention)
                else:
                    self._terms[name] = [(factor, plan(rule)) for factor, rule in row.terms]
            except NotApplicable as reason:
                self._reasons[name] = f"it {reason}"
        for name, score in (item for measure in measures for item in measure.scores().items()):
            if name not in presets:
                self.descriptions[name], self.case_scores[name] = score.description, score

    @property
    def all_plans(self) -> list[Plan]:
        of_combinations = (plan for terms in self._terms.values() for _, plan in terms)
        return [*self.plans.values(), *of_combinations]

    @property
    def plans_by_class(self) -> dict[str, Plan]:
        """The plans whose scores get an interval for each class too."""
        is_small = len(self._space.names) <= _MOST_CLASSES_RESAMPLED
        wanted = (*_WITH_CLASS_INTERVALS, self._headline) if is_small else ()
        return {n: p for n, p in self.plans.items() if n in wanted and p.rule.labels == "classes"}

    def rule_of(self, name: str) -> Rule | None:
        """None for a score that single cases do not have."""
        return self.plans[name].rule if name in self.plans else self.case_scores.get(name)

    def rules_for_samples(self) -> dict[str, Rule]:
        """The columns of samples.csv. The first finds the worst samples."""
        rules: dict[str, Rule] = {n: self.plans[n].rule for n in _PER_SAMPLE if n in self.plans}
        if len(self._space.names) == 2:
            rules |= self._for_every_frame("davis", "davis-f")
        rules |= self.case_scores
        return {self._headline: rules[self._headline]} | rules if self._headline in rules else rules

    def rules_for_cases(self) -> dict[str, Rule]:
        """The further columns of cases.csv."""
        return {**self.case_scores, **self._for_every_frame("davis-f")}

    def _for_every_frame(self, *names: str) -> dict[str, Rule]:
        """Those DAVIS scores frame by frame, with the first and last, which its means leave out."""
        usable = filter(self.plans.__contains__, names)
        return {name: self.plans[name].rule.but(order="image", samples="all") for name in usable}

    def values(self, finished: Finished) -> ValuesByClass:
        values = {name: finished[plan.key][0] for name, plan in self.plans.items()}
        for name, terms in self._terms.items():
            values[name] = np.sum([factor * finished[plan.key][0] for factor, plan in terms], 0)
        by_class = {
            name: plan.by_label(by_column)[:, : len(self._space.names)]
            for name, plan in self.plans_by_class.items()
            if (by_column := finished[plan.key][1]) is not None
        }
        for name, score in self.case_scores.items():
            values[name], by_label = finished[name]
            if by_label is not None and not score.regions:
                by_class[name] = by_label
        return ValuesByClass(values, by_class)

    def scores(self, finished: Finished) -> dict[str, Score]:
        """From the first row, in the order of the descriptions."""
        scores = {name: Score(float(rows[0])) for name, rows in self.values(finished).items()}
        scores |= {name: Score(np.nan, not_applicable=why) for name, why in self._reasons.items()}
        scores |= {name: score_of(plan, finished) for name, plan in self.plans.items()}
        for name, score in self.case_scores.items():
            scores[name] = _with_labels(*finished[name], are_regions=bool(score.regions))
        return {name: scores[name] for name in self.descriptions}


def score_of(plan: Plan, finished: Finished) -> Score:
    (value, by_column), space = finished[plan.key], plan.counts.space
    if by_column is not None and plan.rule.labels == "classes":
        by_class = plan.by_label(by_column)[:, : len(space.names)]
        return _with_labels(value, by_class, are_regions=False)
    if by_column is not None and plan.rule.labels == "regions" and space.regions:
        return _with_labels(value, plan.by_label(by_column), are_regions=True)
    return Score(float(value[0]))


def _with_labels(value: Floats, by_label: Floats | None, *, are_regions: bool) -> Score:
    first_row = None if by_label is None else by_label[0]
    if are_regions:
        return Score(float(value[0]), per_region=first_row)
    return Score(float(value[0]), per_class=first_row)


def _check_labels(preset: Preset, space: LabelSpace) -> None:
    if preset.binary_only and len(space.names) != 2:
        raise NotApplicable("needs two classes, background and foreground")
    if preset is PRESETS["pixel-accuracy"] and space.overlaps:
        raise NotApplicable("needs each pixel to have one class")
