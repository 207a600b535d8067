"""Ways in which misread files have given wrong scores elsewhere, each run from end to end."""

import numpy as np
import pytest

from tests.readers.support import (
    archive,
    blobs,
    evaluated,
    picture_bytes,
    refusal,
    save_geotiff,
    save_nifti,
    saved,
    score,
    warnings_of,
)
from tests.support import write_masks


@pytest.fixture
def pair(tmp_path):
    """Saves a truth and a prediction as PNG files, and gives their folders."""

    def save(truth, prediction):
        sides = {"truth": truth, "prediction": prediction}
        return [write_masks(tmp_path / side, {"a": np.array(mask)}) for side, mask in sides.items()]

    return save


def test_foreground_taken_for_the_ignore_value(pair):
    folders = pair([0, 255], [0, 0])
    for settings in (
        {"classes": 2, "ignore": 255},
        {"binary": True, "ignore": 255},
        {"classes": "voc"},
    ):
        assert "map 255 to 1" in refusal(score, *folders, **settings)
    assert score(*folders, classes=2, ignore=255, truth_map={255: 1}) == 0.25
    assert score(*folders, binary=True) == 0.25
    assert score(*folders, classes=2, truth_map={255: None}) == 1


def test_a_palette_is_never_converted(tmp_path, pair):
    truth, prediction = pair([0, 0], [0, 1])
    saved(truth / "a.png", picture_bytes(np.uint8([[0, 1]]), palette=[0, 0, 0, 128, 0, 0]))
    assert score(truth, prediction, classes=2) == 1


def test_three_channels_need_a_colour_table_unless_equal(tmp_path, pair):
    assert score(*pair([[[0, 0, 0], [1, 1, 1]]], [0, 1]), classes=2) == 1
    folders = pair([[[0, 0, 0], [128, 0, 0]]], [0, 1])
    message = refusal(score, *folders, classes=2)
    assert "RGB(128, 0, 0)" in message and str(folders[0] / "a.png") in message
    table = saved(tmp_path / "classes.csv", b"name,r,g,b\nground,0,0,0\nthing,128,0,0\n")
    assert score(*folders, classes=table) == 1
    unknown = pair([[[0, 0, 0], [127, 0, 0]]], [0, 1])
    assert "RGB(127, 0, 0)" in refusal(score, *unknown, classes=table)


def test_three_channels_in_an_array_need_a_declaration(tmp_path):
    np.save(tmp_path / "truth.npy", np.uint8([[[0, 0, 0], [1, 1, 1]]]))
    np.save(tmp_path / "prediction.npy", np.uint8([[0, 1]]))
    files = tmp_path / "truth.npy", tmp_path / "prediction.npy"
    assert "channels: colours" in refusal(score, *files, classes=2)
    assert score(*files, classes=2, truth_options={"channels": "colours"}) == 1


def test_jpeg_invents_labels(pair):
    square = np.zeros((8, 8), np.uint8)
    square[2:5, 2:5] = 255
    truth, prediction = pair(square, square)
    saved(truth / "a.png", picture_bytes(square, "JPEG"))
    assert "threshold" in refusal(score, truth, prediction, binary=True)
    assert score(truth, prediction, binary=True, truth_options={"threshold": 127}) == 1


def test_every_unequal_size_is_listed_and_resizing_is_recorded(tmp_path):
    truth = write_masks(tmp_path / "truth", dict.fromkeys("abc", np.array([[0, 1]])))
    masks = {"a": np.array([[0, 1]] * 2), "b": np.array([[0, 1]]), "c": np.array([[0, 0, 1, 1]])}
    prediction = write_masks(tmp_path / "prediction", masks)
    message = refusal(score, truth, prediction, classes=2)
    assert [f"prediction/{name}.png" in message for name in "abc"] == [True, False, True]
    document, model = evaluated(truth, prediction, classes=2, resize="nearest")
    assert (model["resized"], document["provenance"]["config"]["resize"]) == (2, "nearest")


def test_a_flipped_volume_is_reoriented_or_refused(tmp_path):
    truth = save_nifti(tmp_path / "truth.nii.gz", np.uint8([0, 1]).reshape(2, 1, 1))
    flipped = np.uint8([1, 0]).reshape(2, 1, 1)
    affine = np.diag([-1.0, 1, 1, 1])
    affine[0, 1:] = 2e-8, 0, 1
    assert score(truth, save_nifti(tmp_path / "same.nii.gz", flipped, affine), classes=2) == 1
    affine[0, 3] = 0
    apart = save_nifti(tmp_path / "apart.nii.gz", flipped, affine)
    assert "shifted" in refusal(score, truth, apart, classes=2)


def test_no_data_is_void_in_the_truth_and_a_miss_in_the_prediction(tmp_path):
    truth = save_geotiff(tmp_path / "truth.tif", np.int16([[0, 1, 1, -9]]), nodata="-9")
    prediction = save_geotiff(tmp_path / "prediction.tif", np.uint8([[0, 1, 7, 1]]), nodata="7")
    assert score(truth, prediction, binary=True) == (1 + 1 / 2) / 2


def test_scores_and_overlapping_channels(tmp_path):
    truth = blobs((3, 20, 30), 2).astype(bool)
    scores = np.random.default_rng(0).random((20, 30, 3))
    np.savez(tmp_path / "truth.npz", truth)
    np.save(tmp_path / "scores.npy", scores)
    predicted = np.moveaxis(scores, 2, 0) > 0.4
    expected = np.mean((truth & predicted).sum((1, 2)) / (truth | predicted).sum((1, 2)))
    sources = (
        {"path": tmp_path / "truth.npz", "channels": "overlapping"},
        {"path": tmp_path / "scores.npy", "channels": "overlapping", "threshold": 0.4},
    )
    assert score(*sources, classes=3) == pytest.approx(expected)
    np.save(tmp_path / "labels.npy", scores.argmax(2))
    assert score(tmp_path / "labels.npy", tmp_path / "scores.npy", classes=3) == 1


def test_a_submission_as_it_arrives_with_slices_from_a_manifest(tmp_path):
    label_ids, train_ids = np.uint8([[7, 23, 26, 0]]), np.uint8([[0, 10, 13, 5]])
    names = ["ulm/ulm_000001_000019", "bonn/bonn_000002_000019"]
    kinds = {"labelIds": label_ids, "instanceIds": label_ids, "color": np.dstack([label_ids] * 3)}
    masks = {f"{name}_gtFine_{kind}": mask for name in names for kind, mask in kinds.items()}
    members = {
        "results/ULM_000001_000019_leftImg8bit.png": picture_bytes(train_ids),
        "results/bonn_000002_000019_leftImg8bit.png": picture_bytes(np.uint8([[0, 10, 0, 0]])),
        "__MACOSX/results/._bonn_000002_000019_leftImg8bit.png": b"junk",
    }
    manifest = b"File;Weather\r\nulm_000001_000019.png;dry\r\nbonn_000002_000019.png;rain\r\n"
    _, model = evaluated(
        write_masks(tmp_path / "gtFine", masks),
        archive(tmp_path / "submission.zip", members),
        classes="cityscapes",
        prediction_map="train-ids",
        manifest=saved(tmp_path / "samples.csv", manifest),
    )
    weather = model["slices"]["Weather"]
    assert (weather["names"], weather["values"]["dataset"]) == (["dry", "rain"], [1, 0.5])


def test_a_voided_background_is_warned_of_but_not_one_left_out_of_the_mean(pair):
    folders = pair([0, 1], [1, 1])
    assert "towards recall" in warnings_of(*folders, classes=2, ignore=0)
    assert "towards recall" not in warnings_of(*folders, classes=2, exclude=0)
    few_unlabelled = pair([0, 1, 2, 3], [1, 1, 2, 3])
    assert "towards recall" not in warnings_of(*few_unlabelled, classes=4, ignore=0)


@pytest.mark.parametrize(
    ("truth", "prediction", "settings", "warning"),
    [
        ([23], [10], {"classes": 34}, "'prediction_map: train-ids'"),
        ([7, 23, 26], [0, 10, 13], {"classes": "cityscapes"}, "'prediction_map: train-ids'"),
        ([0, 10, 13], [7, 23, 26], {"classes": 34}, "'truth_map: train-ids'"),
        ([1, 2, 3], [0, 1, 2], {"classes": 4}, "'truth_map: reduce-zero'"),
        ([0] * 50 + [1, 2], [0] * 50 + [2, 1], {"classes": 3}, "permuted"),
        ([0, 1], [255, 0], {"binary": True}, "permuted"),
        ([0, 0, 1], [0, 0, 0], {"classes": 2}, "predicted pixel is class 0"),
        ([0] * 128 + [1] * 128, range(256), {"binary": True}, "threshold: 127"),
        ([0, 1, 255], [0, 1, 1], {"binary": True}, "--ignore 255"),
        ([1, 2], [0, 1], {"binary": True}, "holds no 0"),
    ],
)
def test_likely_mistakes_reach_the_results(pair, truth, prediction, settings, warning):
    assert warning in warnings_of(*pair(truth, prediction), **settings)


def test_labels_off_by_one_explain_the_undeclared_value(pair):
    folders = pair([0, 1, 2], [1, 2, 3])
    assert "'prediction_map: reduce-zero'" in refusal(score, *folders, classes=3)
    document, model = evaluated(*folders, classes=3, prediction_map="reduce-zero")
    assert model["scores"]["dataset"] == 1
    assert "off by one" not in " ".join(document["warnings"])


def test_one_confused_class_is_a_weak_model_and_no_mistake(pair):
    assert "To fix" not in warnings_of(*pair([0, 1, 2], [0, 1, 3]), classes=4)
