"""The scorer of boxes, polygons, instances and panoptic segments."""

import copy
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Flags, Floats
from ioulab.config.detection import Integration
from ioulab.conventions.detection.analysis import Analysis
from ioulab.conventions.detection.buckets import RECALLS, Bucket, ClassRanker
from ioulab.conventions.detection.confidence import calibration_details, confidence_details
from ioulab.conventions.detection.presets import ObjectConvention, Traits, contradiction, why_not
from ioulab.conventions.detection.tally import Weighted
from ioulab.conventions.detection.wording import describe
from ioulab.conventions.explain import Axes, AxisSpace, grid
from ioulab.conventions.reduction import Shards, Totals, reduce_shards
from ioulab.conventions.scorer import Description, Observation, Score, Scorer, Values
from ioulab.conventions.uncertainty import TIE
from ioulab.conventions.weightings import Weighting
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.diagnosis import ERROR_KINDS
from ioulab.counting.matching.objects import Matches

_OBJECTS_PER_BUCKET = 2**17
_MOST_BUCKETS = 64  # each bucket also has a few numbers for every image
_VISIBLE = 5e-5  # a smaller change does not show in a percentage with two decimals


class DetectionScorer(Scorer):
    """Samples come in the order that breaks ties between scores.

    The shards hold the tables of `Matches`, and `objects` counts their rows. `kinds` marks the
    classes of each kind that a convention may average over, and `scored` those that enter any
    mean. `rematch` matches the same objects in a way that was not stored.
    """

    def __init__(
        self,
        sample_ids: Sequence[str],
        shards: Shards,
        conventions: Mapping[str, ObjectConvention],
        traits: Traits,
        *,
        objects: int,
        scored: Flags,
        kinds: Mapping[str, Flags] | None = None,
        area_source: str = "box",
        rematch: Callable[[Matching], Matches] | None = None,
        analysis: Analysis | None = None,
    ) -> None:
        super().__init__(sample_ids)
        self._shards, self._conventions, self._traits = shards, conventions, traits
        self._usable = {n: c for n, c in conventions.items() if not why_not(c, traits)}
        self._classes = len(scored)
        among: dict[str | None, Flags] = {None: scored}
        among |= {kind: scored & members for kind, members in (kinds or {}).items()}
        buckets = max(1, min(len(scored), _MOST_BUCKETS, 1 + objects // _OBJECTS_PER_BUCKET))
        self._ranker = ClassRanker(self._usable, among, buckets, analysis or Analysis())
        self._area_source, self._rematch = area_source, rematch

    def descriptions(self) -> Mapping[str, Description]:
        named = {name: describe(c, self._traits.task) for name, c in self._conventions.items()}
        return named | self._ranker.analysis.descriptions

    def in_memory(self) -> Self:
        held = copy.copy(self)
        held._shards, held._observation = self._shards.fetched(), None
        return held

    def axis_space(self) -> AxisSpace:
        """The variations are the ways in which evaluators commonly differ."""
        base, convention = next(iter(self._usable.items()))
        choices: dict[str, Sequence[Any]] = {
            "strict": (False, True),
            "extra_pixel": (False, True),
            "crowd": (convention.matching.crowd, "drop", "count"),
            "difficult": ("count", "ignore"),
        }
        if convention.statistic == "ap":
            choices["rule"] = ("coco", "voc")
            choices["integration"] = get_args(Integration)
            choices["thresholds"] = (convention.thresholds, (0.5,), (0.75,))
        else:
            choices["thresholds"] = [(threshold,) for threshold in (0.5, 0.0, 0.25, 0.75)]
            choices["statistic"] = ("pq", "sq", "rq", "object-iou")
        if convention.statistic == "f1":
            choices["statistic"] = ("f1", "precision", "recall")
        named = {name: c.axes for name, c in self._usable.items()}
        return AxisSpace(named, self._score_axes, base, list(grid(choices)))

    def _score_axes(self, axes: Axes) -> float:
        convention = ObjectConvention(Matching(())).changed(**axes)
        if why_not(convention, self._traits) or contradiction(convention, self._traits.task):
            return math.nan
        labels, tally = self._every_class.labels, self._every_class.tally
        if convention.matching.key not in tally.truths.columns:
            if self._rematch is None:
                return math.nan
            tally.extend(self._rematch(convention.matching))
        weighted = Weighted(tally)
        above, below = weighted.score(convention, self._ranker.among[convention.among][labels])
        return float(self._ranker.mean(convention, above.value, below.value)[0])

    @cached_property
    def _every_class(self) -> Bucket:
        return self._ranker.gather(*(Matches(**batch.load()) for batch in self._shards.batches()))

    def _reduce(
        self, weightings: Sequence[Weighting], observes: bool
    ) -> tuple[list[Values], Observation | None]:
        shards, ranker = self._shards, self._ranker
        summarisers = [functools.partial(ranker.summarise, b, observes) for b in shards.batches()]
        values, totals = reduce_shards(
            shards, summarisers, ranker, weightings, ranker.finish, describes=observes
        )
        return values, self._observation_from(values[0], totals) if observes else None

    def _observation_from(self, values: Values, totals: Totals) -> Observation:
        scores = {}
        for name, convention in self._conventions.items():
            if name in self._usable:
                unseen = 0.0 if convention.scores_every_class else math.nan
                per_class = self._by_class(totals["per class", name], unseen)
                per_class[~self._ranker.among[convention.among]] = math.nan
                scores[name] = Score(float(values[name][0]), per_class)
            else:
                scores[name] = Score(math.nan, None, why_not(convention, self._traits))
        scores |= {
            name: Score(float(values[name][0])) for name in self._ranker.analysis.descriptions
        }
        cut = {
            name: totals["cut", name]
            for name, convention in self._usable.items()
            # Recall at 1 or 10 detections is meant to cut, so that is not worth reporting.
            if totals["cut", name] and convention.statistic != "recall"
        }
        details: dict[str, Any] = {
            "truth_objects": self._by_class(totals["truth_objects"], 0).tolist(),
            "predicted_objects": self._by_class(totals["predicted_objects"], 0).tolist(),
            "cut": cut,
            "area_source": self._area_source,
            **self._analysed(totals),
        }
        tie_ranges = self._tie_ranges(totals)
        if curve_name := self._ranker.curve_name:
            details["ties"] = {"detections": totals["tied"], "ranges": tie_ranges}
            details["curves"] = self._curves(curve_name, totals["curves"])
        return Observation(scores, totals["figures"], details, [*self._cautions(tie_ranges, cut)])

    def _analysed(self, totals: Totals) -> dict[str, Any]:
        analysis, details = self._ranker.analysis, dict[str, Any]()
        if analysis.scores:
            matching = self._usable[analysis.convention].matching
            curves = confidence_details(totals["sweep"], matching, analysis.scores, self._classes)
            details["confidence"] = {"convention": analysis.convention, **curves}
        if analysis.has_probabilities:
            details["calibration"] = calibration_details(totals)
        if analysis.diagnosed:
            details["object_errors"] = {
                kind: self._by_class(totals["errors", kind], 0).tolist() for kind in ERROR_KINDS
            }
        return details

    def _by_class(self, of_buckets: Sequence[tuple[Any, Any]], fill: float) -> NDArray[Any]:
        values = np.full(self._classes, fill)
        for labels, of_bucket in of_buckets:
            values[labels] = of_bucket
        return values

    def _tie_ranges(self, totals: Totals) -> dict[str, list[float]]:
        """AP with each tie's hits last and first, the matches staying as they are."""
        ranges = {}
        for name in self._ranker.ranked_names:
            mean = functools.partial(self._ranker.mean, self._usable[name])
            low, high = (
                float(mean(sums[name, "above"].value, sums[name, "below"].value)[0])
                for sums in (totals["hits first", False], totals["hits first", True])
            )
            if high - low > TIE:
                ranges[name] = [low, high]
        return ranges

    def _curves(self, name: str, curves: Mapping[int, Floats]) -> dict[str, Any]:
        convention = self._usable[name]
        thresholds, level = convention.matching.thresholds, convention.levels[0]
        nothing = np.zeros((len(thresholds), len(RECALLS)))
        means = np.mean([curves[label] for label in sorted(curves)] or [nothing], axis=0).round(4)
        return {
            "convention": name,
            "threshold": thresholds[level],
            "recall": RECALLS.round(2).tolist(),
            "mean": means[level].tolist(),
            "precision": [
                curves[label][level].round(4).tolist() if label in curves else None
                for label in range(self._classes)
            ],
            "by_threshold": [
                {"iou": round(iou, 6), "mean": mean}
                for iou, mean in zip(thresholds, means.tolist(), strict=True)
            ],
        }

    def _cautions(
        self, tie_ranges: Mapping[str, list[float]], cut: Mapping[str, int]
    ) -> Iterator[str]:
        if moved := [name for name, (low, high) in tie_ranges.items() if high - low >= _VISIBLE]:
            low, high = tie_ranges[moved[0]]
            cause = "Tied scores" if self._traits.has_scores else "Missing scores"
            yield (
                f"{cause} make AP depend on the order of images and objects. The reference order "
                f"is kept; other orders would put {moved[0]} between {low:.2%} and {high:.2%}."
            )
        if names := [name for name in cut if self._usable[name].statistic == "ap"]:
            advice = " Raise it with --max-detections." if names[0].startswith("coco-") else ""
            yield (
                f"The limit of {self._usable[names[0]].matching.limit} in {names[0]} left out "
                f"{cut[names[0]]:,} detections.{advice}"
            )
