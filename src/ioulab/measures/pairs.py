"""The histogram of raw (truth, prediction) pairs, from which most scores follow."""

from collections.abc import Iterable, Iterator
from typing import Self

from ioulab.counting.pairs import RunLengths, count_many_packed, count_packed, count_pairs
from ioulab.counting.tables import Rows
from ioulab.counting.tiles import add_rows, tile_height, tile_spans
from ioulab.measures.measure import MaskPair, Measure
from ioulab.measures.setup import Setup

_PAIRS_AT_ONCE, _RUNS_AT_ONCE = 64, 2**18


class LabelPairs(Measure):
    name = "pairs"
    version = 1
    merge_keys = ("truth", "prediction")
    support = "mask"

    @classmethod
    def requested(cls, setup: Setup) -> Self:
        return cls()

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        tiles = []
        for tile, span in enumerate(tile_spans(pair.shape)):
            if start <= span[0] < stop:
                packed = pair.packed(tile)
                tiles.append(count_packed(*packed) if packed else count_pairs(*pair.read(*span)))
        return add_rows(tiles, self.merge_keys)

    def count_all(self, pieces: Iterable[tuple[MaskPair, int, int]]) -> Iterator[Rows]:
        """Count pairs of a single tile in batches, and the others one by one, keeping the order."""
        waiting: list[tuple[RunLengths, RunLengths]] = []
        runs = 0
        for pair, start, stop in pieces:
            packed = pair.packed(0) if tile_height(pair.shape) == pair.shape[0] else None
            if waiting and (not packed or len(waiting) == _PAIRS_AT_ONCE or runs > _RUNS_AT_ONCE):
                yield from count_many_packed(waiting)
                waiting, runs = [], 0
            if packed:
                waiting.append(packed)
                runs += len(packed[0][0]) + len(packed[1][0])
            else:
                yield self.count(pair, start, stop)
        if waiting:
            yield from count_many_packed(waiting)
