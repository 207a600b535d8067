import numpy as np
import pytest
from scipy import stats

from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.uncertainty import Bootstrap, shared_bootstrap
from ioulab.scales import FRACTION, Scale
from tests.report.ratios import RatioScorer, roster_of, summarised


def interval_of(scorer, **options):
    return summarised({"a": scorer}, **options)["models"]["a"]["intervals"].get("mean")


def difference_of(first, second, groups=None, among=None, **settings):
    roster = roster_of([first], groups, groups_declared=True)
    bootstrap = shared_bootstrap(first, second, roster, Uncertainty(**settings), among)
    return bootstrap and bootstrap.compare(first, second).get("mean")


def bootstrap_of(samples, **settings):
    roster, scales = (
        roster_of([RatioScorer(np.ones(samples))]),
        dict.fromkeys(["a", "b", "ap"], FRACTION),
    )
    return Bootstrap(roster, np.ones(samples, bool), Uncertainty(**settings), scales)


def in_groups(samples, count):
    return {f"s{index}": f"g{index % count}" for index in range(samples)}


@pytest.mark.parametrize(("samples", "level"), [(15, 0.95), (40, 0.8), (400, 0.95)])
def test_the_interval_of_a_mean_is_students(samples, level):
    values = 0.5 + 0.1 * stats.norm.ppf((np.arange(samples) + 0.5) / samples)
    expected = stats.t.interval(level, samples - 1, values.mean(), stats.sem(values))
    settings = Uncertainty(resamples=20_000, level=level)
    found = interval_of(RatioScorer(values), uncertainty=settings)
    assert found == pytest.approx(expected, abs=0.015 * np.ptp(expected))


def test_intervals_cover_the_truth_though_frames_of_a_video_are_alike():
    generator, groups = np.random.default_rng(0), in_groups(120, 12)
    covered = {"videos": 0, "frames": 0}
    for _ in range(200):
        values = np.tile(generator.normal(0.5, 0.1, 12), 10) + generator.normal(0, 0.01, 120)
        for unit, given in (("videos", groups), ("frames", {})):
            settings = Uncertainty(resamples=300)
            low, high = interval_of(RatioScorer(values), groups=given, uncertainty=settings)
            covered[unit] += low <= 0.5 <= high
    assert 180 <= covered["videos"] <= 198
    assert covered["frames"] < 120


@pytest.mark.parametrize(
    ("count", "declared", "resampled", "warning"),
    [
        (1, True, {"unit": "samples", "count": 60}, None),
        (2, True, {"unit": "groups", "count": 2}, "only 2 groups"),
        (4, False, {"unit": "samples", "count": 60}, "4 folders as independent"),
        (5, False, {"unit": "groups", "count": 5}, "only 5 groups"),
        (20, False, {"unit": "groups", "count": 20}, None),
        (60, True, {"unit": "samples", "count": 60}, None),
    ],
)
def test_what_is_resampled_is_recorded(count, declared, resampled, warning):
    scorers = {"a": RatioScorer(np.linspace(0, 1, 60))}
    document = summarised(scorers, groups=in_groups(60, count), groups_declared=declared)
    assert document["models"]["a"]["resampled"] == resampled
    assert [warning in text for text in document["warnings"]] == ([True] if warning else [])


def test_an_interval_depends_on_the_seed_and_on_nothing_incidental():
    values, ids = np.random.default_rng(1).random(50), [f"s{index}" for index in range(50)]
    expected = interval_of(RatioScorer(values))
    assert interval_of(RatioScorer(values), uncertainty=Uncertainty(seed=1)) != expected
    same = pytest.approx(expected, abs=1e-12)
    assert interval_of(RatioScorer(values[::-1], ids=ids[::-1])) == same
    with_rival = summarised({"b": RatioScorer(np.ones(70)), "a": RatioScorer(values)})
    assert with_rival["models"]["a"]["intervals"]["mean"] == same


def test_there_is_no_interval_where_there_is_nothing_to_resample():
    assert interval_of(RatioScorer([0.5])) is None
    assert interval_of(RatioScorer([0.5, 0.7]), uncertainty=Uncertainty(resamples=0)) is None


def test_a_score_that_most_resamples_leave_undefined_has_no_interval():
    bootstrap = bootstrap_of(100)
    draws = np.linspace(0, 1, 1000)
    intervals = bootstrap.intervals(
        {"a": 0.2, "b": 0.3},
        {name: np.where(draws < share, draws, np.nan) for name, share in [("a", 0.4), ("b", 0.6)]},
    )
    assert intervals == {"b": pytest.approx((0.014, 0.586), abs=0.002)}


@pytest.mark.parametrize(
    ("score", "expected"),
    [(0.5, (0.4, 0.6)), (0.45, (0.3, 0.55)), (0.2, (0, 0.3)), (0.8, (0.7, 1))],
)
def test_biased_resamples_move_the_interval_the_other_way_within_bounds(score, expected):
    bootstrap = bootstrap_of(1000, level=0.8)
    found = bootstrap.intervals({"ap": score}, {"ap": np.linspace(0.375, 0.625, 1001)})
    assert found["ap"] == pytest.approx(expected, abs=1e-3)


def test_pairing_finds_a_small_steady_gain_between_overlapping_intervals():
    generator = np.random.default_rng(2)
    worse = generator.uniform(0.1, 0.9, 100)
    better = worse + generator.normal(0.01, 0.01, 100)
    found = difference_of(RatioScorer(better), RatioScorer(worse), resamples=10_000)
    assert interval_of(RatioScorer(better))[0] < interval_of(RatioScorer(worse))[1]
    assert found.significant is True
    assert found.value == pytest.approx((better - worse).mean())
    expected = stats.ttest_rel(better, worse).confidence_interval()
    assert found.interval == pytest.approx(tuple(expected), abs=2e-4)


def test_equally_good_models_are_seldom_called_different():
    generator = np.random.default_rng(3)
    verdicts = [
        difference_of(*map(RatioScorer, generator.beta(5, 2, (2, 20))), resamples=300).significant
        for _ in range(300)
    ]
    assert 0.01 < np.mean(verdicts) < 0.08


def test_a_difference_uses_only_the_samples_that_both_models_cover():
    first = RatioScorer([0.0] * 10 + [0.6] * 10, ids=[f"s{index}" for index in range(20)])
    second = RatioScorer([0.5] * 10 + [1.0] * 5, ids=[f"s{index}" for index in range(10, 25)])
    found = difference_of(first, second)
    assert (found.samples, found.value) == (10, pytest.approx(0.1))
    assert found.interval == pytest.approx((0.1, 0.1))
    assert difference_of(first, second, among=["s0", "s10", "s11"]).samples == 2
    assert difference_of(first, RatioScorer([1], ids=["elsewhere"])) is None


@pytest.mark.parametrize(("count", "verdict"), [(2, None), (5, None), (6, True)])
def test_a_few_groups_that_agree_are_not_called_significant(count, verdict):
    better, worse = RatioScorer(np.full(30, 0.9)), RatioScorer(np.full(30, 0.1))
    assert difference_of(better, worse, in_groups(30, count)).significant is verdict


def test_a_model_does_not_differ_from_itself():
    scorer = RatioScorer(np.linspace(0, 1, 30))
    found = difference_of(scorer, scorer)
    assert (found.value, found.interval, found.significant) == (0, (0, 0), False)


def test_a_distance_is_ranked_and_bounded_by_its_own_scale():
    millimetres = Scale("mm", 0, np.inf, higher_is_better=False)
    near = np.linspace(2, 6, 40)
    models = {
        "far": RatioScorer(near + 3, scale=millimetres),
        "near": RatioScorer(near, scale=millimetres),
    }
    document = summarised(models)
    assert document["rankings"]["order"] == ["near", "far"]
    assert document["rankings"]["winners"]["mean"] == ["near"]
    (comparison,) = document["comparisons"]
    assert comparison["interval"] == pytest.approx([-3, -3])
    assert comparison["flips"] == []
    low, high = document["models"]["near"]["intervals"]["mean"]
    assert 3.5 < low < 4 < high < 4.5
    assert document["models"]["near"]["worst"][0] == {"id": "s39", "score": 6}
    described = document["descriptions"]["mean"]
    assert [described[key] for key in ("unit", "bounds", "higher_is_better")] == [
        "mm",
        [0, None],
        False,
    ]
