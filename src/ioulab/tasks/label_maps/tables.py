"""Brings one of a model's tables of counts up to date, shard by shard."""

import functools
import logging
from collections.abc import Sequence
from typing import NamedTuple

from ioulab.job.job import Job
from ioulab.measures import LabelPairs, Measure
from ioulab.store.cuts import earlier_shards, place_in_natural_order
from ioulab.store.manifests import Manifest
from ioulab.store.tables import open_table
from ioulab.tasks.label_maps.counting import CountedShard, CountOrder, count_shard
from ioulab.tasks.label_maps.pairing import Paired
from ioulab.tasks.shards import publish_table, still_valid
from ioulab.tasks.task import Share

logger = logging.getLogger(__name__)


class UpdatedTable(NamedTuple):
    store: str
    outcomes: Sequence[CountedShard]

    def publish(self, job: Job) -> Manifest:
        return publish_table(job, self.store, (outcome.shard for outcome in self.outcomes))


def update_table(
    job: Job, model: str, measure: Measure, paired: Paired, share: Share = range
) -> UpdatedTable:
    """With a `share`, the result has only those shards, and must not be published."""
    store = job.store(model, "counts" if isinstance(measure, LabelPairs) else measure.name)
    before = open_table(store, job.runner.cluster.chunk_size)
    place = place_in_natural_order(paired.sample_ids)
    earlier = earlier_shards(before.shards, paired.spans, place)
    wanted = share(len(paired.shards))
    make_order = functools.partial(
        CountOrder,
        measure=measure,
        may_resize=bool(job.dataset.resize),
        store=store,
        only_checks=bool(paired.problems),
        sharing=job.runner.sharing(len(wanted)),
    )
    orders = [make_order(paired.shards[at], earlier=earlier[at]) for at in wanted]
    kept = still_valid(job, before, [order.inputs for order in orders])
    stale = [order for order, shard in zip(orders, kept, strict=True) if shard is None]
    logger.info("%s: %d of %d shards of %s to count", model, len(stale), len(orders), measure.name)
    fresh = iter(
        job.runner.map(
            f"count {measure.name} {model}",
            [functools.partial(count_shard, order) for order in stale],
            sizes=[order.paired.samples for order in stale],
        )
    )
    return UpdatedTable(store, [CountedShard(s.facts, s) if s else next(fresh) for s in kept])
