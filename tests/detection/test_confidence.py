"""Curves against confidence, and calibration, beside pycocotools' matches and scikit-learn."""

import contextlib
import io

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.calibration import calibration_curve

from tests.detection.scenes import muddled_scene, one_image, random_scene, result, score_coco


@pytest.fixture(scope="module", params=["distinct", "tied"])
def scored(request, tmp_path_factory):
    """ioulab's outcome, and pycocotools' evaluation of the same files."""
    folder = tmp_path_factory.mktemp("confidence")
    scene = muddled_scene(2) if request.param == "distinct" else random_scene(4, images=20)
    outcome = score_coco(folder, *scene, out=folder / "out")
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(folder / "truth.json")
        truth.dataset["info"] = {}
        evaluation = COCOeval(truth, truth.loadRes(str(folder / "results.json")), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
    return outcome, evaluation, folder / "out"


def judged(evaluation, level, categories):
    """The confidence of each detection that counts, whether it hits, and the number of truths."""
    every_size = evaluation.params.areaRng[0]
    images = [e for e in evaluation.evalImgs if e and e["aRng"] == every_size]
    images = [e for e in images if e["category_id"] in categories]
    scores = np.concatenate([e["dtScores"] for e in images])
    hits, ignored = (
        np.concatenate([e[k][level] for e in images]) for k in ("dtMatches", "dtIgnore")
    )
    truths = sum(int((e["gtIgnore"] == 0).sum()) for e in images)
    return scores[ignored == 0], hits[ignored == 0] > 0, truths


def assert_curve(curve, thresholds, candidates, scores, hits, truths):
    def counts(threshold):
        return int(hits[scores >= threshold].sum()), int((~hits[scores >= threshold]).sum())

    def f1(threshold):
        return 2 * counts(threshold)[0] / (sum(counts(threshold)) + truths)

    assert list(zip(curve["tp"], curve["fp"], strict=True)) == list(map(counts, thresholds))
    if not hits.any():
        assert curve["best"] is None
        return
    threshold = max(sorted(candidates, reverse=True), key=f1)
    best = curve["best"]
    assert (best["threshold"], best["f1"]) == pytest.approx((threshold, f1(threshold)))
    assert (best["tp"], best["fp"], best["tp"] + best["fn"]) == (*counts(threshold), truths)


def test_each_class_has_its_counts_at_every_confidence_and_its_best_threshold(scored):
    outcome, evaluation, _ = scored
    curves = outcome.details["confidence"]
    for category, curve in zip(evaluation.params.catIds, curves["classes"], strict=True):
        found = judged(evaluation, 0, [category])
        assert_curve(curve, curves["thresholds"], found[0], *found)


def test_there_are_curves_at_every_iou_threshold(scored):
    outcome, evaluation, out = scored
    curves, by_iou = outcome.details["confidence"], outcome.details["curves"]["by_threshold"]
    assert [curve["iou"] for curve in by_iou] == pytest.approx(evaluation.params.iouThrs)
    for level, curve in enumerate(curves["pooled"]):
        found = judged(evaluation, level, evaluation.params.catIds)
        assert_curve(curve, curves["thresholds"], np.arange(1001) / 1000, *found)
        precision = evaluation.eval["precision"][level, :, :, 0, -1]
        expected = precision[:, precision[0] >= 0].mean(1)
        assert by_iou[level]["mean"] == pytest.approx(expected, abs=5.1e-5)
    assert len((out / "confidence.csv").read_text().splitlines()) == 1 + (10 + 4) * 101


def test_calibration_is_that_of_scikit_learn(scored):
    outcome, evaluation, _ = scored
    scores, hits, _ = judged(evaluation, 0, evaluation.params.catIds)
    # scikit-learn's bins hold their upper edge, and ours their lower.
    precision, confidence = calibration_curve(hits, np.minimum(scores + 1e-12, 1), n_bins=10)
    bins = outcome.details["calibration"]
    sizes = [size for size in bins["detections"] if size]
    assert [p for p in bins["precision"] if p is not None] == pytest.approx(precision)
    assert sum(sizes) == len(scores)
    expected = np.average(np.abs(precision - confidence), weights=sizes)
    assert outcome.model["metrics"]["calibration-error"] == pytest.approx(expected)


def test_scores_that_are_no_probabilities_have_curves_but_no_calibration(tmp_path):
    found = [result(score=3.5), result([50, 50, 5, 5], -2.5)]
    outcome = score_coco(tmp_path, one_image([0, 0, 10, 10]), found, out=tmp_path / "out")
    curves = outcome.details["confidence"]
    assert (curves["thresholds"][0], curves["thresholds"][-1]) == (-3, 4)
    assert curves["classes"][0]["best"] == {
        "threshold": 3.5,
        "tp": 1,
        "fp": 0,
        "fn": 0,
        "precision": 1,
        "recall": 1,
        "f1": 1,
    }
    assert "calibration-error" not in outcome.model["metrics"]
    assert "chosen on this data" in (tmp_path / "out/report.html").read_text()


def test_an_excluded_class_takes_no_part(tmp_path):
    found = [result(score=0.8), result([50, 50, 5, 5], 0.9, category_id=2)]
    truth = one_image([0, 0, 10, 10], categories=(1, 2))
    outcome = score_coco(tmp_path, truth, found, exclude=["class 2"], errors=True)
    assert outcome.details["confidence"]["pooled"][0]["best"]["fp"] == 0
    assert outcome.model["metrics"]["calibration-error"] == pytest.approx(0.2)
    assert outcome.details["object_errors"]["background"] == [0, 0]
