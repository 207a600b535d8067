"""Public files of each format, against their published figures or another reader."""

import csv

import cv2
import nibabel
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from ioulab.errors import InputError
from ioulab.readers.classes import read_class_table
from tests.readers.support import command, evaluated, read, refusal, score
from tests.support import write_masks


def mean_iou(truths, predictions, classes, void=None):
    truth, prediction = (
        np.concatenate([m.ravel() for m in side]) for side in (truths, predictions)
    )
    truth, prediction = truth[truth != void], prediction[truth != void]
    both, either = (
        np.array([join(truth == c, prediction == c).sum() for c in classes])
        for join in (np.logical_and, np.logical_or)
    )
    return np.mean(both[either > 0] / either[either > 0])


@pytest.mark.parametrize(
    ("folder", "settings", "classes", "void"),
    [
        ("voc_palette", {"classes": "voc"}, range(21), 255),
        ("ade20k", {"classes": "ade20k"}, range(1, 151), 0),
        ("ade20k", {"classes": "objectInfo150.csv", "ignore": 0}, range(1, 151), 0),
    ],
)
def test_indexed_pngs(data, tmp_path, monkeypatch, folder, settings, classes, void):
    monkeypatch.chdir(data / "formats" / folder)
    truths = {p.stem: np.array(Image.open(p)) for p in (data / "formats" / folder).rglob("*.png")}
    shifted = {name: np.roll(mask, 9, axis=1) for name, mask in truths.items()}
    document, model = evaluated(".", write_masks(tmp_path, shifted), **settings)
    expected = mean_iou(truths.values(), shifted.values(), classes, void)
    assert model["scores"]["dataset"] == pytest.approx(expected, abs=1e-12)
    assert "To fix" not in " ".join(document["warnings"])


def test_geotiff_with_negative_values(data, tmp_path):
    (path,) = (data / "formats/geotiff").glob("*.tif")
    truth = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    assert_array_equal(read(path), truth)
    predicted = np.roll(truth, 3, axis=0) > 0
    folders = path.parent, write_masks(tmp_path, {"Spain_7370579": predicted})
    expected = mean_iou([truth], [predicted], range(2), -1)
    assert score(*folders, classes=2, ignore=-1) == pytest.approx(expected, abs=1e-12)
    assert "undeclared label values: -1" in refusal(score, *folders, classes=2)
    assert "--ignore -1" in " ".join(evaluated(*folders, binary=True)[0]["warnings"])


def test_jpeg_masks(data, tmp_path):
    folder = data / "formats/kvasir_jpeg_masks"
    clean = {p.stem: cv2.imread(p, cv2.IMREAD_GRAYSCALE) > 127 for p in folder.glob("*.jpg")}
    prediction = write_masks(tmp_path, clean)
    with pytest.raises(InputError) as refused:
        score(folder, prediction, binary=True)
    assert sum("lossy" in problem.cause for problem in refused.value.problems) == 24
    assert score(folder, prediction, binary=True, truth_options={"threshold": 127}) == 1


def test_rgb_camvid_gives_the_published_matching_pixels(data, tmp_path):
    folder = data / "camvid_unet_predictions"
    assert len(read_class_table(str(folder / "class_dict.csv")).colours) == 32
    document, _ = evaluated(
        folder / "gt_rgb_camseq01",
        folder / "predictions",
        classes=folder / "class_dict.csv",
        missing="skip",
        out=tmp_path,
    )
    with (folder / "evaluation.csv").open() as table:
        published = {row["image_name"]: row["matches"] for row in csv.DictReader(table)}
    with (tmp_path / "samples.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert len(rows) == 24
    for row in rows:
        matches = round(float(row["pixel-accuracy"]) * 960 * 720)
        assert matches == int(published[row["id"].removesuffix("_L")])
    assert "To fix" not in " ".join(document["warnings"])


@pytest.mark.parametrize(
    ("folder", "published"),
    [("matched_instance", 0.9744370224078394), ("semantic", 0.9731641527805414)],
)
def test_spine_dice(data, tmp_path, folder, published):
    truth, prediction = (data / "spine_nifti" / folder / f"{n}.nii.gz" for n in ("ref", "pred"))
    turned = nibabel.load(prediction).as_reoriented([[1, -1], [2, 1], [0, -1]])
    nibabel.save(turned, tmp_path / "pred.nii")
    for path in (prediction, tmp_path / "pred.nii"):
        document, model = evaluated(truth, path, binary=True)
        assert model["metrics"]["foreground-dice"] == pytest.approx(published, abs=1e-12)
        assert "To fix" not in " ".join(document["warnings"])


def test_no_false_alarms_on_published_predictions(data, monkeypatch):
    monkeypatch.setattr("ioulab.cli.check.SAMPLES_TO_READ", 60)
    methods = sorted((data / "davis2016/pred").iterdir())
    output, error = command("check", data / "davis2016/gt", *methods, "--binary")
    assert "Warning" not in output and not error
    predictions = data / "camvid_unet_predictions/derived_11class/pred"
    options = "--classes", 11, "--ignore", 11, "--missing", "skip"
    output, error = command("check", data / "camvid", predictions, *options)
    assert "To fix" not in output and not error


def test_the_slices_of_a_liver_give_the_published_dice(data):
    folders = (data / "chaos_liver" / name for name in ("Ground", "Segmentation"))
    _, model = evaluated(*({"path": path, "layout": "slices"} for path in folders), binary=True)
    assert model["metrics"]["foreground-dice"] == pytest.approx(0.978, abs=5e-4)
