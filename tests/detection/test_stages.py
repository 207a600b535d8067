"""Objects go through the same stores, workers, splits and workflow as label maps."""

import json
import os
import shutil

import numpy as np
import pytest
import xarray
import yaml

from ioulab.api.arguments import build_config
from ioulab.counting.matching.matcher import Matcher
from ioulab.errors import InputError
from ioulab.pipeline.run import run_pipeline
from ioulab.readers import masks
from tests.detection import naive
from tests.detection.scenes import Outcome, random_scene, score_coco, write
from tests.support import run_ioulab, write_masks


@pytest.fixture
def matched(monkeypatch):
    """The number of images in each table of matches that is made."""
    sizes, original = [], Matcher.match

    def counting(self, matchings):
        matches = original(self, matchings)
        sizes.append(len(matches.truths))
        return matches

    monkeypatch.setattr(Matcher, "match", counting)
    return sizes


@pytest.mark.parametrize("task", ["boxes", "instances"])
def test_results_with_ties_are_identical_for_any_chunks_and_workers(task, tmp_path):
    scene = random_scene(1, masks=task == "instances", images=20)
    clusters = [{"workers": 1}, {"workers": 3, "chunk_size": 1}, {"workers": 2, "chunk_size": 3}]
    clusters += [{"kind": "local", "workers": 1, "chunk_size": 2}] * (task == "instances")
    first, *others = (
        score_coco(tmp_path, *scene, task, cluster=cluster, uncertainty={"resamples": 150}).model
        for cluster in clusters
    )
    assert first["details"]["ties"]["ranges"]
    assert all(other == first for other in others)


def test_a_second_run_matches_only_the_images_that_changed(matched, tmp_path):
    truth, results = random_scene(1, images=12)
    first = score_coco(tmp_path, truth, results, out=tmp_path / "out")
    assert sum(matched) == 12
    assert score_coco(tmp_path, truth, results, out=tmp_path / "out").model == first.model
    assert sum(matched) == 12
    results[0]["bbox"][2] += 5
    changed = score_coco(tmp_path, truth, results, out=tmp_path / "out")
    assert sum(matched) == 13
    assert changed.model == score_coco(tmp_path, truth, results).model != first.model


def test_other_settings_never_meet_stale_stores(tmp_path):
    sides = (
        write(tmp_path / "t", {"a.txt": "cat 4 4 8 8"}),
        write(tmp_path / "p", {"a.txt": "cat 1 4 4 8 6"}),
    )
    for settings, expected in (
        ({"box_format": "xyxy"}, 0.5),
        ({"box_format": "xywh"}, 0.75),
        ({"box_format": "xywh", "min_score": 2}, 0),
    ):
        assert Outcome(*sides, detection=settings, out=tmp_path / "out")["object-iou"] == expected


def test_only_changed_id_maps_are_opened_again(monkeypatch, tmp_path):
    opened, original = [], masks.open_mask
    monkeypatch.setattr(
        masks, "open_mask", lambda file, how: opened.append(file.name) or original(file, how)
    )
    maps = {name: [1, 1, 2, 2] for name in "abc"}
    sides = write_masks(tmp_path / "t", maps), write_masks(tmp_path / "p", maps)
    assert Outcome(*sides, "panoptic", out=tmp_path / "out")["pq"] == 1
    opened.clear()
    write_masks(sides[1], {"b": [0, 0, 5, 5]})
    assert Outcome(*sides, "panoptic", out=tmp_path / "out")["pq"] == 5 / 5.5
    assert opened == ["b.png"]


def test_the_stores_open_in_xarray_and_damage_is_repaired(tmp_path):
    truth, results = random_scene(1, masks=True)
    files = write(tmp_path / "t.json", truth), write(tmp_path / "r.json", results)
    first = Outcome(*files, "instances", out=tmp_path / "out")
    stores = tmp_path / "out/models/m"
    stored = xarray.open_zarr(stores / "objects.zarr", chunks=None)
    assert sorted(stored.score.values) == sorted(found["score"] for found in results)
    (stores / "objects.zarr/score/c.0").write_bytes(b"cut short")
    shutil.rmtree(stores / "matched_truths.zarr")
    assert Outcome(*files, "instances", out=tmp_path / "out").model == first.model


def write_project(folder, truth, model, **settings):
    write(folder / "truth.json", truth)
    dataset = {"task": "boxes", "truth": "truth.json", "models": {"m": model}, **settings}
    config = {"output": "out", "uncertainty": {"resamples": 0}, "datasets": {"d": dataset}}
    return write(folder / "config.yaml", yaml.safe_dump(config))


def test_the_workflow_scores_folds_that_balance_the_objects(tmp_path):
    truth, results = random_scene(3, images=30)
    write(tmp_path / "results.json", results)
    run_ioulab("run", write_project(tmp_path, truth, "results.json", splits={"s": {"folds": 3}}))
    model = json.loads((tmp_path / "out/d/results.json").read_text())["models"]["m"]
    (folds,) = (tmp_path / "out/d").rglob("folds.csv")
    fold_of = dict(np.loadtxt(folds, int, delimiter=",", skiprows=1, usecols=(0, 1)).tolist())
    counts = np.zeros((3, 8))
    for annotation in truth["annotations"]:
        counts[fold_of[annotation["image_id"]], annotation["category_id"]] += 1
    assert np.ptp(counts, axis=0).max() <= 2
    first = truth | {"images": [image for image in truth["images"] if fold_of[image["id"]] == 0]}
    expected = naive.pycocotools(first, [r for r in results if fold_of[r["image_id"]] == 0])[0]
    assert model["folds"]["s"]["values"]["coco-ap"][0] == pytest.approx(expected, abs=1e-12)
    assert "recall" in (tmp_path / "out/d/report.html").read_text().lower()


def test_a_cross_validated_model_has_a_file_for_each_fold(tmp_path):
    truth, results = random_scene(3, images=12)
    rows = [f"{image['id']},{image['id'] % 2}" for image in truth["images"]]
    write(tmp_path / "folds.csv", "\n".join(["id,fold", *rows]))
    for fold in (0, 1):
        write(tmp_path / f"r{fold}.json", [r for r in results if r["image_id"] % 2 == fold])
    model = {"path": tmp_path / "r{fold}.json", "split": "folds"}
    ours = Outcome(write(tmp_path / "t.json", truth), model, folds=tmp_path / "folds.csv")
    assert ours["coco-ap"] == pytest.approx(naive.pycocotools(truth, results)[0], abs=1e-12)


def test_a_file_that_is_still_being_written_is_left_for_the_next_run(tmp_path):
    truth, results = random_scene(3)
    files = write(tmp_path / "t.json", truth), write(tmp_path / "r.json", results)
    os.utime(files[0], (0, 0))
    config, _ = build_config(files[0], {"m": files[1]}, {"task": "boxes", "output": tmp_path / "o"})
    with pytest.raises(InputError, match="still be being written"):
        run_pipeline(config, settled_before=1)
    before = run_pipeline(config).scores
    write(files[1], [])
    waiting = run_pipeline(config, settled_before=1)
    assert waiting.scores == before
    assert any("still be being written" in warning for warning in waiting.document["warnings"])
    assert run_pipeline(config).scores["m"]["coco-ap"] == 0 < before["m"]["coco-ap"]


def test_refresh_fails_a_gate_on_a_worse_detector(tmp_path):
    truth, results = random_scene(3, images=40)
    config = write_project(tmp_path, truth, "results.json")
    gate = {"convention": "coco-ap", "tolerance": 0.01}
    write(config, config.read_text() + yaml.safe_dump({"gates": [gate], "refresh": {"settle": 0}}))
    write(tmp_path / "results.json", results)
    run_ioulab("refresh", config)
    write(tmp_path / "results.json", results[::4])
    assert "coco-ap" in run_ioulab("refresh", config, status=1).stdout
