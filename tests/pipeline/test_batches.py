"""`evaluate` on batches that arrive one at a time."""

import itertools
import weakref

import numpy as np
import pytest
import torch
import xarray as xr
from sklearn.metrics import jaccard_score
from torch.utils.data import DataLoader, TensorDataset

import ioulab
from ioulab.store import parts
from tests.support import run_ioulab, write_masks

TRUTH, PREDICTION = np.random.default_rng(0).integers(0, 3, (2, 11, 6, 5))
POOLED = jaccard_score(TRUTH.ravel(), PREDICTION.ravel(), average="macro")


def cut(array, size=4):
    return (array[first : first + size] for first in range(0, len(array), size))


@pytest.fixture(scope="module")
def whole():
    return ioulab.evaluate(TRUTH, PREDICTION, classes=3).document["models"]


def labelled(array):
    return xr.DataArray(array, {"sample": range(len(array))}, ("sample", "y", "x"))


@pytest.mark.parametrize(
    "arguments",
    [
        lambda: [zip(TRUTH, PREDICTION, strict=True)],
        lambda: [list(zip(cut(TRUTH), cut(PREDICTION), strict=True))],
        lambda: [zip(cut(TRUTH[::-1]), cut(PREDICTION[::-1]), cut(range(11)[::-1]), strict=True)],
        lambda: [iter([{"truth": TRUTH, "prediction": PREDICTION}])],
        lambda: [cut(TRUTH, 3), cut(PREDICTION, 5)],
        lambda: [TRUTH, cut(labelled(PREDICTION)[::-1])],
        lambda: [TRUTH, cut(labelled(PREDICTION).drop_vars("sample"))],
    ],
)
def test_any_cut_into_batches_gives_the_results_of_the_whole(whole, arguments):
    assert whole["prediction"]["scores"]["dataset"] == pytest.approx(POOLED)
    assert ioulab.evaluate(*arguments(), classes=3).document["models"] == whole


def test_a_loader_of_logits_that_repeats_samples(whole):
    logits = torch.eye(3)[PREDICTION].permute(0, 3, 1, 2).requires_grad_()
    dataset = TensorDataset(torch.tensor(TRUTH), logits, torch.arange(11))
    loader = DataLoader(dataset, batch_size=4, sampler=[*range(11), 0])
    reading = {"channels": "argmax", "channel_axis": 0}
    results = ioulab.evaluate(loader, classes=3, prediction_options=reading)
    assert results.document["models"] == whole


def test_earlier_batches_are_let_go_and_their_buffer_may_be_reused(monkeypatch):
    monkeypatch.setattr(parts, "RUNS_PER_PART", 64)
    given, buffer = [], np.empty_like(PREDICTION[0])

    def batches():
        for truth, prediction in zip(TRUTH, PREDICTION, strict=True):
            assert sum(reference() is not None for reference in given) <= 2
            given.append(weakref.ref(copy := truth.copy()))
            buffer[:] = prediction
            yield copy, buffer

    assert ioulab.evaluate(batches(), classes=3).flat()["dataset"] == pytest.approx(POOLED)


def test_the_stores_are_compared_and_explained_like_any_others(tmp_path):
    truth = write_masks(tmp_path / "truth", dict(enumerate(TRUTH)))
    ioulab.evaluate(truth, {"net": truth}, classes=3, out=tmp_path / "before")
    batches = ((t, {"net": p, "oracle": t}) for t, p in zip(TRUTH, PREDICTION, strict=True))
    after = ioulab.evaluate(batches, classes=3, errors=True, out=tmp_path / "after")
    assert after.flat("oracle")["dataset"] == 1
    changes = ioulab.compare(tmp_path / "before", after, models=["net", "net"])
    assert changes.differences["net"]["dataset"] == pytest.approx(POOLED - 1)
    assert (
        "dataset" in run_ioulab("explain", after.folder, f"{POOLED:.5f}", "--model", "net").stdout
    )
    stored = ioulab.read_mask(after.folder / "models/net/masks.zarr", "7")
    assert np.array_equal(stored, PREDICTION[7])


def test_score_maps_by_id_against_a_folder(tmp_path):
    truth = write_masks(tmp_path / "truth", {f"s{at}": mask > 0 for at, mask in enumerate(TRUTH)})
    scores = ({f"s{at}": mask / 2} for at, mask in enumerate(PREDICTION))
    results = ioulab.evaluate(truth, scores, binary=True, prediction_options={"threshold": 0.6})
    expected = jaccard_score(TRUTH.ravel() > 0, PREDICTION.ravel() == 2)
    assert results.flat()["foreground-dataset"] == pytest.approx(expected)


def test_an_interrupted_run_leaves_the_earlier_one_whole(tmp_path):
    def failing():
        yield PREDICTION, TRUTH
        raise RuntimeError("out of memory")

    ioulab.evaluate(TRUTH, PREDICTION, classes=3, out=tmp_path)
    with pytest.raises(RuntimeError, match="out of memory"):
        ioulab.evaluate(failing(), classes=3, out=tmp_path)
    assert np.array_equal(ioulab.read_mask(tmp_path / "truth/masks.zarr", "0"), TRUTH[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([TRUTH], "prediction: is not given"),
        ([iter([])], "there are none"),
        ([TRUTH, iter([])], "there are none"),
        ([cut(TRUTH), iter([])], "there are none"),
        ([cut(TRUTH, 2)], "batch 0: is not a truth with its prediction"),
        ([[(TRUTH[:4], PREDICTION[:3])]], r"unequal numbers of samples \(truth 4, prediction 3\)"),
        ([[(TRUTH, PREDICTION, [1, 2])]], "has 2 ids for 11 samples"),
        ([zip(TRUTH, PREDICTION, itertools.repeat("a"))], r"\[a\]: was seen before"),
        ([[(TRUTH, {"a": TRUTH}), (TRUTH, {"b": TRUTH})]], "batch 1: has 'b'"),
    ],
)
def test_faults_are_named(arguments, message):
    with pytest.raises(ioulab.InputError, match=message):
        ioulab.evaluate(*arguments, classes=3)
