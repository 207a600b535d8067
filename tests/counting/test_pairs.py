from collections import Counter
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from PIL import Image

from ioulab.counting import encode as encode_module
from ioulab.counting.encode import encode
from ioulab.counting.packing import pack, unpack
from ioulab.counting.pairs import count_many_packed, count_packed, count_pairs, pooled_pairs
from ioulab.counting.runs import Runs
from ioulab.counting.tables import SampleTable
from ioulab.counting.tiles import add_rows
from tests.support import as_counter, naive_counts

SHAPES = npst.array_shapes(min_dims=1, max_dims=4, max_side=9)
DTYPES = st.sampled_from(["u1", "i1", "u2", ">u2", "i2", "i4", "u4", "i8", "u8", "?"])


@st.composite
def masks(draw, shape=SHAPES):
    dtype = np.dtype(draw(DTYPES))
    if dtype.kind == "b":
        return draw(npst.arrays(dtype, shape))
    low, high = max(np.iinfo(dtype).min, -(2**31)), min(np.iinfo(dtype).max, 2**31 - 1)
    values = st.sampled_from([low, 0, 1, 2, 17, high])
    return draw(npst.arrays(dtype, shape, elements=values))


PAIRS = SHAPES.flatmap(lambda shape: st.tuples(masks(shape), masks(shape)))


@given(masks())
def test_runs_are_maximal_and_decode_to_the_mask(mask):
    for view in (mask, mask.T, mask[::-1]):
        runs = encode(view)
        assert np.array_equal(runs.dense(), view)
        assert len(runs.values) == 1 + np.count_nonzero(view.ravel()[1:] != view.ravel()[:-1])
    assert mask.flags.writeable


@given(st.sampled_from(["u1", "i2", "i4", "i8"]), st.integers(1, 9000), st.floats(0, 1))
def test_long_rows_with_any_density_of_changes(dtype, length, density):
    mask = (np.cumsum(np.random.default_rng(length).random(length) < density) % 100).astype(dtype)
    runs = encode(mask)
    assert np.array_equal(runs.dense(), mask)
    assert runs.ends[:-1].tolist() == (np.flatnonzero(np.diff(mask)) + 1).tolist()


def test_encoding_in_pieces_finds_changes_at_their_seams(monkeypatch):
    monkeypatch.setattr(encode_module, "_PIECE_PIXELS", 50)
    mask = np.random.default_rng(0).integers(0, 3, 1001)
    assert np.array_equal(encode(mask).dense(), mask)


def test_pillows_booleans_are_ones():
    assert encode(np.asarray(Image.new("1", (40, 2), 1))).values.tolist() == [1]


def test_labels_past_32_bits_are_refused_not_wrapped():
    with pytest.raises(OverflowError, match="4294967297"):
        encode(np.array([1, 2**32 + 1]))


@given(masks())
def test_packing_loses_nothing_and_counts_values_as_numpy_does(mask):
    *packed, rows = pack(encode(mask))
    assert np.array_equal(unpack(mask.shape, *packed).dense(), mask)
    values, counts = np.unique(mask, return_counts=True)
    assert (rows["value"].tolist(), rows["count"].tolist()) == (values.tolist(), counts.tolist())


@pytest.mark.parametrize("value", [1, 256, -1])
def test_runs_too_long_for_16_bits_are_packed_in_pieces_and_joined_again(value):
    lengths = [65535, 65536, 1, 2 * 65535, 10**6]
    runs = encode(np.repeat([0, value, 0, value, 0], lengths))
    *packed, rows = pack(runs)
    assert np.array_equal(np.repeat(*packed), runs.dense())
    assert unpack(runs.shape, *packed).lengths.tolist() == lengths
    assert rows["count"].sum() == sum(lengths)


@given(PAIRS)
def test_counts_equal_a_naive_count(pair):
    rows = count_pairs(*map(encode, pair))
    assert as_counter(rows) == naive_counts(*pair)
    assert list(as_counter(rows)) == sorted(as_counter(rows))
    assert rows["count"].dtype == np.int64


@given(PAIRS, st.integers(1, 5))
def test_counts_of_bands_add_up_to_the_whole(pair, height):
    truth, prediction = map(encode, pair)
    spans = [(at, min(at + height, truth.shape[0])) for at in range(0, truth.shape[0], height)]
    partial = [count_pairs(truth.rows(*span), prediction.rows(*span)) for span in spans]
    assert as_counter(add_rows(partial, ["truth", "prediction"])) == naive_counts(*pair)
    assert np.array_equal(Runs.stacked([truth.rows(*span) for span in spans]).ends, truth.ends)


@given(st.lists(PAIRS, min_size=1, max_size=4))
def test_pooling_adds_up_the_samples(samples):
    table = SampleTable.of([count_pairs(*map(encode, pair)) for pair in samples])
    with mock.patch("ioulab.counting.pairs._ROWS_AT_ONCE", 5):
        pooled = pooled_pairs(table.columns)
    assert as_counter(pooled) == sum((Counter(naive_counts(*p)) for p in samples), Counter())


def test_tens_of_thousands_of_distinct_pairs():
    pair = np.random.default_rng(0).integers(-300, 300, (2, 200, 200))
    assert as_counter(count_pairs(*map(encode, pair))) == naive_counts(*pair)


def test_counts_past_32_bits_are_exact():
    shape = (100_001, 100_001)
    rows = count_pairs(Runs.filled(shape, 1), Runs.filled(shape, 2))
    assert as_counter(rows) == {(1, 2): 100_001**2}


@pytest.mark.parametrize("labels", [(3, 3), (3, 1000), (1000, 3), (1000, 1000)])
def test_stored_runs_count_as_their_pixels_do(labels):
    random = np.random.default_rng(sum(labels))
    lengths = [*random.integers(1, 40, 3000), 65_535, 65_536, 200_000]
    masks = [
        np.repeat(random.integers(count, size=len(lengths)), random.permutation(lengths))
        for count in labels
    ]
    rows = count_packed(*(pack(encode(mask))[:2] for mask in masks))
    pairs, counts = np.unique(masks, axis=1, return_counts=True)
    np.testing.assert_array_equal([rows["truth"], rows["prediction"]], pairs)
    np.testing.assert_array_equal(rows["count"], counts)


def test_pairs_that_are_counted_together_each_get_their_own_rows():
    """One has more distinct pairs than the kernel's table holds, and one labels beyond a byte."""
    random = np.random.default_rng(0)
    pairs = [random.integers(0, labels, (2, 30, 40)) for labels in (1, 5, 200, 3, 70_000, 2)]
    packed = [tuple(pack(encode(mask))[:2] for mask in pair) for pair in pairs]
    for rows, pair in zip(count_many_packed(packed), pairs, strict=True):
        assert list(as_counter(rows).items()) == sorted(naive_counts(*pair).items())
