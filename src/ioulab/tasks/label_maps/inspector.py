"""A second look at a model's label maps: its most telling samples, which the workers draw."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ioulab.conventions.reduction import Batch, Shards
from ioulab.conventions.scorer import Scorer
from ioulab.counting.runs import VOID
from ioulab.counting.tables import SampleTable
from ioulab.job.job import Job
from ioulab.labels.space import LabelSpace
from ioulab.measures.error_causes import CAUSES, CauseRule
from ioulab.readers.grids import facts_of
from ioulab.readers.projections import has_geo_extra
from ioulab.report.pictures.label_maps import Focus, MaskPainter
from ioulab.report.pictures.picture import Picture
from ioulab.report.pictures.scans import upright
from ioulab.report.wording import counted
from ioulab.store.masks import StoredMask
from ioulab.store.parts import TileReader
from ioulab.tasks.inspector import Inspector, Shot, Wanted
from ioulab.tasks.label_maps.error_rasters import write_error_rasters
from ioulab.tasks.label_maps.ingest import with_repair
from ioulab.tasks.label_maps.map_details import are_maps, block_scorer, map_details, map_warnings
from ioulab.tasks.label_maps.pairing import pair_with_truth
from ioulab.tasks.label_maps.pairs import OpenPair, PairedShard, Readers
from ioulab.tasks.label_maps.thresholds import threshold_details

# A pair is held whole to be drawn, at 12 bytes a run.
MOST_RUNS_DRAWN = 2**24
_MOST_ERROR_RASTERS_UNASKED = 100

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class MaskInspector(Inspector):
    space: LabelSpace
    shards: Shards

    def details(self) -> Mapping[str, Any]:
        return {**self._repairing(threshold_details), **self._repairing(map_details)}

    def warnings(self) -> list[str]:
        return [*super().warnings(), *map_warnings(self.job)]

    def blocks(self) -> Scorer | None:
        return self._repairing(block_scorer)

    def write_error_rasters(self) -> list[str]:
        dataset = self.job.dataset
        if (is_wanted := dataset.error_raster) is None:
            is_few = len(self.sample_ids) <= _MOST_ERROR_RASTERS_UNASKED
            is_wanted = dataset.errors and is_few and has_geo_extra() and are_maps(self.job)
        return self._repairing(write_error_rasters) if is_wanted else []

    def _repairing(self, look: Callable[[Job, str, LabelSpace], Result]) -> Result:
        return with_repair(self.job, lambda: look(self.job, self.model, self.space))

    @property
    def _rule(self) -> CauseRule | None:
        dataset, pixels = self.job.dataset, self.scorer.details()["truth_pixels"]
        return CauseRule.of(self.space, pixels, dataset.error_width) if dataset.errors else None

    def _telling_cases(self, weak: Sequence[int]) -> Iterator[Wanted]:
        labels = weak if len(self.class_names) > 2 else ()
        search = functools.partial(_worst_samples, self.space, self._rule, labels)
        worst: dict[Focus, tuple[int, int]] = {}
        for focus, pixels, position in self.shards.add_up("search", search):
            if pixels > worst.get(focus, (0,))[0]:
                worst[focus] = pixels, position
        for focus, (pixels, position) in worst.items():
            note = counted(pixels, "wrong pixel")
            shot = Shot(self.sample_ids[position], focus=focus)
            if focus.label is not None:
                yield Wanted("class", self.class_names[focus.label], note, shot)
            elif focus.cause:
                yield Wanted("error", focus.cause, note, shot)

    def _draw(self, shots: Sequence[Shot]) -> Sequence[Picture | None]:
        def draw() -> list[Picture | None]:
            paired, wanted = pair_with_truth(self.job, self.model), {s.sample for s in shots}
            calls = [
                functools.partial(_draw, shard, self.space, self._rule, shots, here)
                for shard, span in zip(paired.shards, paired.spans, strict=True)
                if (here := wanted.intersection(paired.sample_ids[span.start : span.stop]))
            ]
            drawn = self.job.runner.map(f"draw {self.model}", calls)
            pictures = {at: picture for of_shard in drawn for at, picture in of_shard.items()}
            return [pictures.get(at) for at in range(len(shots))]

        return with_repair(self.job, draw)


def _worst_samples(
    space: LabelSpace, rule: CauseRule | None, labels: Sequence[int], batch: Batch
) -> list[tuple[Focus, int, int]]:
    """For each cause and each of those classes, the most wrong pixels in a sample, and where."""
    tables = batch.load()
    wrong: dict[Focus, tuple[SampleTable, Any]] = {}
    if rule:
        causes = rule.of_pixels(tables["errors"].columns)
        wrong = {Focus(cause=c): (tables["errors"], causes == at) for at, c in enumerate(CAUSES)}
    pairs = tables["pairs"]
    is_scored = space.truth.classes(pairs["truth"]) != VOID
    for label in labels:
        member = np.arange(len(space.names)) == label
        is_true = space.truth.holds(pairs["truth"], member)
        is_predicted = space.prediction.holds(pairs["prediction"], member)
        wrong[Focus(label)] = pairs, is_scored & (is_true != is_predicted)
    totals = {
        focus: np.bincount(table.sample_of_row, table["count"] * rows, len(table))
        for focus, (table, rows) in wrong.items()
    }
    return [(f, int(t.max()), batch.start + int(t.argmax())) for f, t in totals.items()]


def _draw(
    shard: PairedShard,
    space: LabelSpace,
    rule: CauseRule | None,
    shots: Sequence[Shot],
    sample_ids: Collection[str],
) -> dict[int, Picture]:
    """The pictures of those samples, by their positions in `shots`."""
    pairs, readers, pictures = shard.pairs(), Readers(*map(TileReader, shard.stores)), {}
    for sample_id in sample_ids:
        pair = pairs[sample_id]
        if sum(tile.runs for mask in pair[:2] if mask for tile in mask.tiles) > MOST_RUNS_DRAWN:
            continue
        painter = MaskPainter(*OpenPair(pair, readers).read(0, pair.truth.shape[0]), space, rule)
        for at, shot in enumerate(shots):
            if shot.sample == sample_id:
                picture = painter.draw(shot.framing, shot.focus or Focus())
                pictures[at] = _as_usually_seen(picture, pair.truth, shot)
    return pictures


def _as_usually_seen(picture: Picture, truth: StoredMask, shot: Shot) -> Picture:
    grid = facts_of(truth.grid)
    if (
        grid.get("space") != "scanner"
        or tuple(grid["shape"]) != truth.shape
        or len(truth.shape) != 3
    ):
        return picture
    steps = np.array(grid["edges"]) / np.array(truth.shape)[:, None]
    return upright(picture, steps, stretches=not shot.framing.is_full_size)
