"""No axis is taken for depth, or for another axis, on a guess. Each remedy is followed."""

import nibabel
import numpy as np
import pytest
import xarray
from numpy.testing import assert_array_equal

from tests.readers.support import (
    advised,
    blobs,
    evaluated,
    notes,
    read,
    refusal,
    save_hdf5,
    save_nifti,
    score,
    warnings_of,
)

IMAGE = blobs((20, 30))


def npy(path, array):
    np.save(path, array)
    return path


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
@pytest.mark.parametrize("axis", [0, 2])
def test_one_hot_integers_are_not_depth(tmp_path, axis, dtype):
    path = npy(tmp_path / "a.npy", np.moveaxis(np.eye(5, dtype=dtype)[IMAGE], 2, axis))
    message = refusal(score, path, path, classes=5)
    assert "one-hot" in message
    settings = advised(message, "channels") | advised(message, "channel_axis")
    assert_array_equal(read(path, **settings), IMAGE)


def test_ids_beside_types_are_not_depth(tmp_path):
    both = np.dstack([IMAGE, IMAGE > 0]).astype(np.int32)
    for path in (npy(tmp_path / "a.npy", both), save_hdf5(tmp_path / "a.h5", mask=both)):
        message = refusal(read, path)
        assert_array_equal(read(path, **advised(message, "channel")), IMAGE)
        assert_array_equal(read(path, channel=1), IMAGE > 0)
        assert_array_equal(read(path, channels="depth"), both)
        assert "needs at least 3" in refusal(read, path, channel=2)
    other = npy(tmp_path / "b.npy", np.dstack([IMAGE, IMAGE % 2]))
    assert "looks like channels" in refusal(score, path, other, task="instances")
    options = {"truth_options": {"channel": 0}, "prediction_options": {"channel": 0}}
    assert evaluated(path, other, task="instances", **options)[1]["scores"]["pq"] == 1


@pytest.mark.parametrize(
    ("shape", "is_doubted"),
    [((20, 30, 6), True), ((3, 20, 30), True), ((7, 20, 30), False), ((20, 30, 17), False)],
)
def test_a_thin_volume_is_read_with_a_note(tmp_path, shape, is_doubted):
    path = npy(tmp_path / "a.npy", blobs(shape))
    assert_array_equal(read(path), blobs(shape))
    assert ("depth of a volume" in notes(path)) == is_doubted
    assert not notes(path, channels="depth")
    assert not notes(save_nifti(tmp_path / "a.nii", blobs(shape)))


@pytest.mark.parametrize("resize", [None, "nearest"])
@pytest.mark.parametrize("order", [(2, 1, 0), (2, 0, 1), (1, 0, 2)])
@pytest.mark.parametrize("affine", [np.eye(4), np.diag([-1, -1, 1, 1])], ids=["RAS", "LPS"])
def test_a_transposed_volume_is_never_resized(tmp_path, affine, order, resize):
    volume = blobs((9, 10, 11))
    truth = save_nifti(tmp_path / "truth.nii.gz", volume, affine)
    prediction = npy(tmp_path / "prediction.npy", volume.transpose(order))
    message = refusal(score, truth, prediction, classes=5, resize=resize)
    assert "look transposed" in message
    options = {
        "prediction_options": advised(message, "transpose"),
        "truth_options": advised(message, "geometry") if affine[0, 0] < 0 else {},
    }
    document, model = evaluated(truth, prediction, classes=5, **options)
    assert model["scores"]["dataset"] == 1
    assert "transpose" not in " ".join(document["warnings"])


def test_nor_one_that_was_also_resampled():
    small = blobs((12, 12, 5))
    truth = {"a": small.repeat(2, 0).repeat(2, 1)}
    settings = {"classes": 5, "resize": "nearest"}
    message = refusal(score, truth, {"a": small.T}, **settings)
    options = advised(message, "transpose")
    assert score(truth, {"a": small.T}, prediction_options=options, **settings) == 1
    assert score(truth, {"a": small}, **settings) == 1


def test_a_picture_is_stretched_from_portrait_to_landscape_only_knowingly():
    truth, settings = {"a": np.ones((4, 6), int)}, {"classes": 2, "resize": "nearest"}
    swapped = {"a": np.ones((6, 4), int)}
    assert "look transposed" in refusal(score, truth, swapped, **settings)
    assert score(truth, swapped, prediction_options={"transpose": False}, **settings) == 1
    assert "may be transposed" in warnings_of(truth, {"a": np.ones((3, 2), int)}, **settings)
    assert "transposed" not in warnings_of(truth, {"a": np.ones((3, 3), int)}, **settings)


@pytest.mark.parametrize("geometry", ["check", "ignore"])
def test_the_scores_of_nnunet_against_a_cube(tmp_path, geometry):
    volume = blobs((6, 6, 6), 2)
    truth = {"path": save_nifti(tmp_path / "truth.nii.gz", volume), "geometry": geometry}
    prediction = tmp_path / "prediction.npz"
    np.savez(prediction, probabilities=np.stack([1 - volume.T, volume.T]) * 0.8 + 0.1)
    warning = warnings_of(truth, prediction, classes=2)
    assert "z, y, x" in warning
    options = advised(warning, "transpose")
    assert score(truth, prediction, classes=2, prediction_options=options) == 1
    confirmed = {"transpose": False}
    assert "z, y, x" not in warnings_of(truth, prediction, classes=2, prediction_options=confirmed)


def test_a_shape_or_names_can_settle_the_order(tmp_path):
    volume = blobs((9, 10, 11))
    truth = save_nifti(tmp_path / "truth.nii", volume)
    assert "transpose" not in warnings_of(truth, npy(tmp_path / "a.npy", volume), classes=5)
    cube = volume[:, :9, :9]
    nibabel.save(nibabel.Nifti1Image(cube, np.eye(4)), truth)
    named = xarray.DataArray(cube, dims=("x", "y", "z"))
    assert "transpose" not in warnings_of(truth, {"truth": named}, classes=5)
    message = refusal(score, truth, {"truth": named.T}, classes=5)
    options = advised(message, "transpose")
    assert score(truth, {"truth": named.T}, classes=5, prediction_options=options) == 1


def test_an_order_must_name_each_axis_once(tmp_path):
    assert "cannot take the order" in refusal(
        read, npy(tmp_path / "a.npy", IMAGE), transpose=[0, 0]
    )


@pytest.mark.parametrize(
    "array", [np.eye(5, dtype=int)[IMAGE], np.eye(5, dtype=int)[IMAGE].T, np.dstack([IMAGE] * 2)]
)
def test_one_image_with_channels_is_not_taken_for_a_batch(array):
    assert "batched=False" in refusal(score, array, array, classes=5)
    assert score(array, array, classes=5, batched=True) == 1
