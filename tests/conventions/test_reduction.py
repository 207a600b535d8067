"""However the samples are cut into shards and buckets, every figure has the same bits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions import weightings
from ioulab.conventions.reduction import Shards, Totals
from ioulab.conventions.weightings import Resamples
from tests.conventions.naive import VOID
from tests.conventions.scoring import scorer_of
from tests.conventions.test_engine import random_images
from tests.report.ratios import summarised

CUSTOM = {
    "tracks": {"order": "track", "absent": 1},
    "inner-groups": {"order": "group", "samples": "inner", "weights": "truth"},
    "worst-objects": {"order": "instance", "tail": 30},
}


@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**16),
    classes=st.sampled_from([2, 4]),
    groups=st.sampled_from([1, 3, 7, 30]),
    shard=st.integers(1, 12),
    units_in_a_block=st.sampled_from([4, 100]),
)
def test_any_shards_give_the_same_document(seed, classes, groups, shard, units_in_a_block):
    random = np.random.default_rng(seed)
    images = random_images(random, classes, 30, odd_values=[VOID, 9][: seed % 3])
    ids = [f"image{number}" for number in range(30)]
    # Groups are scattered, so that most are shared between batches.
    group_of = dict(zip(ids, map(str, random.permutation(30) % groups), strict=True))
    folds = {"cv": {sample: str(random.integers(3)) for sample in ids[2:]}}

    def document(patch, samples):
        held = Shards.held
        with patch.context() as cutting:
            cutting.setattr("ioulab.conventions.reduction.BATCH_SAMPLES", samples)
            cutting.setattr(
                Shards, "held", lambda own: Shards(held(own).shards, batch_samples=samples)
            )
            cutting.setattr("ioulab.conventions.label_maps._ROWS_PER_BUCKET", samples * 10)
            cutting.setattr("ioulab.conventions._groups._GROUP_CELLS", samples * 100)
            options = {"classes": classes, "ignore": VOID, "objects": True, "custom": CUSTOM}
            scorer = scorer_of(*images, groups=list(group_of.values()), **options)
            assert len(scorer._batches) == -(-30 // samples)
            resampling = Uncertainty(resamples=40)
            return summarised({"a": scorer}, groups=group_of, folds=folds, uncertainty=resampling)

    with pytest.MonkeyPatch.context() as patch:
        for module in ("weightings", "uncertainty"):
            patch.setattr(f"ioulab.conventions.{module}.MOST_UNITS_IN_ONE_BLOCK", units_in_a_block)
        assert document(patch, shard) == document(patch, 1000)


def test_totals_add_by_name_and_have_an_empty_value():
    one, other = Totals(a=1, b=(2,)), Totals(b=(3,), c=4)
    assert one + other == {"a": 1, "b": (2, 3), "c": 4}
    assert Totals() + one == one + Totals() == one


def test_few_units_are_drawn_with_one_generator_a_row_at_a_time():
    generator = np.random.default_rng(7)
    expected = [np.bincount(generator.integers(500, size=500), minlength=500) for _ in range(70)]
    assert np.array_equal(Resamples(500, 70, 7).of(np.arange(500), range(70)), expected)


def test_many_units_are_still_drawn_from_the_multinomial():
    units, rows = weightings.MOST_UNITS_IN_ONE_BLOCK + 1000, 1000
    resamples = Resamples(units, rows, 0)
    drawn = resamples.of(np.arange(units), range(rows)).astype(int)
    assert (drawn.sum(axis=1) == units).all()
    shares = np.bincount(drawn.ravel())[:6] / drawn.size
    assert shares == pytest.approx(stats.binom.pmf(range(6), units, 1 / units), abs=5e-4)
    # With fixed picks for each block, a span of whole blocks would not vary at all.
    for span in (slice(0, 4096), slice(1000, 3000), slice(8192, None)):
        share = drawn[:, span].shape[1] / units
        deviation = np.sqrt(units * share * (1 - share))
        assert drawn[:, span].sum(axis=1).std() == pytest.approx(deviation, rel=0.08)
    assert abs(np.corrcoef(drawn[:, :2048].ravel(), drawn[:, 2048:4096].ravel())[0, 1]) < 0.003
    some = np.array([9000, 3, 5000, 3])
    assert np.array_equal(resamples.of(some, range(64, 100)), drawn[64:100, some])
