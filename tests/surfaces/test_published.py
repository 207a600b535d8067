"""Real scans against the figures of challenges and papers."""

import json

import pytest

import ioulab
from ioulab.api.explain import open_results

QUICK = {"uncertainty": {"resamples": 0}}
LOSSES = ("CE", "Dice", "Iou", "Lovasz")
# The first table of SegLossOdyssey's results, and the convention that each column follows.
ODYSSEY = {
    "liver_tumour": (2, "dice-empty-1", ["0.5641", "0.6187", "0.6079", "0.6083"]),
    "multiorgan": (9, "dice-per-case-in-truth", ["0.8483", "0.8449", "0.8439", "0.6568"]),
    "pancreas": (2, "dice-per-case", ["0.8221", "0.8362", "0.8353", "0.8309"]),
}


def test_loss_odyssey_follows_two_rules_in_one_table(data, tmp_path):
    fitting = {}
    for task, (classes, name, published) in ODYSSEY.items():
        folder, out = data / f"loss_odyssey_{task}", tmp_path / task
        models = [folder / "pred" / loss for loss in LOSSES]
        results = ioulab.evaluate(folder / "gt", models, classes=classes, out=out, **QUICK)
        assert [
            f"{results.document['models'][m]['metrics'][name]:.4f}" for m in LOSSES
        ] == published
        if task != "pancreas":
            fitting[task] = set(open_results(out, ["CE"]).search(published[0])["CE"].named)
            assert name in fitting[task]
    assert not fitting["liver_tumour"] & fitting["multiorgan"]


def test_chaos(data):
    folder = data / "chaos_liver"
    truth, prediction = (
        {"path": folder / side, "layout": "slices"} for side in ("Ground", "Segmentation")
    )
    conventions = {
        "pooled": {
            "base": "chaos-mssd",
            "percentile": 95,
            "directions": "pooled",
            "surface": "corners",
        },
        "worse": {"base": "chaos-mssd", "percentile": 95},
    }
    settings = {"binary": True, "spacing": [2, 0.7265625, 0.7265625], **QUICK}
    results = ioulab.evaluate(truth, prediction, surface={"conventions": conventions}, **settings)
    figures = results.document["models"]["Segmentation"]["metrics"]
    names = ("dice-per-case", "chaos-ravd", "chaos-assd", "chaos-mssd")
    assert [round(figures[name], 3) for name in names] == [0.978, 0.665, 0.734, 14]
    assert [round(figures[name], 1) for name in conventions] == [2.1, 3.7]


def test_hntsmrg(data):
    folder = data / "hntsmrg_dscagg"
    suffixes = {
        side: "_" + next((folder / f"{side}_masks").iterdir()).name.partition("_")[2]
        for side in ("groundtruth", "prediction")
    }
    truth, prediction = (
        {"path": folder / f"{s}_masks", "suffix": end} for s, end in suffixes.items()
    )
    results = ioulab.evaluate(truth, prediction, classes=3, **QUICK)
    per_class = results.document["models"]["prediction_masks"]["per_class"]
    published = {
        "dice-by-volume": [0.2251672584272026, 0.7249491946997102],
        "dice-empty-0": [0.2247082341264615, 0.5701023544115448],
        "dice-per-class-in-truth": [0.30642031926335656, 0.6578104089363979],
    }
    for name, figures in published.items():
        assert per_class[name][1:] == pytest.approx(figures, abs=1e-7)


def test_the_sequences_of_davis_2017(data):
    folder = data / "davis2017_subset"
    published = json.loads((folder / "osvos_davis.json").read_text())
    settings = {"binary": True, "surface": True, "missing": "skip", **QUICK}
    results = ioulab.evaluate(data / "davis2016/gt", folder / "pred/osvos", **settings)
    frames, compared = results.per_sample["osvos"], 0
    for sequence in (path.name for path in (folder / "pred/osvos").iterdir()):
        inner = [at for at, id_ in enumerate(frames["id"]) if id_.startswith(f"{sequence}/")][1:-1]
        for name, letter in (("davis", "J"), ("davis-f", "F")):
            theirs = published[f"{sequence}_1"][letter]
            assert frames[name][inner].mean() == pytest.approx(float(theirs), abs=5e-5)
            compared += 1
    assert compared == 26
