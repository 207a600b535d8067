import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ioulab.errors import InputError
from ioulab.splits import _wdes, measures, split
from tests.splits import plain

METHODS = ["anneal", "wdes", "ips", "random"]


def distances(counts, folds):
    totals = measures.fold_totals(counts, folds)
    return np.array(
        [measures.pixel_label_distance(totals), measures.label_wasserstein_distance(totals)]
    )


def gain_over_random(counts, folds):
    chance = [split(counts, folds.max() + 1, method="random", seed=seed) for seed in range(30)]
    return np.mean([distances(counts, shuffle) for shuffle in chance], 0) / distances(counts, folds)


@pytest.mark.parametrize("method", METHODS)
def test_any_request_keeps_groups_and_pins_and_fills_every_fold(method, short_searches):
    @settings(max_examples=30)
    @given(st.integers(0, 10**6), st.integers(2, 5), st.booleans(), st.booleans())
    def check(seed, fold_count, is_grouped, is_even):
        rng = np.random.default_rng(seed)
        sizes = rng.integers(1, 5 if is_grouped else 2, rng.integers(fold_count + 1, 14))
        groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
        counts = rng.integers(0, 9, (len(groups), 3)) * (rng.random((len(groups), 3)) < 0.4)
        fractions = np.full(fold_count, 1 / fold_count)
        fractions = fractions if is_even else rng.dirichlet(np.ones(fold_count))
        pins = {0: fold_count - 1, int(np.flatnonzero(groups != groups[0])[0]): fold_count - 1}
        folds = split(
            counts, fractions=fractions, method=method, seed=seed, groups=groups, pins=pins
        )
        assert set(folds) == set(range(fold_count))
        assert all(len(set(folds[groups == group])) == 1 for group in groups)
        assert all(folds[sample] == fold for sample, fold in pins.items())

    check()


@pytest.mark.parametrize("method", ["anneal", "wdes", "random"])
@pytest.mark.parametrize(("samples", "fold_count"), [(22, 10), (10, 10), (2, 2), (47, 3)])
def test_fold_sizes_are_within_one(method, samples, fold_count, short_searches):
    sizes = np.bincount(split(plain.skewed_counts(samples, 5), fold_count, method=method))
    assert len(sizes) == fold_count and np.ptp(sizes) <= 1


@pytest.mark.parametrize("method", ["anneal", "wdes", "random"])
def test_fractions_give_the_nearest_sizes(method, short_searches):
    folds = split(plain.skewed_counts(53, 4), fractions=(0.7, 0.1, 0.2), method=method)
    assert np.bincount(folds).tolist() == [37, 5, 11]


@pytest.mark.parametrize(
    "options",
    [
        *({"method": m} for m in METHODS),
        {"method": "wdes", "objective": "lwd"},
        {"objective": "similarity"},
    ],
)
@pytest.mark.parametrize(
    "counts",
    [np.zeros((22, 3)), np.full((22, 1), 9), np.eye(22)[:, :4], plain.skewed_counts(22, 1)],
    ids=["empty", "one class", "mostly empty", "one class of any size"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_counts_work(options, counts, short_searches):
    assert set(split(counts, 10, **options)) == set(range(10))


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_alone_decides(method, short_searches):
    counts = plain.skewed_counts(60, 6)
    first = split(counts, 4, method=method, seed=1)
    np.random.seed(5)
    assert (split(counts, 4, method=method, seed=1) == first).all()
    assert (split(counts, 4, method=method, seed=2) != first).any()


@pytest.mark.parametrize("objective", ["shares", "counts", "similarity"])
def test_anneal_does_not_depend_on_class_numbers(objective, short_searches):
    counts = plain.skewed_counts(60, 9)
    renumbered = np.column_stack([counts[:, ::-1], np.zeros(60)])
    assert (split(counts, objective=objective) == split(renumbered, objective=objective)).all()


def test_anneal_is_thirty_times_better_than_chance_on_voc(data, short_searches):
    table = data / "voc2012_class_counts/counts.csv"
    counts = np.loadtxt(table, delimiter=",", skiprows=1, usecols=range(1, 22))
    assert (gain_over_random(counts, split(counts, 10)) > 30).all()


def test_anneal_gives_a_tiny_class_its_due():
    rng = np.random.default_rng(0)
    counts = np.column_stack([rng.integers(10**5, 10**6, (80, 3)), np.zeros(80)])
    counts[:20, 3] = 7
    assert measures.fold_totals(counts, split(counts, 4))[:, 3].tolist() == [35] * 4


def test_anneal_shares_out_classes_that_cannot_be_divided(short_searches):
    """Sixty classes of one sample each must not all gather in a few large folds."""
    rng = np.random.default_rng(0)
    counts = np.hstack([rng.integers(0, 4, (120, 3)), np.eye(120)[:, :60] * rng.integers(1, 9, 60)])
    totals = measures.fold_totals(counts, split(counts, 5))
    for part in (totals, totals[:, 3:]):
        assert np.abs(part.sum(1) / part.sum(1).mean() - 1).max() < 0.1


def test_anneal_evens_out_the_objects_of_a_single_class():
    objects = np.arange(24)[:, None]
    assert measures.fold_totals(objects, split(objects, 4)).ravel().tolist() == [69] * 4


def test_counts_prefers_even_totals_to_exact_shares():
    objects = [[1, 1], [1, 1], [5, 4], [4, 5]]
    for objective, totals in (("shares", [[2, 2], [9, 9]]), ("counts", [[5, 6], [6, 5]])):
        folds = split(objects, 2, objective=objective)
        assert sorted(measures.fold_totals(objects, folds).tolist()) == totals


def test_similarity_gives_each_fold_every_kind_of_sample():
    """Two of the middle kind have the shares of one of each other kind."""
    kinds = np.repeat([0, 1, 2], 12)
    counts = np.array([[10, 90], [50, 50], [90, 10]])[kinds]
    folds = split(counts, 4, objective="similarity")
    assert (measures.fold_totals(np.eye(3)[kinds], folds) == 3).all()


@pytest.mark.parametrize("seed", range(12))
def test_anneal_covers_as_many_classes_as_any_split_can(seed):
    counts = (np.random.default_rng(seed).random((8, 12)) < 0.4) * plain.skewed_counts(8, 1, seed)
    every = {
        f for f in itertools.product(range(3), repeat=8) if np.ptp(np.bincount(f, None, 3)) < 2
    }
    best = measures.coverage(np.eye(3)[np.array(list(every))].transpose(0, 2, 1) @ counts).max()
    assert measures.coverage(measures.fold_totals(counts, split(counts, 3))) == pytest.approx(best)


def test_anneal_finds_a_planted_cover_in_a_large_table(short_searches):
    rng = np.random.default_rng(0)
    counts = np.zeros((2500, 60))
    counts[:, 0] = 1000
    for label in range(1, 60):
        counts[10 * rng.integers(250, size=10) + np.arange(10), label] = rng.integers(1, 99, 10)
    assert measures.coverage(measures.fold_totals(counts, split(counts, 10))) == 1


@pytest.mark.parametrize("seed", range(6))
def test_groups_do_not_lose_a_class(seed):
    folds = split([1, 1, 0, 0, 2, 2], 2, groups=list("abbccd"), seed=seed)
    assert (folds == folds[0]).tolist() == [True, False, False, True, True, False]


def test_multi_label_indicators_are_accepted():
    folds = split([[1, 1], [0, 1], [1, 0]], 2)
    assert folds[0] != folds[1] == folds[2]


def test_uneven_groups_stay_near_their_sizes_and_gain_balance():
    groups = np.repeat(np.arange(60), np.random.default_rng(0).integers(1, 12, 60))
    counts = plain.skewed_counts(len(groups), 4, spread=0.5)
    folds = split(counts, 5, groups=groups)
    assert np.abs(np.bincount(folds) / (len(groups) / 5) - 1).max() <= 0.05
    assert (gain_over_random(counts, folds) > 5).all()


def test_an_extension_moves_nothing_and_mends_the_balance():
    counts = plain.skewed_counts(120, 4, spread=0.5)
    old = split(counts[:42], 4, method="random")
    folds = split(counts, 4, pins=old)
    assert (folds[:42] == old).all() and np.bincount(folds).tolist() == [30] * 4
    assert (gain_over_random(counts, folds) > 10).all()


def test_a_single_new_sample_joins_the_fold_that_needs_it():
    counts = [[9, 1], [5, 5], [5, 5], [1, 9]]
    assert split(counts, 3, pins=[2, 0, 1]).tolist() == [2, 0, 1, 2]


def test_masks_are_counted_without_their_void():
    rng = np.random.default_rng(0)
    masks = [rng.choice([0, 3, 7, 255], (4, 3 + index)) for index in range(9)]
    counts = [[(mask == label).sum() for label in (0, 3, 7)] for mask in masks]
    assert (split(masks, 3, ignore=255) == split(counts, 3)).all()
    stack = np.stack([mask[:, :3] for mask in masks])
    assert (split(stack, 3) == split(iter(stack), 3)).all()


def test_ips_places_the_rarest_class_first_and_lets_sizes_drift():
    # Class 1's quota is 6 a fold: 6 fills one fold, so 3, 2 and 1 all go to the other.
    counts = [[10, 6], [10, 3], [10, 2], [10, 1], [40, 0], [1, 0]]
    folds = split(counts, 2, method="ips")
    assert (folds == folds[0]).tolist() == [True, False, False, False, True, False]


@given(st.lists(st.integers(0, 3), min_size=4, max_size=30))
def test_wdes_repairs_as_published(folds):
    targets = np.bincount(np.arange(len(folds)) % 4)
    repaired = np.array(folds)
    _wdes.repair(repaired, targets)
    plain.repair(folds, targets.tolist())
    assert repaired.tolist() == folds


def test_each_wdes_objective_wins_on_its_own_measure():
    counts = plain.skewed_counts(90, 5)
    by_counts, by_lwd = (split(counts, 3, method="wdes", objective=o) for o in (None, "lwd"))
    assert plain.count_distance(counts, by_counts, 3) < plain.count_distance(counts, by_lwd, 3)
    assert distances(counts, by_lwd)[1] < distances(counts, by_counts)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 7}, "cannot be filled from 6 samples"),
        ({"folds": 3, "groups": list("aaabbb")}, "cannot be filled from 2 groups"),
        ({"folds": 1}, "greater than or equal to 2"),
        ({"fractions": (0.7, 0.2)}, "sum to 0.9"),
        ({"fractions": (1.2, -0.2)}, "each above 0"),
        ({"fractions": (0.5, float("nan"))}, "each above 0"),
        ({"folds": 2, "fractions": (0.5, 0.5)}, "not both"),
        ({"method": "best"}, "'anneal', 'wdes', 'ips' or 'random'"),
        ({"objective": "lwd"}, "shares or counts or similarity"),
        ({"groups": list("ab")}, "2 entries for 6 samples"),
        ({"folds": 2, "pins": {0: 2}}, "folds from 0 to 1"),
        ({"folds": 2, "pins": [0] * 6}, "too few free samples"),
        ({"folds": 2, "groups": list("aabbcc"), "pins": [0, 1]}, "group a: has samples pinned"),
        ({"data": [[1, -1], [2, 2]]}, "negative"),
        ({"data": [[1, 2], [3]]}, "not a table"),
        ({"data": []}, "has the shape (0,)"),
        ({"data": np.full((6, 2, 2), 0.5)}, "holds fractions"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        split(**{"data": np.ones((6, 2)), **options})
