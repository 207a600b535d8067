"""Scores that a measure defines itself. A *case* is one class, or one region, in one sample."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ioulab.array_types import Floats, Indices
from ioulab.counting.tables import SampleTable
from ioulab.scales import Description

# Some samples' tables, by the name of their measure.
Tables = Mapping[str, SampleTable]


class Cases(NamedTuple):
    """Each case scores `total / weight`. An infinite total leaves every mean over it undefined.

    Cases are sorted by sample and then by label, and occur once. Those left out do not count.
    """

    sample: Indices
    label: Indices
    total: NDArray[Any]
    weight: NDArray[Any]

    @classmethod
    def of_grid(cls, labels: Sequence[int], total: NDArray[Any], weight: Any = 1) -> Self:
        """From a row for each sample and a column for each of `labels`. NaN marks no case."""
        weight = np.broadcast_to(weight, total.shape)
        cells = sample, column = np.nonzero(~np.isnan(total) & (weight > 0))
        return cls(sample, np.array(labels, np.int64)[column], total[cells], weight[cells])

    @property
    def values(self) -> Floats:
        return self.total / self.weight


@dataclass(frozen=True)
class CaseScore:
    """How a score follows from a measure's table.

    Under the order `class` a label scores its summed totals over its summed weights, and the labels
    are averaged. With weights of 1 that is a mean over samples, and with pixels as weights it is a
    pooled ratio. Under `image` each sample's cases are averaged, and then the samples. Under `sum`
    the totals are only added.

    `cases` is given what `prepare` makes of the tables: by default, the tables themselves. Scores
    with the same `prepare` share one call of it.
    """

    description: Description
    cases: Callable[[Any], Cases]
    order: Literal["class", "image", "sum"] = "class"
    regions: Sequence[str] = ()  # the names of the labels, if they are regions and not classes
    nothing_left: float = math.nan  # the score if there is no case
    prepare: Callable[[Tables], Any] = dict
