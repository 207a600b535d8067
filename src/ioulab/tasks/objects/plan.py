"""How a model's objects are matched and scored, in the pipeline or in an `Accumulator`."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ioulab.config.project import Dataset
from ioulab.conventions.detection.analysis import Analysis
from ioulab.conventions.detection.confidence import ScoreRange
from ioulab.conventions.detection.presets import (
    ObjectConvention,
    Traits,
    conventions_for,
    matchings_of,
)
from ioulab.conventions.detection.scorer import DetectionScorer
from ioulab.conventions.reduction import Shards
from ioulab.counting.matching.axes import Matching
from ioulab.counting.matching.matcher import Matcher
from ioulab.readers.annotations.alignment import Aligned, is_federated
from ioulab.readers.annotations.classes import ObjectClasses
from ioulab.readers.annotations.model import Header
from ioulab.tasks.objects.matching import Images


@dataclass(frozen=True)
class MatchPlan:
    """What is to be matched for one model, and how."""

    aligned: Aligned
    classes: ObjectClasses
    traits: Traits
    conventions: Mapping[str, ObjectConvention]
    analysis: Analysis
    matchings: Sequence[Matching]
    boundary_width: float | None

    @classmethod
    def of(cls, dataset: Dataset, truth: Header, aligned: Aligned, classes: ObjectClasses) -> Self:
        traits = Traits(
            dataset.task,
            in_pixels=aligned.in_pixels,
            has_boundaries=dataset.boundary is not None,
            has_scores=aligned.header.has_scores,
            is_federated=is_federated(truth),
            kinds=set(classes.kinds),
            truth_format=truth.format,
            has_one_class=len(classes.names) == 1,
        )
        conventions = conventions_for(traits, dataset.detection)
        scores = ScoreRange.around(aligned.prediction["score"])
        analysis = Analysis.of(conventions, traits, scores, errors=dataset.errors)
        matchings = matchings_of(conventions, traits)
        if analysis.diagnosed and analysis.diagnosed not in matchings:
            matchings.append(analysis.diagnosed)
        width = dataset.boundary.width_in_pixels if dataset.boundary else None
        return cls(aligned, classes, traits, conventions, analysis, matchings, width)

    @property
    def images(self) -> Images:
        return Images(self.aligned.truth, self.aligned.prediction, self.aligned.layouts)

    def scorer(self, rows: Mapping[str, int], matches: Shards, objects: int) -> DetectionScorer:
        """`rows` has each scored image's place in the tables; `matches` has `objects` rows."""
        # `explain` tries many further matchings, in this process and without storing them.
        matcher = functools.cache(
            lambda: Matcher(*self.images.take([*rows.values()]), self.boundary_width)
        )
        return DetectionScorer(
            list(rows),
            matches,
            self.conventions,
            self.traits,
            scored=self.classes.scored,
            kinds=self.classes.kinds,
            area_source=self.aligned.header.area_source,
            objects=objects,
            rematch=lambda further: matcher().match([further]),
            analysis=self.analysis,
        )
