"""A row for each sample and class: its counts, and each score that it has."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.conventions import Convention
from ioulab.conventions._batches import case_values
from ioulab.conventions._counts import Counts
from ioulab.conventions._pixels import Policy
from ioulab.conventions.scorer import CaseValues
from ioulab.measures.cases import CaseScore

# Each column has a row for each sample, and a value for each class and then for each region.
CaseTable = dict[str, NDArray[Any]]
PLAIN_COLUMNS = ("truth_pixels", "predicted_pixels", "shared_pixels", "iou", "dice")


def case_table(
    rules: Mapping[str, Convention | CaseScore], load: Callable[[], Counts]
) -> CaseTable:
    """NaN marks a score that a case does not have."""
    counts = load()
    classes, regions = len(counts.space.names), len(counts.space.regions)
    shape = (counts.samples, classes + regions)
    hits, truth, predicted = np.zeros((3, *shape), np.int64)
    for labels, first in [("classes", 0), *[("regions", classes)] * bool(regions)]:
        tally = counts.tally(Policy(labels=labels))
        for grid, column in zip((hits, truth, predicted), tally.columns, strict=True):
            grid[tally.cells.sample, first + tally.cells.label] = column
    with np.errstate(invalid="ignore"):
        ratios = hits / (truth + predicted - hits), 2 * hits / (truth + predicted)
    table = dict(zip(PLAIN_COLUMNS, (truth, predicted, hits, *ratios), strict=True))
    for name, rule in rules.items():
        of_regions = isinstance(rule, CaseScore) and bool(rule.regions)
        table[name] = _on_grid(case_values(counts, rule), shape, classes * of_regions)
    return table


def _on_grid(cases: CaseValues, shape: tuple[int, int], first_column: int) -> NDArray[Any]:
    grid = np.full(shape, np.nan)
    grid[cases.sample, first_column + cases.label] = cases.value
    return grid
