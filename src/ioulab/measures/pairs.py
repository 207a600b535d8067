"""The histogram of raw (truth, prediction) pairs, from which most scores follow."""

from typing import Self

from ioulab.config.project import Dataset
from ioulab.counting.pairs import count_packed, count_pairs
from ioulab.counting.tables import Rows
from ioulab.counting.tiles import add_rows, tile_spans
from ioulab.labels.space import LabelSpace
from ioulab.measures.measure import MaskPair, Measure


class LabelPairs(Measure):
    name = "pairs"
    version = 1
    merge_keys = ("truth", "prediction")
    support = "mask"

    @classmethod
    def requested(cls, dataset: Dataset, space: LabelSpace) -> Self:
        return cls()

    def count(self, pair: MaskPair, start: int, stop: int) -> Rows:
        tiles = []
        for tile, span in enumerate(tile_spans(pair.shape)):
            if start <= span[0] < stop:
                packed = pair.packed(tile)
                tiles.append(count_packed(*packed) if packed else count_pairs(*pair.read(*span)))
        return add_rows(tiles, self.merge_keys)
