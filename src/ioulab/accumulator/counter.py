"""What an `Accumulator` and the metrics of `ioulab.torch` need from each kind of task."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ioulab.accumulator.samples import Sample, Samples
from ioulab.config.project import Config
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.roster import Partition
from ioulab.conventions.scorer import Scorer
from ioulab.conventions.summary import Entrant, Evaluation, summarise
from ioulab.digests import digest_texts
from ioulab.errors import Problem, input_error
from ioulab.job.samples import describe_roster
from ioulab.readers.arrays_in_memory import given_ids, is_objects, samples_of
from ioulab.readers.swapped import SWAPPED, warn_if_swapped
from ioulab.results import Results

MODEL = "prediction"
_SETTINGS = {"datasets", "conventions"}


class Scored(NamedTuple):
    scorer: Scorer
    class_names: Sequence[str]
    class_colours: Any
    warnings: Sequence[str]
    resized: int = 0
    # Signs that the scores mean nothing. A few batches may show them by chance.
    objections: Sequence[Problem] = ()


class Counter(ABC):
    """Turns batches into samples, and samples into results. It keeps only its settings."""

    def __init__(self, config: Config) -> None:
        self.config = config
        (self.dataset,) = config.datasets.values()
        self.sources = {"truth": self.dataset.truth, "prediction": self.dataset.models[MODEL]}

    @property
    def settings(self) -> dict[str, Any]:
        """As they were given, in plain data."""
        return self.config.model_dump(include=_SETTINGS, exclude_unset=True)

    @cached_property
    def digest(self) -> str:
        """Equal for counters that count alike, also in later versions that have more settings."""
        settings = self.config.model_dump(mode="json", include=_SETTINGS, exclude_defaults=True)
        return digest_texts([json.dumps(settings, sort_keys=True)])

    def count(self, truth: Any, prediction: Any, ids: Any, batched: bool | None) -> Samples:
        truths = samples_of(truth, "truth", batched)
        predictions = samples_of(prediction, "prediction", batched)
        if truths.keys() != predictions.keys():
            cause = f"has {len(predictions)} samples that do not match the {len(truths)} true ones"
            raise input_error("prediction", cause, "pass one prediction for each truth.")
        names = None if ids is None else given_ids(ids, len(truths))
        if names is None and isinstance(truth, Mapping) and not is_objects(truth):
            names = list(truths)
        first = next(iter(truths))
        is_swapped = warn_if_swapped(truths[first], predictions[first], vars(self.dataset.truth))
        samples = self._count(truths, predictions, names)
        if is_swapped:
            samples = [Sample(tables, {**facts, "swapped": True}) for tables, facts in samples]
        return Samples.of(samples, names)

    def results(
        self, counted: Samples, name: str, resamples: int
    ) -> tuple[Results, Sequence[Problem]]:
        """The results under that model name, and any objections to them."""
        if not counted:
            raise input_error("the accumulator", "has counted nothing", "call update first.")
        dataset, (ids, samples) = self.dataset, counted.in_order()
        roster, sample_warnings = describe_roster(dataset, ids)
        scored = self._score(ids, samples, roster.groups)
        swapped = [SWAPPED] * any("swapped" in sample.facts for sample in samples)
        evaluation = Evaluation(
            dataset.task,
            scored.class_names,
            scored.class_colours,
            Uncertainty(resamples=resamples),
            [*swapped, *dataset.warnings, *scored.warnings, *sample_warnings],
            headline=dataset.headline,
            region_names=scored.scorer.region_names,
        )
        document = summarise({name: Entrant(scored.scorer, 0, scored.resized)}, roster, evaluation)
        per_sample = {name: {"id": ids, **scored.scorer.per_sample()}}
        return Results(document, per_sample), scored.objections

    @abstractmethod
    def have_one_truth(self, first: Sample, second: Sample) -> bool:
        """Whether two samples show the same truth, whatever was predicted."""

    @abstractmethod
    def _count(
        self, truths: Mapping[str, Any], predictions: Mapping[str, Any], ids: Sequence[str] | None
    ) -> list[Sample]:
        """A sample for each of the truths, whose keys the predictions have too."""

    @abstractmethod
    def _score(self, ids: Sequence[str], samples: Sequence[Sample], groups: Partition) -> Scored:
        """The ids are in the order that decides ties, and first and last frames."""
