"""IoU against the threshold of a score map."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score, precision_score

import ioulab
from ioulab.tasks.label_maps import thresholds
from tests.support import write_masks

SETTINGS = {"classes": 2, "ignore": 255, "uncertainty": {"resamples": 0}}
SCALES = {
    "probabilities": (lambda p: p.astype(np.float32).round(2), 0.5, (0, 1)),
    "half precision": (lambda p: p.astype(np.float16), 0.3, (0, 1)),
    "bytes": (lambda p: (255 * p).astype(np.uint8), 127.5, (0, 255)),
    "words": (lambda p: (65535 * p).astype(np.uint16), 30000, (0, 65536)),
    "logits": (lambda p: np.log(p / (1 - p)), 0, (-10, 10)),
    "bytes above 0": (lambda p: (255 * p).astype(np.uint8), 0, (0, 255)),
}


def scene(samples=3):
    """Truths with some void, and probabilities that are on the low side."""
    random = np.random.default_rng(0)
    truths = random.choice([0, 1, 255], (samples, 20, 30), p=(0.6, 0.3, 0.1)).astype(np.uint8)
    return truths, (0.35 * (truths == 1) + random.uniform(0.01, 0.45, truths.shape))


def curve_of(truth, scores, threshold, **settings):
    options = {"prediction_options": {"threshold": threshold}, **SETTINGS, **settings}
    results = ioulab.evaluate(truth, {"m": scores}, **options)
    return results.document["models"]["m"]["details"].get("threshold_curve"), results


@pytest.mark.parametrize("scale", SCALES)
def test_the_curve_is_what_each_threshold_would_score(scale):
    convert, declared, ends = SCALES[scale]
    truths, scores = scene()
    curve, results = curve_of(truths, convert(scores), declared)
    true, values = truths[truths != 255], convert(scores)[truths != 255]
    assert (curve["thresholds"][0], curve["thresholds"][-1]) == ends
    for at in range(0, len(curve["thresholds"]), 15):
        kept = values > curve["thresholds"][at]
        assert curve["iou"][at] == pytest.approx(jaccard_score(true, kept))
        assert (curve["precision"][at] or 0) == pytest.approx(
            precision_score(true, kept, zero_division=0)
        )
    at = curve["thresholds"].index(declared)
    assert curve["iou"][at] == pytest.approx(results.scores["m"]["foreground-dataset"], abs=1e-15)
    assert curve["mean_iou"][at] == pytest.approx(results.scores["m"]["dataset"], abs=1e-15)
    again = curve_of(truths, convert(scores), curve["best"]["threshold"])[1]
    assert again.scores["m"]["foreground-dataset"] == pytest.approx(max(curve["iou"]), abs=1e-15)


@pytest.mark.parametrize(
    "settings",
    [
        {"missing": "empty"},
        {"missing": "skip"},
        {"resize": "nearest"},
        {"prediction_map": {0: 1, 1: 0}},
    ],
)
def test_it_follows_the_other_settings(settings):
    truths, scores = (dict(zip("abc", side, strict=True)) for side in scene())
    if "missing" in settings:
        del scores["b"]
    if "resize" in settings:
        scores["a"] = scores["a"][::2, ::3]
    curve, results = curve_of(truths, scores, 0.4, **settings)
    at = curve["thresholds"].index(0.4)
    scored = [results.scores["m"][name] for name in ("foreground-dataset", "dataset")]
    assert [curve["iou"][at], curve["mean_iou"][at]] == pytest.approx(scored)


def test_masks_that_are_already_decided_have_no_curve():
    truths, scores = scene()
    assert curve_of(truths, (scores > 0.4) * np.uint8(255), 127)[0] is None


def test_a_file_is_read_for_the_curve_once_and_the_best_is_marked(tmp_path, monkeypatch):
    truths, scores = scene()
    maps = (255 * scores).astype(np.uint8)
    sides = [
        write_masks(
            tmp_path / side, {f"{name}{suffix}": m for name, m in zip("abc", masks, strict=True)}
        )
        for side, suffix, masks in (("truth", "", truths), ("scores", "_prob", maps))
    ]
    opened, open_sample = [], thresholds.open_sample
    monkeypatch.setattr(
        thresholds, "open_sample", lambda *a: opened.append(a[2]) or open_sample(*a)
    )
    first = curve_of(*sides, 127, out=tmp_path / "out")[0]
    assert curve_of(*sides, 127, out=tmp_path / "out")[0] == first == curve_of(truths, maps, 127)[0]
    Image.fromarray(maps[1] // 2).save(tmp_path / "scores/b_prob.png")
    changed = curve_of(*sides, 127, out=tmp_path / "out")[0]
    assert [name[-10:] for name in opened if "_prob" in name] == [f"{n}_prob.png" for n in "abcb"]
    assert changed["iou"] != first["iou"]
    best = changed["best"]["threshold"]
    assert f"best, chosen on this data: {best:g}" in (tmp_path / "out/report.html").read_text()
    rows = (tmp_path / "out/thresholds.csv").read_text().splitlines()
    assert [row.split(",")[1] for row in rows if row.endswith("True")] == [str(best)]
