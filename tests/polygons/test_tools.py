"""Each preset against what its own program gave for the same random scenes.

recorded.json has, by seed, the output of DOTA_devkit 9938855 (`voc_eval` with 11 points), of
TIoU-metric 1da1363 (its script for curved text, ported to Python 3), of Solaris 5315390
(`eval_iou_spacenet_csv`) and of hotcoco 1.3.0.
"""

import json
from collections import Counter
from pathlib import Path

import pytest

from tests.detection.scenes import TWELVE, Outcome
from tests.polygons import scenes

RECORDED = json.loads(Path(__file__).with_name("recorded.json").read_text())
pytestmark = pytest.mark.parametrize("seed", range(2))


def test_dota_devkit(tmp_path, seed):
    ours = Outcome(*scenes.dota(tmp_path, seed), "polygons")
    assert ours.document["headline"] == "dota-ap"
    assert ours.per_class("dota-ap") == pytest.approx(RECORDED["dota"][seed], abs=1e-12)


def test_icdar_siou_and_tiou(tmp_path, seed):
    ours, expected = Outcome(*scenes.scene_text(tmp_path, seed), "polygons"), RECORDED["scene_text"]
    # The script rounds the corners to float32.
    assert {name: ours[name] for name in expected[seed]} == pytest.approx(expected[seed], abs=1e-6)


def test_solaris(tmp_path, seed):
    expected, out = RECORDED["spacenet"][seed], tmp_path / "out"
    ours = Outcome(*scenes.spacenet(tmp_path, seed), "polygons", errors=True, out=out)
    hits, false, missed = (expected[name] for name in ("TruePos", "FalsePos", "FalseNeg"))
    assert ours["spacenet-f1"] == pytest.approx(2 * hits / (2 * hits + false + missed))
    assert ours["spacenet-precision"] == pytest.approx(hits / (hits + false))
    truths = scenes.object_rows(out, "truth")
    assert Counter(row["outcome"] for row in truths)["missed"] == missed
    truths.sort(key=lambda row: int(row["id"].rpartition("img")[2]))
    assert [float(row["best_overlap"]) for row in truths] == pytest.approx(expected["ious"])


def test_hotcoco(tmp_path, seed):
    ours = Outcome(*scenes.rotated_boxes(tmp_path, seed), "polygons")
    expected = RECORDED["rotated_boxes"][seed]
    assert [ours[name] for name in TWELVE] == pytest.approx(expected, abs=1e-12)
