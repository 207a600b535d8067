import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import jaccard_score, precision_score

import ioulab

TRUTH, PREDICTION = np.random.default_rng(0).integers(0, 3, (2, 4, 6, 5))
POOLED = TRUTH.ravel(), PREDICTION.ravel()
NAMES = ["a&b", "a+b", "..", "absent"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    models = {"net (v2)": PREDICTION, "oracle": TRUTH}
    return ioulab.evaluate(TRUTH, models, classes=NAMES, out=tmp_path_factory.mktemp("out"))


def test_the_flat_form_has_each_defined_score_and_no_other(results):
    flat, scores = results.flat("net (v2)"), results.scores["net (v2)"]
    assert None in scores.values()
    assert {name: flat.get(name) for name in scores} == scores
    assert {type(value) for value in flat.values()} == {float}
    assert results.flat()["net _v2_/dataset"] == flat["dataset"]
    assert results.flat()["oracle/dice"] == 1


def test_classes_keep_apart_under_names_that_trackers_take(results):
    flat = results.flat("net (v2)", by_class="iou")
    by_class = {name: value for name, value in flat.items() if "/" in name}
    assert list(by_class) == ["iou/a_b", "iou/a_b_", "iou/_"]
    assert list(by_class.values()) == pytest.approx(jaccard_score(*POOLED, average=None))


def test_unknown_names_are_refused(results):
    with pytest.raises(ioulab.InputError, match="name one of: net"):
        results.flat("other")
    with pytest.raises(ioulab.InputError, match="'IOU' has no values by class"):
        results.flat(by_class="IOU")


def test_the_frames_hold_each_class_and_sample(results):
    classes = results.class_frame().loc["net (v2)"]
    assert list(classes.index) == NAMES
    expected = [*precision_score(*POOLED, average=None), np.nan]
    assert classes["precision"].to_numpy() == pytest.approx(expected, nan_ok=True)
    third = jaccard_score(TRUTH[2].ravel(), PREDICTION[2].ravel(), average="macro")
    assert results.sample_frame().loc[("net (v2)", "2"), "per-image"] == pytest.approx(third)


def test_a_saved_run_gives_the_same_frames(results):
    saved = ioulab.Results.load(results.folder)
    pd.testing.assert_frame_equal(saved.class_frame(), results.class_frame())
    pd.testing.assert_frame_equal(saved.sample_frame(), results.sample_frame(), check_dtype=False)
    assert ioulab.Results(saved.document, {}).sample_frame().empty


def test_a_region_has_the_same_name_as_in_the_tables():
    quick = {"uncertainty": {"resamples": 0}}
    results = ioulab.evaluate(TRUTH, {"net": PREDICTION}, classes=3, regions={"r": [1, 2]}, **quick)
    expected = pytest.approx(jaccard_score(*(side > 0 for side in POOLED)))
    assert results.class_frame().loc[("net", "r (region)"), "iou"] == expected
    assert results.flat(by_class="iou")["iou/r _region_"] == expected
