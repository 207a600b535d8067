"""What users open: lazy masks, labelled results, and handles that outlive a run."""

import asyncio
import contextlib
import pickle
import shutil

import numpy as np
import pytest
import xarray

import ioulab
from ioulab.store import parts
from tests.support import random_masks

STORE = "models/prediction/masks.zarr"


def evaluated(out, seed, **options):
    truth, prediction = np.random.default_rng(seed).integers(0, 3, (2, 6, 8, 9))
    return prediction, ioulab.evaluate(truth, prediction, classes=3, out=out, **options)


def test_masks_open_lazily_and_xarray_computes_on_them(tmp_path, monkeypatch):
    prediction, _ = evaluated(tmp_path, 0, cluster={"chunk_size": 2})
    with monkeypatch.context() as patch:
        patch.setattr(parts, "read_group", None)
        masks = ioulab.open_masks(tmp_path / STORE)
        areas = (masks == 1).sum(["y", "x"])
    assert masks.dims == ("sample", "y", "x")
    assert np.array_equal(areas, (prediction == 1).sum((1, 2)))
    assert np.array_equal(masks.sel(sample="4")[2:7:2, ::-1], prediction[4, 2:7:2, ::-1])
    assert np.array_equal(masks.isel(sample=[5, 0], y=3), prediction[[5, 0], 3])
    assert ioulab.evaluate(masks, prediction, classes=3).scores["prediction"]["dataset"] == 1


def test_masks_of_other_sizes_and_dimensions_are_padded(tmp_path, monkeypatch):
    monkeypatch.setattr("ioulab.counting.tiles.TILE_PIXELS", 60)
    given = random_masks(0, 5)[0] | {"volume": np.arange(60).reshape(3, 4, 5) % 4}
    ioulab.evaluate(given, given, classes=4, out=tmp_path)
    masks = ioulab.open_masks(tmp_path / STORE)
    for sample_id, mask in given.items():
        padded = masks.sel(sample=sample_id)
        inside = padded[tuple(slice(int(padded[f"{axis}_size"])) for axis in "zyx")]
        assert np.array_equal(inside.values.reshape(mask.shape), mask)
        assert (padded != masks.attrs["fill_value"]).sum() == mask.size


def test_open_masks_keep_their_data_until_it_is_removed(tmp_path):
    first, _ = evaluated(tmp_path, 10)
    kept, removed = (
        ioulab.open_masks(tmp_path / STORE),
        ioulab.open_masks(tmp_path / "truth/masks.zarr"),
    )
    for seed in range(11, 14):
        last, _ = evaluated(tmp_path, seed)
    assert np.array_equal(kept, first)
    assert np.array_equal(ioulab.open_masks(tmp_path / STORE), last)
    shutil.rmtree(tmp_path / "truth/masks.zarr/parts")
    with pytest.raises(ioulab.InputError, match="not an intact mask store"):
        removed.compute()


@pytest.mark.parametrize("store", ["models/prediction/counts.zarr", "results.zarr"])
def test_a_plain_xarray_handle_gives_its_own_data_or_fails(tmp_path, store):
    evaluated(tmp_path, 0)
    handle, expected = xarray.open_zarr(tmp_path / store), xarray.open_zarr(tmp_path / store).load()
    evaluated(tmp_path, 1)
    assert handle.compute().equals(expected)
    for seed in range(2, 6):
        evaluated(tmp_path, seed)
        assert not xarray.open_zarr(tmp_path / store).equals(expected)
        for name in handle.data_vars:
            with contextlib.suppress(ValueError):
                assert handle[name].compute().equals(expected[name])


@pytest.mark.parametrize("chunk", [256, 2**14])
def test_results_zarr_is_the_results_dataset(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr("ioulab.store.roots._CHUNK_LENGTHS", {"sample": chunk})
    truths, predictions = random_masks(0, 600)
    models = {"some": dict(list(predictions.items())[::3]), "all": predictions}
    settings = {"missing": "skip", "uncertainty": {"resamples": 20}, "cluster": {"chunk_size": 200}}
    results = ioulab.evaluate(truths, models, classes=4, out=tmp_path, **settings)
    stored = xarray.open_zarr(tmp_path / "results.zarr")
    assert stored.equals(results.dataset)
    assert stored.attrs["headline"] == "dataset"
    assert stored.sample_score.sel(figure="per-image").count("sample").values.tolist() == [200, 600]
    rows = (tmp_path / "samples.csv").read_text().splitlines()
    assert len(rows) == 801
    model, sample, value, *_ = rows[500].split(",")
    assert float(value) == stored.sample_score.sel(model=model, figure="per-image", sample=sample)


def test_many_samples_figures_are_loaded_on_use_and_do_not_change(tmp_path, monkeypatch):
    expected = evaluated(None, 0)[1].per_sample["prediction"]
    monkeypatch.setattr("ioulab.pipeline.run._MOST_SAMPLES_LOADED", 2)
    results, orphaned = evaluated(tmp_path, 0)[1], evaluated(tmp_path, 1)[1]
    copy = pickle.loads(pickle.dumps(results))
    shutil.rmtree(tmp_path / "models")
    np.testing.assert_equal(copy.per_sample["prediction"], expected)
    with pytest.raises(ioulab.InputError, match="since been removed"):
        orphaned.per_sample["prediction"]


def test_stores_work_where_an_event_loop_is_running_as_in_a_notebook(tmp_path):
    async def cell():
        prediction, _ = evaluated(tmp_path, 0)
        assert np.array_equal(ioulab.read_mask(tmp_path / STORE, "3"), prediction[3])

    asyncio.run(cell())


def test_xarray_notices_a_flipped_bit_in_a_large_chunk(tmp_path):
    scores = np.random.default_rng(0).random(2**15)
    box = {"boxes": [[0, 0, 5, 5]], "labels": [1]}
    found = {"boxes": np.tile([0, 0, 5, 5], (len(scores), 1)), "labels": [1] * len(scores)}
    ioulab.evaluate([box], [found | {"scores": scores}], task="boxes", out=tmp_path)
    store = tmp_path / "models/prediction/objects.zarr"
    assert np.array_equal(xarray.open_zarr(store)["score"], scores)
    (chunk,) = (file for file in (store / "score").rglob("*0") if file.is_file())
    damaged = bytearray(chunk.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    chunk.write_bytes(damaged)
    with pytest.raises(ValueError, match="checksum"):
        xarray.open_zarr(store)["score"].load()
