"""Rankings, Holm's correction, forfeited cases and the table of cases."""

import csv

import numpy as np
import pytest
from scipy import stats

import ioulab
from ioulab.conventions.standings import rank_across
from ioulab.errors import InputError
from tests.counting.label_maps import blocky
from tests.support import write_masks

QUICK = {"uncertainty": {"resamples": 0}}


def rows_of(hits):
    """For each sample a row of 100 true pixels, of which so many are predicted."""
    return {
        f"{i:02}": (np.arange(120)[None] < count).astype(np.uint8) for i, count in enumerate(hits)
    }


def challenge_of(hits_by_model, **settings):
    models = {model: rows_of(hits) for model, hits in hits_by_model.items()}
    truth = rows_of([100] * max(map(len, models.values())))
    settings = {"binary": True, "headline": "foreground-per-image", **settings}
    return ioulab.evaluate(truth, models, **settings).document


def column(standings, key):
    return {model: standing[key] for model, standing in standings.items()}


def test_the_two_schemes_can_crown_different_models():
    hits = {"steady": [80] * 10, "erratic": [82] * 8 + [10] * 2, "poor": [50] * 10}
    challenge = challenge_of(hits, ranking={"scheme": "rank-then-aggregate"})["challenge"]
    by_mean, by_case = challenge["standings"].values()
    assert column(by_mean, "rank") == {"steady": 1, "erratic": 2, "poor": 3}
    ranks = stats.rankdata(-np.array(list(hits.values())), "min", axis=0).mean(axis=1)
    assert column(by_case, "mean_rank") == pytest.approx(dict(zip(hits, ranks, strict=True)))
    assert list(by_case) == ["erratic", "steady", "poor"]
    # The erratic model has the best mean only in resamples without either of its bad cases.
    assert by_mean["erratic"]["distribution"][0] == pytest.approx(0.8**10, abs=0.03)
    assert by_case["erratic"]["distribution"][0] == pytest.approx(
        stats.binom.cdf(3, 10, 0.2), abs=0.04
    )
    assert all(sum(own["distribution"]) == pytest.approx(1) for own in by_case.values())
    assert sum(count for count, *_ in challenge["resampled"]) == 1000


def test_several_scores_are_ranked_each_in_its_own_direction():
    hits = {"short": [90] * 6, "long": [111] * 6, "twin": [90] * 6, "bad": [20] * 6}
    document = challenge_of(
        hits, surface=True, ranking=["foreground-per-image", "hausdorff"], **QUICK
    )
    for standings in document["challenge"]["standings"].values():
        assert column(standings, "rank") == {"short": 1, "twin": 1, "long": 3, "bad": 4}
        assert standings["long"]["by_score"] == {"foreground-per-image": 1, "hausdorff": 3}
        assert standings["long"]["distribution"] is None


def test_in_a_case_a_rightly_empty_model_comes_first_and_an_absent_one_last():
    truth = rows_of([100, 0])
    models = {"right": rows_of([90, 0]), "false": rows_of([90, 5]), "absent": rows_of([90])}
    settings = {"binary": True, "surface": True, "missing": "skip", "ranking": "hd95", **QUICK}
    standings = ioulab.evaluate(truth, models, **settings).document["challenge"]["standings"]
    assert column(standings["rank-then-aggregate"], "mean_rank") == {
        "right": 1,
        "false": 1.5,
        "absent": 2,
    }


def test_a_scheme_that_cannot_be_followed_is_warned_of():
    ranking = {"scores": "davis-decay", "scheme": "rank-then-aggregate"}
    document = challenge_of({"a": [90] * 6, "b": [80] * 6}, ranking=ranking, **QUICK)
    assert list(document["challenge"]["standings"]) == ["aggregate-then-rank"]
    assert any("not by rank-then-aggregate" in text for text in document["warnings"])


def test_ranks_across_datasets():
    first = challenge_of({"a": [90] * 8, "b": [80] * 8, "c": [70] * 8})["challenge"]
    second = challenge_of({"a": [60] * 7 + [0], "b": [55] * 8})["challenge"]
    standings = rank_across({"first": first, "second": second})
    assert column(standings, "mean_rank") == {"a": 1.5, "b": 1.5, "c": 3}
    assert standings["b"]["by_score"] == {"first": 2, "second": 1}
    # Wherever b wins the second dataset, it shares first place.
    wins = second["standings"]["aggregate-then-rank"]["b"]["distribution"][0]
    assert 0.5 < standings["b"]["distribution"][0] == wins < 0.8


def test_p_values_are_the_paired_t_tests_and_holm_corrects_them():
    random = np.random.default_rng(3)
    hits = {f"m{m}": np.rint(random.normal(70 + m, 4, 40)).astype(int) for m in range(6)}
    pairs = challenge_of(hits, uncertainty={"resamples": 4000})["comparisons"]
    for pair in pairs:
        expected = stats.ttest_rel(hits[pair["first"]], hits[pair["second"]]).pvalue
        assert np.log(pair["p_value"]) == pytest.approx(np.log(expected), rel=0.08, abs=0.02)
    ordered = sorted(pairs, key=lambda pair: pair["p_value"])
    stepped = [(15 - at) * pair["p_value"] for at, pair in enumerate(ordered)]
    expected = np.minimum(np.maximum.accumulate(stepped), 1)
    assert [pair["holm_p_value"] for pair in ordered] == pytest.approx(expected)
    found = [sum(pair[key] for pair in pairs) for key in ("holm_significant", "significant")]
    assert 0 < found[0] < found[1]


def test_a_distance_as_headline_orders_and_compares_by_its_other_definitions():
    document = challenge_of(
        {"far": [60, 70] * 4, "near": [95, 90] * 4}, surface=True, headline="hd95"
    )
    assert document["rankings"]["order"] == ["near", "far"]
    assert document["rankings"]["compared"] == ["hd95", "monai-hd95", "medpy-hd95", "deepmind-hd95"]
    assert document["rankings"]["flipped"] == []
    [pair], far = document["comparisons"], document["models"]["far"]
    assert (pair["difference"] < 0, pair["significant"]) == (True, True)
    low, high = far["intervals"]["hd95"]
    assert 1 < low < far["metrics"]["hd95"] < high
    assert far["class_intervals"]["hd95"] == [None, [low, high]]
    assert (far["worst_by"], far["worst"][0]["id"]) == ("hd95", "00")


@pytest.mark.parametrize("seed", range(3))
def test_withholding_a_case_never_improves_a_score(seed):
    random = np.random.default_rng(seed)
    values = [[0], [0, 1], [0, 0, 1, 2], [0, 2, 255], [0], [0, 1, 2]]
    truth = {f"v/{i}": blocky(random, (12, 14), own) for i, own in enumerate(values)}
    whole = {name: blocky(random, (12, 14), [0, 1, 2][: random.integers(1, 4)]) for name in truth}
    models = {"whole": whole} | {
        name: {k: v for k, v in whole.items() if k != name} for name in truth
    }
    measures = {"surface": True, "lesions": "met", "boundary": 1, "objects": True, "spacing": 2}
    settings = {"classes": 3, "ignore": 255, "regions": {"both": [1, 2]}, **measures, **QUICK}
    document = ioulab.evaluate(truth, models, missing="worst", **settings).document
    figures = {model: own["scores"] | own["metrics"] for model, own in document["models"].items()}
    improved = {
        name
        for name, before in figures.pop("whole").items()
        for after in (own[name] for own in figures.values())
        if None not in (before, after)
        and (after - before) * (1 if document["descriptions"][name]["higher_is_better"] else -1)
        > 1e-9
    }
    # Decay is a difference of two scores, and false lesions have no greatest number.
    assert improved <= {"davis-decay", "davis-f-decay", "false-lesions", "lesion-f1"}


def test_one_bad_file_stops_no_team(tmp_path):
    masks = rows_of([100, 100, 100, 0, 100])
    truth, good, careless = (
        write_masks(tmp_path / n, masks) for n in ("truth", "good", "careless")
    )
    (careless / "00.png").write_bytes(b"not a picture")
    write_masks(careless, {"01": masks["01"][:, :50], "02": 7 * masks["02"]})
    (careless / "03.png").unlink()
    settings = {"classes": 2, "surface": True, "out": tmp_path / "out", **QUICK}
    with pytest.raises(InputError):
        ioulab.evaluate(truth, [good, careless], missing="empty", **settings)

    document = ioulab.evaluate(truth, [good, careless], missing="worst", **settings).document
    model = document["models"]["careless"]
    assert (model["missing"], model["missing_as"]) == (4, "the worst")
    # The absent file's truth is empty, so an empty prediction would have scored 1 there.
    assert model["metrics"]["dice-empty-1"] == model["metrics"]["nsd"] == pytest.approx(0.2)
    assert document["models"]["good"]["metrics"]["dice-empty-1"] == 1
    invalid = [text for text in document["warnings"] if "is invalid" in text]
    assert [text.split(".png")[0][-2:] for text in invalid] == ["00", "01", "02"]
    assert "undeclared label values: 7" in invalid[2]


def test_the_table_of_cases(tmp_path):
    truth, prediction = (
        {"=a": [[0, 1, 1, 2]], "b": [[0, 0, 0, 0]]},
        {"=a": [[0, 1, 2, 2]], "b": [[0, 0, 0, 1]]},
    )
    settings = {"classes": ["none", "x", "y"], "regions": {"any": [1, 2]}, "out": tmp_path, **QUICK}
    ioulab.evaluate(truth, prediction, **settings)
    with (tmp_path / "cases.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:7] == [
        "model",
        "id",
        "kind",
        "class",
        "truth_pixels",
        "predicted_pixels",
        "shared_pixels",
    ]
    assert [row[1:] for row in rows if row[3] != "none"] == [
        ["'=a", "class", "x", "2", "1", "1", "0.5", str(2 / 3)],
        ["'=a", "class", "y", "1", "2", "1", "0.5", str(2 / 3)],
        ["'=a", "region", "any", "3", "3", "3", "1.0", "1.0"],
        ["b", "class", "x", "0", "1", "0", "0.0", "0.0"],
        ["b", "class", "y", "0", "0", "0", "", ""],
        ["b", "region", "any", "0", "1", "0", "0.0", "0.0"],
    ]
    ioulab.evaluate(truth, prediction, cases=False, **settings)
    assert not (tmp_path / "cases.csv").exists()


def test_a_custom_convention_keeps_a_name_that_has_become_built_in():
    conventions = {"dice-per-case": {"base": "dataset"}, "hd95": {"base": "micro"}}
    results = ioulab.evaluate(
        rows_of([100]), rows_of([50]), binary=True, surface=True, conventions=conventions
    )
    scores = results.scores["prediction"]
    assert (scores["dice-per-case"], scores["hd95"]) == (scores["dataset"], scores["micro"])
