"""The quick ways to sort and divide tables give what NumPy's plain ways do."""

import numpy as np
import pytest

from ioulab.counting.matching.objects import by_falling_score
from ioulab.counting.tables import SampleTable, numbered, offsets_of


@pytest.mark.parametrize("rows", [0, 1, 5000])
@pytest.mark.parametrize("distinct", [1, 7, 10**9])
def test_equal_scores_keep_their_order(rows, distinct):
    random = np.random.default_rng(0)
    scores = random.integers(distinct, size=rows) * random.choice([-1.0, 1.0], rows)
    groups = random.integers(300, size=rows)
    assert np.array_equal(by_falling_score(scores, groups), np.lexsort((-scores, groups)))


@pytest.mark.parametrize("values", [[], [2, 0, 2, 4, 0], [-1, 3, 3], [2**62, 1]])
def test_values_are_numbered_in_order(values):
    values = np.array(values, np.int64)
    for ours, expected in zip(
        numbered(values), np.unique(values, return_inverse=True), strict=True
    ):
        assert ours.tolist() == expected.tolist()


def test_every_part_keeps_every_sample():
    table = SampleTable(offsets_of([3, 0, 2]), {"number": np.array([5, 1, 2, 4, 7])})
    parts = table.divided(table["number"] % 3, 3)
    assert [[part.rows(at)["number"].tolist() for at in range(3)] for part in parts] == [
        [[], [], []],
        [[1], [], [4, 7]],
        [[5, 2], [], []],
    ]
