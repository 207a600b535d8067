"""Real masks against figures that another program computed."""

import pytest

import ioulab


def test_camvid_under_mmseg(data):
    predictions = data / "camvid_unet_predictions" / "derived_11class" / "pred"
    results = ioulab.evaluate(data / "camvid", predictions, classes=11, ignore=11, missing="skip")
    model = results.document["models"]["pred"]
    assert model["scores"]["mmseg"] == pytest.approx(0.742337, abs=5e-7)
    assert model["metrics"]["pixel-accuracy"] == pytest.approx(0.932989, abs=5e-7)
    assert (model["samples"], model["missing"]) == (232, 469)
