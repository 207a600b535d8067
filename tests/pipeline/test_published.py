"""Real masks against figures that others published or computed."""

import csv
import json

import pytest

import ioulab
from tests.support import evaluate_json

METHODS = ("osvos", "onavos", "siammask", "stm", "pdb")
COLUMNS = {
    "Jmean": "davis",
    "Jrecall": "davis-recall",
    "Jdecay": "davis-decay",
    "Fmean": "davis-f",
    "Frecall": "davis-f-recall",
    "Fdecay": "davis-f-decay",
}


def test_davis_leaderboard_and_every_frame(data, tmp_path):
    davis = data / "davis2016"
    methods = [davis / "pred" / method for method in METHODS]
    flags = ["--binary", "--surface", "--out", tmp_path]
    models = evaluate_json(davis / "gt", *methods, *flags)["models"]
    script = (data / "davis2016_f/global_eval_val_2016.txt").read_text()
    leaderboard = json.loads(script[script.index("{") : script.rindex("}") + 1])
    for method, model in models.items():
        figures = model["scores"] | model["metrics"]
        ours = {key: round(figures[name], 3) for key, name in COLUMNS.items()}
        assert ours == {key: float(leaderboard[method][key]) for key in COLUMNS}

    with (tmp_path / "samples.csv").open(newline="") as file:
        ours = {(row["model"], row["id"]): row for row in csv.DictReader(file)}
    compared = 0
    for method in METHODS:
        published = json.loads((davis / "published" / f"{method}_davis.json").read_text())
        for sequence in (davis / "gt").iterdir():
            for letter, name in (("J", "davis"), ("F", "davis-f")):
                for frame, score in enumerate(published[sequence.name][letter], 1):
                    own = float(ours[method, f"{sequence.name}/{frame:05}"][name])
                    assert own == pytest.approx(float(score), abs=0.0005 + 1e-9)
                    compared += 1
    assert compared == 2 * 5 * 1336


def test_camvid_under_mmseg(data):
    predictions = data / "camvid_unet_predictions" / "derived_11class" / "pred"
    results = ioulab.evaluate(data / "camvid", predictions, classes=11, ignore=11, missing="skip")
    model = results.document["models"]["pred"]
    assert model["scores"]["mmseg"] == pytest.approx(0.742337, abs=5e-7)
    assert model["metrics"]["pixel-accuracy"] == pytest.approx(0.932989, abs=5e-7)
    assert (model["samples"], model["missing"]) == (232, 469)


@pytest.mark.parametrize(
    ("fractions", "per_image", "pooled"),
    [([(2, 7), (3, 6)], "0.3929", 5 / 13), ([(20, 21), (20, 200)], "0.526", 40 / 221)],
)
def test_worked_examples(fractions, per_image, pooled):
    truths = {str(i): [1] * union for i, (_, union) in enumerate(fractions)}
    predictions = {str(i): [1] * hit + [0] * (u - hit) for i, (hit, u) in enumerate(fractions)}
    scores = ioulab.evaluate(truths, predictions, binary=True).scores["prediction"]
    assert round(scores["foreground-per-image"], len(per_image) - 2) == float(per_image)
    assert scores["foreground-dataset"] == pytest.approx(pooled)
