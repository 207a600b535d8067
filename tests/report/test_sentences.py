"""Each sentence must say what was done, and compare only what is comparable."""

import re

import numpy as np
import pytest

import ioulab
from ioulab.report.findings import Findings
from ioulab.splits.hints import suggested_groups

QUICK = {"uncertainty": {"resamples": 0}}
TRUTH, GUESS = np.array([[0, 0, 1, 1]]), np.array([[0, 1, 1, 1]])


def said(results):
    return " ".join(results.document["warnings"])


def ends_of_range(results):
    return re.findall(r"\d \(([\w.-]+)\)", Findings(results.document).spread_sentence())


@pytest.fixture
def boxes(tmp_path):
    """YOLO files for two images of three objects. The second image has no prediction."""
    lines = [f"0 {x} 0.5 0.2 0.2" for x in (0.2, 0.5, 0.8)]
    found = [f"0 {x + 0.02} 0.5 0.2 0.2 {x}" for x in (0.2, 0.5, 0.8)]
    for name, own in {"truth/a": lines, "truth/b": lines, "model/a": found}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.txt").write_text("\n".join(own))
    return tmp_path / "truth", tmp_path / "model"


@pytest.mark.parametrize(
    ("missing", "fate", "recall"),
    [("error", "scored as having no detections", 0.5), ("skip", "left out", 1)],
)
def test_the_methods_say_what_became_of_images_without_a_file(boxes, missing, fate, recall):
    settings = {"task": "boxes", "detection": {"box_format": "yolo"}, **QUICK}
    results = ioulab.evaluate(*boxes, missing=missing, **settings)
    assert results.scores["model"]["coco-ap50"] == pytest.approx(recall, abs=0.01)
    assert f"Samples without a prediction (1) were {fate}." in results.methods
    assert f"model: no prediction for 1 sample ({fate})." in results.warnings
    # Neither recall, nor AP at one threshold, nor AP by another overlap.
    ends = ends_of_range(results)
    assert len(ends) == 2
    assert set(ends) <= {"coco-ap", *(f"ultralytics-{v}-ap" for v in ("8.3", "8.4.37", "8.4"))}


def test_conventions_that_forgive_missing_predictions_are_named():
    truths = {"a": TRUTH, "b": TRUTH}
    empty, skip = (
        ioulab.evaluate(truths, {"m": {"a": GUESS}}, classes=2, missing=missing, **QUICK)
        for missing in ("empty", "skip")
    )
    scores = empty.scores["m"]
    forgiving = [
        name for name, value in scores.items() if value and value == skip.scores["m"][name]
    ]
    assert empty.document["models"]["m"]["missing_skipped_by"] == ["keras", "ultralytics"]
    assert scores["keras"] == pytest.approx(skip.scores["m"]["keras"])
    assert set(forgiving) <= {"keras", "ultralytics"}
    assert "no penalty under keras, ultralytics" in said(empty)
    assert "were scored as empty. Under keras and ultralytics that amounts" in empty.methods
    assert not {"keras", "ultralytics"} & set(ends_of_range(empty))
    assert "penalty" not in said(skip)
    assert "were left out." in skip.methods


def test_a_range_of_iou_holds_no_dice():
    own = {"soft": {"measure": "dice"}}
    results = ioulab.evaluate(
        {"a": TRUTH}, {"m": {"a": GUESS}}, classes=2, conventions=own, **QUICK
    )
    assert results.scores["m"]["soft"] == max(filter(None, results.scores["m"].values()))
    assert len(ends_of_range(results)) == 2
    assert "soft" not in ends_of_range(results)


@pytest.mark.parametrize(("holders", "lacking"), [("a", ["rare"]), ("ac", [])])
def test_a_mean_over_folds_of_different_classes_has_a_note(tmp_path, holders, lacking):
    (tmp_path / "folds.csv").write_text("id,fold\na,0\nb,0\nc,1\nd,1\n")
    truths = {name: np.array([[0, 1, 1, 2 * (name in holders)]]) for name in "abcd"}
    results = ioulab.evaluate(
        truths,
        {"m": dict.fromkeys("abcd", GUESS)},
        classes=["sky", "road", "rare"],
        splits={"two": {"file": str(tmp_path / "folds.csv")}},
        **QUICK,
    )
    assert results.document["models"]["m"]["folds"]["two"]["classes_lacking"] == lacking
    for text in (said(results), results.to_markdown(), results.to_latex()):
        assert ("may average different classes" in text) == bool(lacking)


@pytest.mark.parametrize("group", [None, "([^/_]+)_[^/]*$"])
def test_frames_that_are_resampled_as_independent_get_the_hint_of_split(group):
    frames = {f"clip{clip}_{frame}": TRUTH for clip in range(3) for frame in range(4)}
    results = ioulab.evaluate(
        frames, {"m": frames}, classes=2, group=group, uncertainty={"resamples": 10}
    )
    assert ("declare the group '([^/_]+)_[^/]*$'" in said(results)) == (group is None)
    assert results.document["models"]["m"]["resampled"]["count"] == (3 if group else 12)


def test_groups_are_found_among_many_ids_and_not_imagined():
    assert suggested_groups([f"v{n // 9000}_{n}" for n in range(20_000)])[1] == ["v0", "v1", "v2"]
    assert suggested_groups([f"v{n // 3}_{n}" for n in range(20_000)])
    for name in ("image_{}", "2007_{}", "{}_leftImg8bit", "{}"):
        assert suggested_groups([name.format(n) for n in range(20_000)]) is None


def test_a_wholly_void_truth_has_no_headline_score():
    results = ioulab.evaluate({"a": TRUTH * 0 + 255}, {"m": {"a": GUESS}}, classes=2, ignore=255)
    assert results.scores["m"]["keras"] == 0  # as that tool has it
    assert results.scores["m"][results.document["headline"]] is None
    assert Findings(results.document).verdicts() == []
    assert results.methods == ""
    for page in (results.to_html(), results._repr_html_()):
        assert "There is no score" in page
