"""What headers say of pixels, against rasterio, xarray, nibabel and Pillow."""

import h5py
import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
import zarr
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from ioulab.config.source import Source
from ioulab.counting.runs import NO_PREDICTION
from ioulab.readers.grids import grids_disagree
from ioulab.readers.masks import array_mask, find_masks
from ioulab.readers.survey import suggest_reading
from tests.readers.support import (
    advised,
    blobs,
    dense,
    handmade_png,
    notes,
    opened,
    packed,
    picture_bytes,
    read,
    refusal,
    save_geotiff,
    save_nifti,
    saved,
    score,
    warnings_of,
)

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")

IMAGE = blobs((40, 52))
VALID = blobs((40, 52), 4, seed=1) > 0
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}
ALBERS = "+proj=aea +lat_0=23 +lon_0=-96 +lat_1=29.5 +lat_2=45.5 +datum=NAD83 +units=m"


def gdal_file(path, bands=1, dtype="uint8", shape=IMAGE.shape, **options):
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)}
    return rasterio.open(path, "w", "GTiff", *shape[::-1], bands, dtype=dtype, **place | options)


def save_gdal(path, array=IMAGE, **options):
    with gdal_file(path, dtype=array.dtype.name, shape=array.shape, **options) as dataset:
        dataset.write(array, 1)
    return path


def as_labels(values):
    return np.ma.masked_invalid(values).astype(float).filled(NO_PREDICTION)


def assert_as_rasterio(path):
    with rasterio.open(path) as dataset:
        values = dataset.read(1, masked=True)
        expected = as_labels(values * dataset.scales[0] + dataset.offsets[0])
    assert (expected == NO_PREDICTION).any()
    mask = opened(path)
    assert_array_equal(dense(mask), expected)
    assert_array_equal(mask.read(7, 35).dense(), expected[7:35])


@pytest.mark.parametrize("compress", [None, "deflate"])
@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [("uint8", 255), ("int16", -9999), ("float32", np.finfo("f4").min), ("float32", np.nan)],
)
def test_the_tiles_that_a_sparse_file_lacks(tmp_path, dtype, nodata, compress):
    path, options = tmp_path / "a.tif", {"nodata": nodata, "compress": compress, **TILED}
    with gdal_file(path, dtype=dtype, sparse_ok=True, **options) as dataset:
        dataset.write(IMAGE[:16, :32].astype(dtype), 1, window=((0, 16), (0, 32)))
    with tifffile.TiffFile(path) as tiff:
        assert 0 in tiff.pages[0].databytecounts
    assert_as_rasterio(path)


@pytest.mark.parametrize("layout", [TILED, {"blockysize": 16}])
@pytest.mark.parametrize("nodata", [np.nan, None, -1])
@pytest.mark.parametrize("compress", ["lerc", "lerc_deflate", "lerc_zstd"])
def test_the_holes_of_lerc(tmp_path, compress, nodata, layout):
    values = np.where(VALID, IMAGE, np.nan).astype(np.float32)
    values[:16, :16] = np.nan
    assert_as_rasterio(
        save_gdal(tmp_path / "a.tif", values, compress=compress, nodata=nodata, **layout)
    )


def test_lerc_that_may_move_labels_is_lossy(tmp_path):
    assert_array_equal(read(save_gdal(tmp_path / "a.tif", compress="lerc")), IMAGE)
    assert "lossy" in refusal(read, save_gdal(tmp_path / "a.tif", compress="lerc", max_z_error=2))


@pytest.mark.parametrize("layout", [{}, {"compress": "lzw", **TILED}])
@pytest.mark.parametrize("is_internal", [True, False])
def test_a_validity_mask(tmp_path, is_internal, layout):
    path = tmp_path / "A.tif"
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal), gdal_file(path, **layout) as dataset:
        dataset.write(IMAGE, 1)
        dataset.write_mask(VALID)
        dataset.build_overviews([2])
    assert (tmp_path / "A.tif.msk").exists() != is_internal
    assert_as_rasterio(path)
    assert_array_equal(read(tmp_path), read(path))
    assert_array_equal(read(path, nodata="label"), IMAGE)


@pytest.mark.parametrize("interleave", ["pixel", "band"])
def test_the_alpha_band_of_a_map(tmp_path, interleave):
    path, alpha = tmp_path / "a.tif", VALID * np.uint8(255)
    with gdal_file(path, 2, alpha="yes", interleave=interleave) as dataset:
        dataset.write(np.stack([IMAGE, alpha]))
    assert_as_rasterio(path)
    with gdal_file(path, 4, photometric="rgb", alpha="yes", interleave=interleave) as dataset:
        dataset.write(np.stack([IMAGE, IMAGE // 2, IMAGE, alpha]))
    colours = packed(np.dstack([IMAGE, IMAGE // 2, IMAGE]))
    assert_array_equal(read(path), np.where(VALID, colours, NO_PREDICTION))


def test_no_data_in_an_auxiliary_file_also_changes_the_stamp(tmp_path):
    path = save_gdal(tmp_path / "a.tif")
    stamps = set()
    for value in (3, 4):
        band = f'<PAMRasterBand band="1"><NoDataValue>{value}</NoDataValue></PAMRasterBand>'
        saved(tmp_path / "a.tif.aux.xml", f"<PAMDataset>{band}</PAMDataset>{' ' * value}".encode())
        assert_as_rasterio(path)
        stamps.add(find_masks(Source(path=tmp_path))["a"].stamp)
    assert len(stamps) == 2


def test_gdals_scale_and_offset(tmp_path):
    path = tmp_path / "a.tif"
    with gdal_file(path, nodata=30) as dataset:
        dataset.write(IMAGE * 10, 1)
        dataset.scales, dataset.offsets = [0.1], [2]
    assert_array_equal(read(path), np.where(IMAGE == 3, NO_PREDICTION, IMAGE.astype(int) + 2))
    with gdal_file(path) as dataset:
        dataset.write(IMAGE * 60, 1)
        dataset.scales = [1 / 255]
    source = Source(path=path)
    assert suggest_reading([*find_masks(source).values()], source)["threshold"][0] == 0.5
    assert_array_equal(read(path, threshold=0.5), IMAGE > 2)
    assert "such as 0.5" in refusal(read, path, threshold=127)


def test_no_data_of_zero_is_warned_of_until_it_is_settled(tmp_path):
    truth = save_gdal(tmp_path / "truth.tif", np.uint8([[0, 1, 1]]), nodata=0)
    prediction = save_gdal(tmp_path / "prediction.tif", np.uint8([[1, 1, 1]]))
    warning = warnings_of(truth, prediction, classes=2)
    assert "no-data value 0" in warning
    for options, expected in ((advised(warning, "nodata"), 1), ({"nodata": "label"}, 1 / 3)):
        assert score(truth, prediction, classes=2, truth_options=options) == expected
        assert not notes(truth, **options)


def test_projections_without_a_code(tmp_path):
    def cause(*systems):
        paths = [save_gdal(tmp_path / f"{n}.tif", crs=crs) for n, crs in enumerate(systems)]
        return grids_disagree(*(opened(path).grid for path in paths))

    assert "+proj=laea" in cause(ALBERS, "+proj=laea +lat_0=52 +lon_0=10 +datum=WGS84")
    assert "+lon_0=-95" in cause(ALBERS, ALBERS.replace("-96", "-95"))
    assert "EPSG:32633" in cause(ALBERS.replace("-96", "-95"), "EPSG:32633")
    assert cause(ALBERS, ALBERS) is None
    # The same projection as EPSG:5070, spelt with a false easting that rounds away.
    assert cause(ALBERS + " +x_0=0.001", "EPSG:5070") is None
    assert cause(ALBERS, None) is None


def test_without_the_geo_extra_such_a_projection_is_said_to_be_unchecked(tmp_path, monkeypatch):
    monkeypatch.setattr("ioulab.readers.formats.geotiff.can_compare_projections", lambda: False)
    path = save_gdal(tmp_path / "a.tif", crs=ALBERS.replace("-96", "-95"))
    assert "'geo' extra" in notes(path)
    assert_array_equal(read(path), IMAGE)


@pytest.mark.parametrize("resize", [None, "nearest"])
@pytest.mark.parametrize("padding", [1, 2, 12])
def test_a_padded_raster_is_never_stretched(tmp_path, padding, resize):
    truth = save_gdal(tmp_path / "truth.tif")
    prediction = save_gdal(tmp_path / "prediction.tif", np.pad(IMAGE, (0, padding)))
    assert "extents differ" in refusal(score, truth, prediction, classes=5, resize=resize)


def test_a_coarser_raster_of_the_same_ground_is_resized(tmp_path):
    truth = save_gdal(tmp_path / "truth.tif", np.ones_like(IMAGE))
    coarse = rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)
    prediction = save_gdal(tmp_path / "b.tif", np.ones((14, 18), np.uint8), transform=coarse)
    message = refusal(score, truth, prediction, classes=2)
    assert score(truth, prediction, classes=2, **advised(message, "resize")) == 1


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["TIFF", "tiled TIFF", "RGB TIFF", "PNG", "JPEG"])
def test_orientation(tmp_path, kind, orientation):
    stored = np.kron(blobs((5, 6), 2, seed=3), np.full((8, 8), 255, np.uint8))
    image = Image.fromarray(stored)
    image.getexif()[274] = orientation
    expected = np.array(ImageOps.exif_transpose(image))
    path, settings = tmp_path / "a.tif", {}
    if kind.endswith("TIFF"):
        options = {"tile": (16, 16), "compression": "zlib"} if kind == "tiled TIFF" else {}
        pixels = np.dstack([stored] * 3) if kind == "RGB TIFF" else stored
        tifffile.imwrite(path, pixels, extratags=[(274, "H", 1, orientation)], **options)
    else:
        image.save(path, kind, exif=image.getexif())
    if kind in ("JPEG", "RGB TIFF"):
        settings, stored, expected = {"threshold": 127}, stored > 0, expected > 0
    mask = opened(path, **settings)
    assert_array_equal(dense(mask), expected)
    assert_array_equal(mask.read(3, 21).dense(), expected[3:21])
    assert ("Orientation" in " ".join(mask.notes)) == (orientation > 1)
    assert_array_equal(read(path, geometry="ignore", **settings), stored)


@pytest.mark.parametrize("stored", [IMAGE > 2, IMAGE], ids=["1-bit", "8-bit"])
def test_min_is_white(tmp_path, stored):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, stored, photometric="miniswhite")
    assert "MinIsWhite" in notes(path)
    assert_array_equal(read(path), stored)
    assert_array_equal(read(path, white_is_zero="keep"), stored)
    assert_array_equal(read(path, white_is_zero="invert"), Image.open(path))
    assert not notes(path, white_is_zero="keep")


@pytest.mark.parametrize("threshold", [0, 0.5, 127, 254])
@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF", "GIF"])
def test_one_bit_under_any_threshold(tmp_path, kind, threshold):
    path = saved(tmp_path / "a.png", picture_bytes(IMAGE > 2, kind))
    assert_array_equal(read(path, threshold=threshold), IMAGE > 2)


@pytest.mark.parametrize("kind", ["PNG", "BMP", "TIFF"])
@pytest.mark.parametrize("shades", [[255, 0], [0, 255], [200, 3, 128, 127, 0]])
def test_a_threshold_sees_the_shades_that_an_optimiser_put_in_a_palette(tmp_path, kind, shades):
    indices, palette = IMAGE % len(shades), np.repeat(shades, 3).tolist()
    path = saved(tmp_path / "a.png", picture_bytes(indices, kind, palette))
    assert_array_equal(read(path, threshold=127), np.array(shades)[indices] > 127)
    assert_array_equal(read(path, threshold=0), indices > 0)


def test_thresholds_that_fit_the_depth_or_cannot(tmp_path):
    four_bits = saved(tmp_path / "a.png", handmade_png(4, 1, 4, 0, [b"\x07\x8f"]))
    assert read(four_bits, threshold=127).tolist() == [[0, 0, 1, 1]]
    path = saved(tmp_path / "b.png", picture_bytes(IMAGE % 2))
    assert "leaves it empty" in notes(path, threshold=127)
    assert "keeps nothing" in refusal(read, path, threshold=255)


def test_the_colours_of_a_tiff_palette(tmp_path):
    path = saved(tmp_path / "a.tif", picture_bytes(IMAGE, "TIFF", list(range(100, 115))))
    assert_array_equal(read(path, channels="colours"), packed(Image.open(path).convert("RGB")))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "encoding",
    [
        {"dtype": "u1", "_FillValue": 255},
        {"dtype": "f4", "_FillValue": -9999.0},
        {"dtype": "f4"},
        {"dtype": "i2", "missing_value": -1},
        {"dtype": "i2", "_FillValue": -1, "scale_factor": 0.25, "add_offset": -10},
        {"dtype": "i1", "_FillValue": -1, "_Unsigned": "true", "scale_factor": 1 / 32},
    ],
    ids=str,
)
def test_cf_attributes(tmp_path, version, encoding):
    path, array = tmp_path / "a.zarr", xarray.DataArray(IMAGE, dims=("y", "x")).where(VALID)
    array.encoding = dict(encoding)
    array.to_dataset(name="mask").to_zarr(path, zarr_format=version)
    decoded = xarray.open_zarr(path)["mask"]
    expected = as_labels(decoded.values)
    assert_array_equal(expected[VALID], IMAGE[VALID])
    assert_array_equal(read(path), expected)
    for held in (decoded, xarray.open_zarr(path, mask_and_scale=False)["mask"]):
        assert_array_equal(dense(array_mask(held, None, "array")), expected)


def test_the_fill_value_of_plain_zarr_is_a_label(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=IMAGE, fill_value=3, zarr_format=2)
    assert_array_equal(read(tmp_path / "a.zarr"), IMAGE)


def test_cf_attributes_and_dimensions_in_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as root:
        root["mask"], root["y"] = IMAGE * 2, np.arange(40.0)
        root["mask"].attrs.update({"_FillValue": [8], "scale_factor": 0.5})
        root["y"].make_scale()
        root["mask"].dims[0].attach_scale(root["y"])
        root["mask"].dims[1].label = "x"
    mask = opened(tmp_path / "a.h5")
    assert_array_equal(dense(mask), np.where(IMAGE == 4, NO_PREDICTION, IMAGE.astype(int)))
    upside_down = xarray.DataArray(IMAGE, {"y": np.arange(40.0)[::-1]}, ("y", "x"))
    assert "directions" in grids_disagree(mask.grid, array_mask(upside_down, None, "b").grid)


def test_coordinates_are_compared_in_one_unit(tmp_path):
    def ome(size, unit):
        group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
        group["0"] = IMAGE
        level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [size] * 2}]}
        axes = [{"name": name, "type": "space", "unit": unit} for name in "yx"]
        group.attrs["multiscales"] = [{"axes": axes, "datasets": [level]}]
        return opened(tmp_path / "a.zarr").grid

    def cf(size, unit):
        y = xarray.DataArray(np.arange(40) * size, dims="y", attrs={"units": unit})
        return array_mask(xarray.DataArray(IMAGE, {"y": y}, ("y", "x")), None, "a").grid

    assert grids_disagree(ome(0.5, "micrometer"), ome(500, "nanometer")) is None
    assert "extents differ" in grids_disagree(ome(0.5, "micrometer"), ome(0.5, "nanometer"))
    assert grids_disagree(ome(0.5, "micrometer"), ome(0.5, None)) is None
    assert grids_disagree(ome(0.5, "micrometer"), cf(0.5, "µm")) is None
    assert grids_disagree(cf(2, "km"), cf(2000, "metres")) is None
    assert "extents differ" in grids_disagree(cf(2, "km"), cf(2, "m"))


def test_an_xarray_map_is_compared_with_a_geotiff(tmp_path):
    truth = opened(save_gdal(tmp_path / "a.tif")).grid
    coordinates = {"y": 4e6 - 5 - 10 * np.arange(40), "x": 5e5 + 5 + 10 * np.arange(52)}
    array = xarray.DataArray(IMAGE, coordinates, ("y", "x"))

    def cause(other, code=32633):
        system = xarray.DataArray(0, attrs={"crs_wkt": rasterio.CRS.from_epsg(code).to_wkt()})
        placed = other.assign_coords(spatial_ref=system)
        return grids_disagree(truth, array_mask(placed, None, "b").grid)

    assert cause(array) is None
    assert "directions" in cause(array[::-1])
    assert "by 2 pixels" in cause(array.assign_coords(x=array.x + 20))
    assert "zone=34" in cause(array, 32634)
    assert cause(array.assign_coords(y=np.arange(40), x=np.arange(52))) is None


def test_a_qform_and_an_sform_that_disagree(tmp_path):
    path, volume = tmp_path / "a.nii.gz", blobs((4, 5, 6))
    forms = {"sform": np.diag([1.0, 1, 2, 1]), "qform": np.diag([-1.0, 1, 2, 1])}
    image = nibabel.Nifti1Image(volume, forms["sform"])
    image.set_qform(forms["qform"], code=1, update_affine=False)
    nibabel.save(image, path)
    assert "qform and an sform that disagree" in notes(path)
    assert_array_equal(read(path), nibabel.as_closest_canonical(nibabel.load(path)).dataobj)
    for form, affine in forms.items():
        expected = nibabel.as_closest_canonical(nibabel.Nifti1Image(volume, affine))
        assert_array_equal(read(path, affine=form), expected.dataobj)
        assert not notes(path, affine=form)
    image.set_qform(forms["sform"], code=1)
    nibabel.save(image, path)
    assert not notes(path)
    assert "has no qform" in refusal(read, save_nifti(path, volume), affine="qform")


def test_nifti_in_metres_and_with_scaled_scores(tmp_path):
    volume = blobs((4, 5, 6))
    image = nibabel.Nifti1Image(volume / 4.1, np.diag([0.002] * 3 + [1]), dtype=np.uint8)
    image.header.set_xyzt_units("meter")
    nibabel.save(image, tmp_path / "a.nii")
    mask = opened(tmp_path / "a.nii", threshold=0.5)
    assert_array_equal(dense(mask), nibabel.load(tmp_path / "a.nii").get_fdata() > 0.5)
    in_millimetres = opened(save_nifti(tmp_path / "b.nii", volume, np.diag([2, 2, 2, 1])))
    assert grids_disagree(in_millimetres.grid, mask.grid) is None


def test_no_data_0_is_no_warning_once_0_is_ignored(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", np.uint8([[0, 1], [2, 1]]), nodata="0")
    assert "no-data value 0" not in warnings_of(path, path, classes=3, ignore=0)
    assert "no-data value 0" in warnings_of(path, path, classes=3, ignore=2)
