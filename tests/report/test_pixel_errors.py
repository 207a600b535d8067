"""Boundary, extent and segment errors, and the cause that the report names."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import ioulab
from ioulab.counting.encode import encode
from ioulab.counting.error_kinds import count_errors, error_width
from ioulab.report.causes import causes_of
from ioulab.report.findings import Findings
from tests.report.degraded import CAMVID_CLASSES, blobs, camvid_truths, degraded_models

QUICK = {"uncertainty": {"resamples": 0}}
KINDS = ("boundary", "extent", "segment")
SCORES = [f"{kind}-error" for kind in KINDS]
# What beyond-iou (commit bfd2d7c) counts: for each class, the false and missed pixels of each kind.
RECORDED = json.loads(Path(__file__).with_name("beyond_iou.json").read_text())


def counts_of(results):
    (model,) = results.document["models"].values()
    kinds = model["details"]["pixel_errors"]["kinds"]
    return np.transpose([kinds[k][side] for k in KINDS for side in ("false", "missed")]).tolist()


def by_definition(truth, prediction, label, width):
    """The same six counts for one class, from dense masks and SciPy's morphology."""
    touching = np.ones((3,) * truth.ndim)

    def near(mask):
        return mask.any() & (np.round(ndimage.distance_transform_edt(~mask)) <= width)

    def regions_that_meet(mask, *others):
        regions = ndimage.label(mask, touching)[0]
        return mask & np.all([np.isin(regions, regions[other]) for other in others], axis=0)

    true, predicted = truth == label, prediction == label
    right, neither = true & predicted, ~true & ~predicted
    counts = []
    for whole in (predicted, true):
        wrong = whole & ~right
        band = wrong & near(wrong & near(right) & near(neither))
        beside = (ndimage.binary_dilation(mask, touching) for mask in (right, neither))
        boundary = regions_that_meet(band, *beside)
        extent = wrong & ~boundary & regions_that_meet(whole, right)
        kinds = boundary, extent, wrong & ~boundary & ~extent
        counts.append([int((kind & (truth >= 0)).sum()) for kind in kinds])
    return np.transpose(counts).ravel().tolist()


@given(
    st.integers(0, 10**6),
    st.sampled_from([(40,), (1, 30), (25, 1), (24, 31), (40, 9), (7, 12, 10), (4, 5, 4, 6)]),
    st.integers(0, 4),
    st.sampled_from([0, 0.03, 0.3]),
)
def test_the_kernel_follows_the_definition_in_any_dimension(seed, shape, width, noise):
    truth, prediction = (np.where(m == 3, -1, m) for m in blobs(seed, shape, noise))
    rows = count_errors(encode(truth), encode(prediction), width)
    for label in range(3):
        found = [
            rows["count"][(rows[column] == label) & (np.minimum(rows[side], 3) == kind)].sum()
            for kind in (1, 2, 3)
            for column, side in (("prediction", "false"), ("truth", "missed"))
        ]
        assert found == by_definition(truth, prediction, label, width)


@pytest.mark.parametrize("case", RECORDED["generated"], ids=lambda case: str(case["seed"]))
def test_generated_masks_give_the_counts_of_beyond_iou(case):
    truth, prediction = blobs(case["seed"], case["shape"], case["noise"])
    settings = {"classes": 3, "ignore": 3, "errors": True, "error_width": case["width"], **QUICK}
    assert counts_of(ioulab.evaluate(truth, prediction, **settings)) == case["counts"]


def test_camvid_gives_the_counts_of_beyond_iou(data):
    results = ioulab.evaluate(
        {path.stem: np.array(Image.open(path)) for path in camvid_truths(data)},
        {"unet": data / "camvid_unet_predictions/derived_11class/pred"},
        **{"classes": 11, "ignore": 11, "errors": True, **QUICK},
    )
    assert counts_of(results) == RECORDED["camvid"]


def test_the_width_rounds_as_theirs_does():
    assert [error_width(shape, 0.01) for shape in [(360, 480), (30, 30), (150, 200)]] == [6, 0, 2]
    assert error_width((3, 4), float("inf")) == 6


@pytest.mark.parametrize(
    "settings",
    [
        {"classes": 4},
        {"classes": 6, "ignore": 3, "exclude": [0]},
        {"classes": 3, "allow_strays": True},
        {"classes": 4, "missing": "empty"},
    ],
)
def test_with_iou_the_kinds_add_up_to_one(settings):
    pairs = [blobs(seed, (30, 40), 0.02) for seed in range(6)]
    truths, predictions = ({str(at): p[side] for at, p in enumerate(pairs)} for side in (0, 1))
    if "missing" in settings:
        del predictions["0"]
    results = ioulab.evaluate(
        truths,
        {"m": predictions},
        errors=True,
        error_width=2,
        uncertainty={"resamples": 20},
        **settings,
    )
    model, figures = results.document["models"]["m"], results.per_sample["m"]
    assert model["scores"]["dataset"] + sum(model["metrics"][n] for n in SCORES) == pytest.approx(1)
    by_class = np.array([model["per_class"][name] for name in ("dataset", *SCORES)], float)
    assert np.isnan(by_class).all(0).tolist() == np.isnan(by_class).any(0).tolist()
    assert by_class.sum(0)[~np.isnan(by_class[0])] == pytest.approx(1)
    assert sum(figures[name] for name in ("per-image", *SCORES)) == pytest.approx(1)
    assert set(SCORES) <= model["intervals"].keys()
    causes = causes_of(Findings(results.document), "m").causes
    assert sum(cause.cost for cause in causes) == pytest.approx(1 - model["scores"]["dataset"])


def test_confusion_is_with_another_foreground_class(tmp_path):
    truth = np.array([[0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 0]])
    guess = np.array([[0, 2, 2, 0, 0, 0, 0, 0, 0, 2, 0]])
    names = ["background", "cat", "dog"]
    ioulab.evaluate(truth, guess, classes=names, errors=True, out=tmp_path, **QUICK)
    with (tmp_path / "errors.csv").open() as file:
        rows = [row[1:] for row in csv.reader(file) if row[2] == "segment"]
    assert rows[1:] == [
        ["cat", "segment", "5", "0", "2", "5"],
        ["dog", "segment", "0", "3", "2", "3"],
    ]


@pytest.fixture(scope="module")
def degraded(data):
    truths = {path.stem: np.array(Image.open(path)) for path in camvid_truths(data)[::12]}
    settings = {"classes": CAMVID_CLASSES, "ignore": 11, "errors": True, **QUICK}
    return ioulab.evaluate(truths, degraded_models(truths), **settings)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("shifted", "boundary errors"),
        ("drops", "missed small objects"),
        ("drops to sky", "missed small objects"),
        ("confuses", "class confusion"),
        ("merges", "class confusion"),
    ],
)
def test_each_degraded_model_is_given_its_cause(degraded, model, cause):
    explanation = causes_of(Findings(degraded.document), model)
    assert explanation.main.name == cause
    assert explanation.main.cost > sum(other.cost for other in explanation.causes) / 2


def test_without_errors_the_costliest_confusion_is_named():
    truth, guess = (
        np.array([[0] * 20 + [1] * 4 + [2] * 20]),
        np.array([[0] * 23 + [1] * 5 + [2] * 16]),
    )
    results = ioulab.evaluate(truth, guess, classes=["road", "kerb", "wall"], **QUICK)
    assert "is wall taken for kerb (20.0% of wall). --errors tells" in results._repr_html_()
