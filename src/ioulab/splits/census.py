"""All that making and judging a split needs to know of a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Indices
from ioulab.config.split import Split
from ioulab.splits.columns import Column
from ioulab.splits.places import Places

# West, south, east and north, after the name of the coordinate system.
Footprint = tuple[str, float, float, float, float]


@dataclass(frozen=True, eq=False)
class Census:
    ids: Sequence[str]
    class_names: Sequence[str]
    counts: NDArray[np.float64]  # pixels or objects; samples by classes
    groups: Sequence[str] | None = None  # only if the user declared groups or asked for blocks
    digests: Mapping[str, str] = field(default_factory=dict)  # equal for identical masks
    footprints: Mapping[str, Footprint] = field(default_factory=dict)  # of rasters on a map
    counts_objects: bool = False
    # These depend on the settings of one split.
    columns: Sequence[Column] = ()
    places: Places | None = None
    buffer: float = 0.0  # in the unit of `places`

    def take(self, rows: Sequence[int] | Indices) -> "Census":
        """Those samples, in that order."""
        rows = np.asarray(rows, np.int64)
        if np.array_equal(rows, np.arange(len(self.ids))):
            return self
        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            counts=self.counts[rows],
            groups=None if self.groups is None else [self.groups[row] for row in rows],
            columns=[column.take(rows) for column in self.columns],
            places=self.places and self.places.take(rows),
        )

    def at(self, places: Places, settings: Split) -> "Census":
        """With those places, and with the blocks and the buffer that the settings ask for."""
        census = replace(self, places=places, buffer=places.measure("buffer", settings.buffer or 0))
        if settings.blocks is None:
            return census
        groups = places.blocks(places.measure("blocks", settings.blocks))
        if self.groups is not None:
            groups = _joined(self.groups, groups)
        return replace(census, groups=groups)


def _joined(groups: Sequence[str], blocks: Sequence[str]) -> list[str]:
    """The smallest sets that divide no group and no block, each named after its first group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    group_nodes, block_nodes = (np.unique(n, return_inverse=True)[1] for n in (groups, blocks))
    nodes = 2 * len(groups)
    links = coo_array(
        (np.ones(len(groups)), (group_nodes, len(groups) + block_nodes)), (nodes,) * 2
    )
    sets = connected_components(links, directed=False)[1][group_nodes].tolist()
    names: dict[int, str] = {}
    return [names.setdefault(joined, group) for joined, group in zip(sets, groups, strict=True)]
