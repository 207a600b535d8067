"""Polygons in the stores, pictures, splits and commands that all objects share."""

import numpy as np
import pytest
import shapely
import yaml
from PIL import Image

import ioulab
from ioulab.errors import InputError
from ioulab.report.pictures.objects import OUTCOME_COLOURS
from ioulab.store.annotations import read_objects
from ioulab.store.manifests import Manifest
from tests.detection.scenes import Outcome, write
from tests.polygons import scenes
from tests.polygons.test_formats import collection, feature, on_the_map
from tests.support import run_ioulab


def test_chunks_change_no_score_or_interval(tmp_path):
    sides, settings = scenes.scene_text(tmp_path, 0), {"uncertainty": {"resamples": 20}}
    whole = Outcome(*sides, "polygons", **settings).model
    cut = Outcome(*sides, "polygons", cluster={"chunk_size": 5}, **settings).model
    assert (cut["scores"], cut["intervals"]) == (whole["scores"], whole["intervals"])
    low, high = whole["intervals"]["tiou-f1"]
    assert low < whole["scores"]["tiou-f1"] < high


def test_a_split_of_polygons_scores_each_fold_as_its_images_alone(tmp_path):
    truth, found = scenes.scene_text(tmp_path, 0)
    fold_of = ioulab.split(truth, 2, task="polygons")
    assert sorted(fold_of.values()) == [0] * 6 + [1] * 6
    rows = "".join(f"{sample},{fold}\n" for sample, fold in fold_of.items())
    folds = write(tmp_path / "folds.csv", f"id,fold\n{rows}")
    by_fold = Outcome(truth, found, "polygons", folds=folds).model["folds"]["folds"]
    for file in truth.iterdir():
        if fold_of[file.stem]:
            file.unlink()
    alone = Outcome(truth, found, "polygons")["icdar-f1"]
    assert by_fold["values"]["icdar-f1"][by_fold["names"].index("0")] == pytest.approx(alone)


def test_a_new_outline_in_the_same_box_is_matched_again(tmp_path):
    out = tmp_path / "out"
    truth = write(tmp_path / "t", {"a.txt": "0,0,10,0,10,10,0,10,word"})
    for corners, iou in (("0,0,10,0,10,10", 0.5), ("0,0,10,0,10,10,5,10", 0.75)):
        found = write(tmp_path / "p", {"a.txt": corners})
        assert Outcome(truth, found, "polygons", out=out)["object-iou"] == iou
    store = Manifest.read(str(out / "models/m/objects.zarr"))
    (stored,) = read_objects(store.location, store.shards[0].name).objects["polygon"]
    assert shapely.from_wkb(stored).wkt == "POLYGON ((0 0, 10 0, 10 10, 5 10, 0 0))"


def test_custom_conventions_take_the_new_axes(tmp_path):
    """ICDAR's rule gives the first detection the first truth, and so leaves the second none."""
    truth = write(tmp_path / "t", {"a.txt": "0,0,10,0,10,9,0,9,a\n3,0,13,0,13,9,3,9,b"})
    found = write(tmp_path / "p", {"a.txt": "3,0,13,0,13,9,3,9\n-1,0,9,0,9,9,-1,9"})
    own = {
        "best": {"base": "icdar-f1", "rule": "coco"},
        "large": {"base": "spacenet-recall", "min_area": 90},
    }
    ours = Outcome(truth, found, "polygons", detection={"conventions": own})
    assert (ours["icdar-f1"], ours["best"], ours["large"]) == (0.5, 1, 0)
    own = {"odd": {"base": "dota-ap", "credit": "iou"}}
    with pytest.raises(InputError, match="set credit to match"):
        Outcome(truth, found, "polygons", detection={"conventions": own})


@pytest.mark.parametrize("is_on_map", [False, True])
def test_pictures_show_outlines_the_right_way_up(tmp_path, is_on_map):
    """The triangle's long side is at the bottom of an image, and so at the top of a map."""
    points = [[200, 0], [400, 300], [0, 300]]
    side = {"a.geojson": collection(feature(on_the_map(points) if is_on_map else points))}
    truth, out = write(tmp_path / "truth", side), tmp_path / "out"
    ioulab.evaluate(truth, truth, task="polygons", out=out, uncertainty={"resamples": 0})
    run_ioulab("show", out, "a", "--out", tmp_path / "a.png")
    pixels = np.array(Image.open(tmp_path / "a.png").convert("RGB"))
    drawn = (pixels[:, : pixels.shape[1] // 2] == OUTCOME_COLOURS["matched"]).all(2).sum(1)
    assert drawn.max() > 300
    assert (drawn.argmax() < len(drawn) / 2) == is_on_map


def test_init_suggests_the_task(tmp_path):
    for name, scene in (("dota", scenes.dota), ("spacenet", scenes.spacenet)):
        config = tmp_path / name / "config.yaml"
        run_ioulab("init", *scene(config.parent, 0), "--out", config)
        (dataset,) = yaml.safe_load(config.read_text())["datasets"].values()
        assert dataset["task"] == "polygons"
