import json

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, jaccard_score

from ioulab.config.uncertainty import Uncertainty
from ioulab.report.findings import Findings
from tests.report.ratios import RatioScorer, summarised
from tests.report.scenes import evaluated, label_space

# One large sample and nine small ones: pooling favours the model that gets the large one right.
UNIONS = [1000] + [10] * 9
RIVALS = {
    "steady": RatioScorer([500] + [9] * 9, UNIONS),
    "bold": RatioScorer([900] + [2] * 9, UNIONS),
    "poor": RatioScorer([100] + [1] * 9, UNIONS),
}


def test_conventions_and_metrics_are_apart_and_gaps_have_reasons():
    model = summarised({"a": RatioScorer([2, 3], [7, 6])})["models"]["a"]
    assert model["scores"] == {"pooled": 5 / 13, "mean": (2 / 7 + 3 / 6) / 2, "by-object": None}
    assert model["metrics"] == {"dice": 10 / 18}
    assert model["not_applicable"] == {"by-object": "it needs instance ids"}


def test_undefined_scores_are_null_in_strict_json():
    document = summarised({"empty": RatioScorer([0, 0], [0, 0]), "a": RatioScorer([1, 0])})
    assert json.loads(json.dumps(document, allow_nan=False)) == document
    empty = document["models"]["empty"]
    assert (empty["scores"]["pooled"], empty["intervals"], empty["worst"]) == (None, {}, [])
    assert (document["rankings"]["order"], document["comparisons"]) == (["a", "empty"], [])


def test_flips_and_winners():
    document = summarised(RIVALS)
    assert document["rankings"] == {
        "order": ["bold", "steady", "poor"],
        "compared": ["pooled", "mean", "by-object"],
        "winners": {"pooled": ["bold"], "mean": ["steady"]},
        "flipped": ["mean"],
    }
    flips = {(c["first"], c["second"]): c["significant_flips"] for c in document["comparisons"]}
    assert flips == {("bold", "steady"): ["mean"], ("bold", "poor"): [], ("steady", "poor"): []}
    sentence = "The ranking changes under 1 of 2 conventions, and first place can go to steady."
    assert Findings(document).stability_sentence() == sentence


def test_very_many_models_are_compared_in_linear_time_and_no_flip_is_lost():
    scorers = {f"m{index}": RatioScorer([990 - 10 * index, 5], [1000, 10]) for index in range(50)}
    scorers["m30"] = RatioScorer([690, 6], [1000, 10])
    document = summarised(scorers, uncertainty=Uncertainty(resamples=0))
    assert len(document["comparisons"]) == 49 + 48
    assert document["rankings"]["flipped"] == ["mean"]


def test_a_model_that_skips_the_hard_samples_is_not_said_to_lead():
    document = summarised(
        {"all": RatioScorer([0.9] * 10 + [0.1] * 10), "easy": RatioScorer([0.8] * 10)}
    )
    assert document["rankings"]["order"] == ["easy", "all"]
    assert "cover different samples" in document["warnings"][0]
    sentence = Findings(document).lead_sentence()
    assert sentence.startswith("easy trails all by 0.1000 on their 10 shared samples")


def test_winning_a_convention_that_cannot_score_the_best_model_is_no_upset():
    truths = {f"s{index}": np.array([[0, 0, 1, 1]]) for index in range(3)}
    models = {
        "abstains": dict.fromkeys(truths, np.array([[0, 0, 1, 255]])),
        "guesses": dict.fromkeys(truths, np.array([[1, 0, 1, 0]])),
    }
    document, _ = evaluated(truths, models, label_space(["a", "b"], ignore=255))
    assert document["rankings"]["winners"]["voc"] == ["guesses"]
    assert Findings(document).upsets == {}


def test_each_fold_and_slice_is_scored_as_scikit_learn_scores_it():
    generator = np.random.default_rng(0)
    truths, predictions = (
        {f"s{index}": generator.integers(3, size=(6, 6)) for index in range(25)} for _ in range(2)
    )
    fold_of = {f"s{index}": str(index % 12) for index in range(24)}  # s24 is in no fold
    document, _ = evaluated(
        truths,
        {"a": predictions},
        label_space(["x", "y", "z"]),
        folds={"mine": fold_of, "unrelated": {"other": "0"}},
        slices={"site": fold_of},
        groups=fold_of | {"s24": "12"},
    )
    model = document["models"]["a"]
    [(split, folds)] = model["folds"].items()
    assert (split, folds["names"], folds["samples"]) == ("mine", [*map(str, range(12))], [2] * 12)
    oracles = {
        "dataset": lambda *sides: jaccard_score(*sides, average="macro"),
        "dice": lambda *sides: f1_score(*sides, average="macro"),
        "pixel-accuracy": accuracy_score,
    }
    for name, oracle in oracles.items():
        expected = [
            oracle(
                *(np.ravel([side[f"s{k}"], side[f"s{k + 12}"]]) for side in (truths, predictions))
            )
            for k in range(12)
        ]
        assert folds["values"][name] == pytest.approx(expected)
        assert folds["mean"][name] == pytest.approx(np.mean(expected))
        assert folds["sd"][name] == pytest.approx(np.std(expected, ddof=1))
    assert model["slices"]["site"]["values"] == folds["values"]
    [(name, by_group)] = model["groups"]["values"].items()
    assert (name, by_group[:12]) == ("dataset", folds["values"]["dataset"])


def test_per_class_values_say_which_classes_entered_each_mean():
    document, _ = evaluated(
        {"s": np.array([[0, 0]])}, {"a": {"s": np.array([[0, 1]])}}, label_space(["x", "y", "z"])
    )
    per_class = document["models"]["a"]["per_class"]
    assert per_class["dataset"] == [0.5, 0, None]
    assert per_class["detectron2"] == [0.5, None, None]
    assert per_class["ade20k"] == [0.5, 0, 0]
    assert "3 classes, 2 of them in the mean" in Findings(document).methods()


def test_the_worst_samples_leave_out_the_undefined():
    model = summarised({"a": RatioScorer([3, 0, 1, 1], [4, 0, 4, 4])})["models"]["a"]
    worst = [(sample["id"], sample["score"]) for sample in model["worst"]]
    assert worst == [("s2", 0.25), ("s3", 0.25), ("s0", 0.75)]


def test_a_warning_names_its_models_unless_it_concerns_them_all():
    scorers = {
        "a": RatioScorer([1], warnings=["Shared.", "Own."]),
        "b": RatioScorer([1], warnings=["Shared."]),
    }
    assert summarised(scorers)["warnings"] == ["Shared.", "a: Own."]
