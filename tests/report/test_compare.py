"""`Results.load`, and what changed from one saved run to another."""

import json
import pickle
import shutil

import numpy as np
import pytest

import ioulab
from ioulab.api.run_differences import differing_settings
from tests.detection.scenes import muddled_scene, write
from tests.report.degraded import blobs
from tests.support import run_ioulab, write_masks

SETTINGS = {"classes": ["sky", "road", "car", "=sign"], "uncertainty": {"resamples": 100}}
IDS = ["=1+1", *(f"frame{number}" for number in range(1, 12))]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two runs of one model. The second loses every car in one frame, and is perfect in another."""
    folder = tmp_path_factory.mktemp("runs")
    pairs = {name: blobs(seed, (30, 40), 0) for seed, name in enumerate(IDS)}
    truths, old = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
    new = {name: np.roll(mask, 1, 1) for name, mask in old.items()}
    new |= {"frame3": np.where(old["frame3"] == 2, 0, old["frame3"]), "frame7": truths["frame7"]}
    for name, masks in {"truth": truths, "old": old, "new": new}.items():
        write_masks(folder / "data" / name, masks)
    for name in ("old", "new"):
        evaluate(folder, {"net": folder / "data" / name}, folder / name, errors=True)
    return folder


def evaluate(runs, models, out=None, truth=None, **settings):
    return ioulab.evaluate(truth or runs / "data/truth", models, out=out, **SETTINGS | settings)


@pytest.fixture(scope="module")
def compared(runs):
    return ioulab.compare(runs / "old", runs / "new/results.json", out=runs / "comparison")


@pytest.fixture(scope="module")
def together(runs):
    return evaluate(runs, [runs / "data/old", runs / "data/new"], runs / "both", errors=True)


def test_a_loaded_run_is_the_one_that_was_saved(runs, together):
    loaded = ioulab.Results.load(runs / "both")
    assert loaded.document == together.document
    assert loaded.dataset.identical(together.dataset)
    assert loaded.to_latex() == together.to_latex()
    assert "=1+1" in pickle.loads(pickle.dumps(loaded)).per_sample["old"]["id"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("[1, 2]", "does not hold ioulab's results"),
        ('{"format": 1, "models": {}}', "does not hold ioulab's results"),
        ('{"format": 1, "mod', "does not hold ioulab's results"),
        ('{"format": 99}', "upgrade ioulab"),
    ],
)
def test_what_is_no_run_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "results.json").write_text(content)
    with pytest.raises(ioulab.InputError, match=message):
        ioulab.Results.load(tmp_path)


def test_a_table_of_samples_that_was_cut_short_is_refused(runs, tmp_path):
    shutil.copy(runs / "old/results.json", tmp_path)
    lines = (runs / "old/samples.csv").read_text().splitlines(keepends=True)
    (tmp_path / "samples.csv").write_text("".join(lines[:-1]))
    with pytest.raises(ioulab.InputError, match="does not have the samples"):
        ioulab.Results.load(tmp_path).per_sample["net"]


def test_differences_are_those_of_the_two_models_in_one_run(compared, together):
    (pair,), (within,) = compared.document["pairs"], together.document["comparisons"]
    assert (within["first"], compared.warnings) == ("old", [])
    change = pair["scores"]["dataset"]
    assert change["difference"] == -within["difference"] == compared.differences["net"]["dataset"]
    assert change["interval"] == pytest.approx([-end for end in reversed(within["interval"])])
    old, new = (together.document["models"][name] for name in ("old", "new"))
    for name in ("dataset", "mean-precision", "segment-error"):
        changes = list(pair["classes"][name].values())
        expected = np.subtract(new["per_class"][name], old["per_class"][name])
        assert [change["difference"] for change in changes] == pytest.approx(expected)
        assert all(c["interval"][0] <= c["difference"] <= c["interval"][1] for c in changes)
    kinds = [pair["scores"][f"{kind}-error"] for kind in ("boundary", "extent", "segment")]
    assert sum(kind["difference"] for kind in kinds) == pytest.approx(-change["difference"])


def test_the_samples_that_changed_most_are_named_and_pictured(runs, compared):
    samples = compared.document["pairs"][0]["samples"]
    assert [samples[way]["most"][0]["id"] for way in ("worse", "better")] == ["frame3", "frame7"]
    assert samples["worse"]["count"] + samples["better"]["count"] == len(IDS)
    page = (runs / "comparison/comparison.html").read_text()
    assert "<b>old</b><span>frame3 " in page.split("<b>new</b><span>frame3 ")[0]
    assert json.loads((runs / "comparison/comparison.json").read_text()) == compared.document
    assert "net,net,dataset,'=sign," in (runs / "comparison/comparison.csv").read_text()


def test_two_models_of_one_run(runs, compared, together):
    within = ioulab.compare(together, runs / "both", models=["old", "new"])
    assert within.document["pairs"][0]["scores"] == compared.document["pairs"][0]["scores"]
    same = ioulab.compare(together, together)
    assert {value for scores in same.differences.values() for value in scores.values()} == {0}
    assert "No class changed" in same.to_html()


def test_other_truths_samples_and_settings_are_said_plainly(runs, tmp_path):
    shutil.copytree(runs / "data/truth", tmp_path / "truth")
    shutil.copy(runs / "data/new/frame2.png", tmp_path / "truth/frame2.png")
    (tmp_path / "truth/frame5.png").unlink()
    models = {"net": runs / "data/old"}
    settings = {"exclude": ["sky"], "missing": "error", "boundary": True}
    other = evaluate(runs, models, tmp_path / "out", tmp_path / "truth", **settings)
    comparison = ioulab.compare(runs / "old", other)
    assert comparison.warnings == [
        "The truths differ in 1 of 11 shared samples (frame2), so a difference need not come from "
        "the models.",
        "The truths have different samples: 1 only in the first run, and 0 only in the second.",
        'The settings differ: errors is true and then unset; exclude is unset and then ["sky"]; '
        "boundary is unset and then on.",
        "The runs have 12 and 11 samples. Scored: the 11 that they share.",
    ]
    assert not comparison.document["same_truth"] and not comparison.document["same_settings"]
    (pair,) = comparison.document["pairs"]
    assert pair["scores"]["dataset"]["second"] == other.scores["net"]["dataset"]
    assert (
        pair["scores"]["dataset"]["first"]
        != ioulab.Results.load(runs / "old").scores["net"]["dataset"]
    )
    assert "Run both with --errors" in comparison.to_html()


@pytest.mark.parametrize(
    ("settings", "difference"),
    [
        ({"headline": "micro", "ranking": {"scores": ["micro"]}, "truth": {"path": "b"}}, None),
        ({"truth": {"path": "b", "threshold": 9}}, "truth.threshold is unset and then 9"),
        ({"regions": {"path": [1, 2]}}, "regions.path is unset and then [1, 2]"),
    ],
)
def test_only_settings_that_can_move_a_score_are_said_to_differ(settings, difference):
    before = {"truth": {"path": "a"}}
    documents = [{"provenance": {"config": config}} for config in (before, before | settings)]
    expected = [f"The settings differ: {difference}."] if difference else []
    assert differing_settings(documents, [("net", "net")]) == expected


def test_without_the_stores_the_saved_scores_are_compared(runs, compared, tmp_path):
    shutil.copy(runs / "old/results.json", tmp_path)
    comparison = ioulab.compare(tmp_path, runs / "new")
    assert comparison.differences["net"] == pytest.approx(compared.differences["net"])
    assert comparison.document["pairs"][0]["scores"]["dataset"]["interval"] is None
    assert "without intervals or pictures" in comparison.to_html()
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]


def test_a_score_that_is_better_low_is_read_so(runs, tmp_path):
    run = evaluate(
        runs, {"net": runs / "data/truth"}, tmp_path, errors=True, headline="extent-error"
    )
    comparison = ioulab.compare(runs / "old", run)
    assert comparison.differences["net"]["extent-error"] < 0
    assert "is better than old" in repr(comparison)
    assert comparison.document["pairs"][0]["samples"]["better"]["count"] == len(IDS)


def test_detectors_are_compared_by_class_and_kind_of_error(runs, tmp_path):
    truth, found = muddled_scene(0)
    files = write(tmp_path / "truth.json", truth), write(tmp_path / "all.json", found)
    fewer = write(tmp_path / "fewer.json", [one for one in found if one["category_id"] != 3])
    run = ioulab.evaluate(
        files[0],
        [files[1], fewer],
        task="boxes",
        errors=True,
        out=tmp_path / "out",
        uncertainty={"resamples": 50},
    )
    comparison = ioulab.compare(run, run, models=["all", "fewer"])
    (pair,) = comparison.document["pairs"]
    assert [name for name, c in pair["classes"]["coco-ap"].items() if c["difference"]] == [
        "class 3"
    ]
    assert pair["classes"]["coco-ap"]["class 3"]["significant"]
    assert pair["scores"]["tide-missed"]["interval"]
    assert comparison.to_html().count('class="sample"') == 6
    with pytest.raises(ioulab.InputError, match="of the tasks semantic and boxes"):
        ioulab.compare(runs / "old", run)


@pytest.mark.parametrize(
    ("models", "message"),
    [((), "share no model"), ("net", "has no model 'net'"), (["a", "b", "c"], "once or twice")],
)
def test_models_that_do_not_pair_are_refused(runs, together, models, message):
    with pytest.raises(ioulab.InputError, match=message):
        ioulab.compare(runs / "old", together, models=models)


def test_the_command_prints_the_comparison(runs, compared):
    printed = " ".join(run_ioulab("compare", runs / "old", runs / "new").stdout.split())
    change = compared.document["pairs"][0]["scores"]["dataset"]
    assert f"new is worse than old by {-change['difference']:.4f} in mIoU (dataset)" in printed
    assert all(word in printed for word in ("boundary-error", "=sign", "frame3"))


def test_runs_that_kept_no_counts_are_compared_by_their_scores(tmp_path):
    ioulab.evaluate_matrices(np.array([[3, 1], [1, 3]]), out=tmp_path)
    perfect = ioulab.evaluate(np.eye(2, dtype=int), np.eye(2, dtype=int), classes=2)
    comparison = ioulab.compare(tmp_path, perfect)
    assert comparison.differences["prediction"]["dataset"] == pytest.approx(1 - 3 / 5)
    assert "Nothing records whether the truths are the same" in comparison.warnings[0]
