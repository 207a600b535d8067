"""The client's half of count: it brings a model's matches up to date, and makes its scorer."""

import functools
import logging
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ioulab.counting.matching.objects import VOID_LABEL
from ioulab.counting.tables import SampleTable
from ioulab.digests import digest_bytes, digest_texts
from ioulab.job.job import Job, remembered
from ioulab.job.locks import exclusive
from ioulab.labels.presets import distinct_colours
from ioulab.readers.annotations.alignment import labelled
from ioulab.store.cuts import cut_shards, earlier_shards
from ioulab.store.manifests import ShardEntry
from ioulab.store.tables import open_table
from ioulab.tasks.counted import Counted
from ioulab.tasks.objects import matching
from ioulab.tasks.objects.ingest import classes_of, truth_of
from ioulab.tasks.objects.inspector import ObjectInspector
from ioulab.tasks.objects.matching import TABLES, MatchOrder, match_shard
from ioulab.tasks.objects.pairs import PairedImages, pair_with_truth
from ioulab.tasks.objects.plan import MatchPlan
from ioulab.tasks.objects.stores import images_per_shard
from ioulab.tasks.shards import publish_table, shards_for_scoring, still_valid
from ioulab.tasks.task import Share, TruthClasses

logger = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2**13  # so many fit in the processor's cache


def truth_classes(job: Job) -> TruthClasses:
    truth, classes = truth_of(job), classes_of(job)
    objects = labelled(truth.objects, classes.of_truth)
    counts = np.zeros((len(objects), len(classes.names)), np.int64)
    rows = objects["label"] != VOID_LABEL
    np.add.at(counts, (objects.sample_of_row[rows], objects["label"][rows]), 1)
    ids = [image.id for image in truth.header.images]
    # Images without objects are all alike here, but that does not make them copies.
    digests = [
        digest if has_objects else digest_texts([sample_id])
        for sample_id, digest, has_objects in zip(
            ids, _digests(objects), counts.sum(1), strict=True
        )
    ]
    return TruthClasses(ids, classes.names, counts, digests)


class _Planned(NamedTuple):
    paired: PairedImages
    plan: MatchPlan
    prediction_digests: Sequence[str]


def _plan(job: Job, model: str) -> _Planned:
    paired = pair_with_truth(job, model)
    plan = MatchPlan.of(job.dataset, truth_of(job).header, paired.aligned, classes_of(job))
    return _Planned(paired, plan, _digests(paired.aligned.prediction))


def match_batch(job: Job, model: str, share: Share) -> dict[str, list[ShardEntry]]:
    """Match a share of the shards, beside other processes, and give them by their store.

    `share` picks the shards, given their number. Nothing is locked or published.
    """
    shards = _matched_shards(job, model, _plan(job, model), share)
    return {store: shards[table] for table, store in _stores(job, model).items()}


@remembered
def count(job: Job, model: str) -> Counted:
    paired, plan, digests = planned = _plan(job, model)
    aligned, rows, classes = paired.aligned, paired.rows, plan.classes
    with exclusive(job.out, job.folder(model)):
        shards = _matched_shards(job, model, planned, range)
        tables = {
            t: publish_table(job, store, shards[t]) for t, store in _stores(job, model).items()
        }
    objects = sum(shard.sizes["row"] for table in tables.values() for shard in table.shards)
    scorer = plan.scorer(rows, shards_for_scoring(job, model, tables), objects)
    predicted = (f"{id_}\0{digests[row]}" for id_, row in rows.items() if aligned.is_predicted[row])
    return Counted(
        scorer,
        classes.names,
        distinct_colours(len(classes.names)),
        _truth_digest(job),
        digest_texts(predicted),
        paired.missing,
        warnings=[*classes.notes, *paired.warnings],
        inspector=ObjectInspector(
            job,
            model,
            scorer,
            classes.names,
            plan.images,
            rows,
            classes.scored,
            plan.analysis,
            aligned.in_pixels,
            aligned.is_on_map,
        ),
        missing_as="no detections" if len(rows) == len(aligned.is_predicted) else "left out",
    )


@remembered
def _truth_digest(job: Job) -> str:
    truth = truth_of(job)
    ids = (image.id for image in truth.header.images)
    names = map(str, truth.header.categories.values())
    return digest_texts([*ids, *names, *_digests(truth.objects)])


def _digests(objects: SampleTable) -> list[str]:
    """A digest of each sample's objects."""
    return [digest for block in objects.blocks(_ROWS_AT_ONCE) for digest in _block_digests(block)]


def _block_digests(objects: SampleTable) -> list[str]:
    columns = dict(sorted(objects.columns.items()))
    shapes = columns.pop("mask", columns.pop("polygon", np.empty(0, object))).tolist()
    numbers = np.stack(list(columns.values()), axis=1, dtype=np.float64)
    return [
        digest_bytes(numbers[start:end], b" ".join(shapes[start:end]))
        for start, end in pairwise(objects.offsets.tolist())
    ]


def _keys(planned: _Planned) -> dict[str, str]:
    """A digest of all that each image's matches depend on."""
    paired, plan, digests = planned
    images = plan.images
    true_digests = _digests(images.truth)
    ways = [way.key for way in plan.matchings]
    ways += [f"errors of {plan.analysis.diagnosed.key}"] if plan.analysis.diagnosed else []
    rule = digest_texts([str(matching.VERSION), repr(plan.boundary_width), *ways])
    return {
        sample_id: digest_texts([rule, true_digests[row], digests[row], str(images.layouts[row])])
        for sample_id, row in paired.rows.items()
    }


def _stores(job: Job, model: str) -> dict[str, str]:
    return {table: job.store(model, f"matched_{table}") for table in TABLES}


def _matched_shards(
    job: Job, model: str, planned: _Planned, share: Share
) -> dict[str, list[ShardEntry]]:
    """That share of each table's shards, of which only the stale ones are matched."""
    plan, rows = planned.plan, planned.paired.rows
    keys, stores = _keys(planned), _stores(job, model)
    ids, most = list(rows), images_per_shard(job)
    spans, position = cut_shards(ids, most), {sample_id: at for at, sample_id in enumerate(ids)}
    wanted = share(len(spans))
    shard_keys = [{ids[at]: keys[ids[at]] for at in span} for span in spans]
    inputs = [digest_texts([*by_id, *by_id.values()]) for by_id in shard_keys]
    before = {table: open_table(stores[table], most) for table in TABLES}
    earlier = {table: earlier_shards(before[table].shards, spans, position.get) for table in TABLES}
    shards = {table: still_valid(job, before[table], inputs) for table in TABLES}
    stale = [at for at in wanted if not all(shards[table][at] for table in TABLES)]
    logger.info("%s: %d of %d shards to match", model, len(stale), len(spans))
    orders = (
        MatchOrder(
            plan.images.take([rows[sample_id] for sample_id in shard_keys[at]]),
            shard_keys[at],
            plan.matchings,
            plan.analysis.diagnosed,
            plan.boundary_width,
            stores,
            {table: earlier[table][at] for table in TABLES},
            job.runner.sharing(len(stale)),
        )
        for at in stale
    )
    calls = [functools.partial(match_shard, order) for order in orders]
    sizes = [len(spans[at]) for at in stale]
    fresh = job.runner.map(f"match {model}", calls, sizes=sizes, writes=stores[TABLES[0]])
    for at, written in zip(stale, fresh, strict=True):
        for table, shard in written.items():
            shards[table][at] = shard._replace(inputs=inputs[at])
    return {table: [entry for at in wanted if (entry := shards[table][at])] for table in TABLES}
