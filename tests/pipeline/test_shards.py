"""A change costs its own shard, and a new version of the code reaches what is stored."""

import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ioulab
from ioulab.measures.bands import BoundaryBand
from ioulab.ordering import in_natural_order, natural_key
from ioulab.readers import masks
from tests.detection.scenes import random_scene, score_coco
from tests.support import flattened, random_masks, write_masks

SETTINGS = {"classes": 4, "cluster": {"chunk_size": 16}, "uncertainty": {"resamples": 0}}


def written_groups(out, run):
    """How many shards and parts of each store a run writes or touches."""

    def times():
        return {path: path.stat().st_mtime_ns for path in out.glob("**/*.zarr/*s/*/zarr.json")}

    before = times()
    run()
    changed = [path for path, time in times().items() if before.get(path) != time]
    folders = [path.parents[1].relative_to(out).as_posix() for path in changed]
    return {folder: folders.count(folder) for folder in folders}


@pytest.fixture
def opened(monkeypatch):
    names, open_mask = [], masks.open_mask
    monkeypatch.setattr(masks, "open_mask", lambda f, s: names.append(f.name) or open_mask(f, s))
    return names


@pytest.mark.parametrize("name", ["{video}/{frame}", "{frame}_pred"])
def test_one_changed_file_rewrites_one_shard(tmp_path, opened, name):
    """Without their folders the predictions sort otherwise, and yet line up with the truth."""
    truths, predictions = random_masks(0, 90)
    names = {s: name.format(video=s.split("/")[0], frame=s.split("/")[1]) for s in truths}
    truth = write_masks(tmp_path / "truth", truths)
    model = write_masks(tmp_path / "net", {names[s]: mask for s, mask in predictions.items()})

    def run():
        opened.clear()
        return ioulab.evaluate(truth, model, out=tmp_path / "out", **SETTINGS)

    first = written_groups(tmp_path / "out", run)
    assert first["truth/masks.zarr/shards"] == first["models/net/counts.zarr/shards"] > 5
    assert written_groups(tmp_path / "out", run) == {}
    write_masks(model, {names["video1/40"]: truths["video1/40"]})
    stores = ("masks.zarr/parts", "masks.zarr/shards", "counts.zarr/shards", "samples.zarr/shards")
    assert written_groups(tmp_path / "out", run) == {f"models/net/{store}": 1 for store in stores}
    assert opened == [f"{names['video1/40']}.png"]
    expected = ioulab.evaluate(truths, predictions | {"video1/40": truths["video1/40"]}, **SETTINGS)
    assert run().document["models"]["net"] == expected.document["models"]["prediction"]


def test_other_shards_decode_nothing_again(tmp_path, opened):
    truth = write_masks(tmp_path / "truth", random_masks(0, 60)[0])
    ioulab.evaluate(truth, truth, out=tmp_path / "out", **SETTINGS)
    opened.clear()
    for size in (5, 100):
        for file in sorted(truth.rglob("*.png"))[::4]:
            file.unlink()
        ioulab.evaluate(truth, truth, out=tmp_path / "out", classes=4, cluster={"chunk_size": size})
    assert opened == []


def test_one_changed_detection_rewrites_one_shard(tmp_path):
    truth, results = random_scene(1, images=60)

    def run():
        score_coco(tmp_path, truth, results, out=tmp_path / "out", cluster={"chunk_size": 8})

    assert min(written_groups(tmp_path / "out", run).values()) > 5
    results[0]["score"] /= 2
    changed = written_groups(tmp_path / "out", run)
    assert set(changed.values()) == {1}
    assert not [store for store in changed if store.startswith("truth")]


def test_objects_give_the_same_figures_in_any_buckets(tmp_path, monkeypatch):
    scene, options = random_scene(2, images=20), {"uncertainty": {"resamples": 150}}
    together = score_coco(tmp_path, *scene, **options).model
    monkeypatch.setattr("ioulab.conventions.detection.scorer._OBJECTS_PER_BUCKET", 10)
    apart = score_coco(tmp_path, *scene, **options).model
    assert flattened(apart) == pytest.approx(flattened(together), abs=1e-12)
    # The buckets follow from the data alone, so nothing that a user can set changes a bit.
    monkeypatch.setattr("ioulab.tasks.shards._FEWEST_BATCH_SAMPLES", 1)
    assert score_coco(tmp_path, *scene, cluster={"chunk_size": 3}, **options).model == apart


def test_a_corrected_kernel_reaches_a_folder_with_old_counts(tmp_path, monkeypatch):
    sides = [
        write_masks(tmp_path / n, own) for n, own in zip("tp", random_masks(0, 5), strict=True)
    ]

    def boundary_iou():
        results = ioulab.evaluate(*sides, boundary=True, out=tmp_path / "out", **SETTINGS)
        return results.scores["p"]["boundary"]

    old, kernel = boundary_iou(), BoundaryBand.kernel
    monkeypatch.setattr(BoundaryBand, "kernel", lambda truth, _, *rest: kernel(truth, truth, *rest))
    assert boundary_iou() == old < 1
    monkeypatch.setattr(BoundaryBand, "version", BoundaryBand.version + 1)
    assert boundary_iou() == 1


def test_a_corrected_reader_decodes_every_file_again(tmp_path, opened, monkeypatch):
    truth = write_masks(tmp_path / "truth", random_masks(0, 5)[0])
    ioulab.evaluate(truth, truth, out=tmp_path / "out", **SETTINGS)
    monkeypatch.setattr("ioulab.tasks.label_maps.decoding.VERSION", 1000)
    ioulab.evaluate(truth, truth, out=tmp_path / "out", **SETTINGS)
    assert len(opened) == 20


def test_the_log_says_what_was_done(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "ioulab"):
        ioulab.evaluate(np.eye(3, dtype=int), np.eye(3, dtype=int), classes=2)
    assert "truth: 1 of 1 masks decoded" in caplog.messages


@given(
    st.sets(st.text("019a/٣", max_size=4))
    | st.sets(st.from_regex(r"v[0-9]{2}/[0-9]{3}", fullmatch=True))
)
def test_the_quick_sort_is_the_natural_one(names):
    assert in_natural_order(names) == sorted(names, key=natural_key)
