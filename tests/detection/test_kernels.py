import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask
from scipy.optimize import linear_sum_assignment

from ioulab.counting.matching.masks import Masks
from ioulab.counting.matching.neighbours import near_pairs
from ioulab.counting.matching.rules import assign
from tests.detection.scenes import rle

sides = st.integers(1, 9)


@given(arrays(bool, st.tuples(st.just(2), sides, sides)), st.sampled_from([1, 40]))
def test_masks_agree_with_pycocotools(pair, scale):
    pair = pair.repeat(scale, 1).repeat(scale, 2)
    encoded = [rle(mask) for mask in pair]
    masks = Masks.decoded([own["counts"].encode() for own in encoded])
    assert masks.totals.tolist() == [pair[0].size] * 2
    assert masks.areas.tolist() == pair.sum((1, 2)).tolist()
    assert masks.boxes(np.full(2, pair.shape[1])).tolist() == coco_mask.toBbox(encoded).tolist()
    assert masks.intersections(np.array([0]), masks, np.array([1])) == pair.all(0).sum()
    assert (masks.runs(0, pair[0].T.shape, 1, 0).dense() == pair[0].T).all()
    for mask, own, text in zip(pair, encoded, masks.encoded(), strict=True):
        assert (coco_mask.decode(own | {"counts": text}) == mask).all()


def test_corrupt_run_lengths_are_marked():
    texts = [b"52 3", b"5o", b"5A", b"o" * 20 + b"1", b"523"]
    assert Masks.decoded(texts).totals.tolist() == [-1, -1, -1, -1, 10]


def test_the_assignment_is_as_good_as_scipys():
    random = np.random.default_rng(0)
    for case in range(600):
        shape = random.integers(1, 14, 2)
        gains = random.random(shape) if case % 2 else random.integers(0, 4, shape) / 10
        gains *= random.random(shape) < random.random()
        rows, columns = map(np.ascontiguousarray, np.nonzero(gains + (random.random(shape) < 0.2)))
        offsets = np.searchsorted(rows, np.arange(shape[0] + 1))
        partners = assign(offsets, rows, columns, gains[rows, columns], shape[1])
        chosen = partners[partners >= 0]
        assert (columns[chosen] == np.flatnonzero(partners >= 0)).all()
        assert len(set(rows[chosen])) == len(chosen)
        assert gains[rows, columns][chosen].all()
        best = gains[linear_sum_assignment(gains, maximize=True)].sum()
        assert abs(gains[rows, columns][chosen].sum() - best) < 1e-12


@pytest.mark.parametrize("seed", range(6))
def test_the_tree_finds_the_pairs_that_comparing_all_would(seed):
    random, reach = np.random.default_rng(seed), float(seed % 2)

    def objects(count):
        boxes = np.hstack([random.integers(0, 60, (count, 2)), random.integers(0, 8, (count, 2))])
        boxes[:: 1 + count // 3, 2:] = 50
        return np.sort(random.choice([0, 1, 1, 1, 1, seed + 2], count)), boxes.astype(float)

    (true_groups, true), (groups, found) = objects(150 * seed), objects(400)
    offsets, truths = near_pairs(true_groups, true, groups, found, reach)
    ends, found_ends = (own[:, :2] + own[:, 2:] + reach for own in (true, found))
    is_near = ((true[:, :2] < found_ends[:, None]) & (found[:, None, :2] < ends)).all(axis=2)
    rows, expected = np.nonzero(is_near & (groups[:, None] == true_groups))
    assert np.array_equal(truths, expected)
    assert np.array_equal(np.diff(offsets), np.bincount(rows, minlength=400))
