"""Label maps, counted by the pipeline's measures as they arrive."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ioulab.accumulator.counter import Counter, Scored
from ioulab.accumulator.pairs import HeldPair
from ioulab.accumulator.samples import Sample
from ioulab.config.classes import ClassSettings
from ioulab.config.project import Config
from ioulab.config.spacing import PIXELS
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.conventions.presets import with_custom
from ioulab.conventions.roster import Partition
from ioulab.counting.tables import Rows, SampleTable
from ioulab.errors import Problem, input_error
from ioulab.labels.mistakes import likely_mistakes
from ioulab.labels.presets import ClassTable
from ioulab.labels.space import LabelSpace, build_label_space, describe_raw
from ioulab.measures import LabelPairs, Measure, Setup, requested_measures
from ioulab.phrases import some_names
from ioulab.readers.classes import declared_table

# Any setting besides these asks for more than the label pairs.
_NEED_NO_MEASURE = {
    *ClassSettings.model_fields,
    *("truth", "models", "group", "manifest", "resize", "headline", "detection"),
    *("spacing_unit", "error_width"),
}


class LabelMapCounter(Counter):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        with_custom(config.conventions)  # refuses a bad one before the first epoch, and not after
        dataset = self.dataset
        self._further = sorted(dataset.model_dump(exclude_defaults=True).keys() - _NEED_NO_MEASURE)
        if self._further and dataset.classes is None and not dataset.binary:
            cause = "needs the classes before the first batch is counted"
            raise input_error(self._further[0], cause, "declare 'classes' or 'binary'.")

    def have_one_truth(self, first: Sample, second: Sample) -> bool:
        def pixels(sample: Sample) -> list[list[float]]:
            rows = sample.tables[LabelPairs.name]
            values, places = np.unique(rows["truth"], return_inverse=True)
            return [values.tolist(), np.bincount(places, rows["count"]).tolist()]

        return pixels(first) == pixels(second)

    def _count(
        self, truths: Mapping[str, Any], predictions: Mapping[str, Any], ids: Sequence[str] | None
    ) -> list[Sample]:
        samples = []
        for key, sample_id in zip(truths, ids or ["#"] * len(truths), strict=True):
            pair = HeldPair.of(truths[key], predictions[key], self.sources, self.dataset.resize)
            tables = {LabelPairs.name: pair.label_pairs()}
            if self._further:
                space = self._label_space(tables[LabelPairs.name])
                for measure in self._measures(space, [pair.facts]):
                    spaced = pair.with_spacing(sample_id, measure)
                    tables[measure.name] = measure.count(spaced, 0, pair.shape[0])
            samples.append(Sample(tables, pair.facts))
        return samples

    def _score(self, ids: Sequence[str], samples: Sequence[Sample], groups: Partition) -> Scored:
        def table(name: str) -> SampleTable:
            return SampleTable.of([sample.tables[name] for sample in samples])

        pairs, facts = table(LabelPairs.name), [sample.facts for sample in samples]
        space = self._label_space(pairs.columns)
        self._refuse_strays(pairs, space)
        mistakes = likely_mistakes(pairs, space, self.dataset, ids_agree=not self.dataset.proposals)
        measures = self._measures(space, facts) if self._further else []
        scorer = LabelMapScorer(
            ids,
            groups,
            space,
            {LabelPairs.name: pairs, **{m.name: table(m.name) for m in measures}},
            self.config.conventions,
            measures=measures,
            headline=self.dataset.headline,
        )
        notes = dict.fromkeys(note for known in facts for note in known.get("notes", ()))
        return Scored(
            scorer,
            space.names,
            space.colours,
            [*notes, *space.warnings, *map(str, mistakes)],
            sum("resized" in known for known in facts),
            [Problem("truth", m.message, m.remedy) for m in mistakes if m.fatal],
        )

    @cached_property
    def _class_table(self) -> ClassTable | None:
        return declared_table(self.dataset)

    def _label_space(self, pairs: Rows) -> LabelSpace:
        return build_label_space(
            self.dataset,
            table=self._class_table,
            truth_values=np.unique(pairs["truth"]),
            prediction_values=np.unique(pairs["prediction"]),
            truth_overlaps=self.sources["truth"].overlaps,
            prediction_overlaps=self.sources["prediction"].overlaps,
        )

    def _measures(self, space: LabelSpace, facts: Sequence[Mapping[str, Any]]) -> list[Measure]:
        units = {known.get("unit", PIXELS): "an array" for known in facts}
        dimensions = frozenset(known["axes"] for known in facts)
        return requested_measures(Setup(self.dataset, space, units, dimensions))

    def _refuse_strays(self, pairs: SampleTable, space: LabelSpace) -> None:
        for side, labels in (("truth", space.truth), ("prediction", space.prediction)):
            seen = np.unique(pairs[side])
            strays = seen[labels.undeclared(seen)].tolist()
            if strays and not self.dataset.allow_strays:
                raise input_error(
                    side,
                    f"holds undeclared label values: {some_names([*map(describe_raw, strays)], 8)}",
                    "declare them with classes, ignore or binary, or pass allow_strays=True.",
                )
