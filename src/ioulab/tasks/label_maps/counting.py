"""The workers' half of count: counts one shard's pairs, and stores the table."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ioulab.counting.surfaces.outlines import TooManyPointsError
from ioulab.counting.tables import Rows, SampleTable
from ioulab.counting.tiles import add_rows, tile_spans
from ioulab.digests import digest_texts
from ioulab.errors import Problem, input_error
from ioulab.execution.sharing import Sharing
from ioulab.limits import MAX_SURFACE_POINTS
from ioulab.measures import Measure
from ioulab.readers.mismatches import axis_doubts, mismatches
from ioulab.readers.spacing import spacing_of, stored_spacing
from ioulab.steps import Unfinished, then
from ioulab.store.manifests import ShardEntry
from ioulab.store.masks import values_in
from ioulab.store.parts import PartReader
from ioulab.store.tables import TableUpdate
from ioulab.tasks.label_maps.pairs import OpenPair, Pair, PairedShard, Readers

# A large mask is counted in pieces of about this many runs, each of which may need a halo.
RUNS_PER_PIECE = 2**20


@dataclass(frozen=True)
class CountOrder:
    paired: PairedShard
    measure: Measure
    may_resize: bool
    store: str
    earlier: Sequence[ShardEntry]
    sharing: Sharing
    only_checks: bool  # the run will fail anyway, so only look for further faults

    @property
    def inputs(self) -> str:
        spacing = [repr(self.measure.spacing)] if self.measure.uses_spacing else []
        return digest_texts([self.paired.digest, self.measure.rule, str(self.may_resize), *spacing])


class CountedShard(NamedTuple):
    facts: Mapping[str, Any]
    shard: ShardEntry | None = None
    problems: Sequence[Problem] = ()


class Piece(NamedTuple):
    """A range of a pair's rows."""

    sample_id: str
    pair: Pair
    start: int
    stop: int


def count_shard(order: CountOrder) -> CountedShard | Unfinished[CountedShard]:
    """Count only the pairs whose masks or rule have changed, and write the shard."""
    pairs, measure = order.paired.pairs(), order.measure
    facts = _facts(pairs.values())
    problems = [fault for pair in pairs.values() for fault in _mismatches(pair, order.may_resize)]
    if problems or order.only_checks:
        return CountedShard(facts, None, problems)
    rule, keys = measure.rule, {}
    for sample_id, pair in pairs.items():
        masks = (pair.truth, pair.prediction, pair.instances if measure.space else None)
        parts = [rule, *(mask.digest if mask else "" for mask in masks)]
        parts += map(repr, _spacing(sample_id, pair, measure))
        parts += ["aligned"] * pair.is_aligned + [pair.truth.grid] * measure.uses_grid
        keys[sample_id] = digest_texts(parts)
    update = TableUpdate(order.store, order.earlier, keys)
    pieces = [piece for id_ in update.stale for piece in _cut(id_, pairs[id_], measure)]
    counted = order.sharing.run(functools.partial(_count, order.paired.stores, measure), pieces)
    owners = [piece.sample_id for piece in pieces]
    return then(counted, functools.partial(_write, order, update, facts, owners))


def _count(stores: Sequence[str], measure: Measure, pieces: Iterable[Piece]) -> list[Rows]:
    readers = Readers(*map(PartReader, stores))
    taken: list[Pair] = []

    def opened() -> Iterator[tuple[OpenPair, int, int]]:
        for sample_id, pair, start, stop in pieces:
            taken.append(pair)
            yield OpenPair(pair, readers, _spacing(sample_id, pair, measure)), start, stop

    try:
        return list(measure.count_all(opened()))
    except TooManyPointsError as error:
        truth, prediction, _ = taken[-1]
        raise input_error(
            f"{prediction.file} or its truth" if prediction else truth.file,
            f"has a surface of {error.args[0]:,} points, over the limit of {MAX_SURFACE_POINTS:,}",
            "remove its noise, cut it into smaller samples, or leave out --surface.",
        ) from None


def _spacing(sample_id: str, pair: Pair, measure: Measure) -> tuple[float, ...]:
    return spacing_of(sample_id, pair.truth, measure.spacing) if measure.uses_spacing else ()


def _write(
    order: CountOrder,
    update: TableUpdate,
    facts: Mapping[str, Any],
    owners: Sequence[str],
    counted: Sequence[Rows],
) -> CountedShard:
    by_sample: dict[str, list[Rows]] = {}
    for sample_id, rows in zip(owners, counted, strict=True):
        by_sample.setdefault(sample_id, []).append(rows)
    fresh = [add_rows(pieces, order.measure.merge_keys) for pieces in by_sample.values()]
    shard = update.write(list(by_sample), SampleTable.of(fresh) if fresh else None)
    return CountedShard(facts, shard._replace(inputs=order.inputs, facts={**shard.facts, **facts}))


def _cut(sample_id: str, pair: Pair, measure: Measure) -> list[Piece]:
    """Whole tiles, as many to a piece as fit if the runs are spread evenly."""
    if len(pair.truth.tiles) == 1 or not measure.merge_keys:
        return [Piece(sample_id, pair, 0, pair.truth.shape[0])]
    spans = tile_spans(pair.truth.shape)
    runs = sum(tile.runs for mask in (pair.truth, pair.prediction) if mask for tile in mask.tiles)
    step = max(1, len(spans) * RUNS_PER_PIECE // runs)
    groups = (spans[first : first + step] for first in range(0, len(spans), step))
    return [Piece(sample_id, pair, group[0][0], group[-1][1]) for group in groups]


def _facts(pairs: Iterable[Pair]) -> dict[str, Any]:
    """What the client must know of these pairs. Each note has a count of files, and the first.

    Units and dimensions are recorded even if no measure needs them yet, since a later run that
    adds one reuses this shard without opening its masks.
    """
    predictions, resized = [], 0
    files_by_note: dict[str, list[str]] = {}
    first_by_unit: dict[str, str] = {}
    dimensions = set()
    for pair in pairs:
        first_by_unit.setdefault(stored_spacing(pair.truth.grid).unit, pair.truth.file)
        dimensions.add(len(pair.truth.shape))
        predictions += [pair.prediction] if pair.prediction else []
        resized += pair.is_resized
        for file, note in _notes(pair):
            files_by_note.setdefault(note, []).append(file)
    return {
        "predicted values": values_in(predictions).tolist(),
        "resized": resized,
        "units": first_by_unit,
        "dimensions": sorted(dimensions),
        "notes": [[note, len(files), files[0]] for note, files in files_by_note.items()],
    }


def _notes(pair: Pair) -> Iterator[tuple[str, str]]:
    for mask in filter(None, pair):
        yield from ((mask.file, note) for note in mask.notes)
    if prediction := pair.prediction:
        yield from ((prediction.file, doubt) for doubt in axis_doubts(pair.truth, prediction))


def _mismatches(pair: Pair, may_resize: bool) -> Iterator[Problem]:
    if pair.prediction:
        yield from mismatches(pair.truth, pair.prediction, may_resize)
    if pair.instances:
        yield from mismatches(pair.truth, pair.instances, False)
