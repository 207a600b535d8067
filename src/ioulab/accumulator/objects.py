"""Objects, which are kept as they arrive, and matched by the pipeline's steps at the end."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from ioulab.accumulator.counter import Counter, Scored
from ioulab.accumulator.samples import Sample
from ioulab.config.project import Config
from ioulab.conventions.reduction import Shards
from ioulab.conventions.roster import Partition
from ioulab.counting.tables import SampleTable, same_rows
from ioulab.labels.presets import distinct_colours
from ioulab.readers.annotations import dictionaries
from ioulab.readers.annotations.alignment import align
from ioulab.readers.annotations.classes import ObjectClasses, declared_classes
from ioulab.readers.annotations.in_memory import HeldImage, annotations_of_held, hold
from ioulab.readers.annotations.model import Annotations, Header, Image, Request
from ioulab.readers.masks import name_of
from ioulab.tasks.objects.ingest import request_for
from ioulab.tasks.objects.matching import TABLES, match_portions
from ioulab.tasks.objects.pairs import overlap_doubts
from ioulab.tasks.objects.plan import MatchPlan


class ObjectCounter(Counter):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._declared = declared_classes(self.dataset)

    def have_one_truth(self, first: Sample, second: Sample) -> bool:
        return same_rows(first.tables["truth"], second.tables["truth"])

    def _count(
        self, truths: Mapping[str, Any], predictions: Mapping[str, Any], ids: Sequence[str] | None
    ) -> list[Sample]:
        sides = {"truth": truths, "prediction": predictions}
        held = {side: hold(contents, self._request(side)) for side, contents in sides.items()}
        pairs = ({side: images[key] for side, images in held.items()} for key in truths)
        return [
            Sample(
                {side: image.objects for side, image in pair.items()},
                {side: _facts(image) for side, image in pair.items()},
            )
            for pair in pairs
        ]

    def _score(self, ids: Sequence[str], samples: Sequence[Sample], groups: Partition) -> Scored:
        truth, prediction = (self._annotations(side, ids, samples) for side in self.sources)
        places = self.sources["truth"].path, self.sources["prediction"].path
        header = self._with_predicted_classes(truth.header, prediction.header)
        classes = ObjectClasses(self.dataset, self._declared, header, places[0])
        wants_masks = self._request("truth").wants_masks
        aligned = align(truth, prediction, classes, places, wants_masks=wants_masks)
        plan = MatchPlan.of(self.dataset, truth.header, aligned, classes)
        portions = plan.images.portions(range(len(ids)))
        found = match_portions(
            plan.matchings, plan.analysis.diagnosed, plan.boundary_width, portions
        )
        tables = {t: SampleTable.joined([getattr(part, t) for part in found]) for t in TABLES}
        objects = sum(int(table.offsets[-1]) for table in tables.values())
        rows = {sample_id: row for row, sample_id in enumerate(ids)}
        return Scored(
            plan.scorer(rows, Shards.held(tables), objects),
            classes.names,
            distinct_colours(len(classes.names)),
            [*classes.notes, *aligned.warnings, *overlap_doubts(aligned)],
        )

    def _request(self, side: str) -> Request:
        source = self.sources[side]
        return request_for(self.dataset, self._declared, source, is_truth=side == "truth")

    def _annotations(self, side: str, ids: Sequence[str], samples: Sequence[Sample]) -> Annotations:
        held = []
        for sample_id, sample in zip(ids, samples, strict=True):
            shape, notes, is_id_map = sample.facts[side]
            file = name_of(None, self.sources[side], sample_id) if is_id_map else ""
            image = Image(sample_id, shape=tuple(shape), file=file, notes=tuple(notes))
            held.append(HeldImage(image, sample.tables[side], is_id_map))
        return annotations_of_held(held, self._request(side))

    def _with_predicted_classes(self, truth: Header, prediction: Header) -> Header:
        """Undeclared classes are those of either side, as in torchmetrics.

        Early in training, or in one batch, a model may predict none that the truth has.
        """
        settings, formats = self.dataset, {truth.format, prediction.format}
        is_open = not (settings.classes or settings.truth_map or settings.prediction_map)
        known = set(truth.categories.values())
        new = [category for category in prediction.categories.values() if category not in known]
        is_alike = len({category.name is None for category in (*known, *new)}) == 1
        if not (is_open and is_alike and formats == {dictionaries.FORMAT}):
            return truth
        codes = itertools.count(max(truth.categories, default=0) + 1)
        categories = [*truth.categories.items(), *zip(codes, new, strict=False)]
        categories.sort(key=lambda item: (item[1].number, item[1].name))
        return msgspec.structs.replace(truth, categories=dict(categories))


def _facts(held: HeldImage) -> list[Any]:
    """What `_annotations` needs, besides the objects, to make the image again."""
    return [held.image.shape, held.image.notes, held.is_id_map]
