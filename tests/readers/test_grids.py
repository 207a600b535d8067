"""Volumes and rasters are reoriented where they can be, and refused where they lie apart."""

import itertools

import nibabel
import numpy as np
import pytest
import tifffile
import xarray
from numpy.testing import assert_array_equal

from ioulab.counting.runs import NO_PREDICTION
from ioulab.readers.grids import grids_disagree
from ioulab.readers.masks import array_mask
from tests.readers.support import blobs, dense, opened, read, save_geotiff, save_nifti

VOLUME = blobs((4, 5, 6))
IMAGE = blobs((40, 36))
AFFINE = np.array([[0.7, 0.1, 0, -20], [-0.1, 0.7, 0, 31], [0, 0, 3, 5], [0, 0, 0, 1]])


def test_all_48_orientations_of_a_volume_read_alike(tmp_path):
    reference = opened(save_nifti(tmp_path / "a.nii.gz", VOLUME, AFFINE))
    assert_array_equal(dense(reference), VOLUME)
    for order, signs in itertools.product(
        itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)
    ):
        turned = nibabel.Nifti1Image(VOLUME, AFFINE).as_reoriented(np.transpose([order, signs]))
        nibabel.save(turned, tmp_path / "b.nii")
        mask = opened(tmp_path / "b.nii")
        assert_array_equal(dense(mask), VOLUME)
        assert grids_disagree(reference.grid, mask.grid) is None
        assert_array_equal(read(tmp_path / "b.nii", geometry="ignore"), turned.dataobj)


@pytest.mark.parametrize(
    ("cell", "change", "cause"),
    [
        ((0, 1), 2e-8, None),
        ((0, 3), 1e-3, None),
        ((0, 3), 0.35, "shifted"),
        ((2, 2), 0.5, "spans"),
        ((0, 2), 0.2, "different directions"),
    ],
)
def test_volumes_are_compared_with_a_tolerance(tmp_path, cell, change, cause):
    affine = AFFINE.copy()
    affine[cell] += change
    found = grids_disagree(
        opened(save_nifti(tmp_path / "a.nii", VOLUME, AFFINE)).grid,
        opened(save_nifti(tmp_path / "b.nii", VOLUME, affine)).grid,
    )
    assert found is None if cause is None else cause in found


def test_a_turned_volume_is_not_compared_with_a_bare_array(tmp_path):
    assert grids_disagree(opened(save_nifti(tmp_path / "a.nii", VOLUME, AFFINE)).grid, "") is None
    path = save_nifti(tmp_path / "b.nii", VOLUME, np.diag([-1, 1, 1, 1]))
    assert "truth is stored flipped" in grids_disagree(opened(path).grid, "")
    assert grids_disagree(opened(path, geometry="ignore").grid, "") is None


@pytest.mark.parametrize("options", [{}, {"tile": (16, 16), "compression": "zlib"}])
def test_a_raster_is_turned_north_up(tmp_path, options):
    north_up = opened(save_geotiff(tmp_path / "a.tif", IMAGE))
    path = save_geotiff(tmp_path / "b.tif", IMAGE[::-1, ::-1], (860, 500), (-10, 10), **options)
    turned = opened(path)
    assert grids_disagree(north_up.grid, turned.grid) is None
    assert_array_equal(turned.read(3, 35).dense(), IMAGE[3:35])
    assert grids_disagree(north_up.grid, "") is None
    assert "prediction is stored flipped" in grids_disagree("", turned.grid)


def test_rasters_of_other_ground_are_refused(tmp_path):
    def cause(array=IMAGE, **geometry):
        other = opened(save_geotiff(tmp_path / "b.tif", array, **geometry))
        return grids_disagree(opened(save_geotiff(tmp_path / "a.tif", IMAGE)).grid, other.grid)

    assert "by 3 pixels" in cause(corner=(530, 900))
    assert "EPSG:32630" in cause(epsg=32631)
    assert "spans" in cause(step=(20, -20))
    assert "spans" in cause(IMAGE[:20])
    assert cause(IMAGE[::2, ::2], step=(20, -20)) is None  # a matter for `resize`


def test_a_tie_point_may_be_a_pixels_centre(tmp_path):
    keys = (1, 1, 0, 2, 1025, 0, 1, 2, 3072, 0, 1, 32630)
    tags = [(34735, "H", 12, keys), (33550, "d", 3, (10, 10, 0))]
    tifffile.imwrite(
        tmp_path / "b.tif", IMAGE, extratags=[*tags, (33922, "d", 6, (2, 1, 0, 525, 885, 0))]
    )
    corner_tied = opened(save_geotiff(tmp_path / "a.tif", IMAGE))
    assert grids_disagree(corner_tied.grid, opened(tmp_path / "b.tif").grid) is None


@pytest.mark.parametrize(
    ("dtype", "value", "tag"),
    [
        ("i2", -9999, "-9999"),
        ("u1", 255, "255"),
        ("u4", 2**32 - 1, "4294967295"),
        ("f4", np.nan, "nan"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
    ],
)
def test_no_data_is_void(tmp_path, dtype, value, tag):
    path = save_geotiff(tmp_path / "a.tif", np.array([[0, 1, value]], dtype), nodata=tag)
    assert read(path).tolist() == [[0, 1, NO_PREDICTION]]
    assert read(path, threshold=0.5).tolist() == [[0, 1, NO_PREDICTION]]


def test_no_data_that_is_a_label(tmp_path):
    array = np.array([[0, 255]], np.uint8)
    assert read(save_geotiff(tmp_path / "a.tif", array, nodata="0")).tolist() == [[0, 255]]
    path = save_geotiff(tmp_path / "a.tif", array, nodata="255")
    assert read(path, nodata="label").tolist() == [[0, 255]]


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_labelled_arrays_must_agree_in_order_and_direction(tmp_path):
    def cause(a, b):
        return grids_disagree(array_mask(a, None, "a").grid, array_mask(b, None, "b").grid)

    bare = xarray.DataArray(IMAGE[:36], dims=("y", "x"))
    placed = bare.assign_coords(y=np.arange(36.0), x=np.arange(36.0))
    assert "(y, x)" in cause(bare, bare.T)
    assert "directions" in cause(placed, placed[::-1])
    assert "along y" in cause(placed, bare.assign_coords(y=np.arange(36) + 5))
    assert cause(placed, placed.drop_vars("x")) is None
    assert cause(placed, bare) is None
    assert cause(bare, bare.rename(y="row", x="column")) is None
    placed[::-1].to_dataset(name="mask").to_zarr(tmp_path / "a.zarr")
    stored = opened(tmp_path / "a.zarr")
    assert "directions" in grids_disagree(array_mask(placed, None, "a").grid, stored.grid)
