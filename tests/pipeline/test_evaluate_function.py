import dask.array as da
import numpy as np
import pytest
import xarray as xr
from PIL import Image
from sklearn.metrics import jaccard_score

import ioulab
from ioulab.config.cluster import Cluster
from ioulab.readers import masks
from tests.support import random_masks, write_masks

TRUTH, PREDICTION = np.random.default_rng(0).integers(0, 3, (2, 4, 6, 5))
POOLED = jaccard_score(TRUTH.ravel(), PREDICTION.ravel(), average="macro")
PER_IMAGE = np.mean(
    [
        jaccard_score(truth.ravel(), prediction.ravel(), average="macro")
        for truth, prediction in zip(TRUTH, PREDICTION, strict=True)
    ]
)


def scores_of(*sides, **settings):
    (scores,) = ioulab.evaluate(*sides, **settings).scores.values()
    return scores


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        list,
        np.ndarray.tolist,
        lambda batch: dict(zip("abcd", batch, strict=True)),
        lambda batch: da.from_array(batch, chunks=2),
        lambda batch: xr.DataArray(batch, dims=("sample", "y", "x")).chunk(y=2),
        lambda batch: xr.DataArray(batch.transpose(1, 2, 0), dims=("y", "x", "time")),
    ],
)
def test_batches_in_any_container(convert):
    scores = scores_of(convert(TRUTH), convert(PREDICTION), classes=3)
    assert (scores["dataset"], scores["per-image"]) == pytest.approx((POOLED, PER_IMAGE))


def test_a_volume_is_one_sample():
    volumes = [xr.DataArray(side, dims=("z", "y", "x")) for side in (TRUTH, PREDICTION)]
    assert scores_of(*volumes, classes=3)["per-image"] == pytest.approx(POOLED)
    assert scores_of(TRUTH, PREDICTION, classes=3, batched=False)["per-image"] == pytest.approx(
        POOLED
    )


def test_xarrays_laid_out_otherwise_are_refused():
    truth = xr.DataArray(np.tri(3, dtype=int), dims=("y", "x"), coords={"y": [0, 1, 2]})
    for other in (truth.T, truth.isel(y=slice(None, None, -1)), truth.assign_coords(y=[5, 6, 7])):
        with pytest.raises(ioulab.InputError, match="off the grid"):
            ioulab.evaluate(truth, other, classes=2)


def test_several_models_come_back_as_labelled_arrays():
    results = ioulab.evaluate(TRUTH, {"net": PREDICTION, "oracle": TRUTH}, classes=3)
    pooled = results.dataset["score"].sel(convention="dataset", model=["net", "oracle"])
    assert pooled.values == pytest.approx([POOLED, 1])


def test_each_png_encoding_gives_its_raw_values(tmp_path):
    mask = np.tri(9, 70, dtype=np.uint8)
    palette = Image.fromarray(mask).convert("P")
    palette.putpalette([200, 200, 200, 128, 0, 0])
    images = {
        "bit": (Image.fromarray(mask.astype(bool)), 1),
        "grey": (Image.fromarray(mask * 255), 255),
        "palette": (palette, 1),
        "deep": (Image.fromarray(mask.astype(np.uint16) * 256), 256),
    }
    truth = write_masks(tmp_path / "truth", dict.fromkeys(images, mask))
    (tmp_path / "net").mkdir()
    for name, (image, _) in images.items():
        image.save(tmp_path / "net" / f"{name}.png")
    assert scores_of(truth, tmp_path / "net", binary=True, out=tmp_path / "out")["dataset"] == 1
    for name, (_, value) in images.items():
        stored = ioulab.read_mask(tmp_path / "out/models/net/masks.zarr", name)
        assert np.array_equal(stored, mask.astype(int) * value)


def test_two_single_files_pair_but_two_folders_need_equal_names(tmp_path):
    truth, model = (
        write_masks(tmp_path / "t", {"ref": [0, 1]}),
        write_masks(tmp_path / "p", {"out": [0, 1]}),
    )
    assert scores_of(truth / "ref.png", model / "out.png", classes=2)["dataset"] == 1
    with pytest.raises(ioulab.InputError, match="none is named like a truth"):
        ioulab.evaluate(truth, model, classes=2)


@pytest.mark.parametrize(("missing", "score", "samples"), [("skip", 1, 1), ("empty", 0.5, 2)])
def test_missing_and_surplus_predictions(tmp_path, missing, score, samples):
    truth = write_masks(tmp_path / "truth", {"a": [0, 1], "b": [0, 1]})
    model = write_masks(tmp_path / "net", {"a": [0, 1], "surplus": [9, 9, 9]})
    (model / "junk.png").write_bytes(b"no picture")
    document = ioulab.evaluate(truth, model, classes=2, missing=missing).document
    own = document["models"]["net"]
    assert (own["scores"]["dataset"], own["samples"], own["missing"]) == (score, samples, 1)
    assert any("surplus, junk" in warning for warning in document["warnings"])


@pytest.mark.parametrize("size", [(3, 5), (21, 13), (8, 40)])
def test_declared_resizing_is_nearest_neighbour(size):
    small = np.random.default_rng(0).integers(0, 5, (7, 9), np.uint8)
    truth = np.asarray(Image.fromarray(small).resize(size, Image.Resampling.NEAREST))
    own = ioulab.evaluate(truth, small, classes=5, resize="nearest").document["models"][
        "prediction"
    ]
    assert (own["scores"]["dataset"], own["resized"]) == (1, 1)


def test_a_second_call_decodes_only_what_changed(tmp_path, monkeypatch):
    truths, predictions = random_masks(0, 12)
    sides = write_masks(tmp_path / "truth", truths), write_masks(tmp_path / "net", predictions)
    opened, open_mask = [], masks.open_mask
    monkeypatch.setattr(
        masks, "open_mask", lambda file, source: opened.append(file) or open_mask(file, source)
    )

    def decoded(**settings):
        opened.clear()
        scores = scores_of(*sides, classes=4, out=tmp_path / "out", **settings)
        assert scores == scores_of(truths, predictions, classes=4, **settings)
        return [file.name for file in opened]

    assert len(decoded()) == 24
    assert decoded(ignore=3, boundary=True) == []
    assert decoded(ignore=2, boundary=True, truth_map={0: 1, 1: 0}) == []
    predictions["video1/4"] = truths["video1/4"]
    write_masks(sides[1], {"video1/4": truths["video1/4"]})
    assert decoded() == ["video1/4.png"]


@pytest.mark.parametrize("out", [".", "truth/out", "net/out"])
def test_output_is_never_written_among_the_inputs(tmp_path, out):
    sides = [write_masks(tmp_path / name, {"a": [0, 1]}) for name in ("truth", "net")]
    with pytest.raises(ioulab.InputError, match="apart from the inputs"):
        ioulab.evaluate(*sides, classes=2, out=tmp_path / out)
    assert len(list(tmp_path.rglob("*"))) == 4


@pytest.mark.parametrize("cluster", ["threads", {"chunk_size": 1}, Cluster(workers=3)])
def test_workers_combine_with_any_form_of_cluster(cluster):
    scores = scores_of(TRUTH, PREDICTION, classes=3, cluster=cluster, workers=1)
    assert scores["dataset"] == pytest.approx(POOLED)
