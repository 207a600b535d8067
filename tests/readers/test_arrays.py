"""Arrays in files and in memory: windows, channels, scores and what is refused."""

import json
import pickle
import shutil
import tracemalloc

import dask
import dask.array
import nibabel
import numpy as np
import pytest
import rasterio.shutil
import tifffile
import xarray
import zarr
from numpy.testing import assert_array_equal

from ioulab.config.source import Source
from ioulab.counting.runs import NO_PREDICTION
from ioulab.readers import windows
from ioulab.readers.masks import array_mask
from ioulab.readers.mismatches import size_remedy
from tests.readers.support import (
    blobs,
    dense,
    opened,
    packed,
    read,
    refusal,
    save_geotiff,
    save_nifti,
    saved,
)

IMAGE = blobs((37, 45))
VOLUME = blobs((7, 37, 21))
SCORES = np.random.default_rng(0).normal(size=(5, 37, 45)).astype(np.float32)
RGB = blobs((37, 45, 3), 256)


def _tiff(**options):
    options.setdefault("photometric", "minisblack")
    return "a.tif", lambda path, array: tifffile.imwrite(path, array, **options)


def _zarr(**options):
    def write(path, array):
        zarr.create_array(path, data=array, chunks=(4,) * array.ndim, **options)

    return "a.zarr", write


WINDOWED_WRITERS = {
    "npy": ("a.npy", np.save),
    "npy, Fortran order": ("a.npy", lambda path, array: np.save(path, np.asfortranarray(array))),
    "plain TIFF": _tiff(),
    "big-endian BigTIFF": _tiff(byteorder=">", bigtiff=True, compression="zstd", rowsperstrip=9),
    "striped TIFF": _tiff(compression="lzw", rowsperstrip=5, predictor=True),
    "tiled TIFF": _tiff(compression="zlib", tile=(16, 16)),
    "TIFF without metadata": _tiff(compression="packbits", rowsperstrip=4, metadata=None),
}
WRITERS = WINDOWED_WRITERS | {
    "npz": ("a.npz", lambda path, array: np.savez_compressed(path, anything=array)),
    "TIFF of one strip": _tiff(compression="zlib", rowsperstrip=1000),
}


def _write(tmp_path, writer, array):
    name, write = writer
    write(tmp_path / name, array)
    return tmp_path / name


def _assert_every_window(mask, expected):
    assert mask.shape == expected.shape
    rows = len(expected)
    for start, stop in [(0, rows), (0, 1), (1, 5), (3, rows - 1), (rows - 1, rows)]:
        assert_array_equal(mask.read(start, stop).dense(), expected[start:stop])


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(windows, "_BLOCK_BYTES", 700)


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize(
    ("array", "settings", "expected"),
    [
        (IMAGE, {}, IMAGE),
        (IMAGE.astype(">i2") - 2, {}, IMAGE.astype(int) - 2),
        (IMAGE.astype(np.float32), {}, IMAGE),
        (VOLUME.astype(np.uint32), {}, VOLUME),
        (IMAGE[None, :, :, None], {}, IMAGE),
        (SCORES, {}, SCORES.argmax(0)),
        (SCORES[None], {}, SCORES.argmax(0)),
        (np.moveaxis(SCORES, 0, 2), {"channels": "argmax"}, SCORES.argmax(0)),
        (SCORES[:1], {"threshold": 0.3}, SCORES[0] > 0.3),
        (SCORES, {"threshold": 0}, SCORES > 0),
        (
            SCORES,
            {"threshold": 0, "channels": "overlapping"},
            np.tensordot([1, 2, 4, 8, 16], SCORES > 0, 1),
        ),
        (RGB, {"channels": "colours"}, packed(RGB)),
    ],
    ids=lambda value: "x".join(map(str, value.shape)) if hasattr(value, "shape") else None,
)
def test_any_window_of_any_format(tmp_path, writer, array, settings, expected):
    _assert_every_window(opened(_write(tmp_path, WRITERS[writer], array), **settings), expected)


@pytest.mark.parametrize("version", [2, 3])
def test_windows_of_zarr(tmp_path, version):
    volume = VOLUME[:, :6, :5]
    mask = opened(_write(tmp_path, _zarr(zarr_format=version), volume))
    assert mask.windowed
    _assert_every_window(mask, volume)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 6}, {"tile": (16, 32)}])
def test_tiff_samples(tmp_path, layout):
    path, options = tmp_path / "a.tif", {"compression": "zlib", **layout}
    tifffile.imwrite(path, RGB, photometric="rgb", **options)
    _assert_every_window(opened(path), packed(RGB))
    planes = np.moveaxis(RGB, 2, 0)
    tifffile.imwrite(path, planes, photometric="rgb", planarconfig="separate", **options)
    _assert_every_window(opened(path), packed(RGB))
    tifffile.imwrite(path, SCORES[:3], photometric="rgb", planarconfig="separate", **options)
    _assert_every_window(opened(path), SCORES[:3].argmax(0))
    tifffile.imwrite(path, IMAGE > 2, **options)
    _assert_every_window(opened(path), IMAGE > 2)
    tifffile.imwrite(path, VOLUME, planarconfig="separate", photometric="minisblack", **options)
    assert "has 7 channels" in refusal(opened, path)


def test_tiff_palettes_overviews_and_hyperstacks(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, IMAGE, colormap=blobs((3, 256), 60_000, dtype=np.uint16))
    assert_array_equal(read(path), IMAGE)
    with tifffile.TiffWriter(path) as writer:
        writer.write(IMAGE, tile=(16, 16), metadata=None)
        writer.write(IMAGE[::2, ::2], tile=(16, 16), subfiletype=1, metadata=None)
    assert_array_equal(read(path), IMAGE)
    stack = np.random.default_rng(1).random((7, 2, 9, 8), np.float32)
    for flavour in ("imagej", "ome"):
        options = {flavour: True, "metadata": {"axes": "ZCYX"}, "compression": "zlib"}
        tifffile.imwrite(path, stack, **options)
        _assert_every_window(opened(path), stack.argmax(1))


def test_a_stack_written_a_page_at_a_time(tmp_path):
    for page in VOLUME:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    _assert_every_window(opened(tmp_path / "a.tif"), VOLUME)
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, append=True)
    assert "separate images" in refusal(opened, tmp_path / "a.tif")


def test_lossy_tiff_needs_a_threshold(tmp_path):
    half = np.repeat([[0] * 8 + [255] * 8], 16, axis=0).astype(np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", half, compression="jpeg")
    assert "lossy" in refusal(read, tmp_path / "a.tif")
    assert_array_equal(read(tmp_path / "a.tif", threshold=127), half > 0)


def test_a_mosaic_of_lossy_tiles_needs_a_threshold(tmp_path):
    half = np.repeat([[0] * 8 + [255] * 8], 16, axis=0).astype(np.uint8)
    save_geotiff(tmp_path / "tile.tif", half, compression="jpeg")
    mosaic = tmp_path / "a.vrt"
    rasterio.shutil.copy(tmp_path / "tile.tif", mosaic, driver="VRT")
    assert "lossy" in refusal(read, mosaic)
    assert_array_equal(read(mosaic, threshold=127), half > 0)


def test_a_window_of_a_huge_raster_takes_little_memory(tmp_path):
    side, path = 50_000, tmp_path / "a.tif"
    tiles = (np.ones((512, 512), np.uint8) if n == 0 else None for n in range(98 * 98))
    tifffile.imwrite(
        path, tiles, shape=(side, side), dtype="u1", tile=(512, 512), compression="zlib"
    )
    mask = opened(path)
    mask.read(0, 1)  # compiles
    tracemalloc.start()
    runs = mask.read(0, 2048)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (mask.shape, mask.windowed) == ((side, side), True)
    assert runs.lengths[runs.values == 1].sum() == 512 * 512
    assert peak < 2048 * side / 2


def test_the_one_array_of_a_file_or_the_one_named(tmp_path):
    np.savez(tmp_path / "a.npz", image=RGB, label=IMAGE)
    assert "it has image, label" in refusal(read, tmp_path / "a.npz")
    assert "no array named mask" in refusal(read, tmp_path / "a.npz", key="mask")
    assert_array_equal(read(tmp_path / "a.npz", key="label"), IMAGE)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_zarr_saved_by_xarray(tmp_path):
    array = xarray.DataArray(SCORES, {"y": np.arange(37), "x": np.arange(45)}, ("class", "y", "x"))
    array.to_dataset(name="scores").to_zarr(tmp_path / "no_extension")
    assert_array_equal(read(tmp_path / "no_extension"), SCORES.argmax(0))
    shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "no_extension")
    assert_array_equal(read(tmp_path / "packed.zip"), SCORES.argmax(0))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_gives_its_labels_at_full_resolution(tmp_path, version):
    def describe(group, **attributes):
        group.attrs.update({"ome": attributes} if version == 3 else attributes)

    def pyramid(group, volume):
        group["s0"], group["s1"] = volume[None, None], volume[None, None, :, ::2, ::2]
        levels = [{"path": "s0"}, {"path": "s1"}]
        describe(group, multiscales=[{"axes": [{"name": n} for n in "tczyx"], "datasets": levels}])

    path = tmp_path / "a.ome.zarr"
    image = zarr.open_group(path, mode="w", zarr_format=version)
    pyramid(image, VOLUME * 50)
    labels = image.create_group("labels")
    describe(labels, labels=["cells"])
    pyramid(labels.create_group("cells"), VOLUME)
    assert_array_equal(read(path), VOLUME)
    describe(labels, labels=["cells", "nuclei"])
    pyramid(labels.create_group("nuclei"), VOLUME % 2)
    assert "cells, nuclei" in refusal(read, path)
    for arguments in ({"path": path, "key": "nuclei"}, {"path": path / "labels/nuclei"}):
        assert_array_equal(read(**arguments), VOLUME % 2)


class _Marker:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


def test_pickles_are_never_loaded(tmp_path):
    marker = _Marker(tmp_path / "unpickled")
    np.save(tmp_path / "a.npy", np.array([marker]))
    np.savez(tmp_path / "a.npz", np.array([marker]))
    for name in ("a.npy", "a.npz"):
        assert "never loaded" in refusal(read, tmp_path / name)
    saved(tmp_path / "a.zarr/0", pickle.dumps(marker))
    layout = {"zarr_format": 2, "shape": [1], "chunks": [1], "dtype": "|u1", "order": "C"}
    unpickle, plain = {"id": "pickle"}, {"id": "delta", "dtype": "|u1"}
    for compressor, filters in [(unpickle, None), (unpickle, [plain]), (None, [plain, unpickle])]:
        codecs = {"fill_value": 0, "compressor": compressor, "filters": filters}
        (tmp_path / "a.zarr/.zarray").write_text(json.dumps(layout | codecs))
        assert "pickle" in refusal(read, tmp_path / "a.zarr").partition("a.zarr")[2]
    assert not marker.path.exists()


def _in_memory(array, **settings):
    return dense(array_mask(array, Source(path="x", **settings), "prediction"))


@pytest.mark.parametrize(
    ("array", "settings", "message"),
    [
        (SCORES[0], {}, "holds fractions"),
        (IMAGE / 255, {}, "holds fractions"),
        (np.array([[0.2, np.nan]]), {"threshold": 0.5}, "holds NaN"),
        (np.where(SCORES > 3, np.nan, SCORES), {}, "holds NaN"),
        (np.array([[0, np.inf]]), {}, "too far from zero"),
        (np.array([[2**32 + 1]]), {}, "too far from zero"),
        (np.array([[2**30]], np.uint32), {}, "too far from zero"),
        (SCORES[:, :, :5], {}, "first or last"),
        (np.full((150, 64, 48), 0.5), {}, "first or last"),
        (SCORES[:1], {"channels": "argmax"}, "at least 2"),
        (SCORES > 0, {"channels": "argmax"}, "not one-hot"),
        (np.ones((31, 40, 40), bool), {"channels": "overlapping"}, "at most 30"),
        (SCORES, {"channels": "argmax", "channel_axis": 3}, "axis 3"),
        (np.array([["a"]]), {}, "holds <U1"),
        (np.zeros((0, 4), int), {}, "no image"),
        ([[1, 2], [3]], {}, "not a rectangular array"),
        (dask.array.zeros((2**21, 2**20), dtype="u1", chunks=2**15), {}, "over the limit"),
        (dask.array.zeros((2**17, 2**17), dtype="u1", chunks=2**16), {}, "chunks of"),
    ],
)
def test_arrays_that_are_refused(array, settings, message):
    assert message in refusal(_in_memory, array, **settings)


def test_one_hot_ties_and_masked_arrays():
    assert_array_equal(_in_memory(np.eye(5, dtype=bool)[IMAGE], channels="argmax"), IMAGE)
    small = np.random.default_rng(3).random((150, 16, 16))
    assert_array_equal(_in_memory(small), small.argmax(0))
    tied = np.round(SCORES) + np.float32(0.5)
    assert_array_equal(_in_memory(tied), tied.argmax(0))
    expected = np.where(IMAGE == 3, NO_PREDICTION, IMAGE.astype(int))
    assert_array_equal(_in_memory(np.ma.masked_equal(IMAGE, 3)), expected)


def test_a_lazy_array_is_computed_only_where_it_is_read():
    computed = []

    def rows(start):
        computed.append(start)
        return IMAGE[start : start + 6]

    parts = [dask.array.from_delayed(dask.delayed(rows)(n), (6, 45), "u1") for n in range(0, 36, 6)]
    lazy = dask.array.concatenate(parts)
    for array in (lazy, xarray.DataArray(lazy, dims=("y", "x"))):
        computed.clear()
        mask = array_mask(array, None, "lazy")
        assert mask.windowed and not computed
        assert_array_equal(mask.read(13, 17).dense(), IMAGE[13:17])
        assert computed == [12]
        assert_array_equal(mask.read(17, 24).dense(), IMAGE[17:24])
        assert computed == [12, 18]  # the chunk that two windows share is not computed again


def test_nifti_channels_and_stretched_labels(tmp_path):
    scores = np.random.default_rng(2).random((4, 3, 2, 6), np.float32)
    assert_array_equal(read(save_nifti(tmp_path / "a.nii", scores)), scores.argmax(3))
    assert "fractions" in refusal(read, save_nifti(tmp_path / "a.nii", scores[..., 0]))
    image = nibabel.Nifti2Image(VOLUME * 3.0, np.eye(4), dtype=np.int16)  # scales to fill int16
    nibabel.save(image, tmp_path / "b.nii.gz")
    assert (nibabel.load(tmp_path / "b.nii.gz").get_fdata() % 1).any()
    assert_array_equal(read(tmp_path / "b.nii.gz"), VOLUME * 3)


def test_the_remedy_fits_the_kind_of_mismatch():
    assert "truth's extra axis" in size_remedy((1, 2, 3), (1, 2))
    assert "resize: nearest" in size_remedy((4, 6), (2, 3))
