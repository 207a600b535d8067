"""The client's half of count: it brings a model's tables up to date, and makes its scorer."""

import functools
import logging
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ioulab.conventions.label_maps import LabelMapScorer, take_overview
from ioulab.errors import InputError, Problem, input_error, refuse
from ioulab.job.job import TRUTH, Job, remembered
from ioulab.job.samples import roster_of
from ioulab.labels.mistakes import likely_mistakes
from ioulab.labels.space import LabelSpace
from ioulab.measures import MEASURES, LabelPairs, Measure
from ioulab.readers.metadata import ZERO_NO_DATA
from ioulab.report.overlays import Overlay, make_overlay
from ioulab.store.cuts import earlier_shards, place_in_natural_order
from ioulab.store.manifests import Manifest
from ioulab.store.parts import TileReader
from ioulab.store.tables import open_table
from ioulab.tasks.label_maps.counting import CountedShard, CountOrder, count_shard
from ioulab.tasks.label_maps.ingest import ingest, with_repair
from ioulab.tasks.label_maps.labels import label_space, undeclared_values
from ioulab.tasks.label_maps.pairing import Paired, pair_with_truth
from ioulab.tasks.label_maps.pairs import OpenPair, PairedShard, Readers
from ioulab.tasks.shards import publish_table, shards_for_scoring, still_valid
from ioulab.tasks.task import Counted

logger = logging.getLogger(__name__)


@remembered
def count(job: Job, model: str) -> Counted:
    return with_repair(job, lambda: _count(job, model))


def _count(job: Job, model: str) -> Counted:
    paired = pair_with_truth(job, model)
    pairs = _update_table(job, model, LabelPairs(), paired)
    space, strays = _checked_space(job, model, paired, pairs.outcomes)
    tables = {LabelPairs.name: pairs.publish(job)}
    overview = take_overview(space, shards_for_scoring(job, model, tables))
    mistakes = likely_mistakes(overview.pooled, space, job.dataset)
    # Undeclared values are refused only now, when the counts can suggest their cause.
    stopping = [mistake for mistake in mistakes if mistake.fatal or strays]
    refuse([*(Problem(model, m.message, m.remedy) for m in stopping), *strays])
    for measure in _further_measures(job, space):
        tables[measure.name] = _update_table(job, model, measure, paired).publish(job)
    scorer = LabelMapScorer(
        paired.sample_ids,
        roster_of(job, paired.sample_ids)[0].groups,
        space,
        shards_for_scoring(job, model, tables),
        job.config.conventions,
        overview=overview if len(tables) == 1 else None,
    )
    truth, notes = ingest(job, TRUTH), _folded_notes(pairs.outcomes, space)
    return Counted(
        scorer,
        space.names,
        space.colours,
        truth.digest,
        ingest(job, model).digest,
        paired.missing,
        sum(outcome.facts["resized"] for outcome in pairs.outcomes),
        [*paired.warnings, *notes, *space.warnings, *map(str, mistakes)],
        functools.partial(_overlays, job, model, space),
        is_in_natural_order=True,
        missing_as="empty" if len(paired.sample_ids) == len(truth.stored_ids) else "left out",
    )


class _Table(NamedTuple):
    store: str
    outcomes: Sequence[CountedShard]

    def publish(self, job: Job) -> Manifest:
        return publish_table(job, self.store, (outcome.shard for outcome in self.outcomes))


def _update_table(job: Job, model: str, measure: Measure, paired: Paired) -> _Table:
    store = job.store(model, "counts" if isinstance(measure, LabelPairs) else measure.name)
    before = open_table(store, job.runner.cluster.chunk_size)
    place = place_in_natural_order(paired.sample_ids)
    earlier = earlier_shards(before.shards, paired.spans, place)
    order = functools.partial(
        CountOrder,
        measure=measure,
        may_resize=bool(job.dataset.resize),
        store=store,
        only_checks=bool(paired.problems),
        sharing=job.runner.sharing(len(paired.shards)),
    )
    orders = [order(own, earlier=met) for own, met in zip(paired.shards, earlier, strict=True)]
    kept = still_valid(job, before, [own.inputs for own in orders])
    stale = [own for own, shard in zip(orders, kept, strict=True) if shard is None]
    logger.info("%s: %d of %d shards of %s to count", model, len(stale), len(orders), measure.name)
    fresh = iter(
        job.runner.map(
            f"count {measure.name} {model}",
            [functools.partial(count_shard, own) for own in stale],
            sizes=[own.paired.samples for own in stale],
        )
    )
    return _Table(store, [CountedShard(s.facts, s) if s else next(fresh) for s in kept])


def _checked_space(
    job: Job, model: str, paired: Paired, outcomes: Sequence[CountedShard]
) -> tuple[LabelSpace, list[Problem]]:
    """The classes and the files with undeclared values; or else an error with every fault."""
    problems = [*paired.problems, *(fault for outcome in outcomes for fault in outcome.problems)]
    if not paired.shards:
        refuse(problems or [Problem(model, "has no sample to score", "add its predictions.")])
    true_values = ingest(job, TRUTH).values
    predicted = sorted({value for own in outcomes for value in own.facts["predicted values"]})
    try:
        space = label_space(job, true_values, model, predicted)
    except InputError as error:
        raise InputError(*problems, *error.problems) from None
    strays = []
    sides = ((space.truth, true_values), (space.prediction, predicted))
    has_strays = any(
        labels.undeclared(np.array(values, np.int64)).any() for labels, values in sides
    )
    if has_strays and not job.dataset.allow_strays:
        searches = [functools.partial(_files_with_strays, own, space) for own in paired.shards]
        found = job.runner.map(f"find strays {model}", searches)
        strays = [problem for side in zip(*found, strict=True) for own in side for problem in own]
    if problems:
        refuse([*problems, *strays])
    return space, strays


def _files_with_strays(shard: PairedShard, space: LabelSpace) -> tuple[list[Problem], ...]:
    pairs = shard.pairs().values()
    return (
        list(undeclared_values([pair.truth for pair in pairs], space.truth)),
        list(undeclared_values([p.prediction for p in pairs if p.prediction], space.prediction)),
    )


def _further_measures(job: Job, space: LabelSpace) -> list[Measure]:
    measures = [own for kind in MEASURES if (own := kind.requested(job.dataset, space))]
    if measures and space.overlaps:
        raise input_error(
            job.dataset.truth.path,
            "boundary, objects and pixiou need one class a pixel, and these channels overlap",
            "turn them off, or evaluate each channel as a binary mask.",
        )
    return measures


def _folded_notes(outcomes: Sequence[CountedShard], space: LabelSpace) -> Iterator[str]:
    """Each of the readers' warnings once, with the first file that it concerns."""
    counts: dict[str, int] = {}
    first: dict[str, str] = {}
    for note, files, example in (own for outcome in outcomes for own in outcome.facts["notes"]):
        counts[note] = counts.get(note, 0) + files
        first.setdefault(note, example)
    if space.ignores_zero:
        counts.pop(ZERO_NO_DATA, None)
    for note, files in counts.items():
        others = f", like {files - 1:,} other file{'s' * (files > 2)}," if files > 1 else ""
        yield f"{first[note]}{others} {note}"


def _overlays(
    job: Job, model: str, space: LabelSpace, sample_ids: Collection[str]
) -> dict[str, Overlay]:
    """Pictures of those samples, except of any so large that they are never held whole."""

    def draw() -> dict[str, Overlay]:
        paired, wanted = pair_with_truth(job, model), set(sample_ids)
        calls = [
            functools.partial(_draw, shard, space, here)
            for shard, span in zip(paired.shards, paired.spans, strict=True)
            if (here := wanted.intersection(paired.sample_ids[span.start : span.stop]))
        ]
        drawn = job.runner.map(f"draw {model}", calls)
        return {sample_id: overlay for own in drawn for sample_id, overlay in own.items()}

    return with_repair(job, draw)


def _draw(shard: PairedShard, space: LabelSpace, sample_ids: Collection[str]) -> dict[str, Overlay]:
    readers = Readers(*map(TileReader, shard.stores))
    return {
        sample_id: make_overlay(*OpenPair(pair, readers).read(0, pair.truth.shape[0]), space)
        for sample_id, pair in shard.pairs().items()
        if sample_id in sample_ids and len(pair.truth.tiles) == 1
    }
