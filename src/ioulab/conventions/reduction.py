"""From shards of counts to totals, by the same steps on a cluster and in memory.

    shards ─ summarise ─┬─▶ sums ──────────────────────────────┬─ add ─▶ totals
                        └─▶ members ─ gather by class ─ rank ──┘

Most scores are ratios of sums over samples, which add up in a tree. Tails and AP rank the members
of a class across all samples, so those are gathered into buckets of classes. Every sum is exact,
so neither the shards nor the order of adding can change a bit of a result.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats
from ioulab.conventions.weightings import Weighting, row_blocks
from ioulab.counting.tables import SampleTable, offsets_of
from ioulab.measures.cases import Tables
from ioulab.steps import Compute, Step, added, compute_here

Result = TypeVar("Result")
# For each figure's name, its value for each sample.
Figures = Mapping[str, Floats]

# The most samples that one step summarises. Its sums are as large for few samples as for many.
BATCH_SAMPLES = 8192


class Totals(dict[Any, Any]):
    """Partial results by name. `+` adds those of one name, and `Totals()` is the empty value."""

    def __add__(self, other: "Totals") -> "Totals":
        shared = {key: self[key] + other[key] for key in self.keys() & other.keys()}
        return Totals({**self, **other, **shared})


class Shard(Protocol):
    """The counts of some consecutive samples. It travels to a worker, so holds only their place."""

    @property
    def samples(self) -> int: ...

    def load(self) -> Tables: ...

    def keep(self, figures: Figures) -> Callable[[], Figures]:
        """Put these samples' figures aside, and return a way to get them back."""


@dataclass(frozen=True, eq=False)
class _HeldShard:
    tables: Tables

    @property
    def samples(self) -> int:
        return len(next(iter(self.tables.values())))

    def load(self) -> Tables:
        return self.tables

    def keep(self, figures: Figures) -> Callable[[], Figures]:
        return functools.partial(dict, figures)


@dataclass(frozen=True, eq=False)
class Batch:
    """The consecutive shards that one step summarises."""

    start: int
    shards: Sequence[Shard]

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + sum(shard.samples for shard in self.shards))

    def load(self) -> Tables:
        loaded = [shard.load() for shard in self.shards]
        return {name: SampleTable.joined([part[name] for part in loaded]) for name in loaded[0]}

    def keep(self, figures: Figures) -> tuple[Callable[[], Figures], ...]:
        spans = pairwise(offsets_of([shard.samples for shard in self.shards]))
        return tuple(
            shard.keep({name: values[start:stop] for name, values in figures.items()})
            for shard, (start, stop) in zip(self.shards, spans, strict=True)
        )


@dataclass(frozen=True, eq=False)
class Shards:
    """One model's counts, and where to work on them."""

    shards: Sequence[Shard]
    compute: Compute = compute_here
    label: str = ""  # ends the names of the steps
    batch_samples: int = BATCH_SAMPLES

    @classmethod
    def held(cls, tables: Tables) -> "Shards":
        """Counts that are in memory."""
        samples = len(next(iter(tables.values())))
        spans = pairwise([*range(0, samples, BATCH_SAMPLES), samples])
        return cls([_HeldShard({n: t.between(*span) for n, t in tables.items()}) for span in spans])

    @property
    def are_held(self) -> bool:
        return self.compute is compute_here

    def fetched(self) -> "Shards":
        """The same counts, brought into this process."""
        loads = [Step(f"fetch-{self.label}", batch.load) for batch in self.batches()]
        return Shards([_HeldShard(tables) for tables in self.compute(loads)])

    def batches(self) -> list[Batch]:
        batches: list[Batch] = []
        start = 0
        for shard in self.shards:
            if batches and start + shard.samples - batches[-1].start <= self.batch_samples:
                batches[-1] = replace(batches[-1], shards=[*batches[-1].shards, shard])
            else:
                batches.append(Batch(start, [shard]))
            start += shard.samples
        return batches

    def add_up(self, verb: str, summarise: Callable[[Batch], Any]) -> Any:
        """The sum over the batches of something that does not depend on weights."""
        return self.add_results(verb, [functools.partial(summarise, b) for b in self.batches()])

    def add_results(self, verb: str, calls: Sequence[Callable[[], Any]]) -> Any:
        steps = [Step(f"{verb}-{self.label}", call) for call in calls]
        return self.compute([added(f"add-{self.label}", steps)])[0]


class Summary(NamedTuple):
    """What one batch contributes."""

    totals: Totals
    members: Sequence[Any] = ()  # for each bucket


class Ranker(Protocol):
    """The part of scoring that needs all the members of a class together."""

    @property
    def buckets(self) -> int: ...

    def gather(self, *members: Any) -> Any:
        """A bucket, from its members in each batch."""

    def rank(self, bucket: Any, weights: NDArray[np.integer]) -> Totals:
        """Sums that have one value for each row of weights."""

    def describe(self, bucket: Any) -> Totals:
        """Whatever else is wanted of a bucket, with every sample counted once."""


class Reduced(NamedTuple):
    totals: Totals
    ranked: list[dict[Any, Floats]]  # for each weighting, what `Ranker.rank` gave for its rows


def reduce_shards(
    shards: Shards,
    summarisers: Sequence[Callable[[], Summary]],
    ranker: Ranker,
    weightings: Sequence[Weighting],
    finish: Callable[[Reduced], Result],
    *,
    describes: bool,
) -> Result:
    """Run a summariser for each batch, rank the members under each weighting, and finish.

    With `describes`, the totals also get what `Ranker.describe` gives for each bucket.
    """

    def step(verb: str, function: Callable[..., Any], *inputs: Step[Any]) -> Step[Any]:
        return Step(f"{verb}-{shards.label}", function, inputs)

    summaries = [step("summarise", summarise) for summarise in summarisers]
    partials = [step("sums", operator.attrgetter("totals"), summary) for summary in summaries]
    recipes = [step("weighting", functools.partial(_itself, each)) for each in weightings]
    for index in range(ranker.buckets):
        members = functools.partial(_members_of, index)
        bucket = step("gather", ranker.gather, *(step("members", members, s) for s in summaries))
        partials += [step("describe", ranker.describe, bucket)] * describes
        partials += (
            step("rank", functools.partial(_rank, ranker, number, rows), bucket, recipes[number])
            for number, weighting in enumerate(weightings)
            for rows in row_blocks(weighting)
        )
    blocks = [list(row_blocks(weighting)) for weighting in weightings]
    total = added(f"add-{shards.label}", partials)
    result: Result
    (result,) = shards.compute([step("finish", functools.partial(_finish, finish, blocks), total)])
    return result


def _finish(
    finish: Callable[[Reduced], Result], blocks_of_rows: Sequence[Sequence[range]], added_up: Totals
) -> Result:
    totals, ranked = Totals(added_up), []
    for number, of_weighting in enumerate(blocks_of_rows):
        blocks = [totals.pop(("ranked", number, rows), {}) for rows in of_weighting]
        ranked.append({key: np.concatenate([b[key].value for b in blocks]) for key in blocks[0]})
    return finish(Reduced(totals, ranked))


def _itself(weighting: Weighting) -> Weighting:
    """Wrap a weighting in a step, so that it is sent to the cluster once, not with each ranking."""
    return weighting


def _members_of(bucket: int, summary: Summary) -> Any:
    return summary.members[bucket]


def _rank(ranker: Ranker, number: int, rows: range, bucket: Any, weighting: Weighting) -> Totals:
    return Totals({("ranked", number, rows): ranker.rank(bucket, weighting.weights(rows))})
