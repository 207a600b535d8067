"""GIF, NRRD, MetaImage, MATLAB, HDF5 and SemanticKITTI, and the formats that are only named."""

import pickle
import sys

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import SimpleITK
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from ioulab.config.source import Source
from ioulab.readers.annotations.sources import list_source
from ioulab.readers.files import one_file
from ioulab.readers.formats.registry import FORMATS
from ioulab.readers.formats.tiff_pixels import opened_tiff, stored_pixels
from ioulab.readers.grids import grids_disagree
from ioulab.readers.masks import find_masks
from tests.readers.support import (
    advised,
    archive,
    blobs,
    dense,
    evaluated,
    notes,
    opened,
    packed,
    picture_bytes,
    read,
    refusal,
    save_hdf5,
    save_itk,
    saved,
    score,
)

IMAGE = blobs((13, 21))
VOLUME = blobs((9, 10, 11))
OBLIQUE = {
    "spacing": (0.5, 0.7, 3),
    "origin": (10, -20, 5),
    "direction": (0, 0.96, 0.28, -1, 0, 0, 0, -0.28, 0.96),
}


def test_every_setting_of_a_format_is_a_setting_of_a_source():
    assert {name for known in FORMATS for name in known.settings} <= set(Source.model_fields)


@pytest.mark.parametrize("grey", [IMAGE, IMAGE * 7 + 3, (IMAGE > 2) * np.uint8(255)])
def test_a_grey_gif_keeps_its_values_though_its_writer_renumbers_them(tmp_path, grey):
    assert_array_equal(read(saved(tmp_path / "a.gif", picture_bytes(grey, "GIF"))), grey)


def test_a_gif_in_colour(tmp_path):
    palette = np.arange(15, dtype=np.uint8).reshape(5, 3) * 9
    path = saved(tmp_path / "a.gif", picture_bytes(IMAGE, "GIF", palette.tobytes()))
    assert_array_equal(read(path), IMAGE)
    assert_array_equal(read(path, **advised(notes(path), "channels")), packed(palette[IMAGE]))
    frames = [Image.fromarray(IMAGE + n) for n in range(2)]
    frames[0].save(path, save_all=True, append_images=frames[1:])
    assert "animation" in refusal(read, path)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd"])
def test_itk_formats_read_as_the_same_volume_in_nifti(tmp_path, name, compressed):
    nifti = opened(save_itk(tmp_path / "a.nii.gz", VOLUME, **OBLIQUE))
    path = save_itk(tmp_path / "in" / name, VOLUME, **OBLIQUE, useCompression=compressed)
    members = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    for place in (path, path.parent, archive(tmp_path / "a.zip", members)):
        mask = opened(place)
        assert_array_equal(dense(mask), dense(nifti))
        assert grids_disagree(nifti.grid, mask.grid) is None
    assert_array_equal(read(path, geometry="ignore"), VOLUME)
    shifted = opened(save_itk(path, VOLUME, **OBLIQUE | {"origin": (12, -20, 5)}))
    assert "shifted" in grids_disagree(nifti.grid, shifted.grid)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_flat_images_and_channels_of_itk(tmp_path, name):
    assert_array_equal(read(save_itk(tmp_path / name, IMAGE.T)), IMAGE)
    scores = np.random.default_rng(0).random((11, 10, 9, 3))
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(scores, isVector=True), tmp_path / name)
    assert_array_equal(read(tmp_path / name, geometry="ignore"), scores.argmax(3).T)


def nrrd(path, *fields, body=bytes(range(24))):
    header = ["NRRD0004", "type: uint8", "dimension: 3", "sizes: 4 3 2", "encoding: raw", *fields]
    return saved(path, "\n".join([*header, "", ""]).encode() + body)


def test_nrrd_without_a_position_and_in_other_units(tmp_path):
    mask = opened(nrrd(tmp_path / "a.nrrd"))
    assert_array_equal(dense(mask), np.arange(24).reshape(2, 3, 4).T)
    assert grids_disagree(mask.grid, "") is None

    def grid(size, unit):
        directions = f"space directions: ({size},0,0) (0,{size},0) (0,0,{size})"
        units = f'space units: "{unit}" "{unit}" "{unit}"'
        return opened(nrrd(tmp_path / "a.nrrd", "space: RAS", directions, units)).grid

    assert grids_disagree(grid(0.5, "mm"), grid(500, "microns")) is None
    assert "extents differ" in grids_disagree(grid(0.5, "mm"), grid(0.5, "cm"))


def test_a_header_reaches_only_the_voxels_beside_it(tmp_path):
    elsewhere = saved(tmp_path / "other.bin", bytes(24))
    for name in (elsewhere, "../other.bin", "a.raw"):
        path = nrrd(tmp_path / "in/a.nhdr", f"data file: {name}", body=b"")
        assert "keeps its voxels in" in refusal(read, path)
    stamps = set()
    for size in (24, 25):
        saved(tmp_path / "in/a.raw", bytes(size))
        stamps.add(find_masks(Source(path=path.parent))["a"].stamp)
    assert len(stamps) == 2


def test_slicer_segments_that_were_drawn_in_another_order(tmp_path):
    def segments(path, volume, *names):
        fields = {f"Segment{n}_Name": name for n, name in enumerate(names)}
        fields |= {f"Segment{n}_LabelValue": str(n + 1) for n in range(len(names))}
        return save_itk(path, volume, fields=fields)

    truth = segments(tmp_path / "a.seg.nrrd", VOLUME % 3, "liver", "spleen")
    assert score(truth, segments(tmp_path / "b.seg.nrrd", VOLUME % 3, "Liver", "spleen")) == 1
    swapped = segments(tmp_path / "c.seg.nrrd", np.uint8([0, 2, 1])[VOLUME % 3], "spleen", "liver")
    message = refusal(score, truth, swapped)
    assert "liver is 2 here and 1 there" in message
    sides = ({"path": path, **advised(message, "geometry")} for path in (truth, swapped))
    assert score(*sides, classes=3, prediction_map={1: 2, 2: 1}) == 1


@pytest.mark.parametrize(("name", "module"), [("a.nrrd", "SimpleITK"), ("a.h5", "h5py")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module):
    nrrd(tmp_path / "a.nrrd"), save_hdf5(tmp_path / "a.h5", mask=IMAGE)
    monkeypatch.setitem(sys.modules, module, None)
    assert "'medical' extra" in refusal(read, tmp_path / name)


@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_variables_structs_and_cells(tmp_path, compressed):
    def mat(**variables):
        scipy.io.savemat(tmp_path / "a.mat", variables, do_compression=compressed)
        return tmp_path / "a.mat"

    assert_array_equal(read(mat(inst_map=IMAGE.astype(float), name="text", count=3)), IMAGE)
    assert_array_equal(read(mat(volume=VOLUME)), VOLUME)
    assert_array_equal(read(mat(mask=IMAGE > 2), threshold=127), IMAGE > 2)
    assert_array_equal(read(mat(mask=scipy.sparse.csc_array(IMAGE * 1.0))), IMAGE)
    path = mat(GTcls={"Segmentation": IMAGE, "Boundaries": IMAGE % 2})
    assert "GTcls/Boundaries, GTcls/Segmentation" in refusal(read, path)
    for key in ("GTcls/Segmentation", "GTcls.Segmentation"):
        assert_array_equal(read(path, key=key), IMAGE)
    cells = np.array([{"Segmentation": IMAGE + n} for n in range(2)], object)
    assert_array_equal(read(mat(groundTruth=cells), key="groundTruth/2/Segmentation"), IMAGE + 1)


def test_matlab_7_3_is_hdf5_in_column_order(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as root:
        root["mask"], root["name"] = IMAGE.T, np.uint16([[97], [98]])
        root["name"].attrs["MATLAB_class"] = np.bytes_("char")
    with (tmp_path / "a.mat").open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_array_equal(read(tmp_path / "a.mat"), IMAGE)


def test_hdf5_is_read_in_windows_and_only_from_itself(tmp_path):
    path = save_hdf5(tmp_path / "a.h5", **{"raw": VOLUME * 9, "volumes/labels": VOLUME})
    assert "it has raw, volumes/labels" in refusal(read, path)
    assert_array_equal(read(path, key="/volumes/labels"), VOLUME)
    with h5py.File(path, "w") as root:
        root["mask"] = VOLUME
    mask = opened(path)
    assert mask.windowed
    assert_array_equal(mask.read(2, 5).dense(), VOLUME[2:5])
    with h5py.File(path, "w") as root:
        root.create_dataset("mask", (4, 4), "u1", external=[(str(tmp_path / "other"), 0, 16)])
    assert "in other files" in refusal(read, path)


def test_semantic_kitti_has_a_class_and_an_instance_in_each_word(tmp_path):
    classes, instances = np.array([0, 40, 10, 10, 252]), np.array([0, 0, 1, 2, 65535])
    path = saved(tmp_path / "000000.label", (instances << 16 | classes).astype("<u4").tobytes())
    assert_array_equal(read(path), [classes])
    assert_array_equal(read(path, key="instance"), [instances])
    message = refusal(score, path, path, task="panoptic")
    truth = {"path": path, **advised(message, "key")}
    merged = (np.minimum(instances, 1) << 16 | classes).astype("<u4")
    prediction = truth | {"path": saved(tmp_path / "b.label", merged.tobytes())}
    _, model = evaluated(truth, prediction, task="panoptic", detection={"id_divisor": 65536})
    assert model["scores"]["pq"] == pytest.approx(2 / 3)  # both cars are missed
    assert "not a readable SemanticKITTI" in refusal(read, saved(path, bytes(7)))


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("a.dcm", bytes(128) + b"DICM", "segimage2itkimage"),
        ("a.pkl", pickle.dumps(IMAGE), "Python pickle"),
        ("a.pt", b"PK\x03\x04" + bytes(26) + b"a/data.pkl", "torch.load"),
        ("a.nc", b"CDF\x01", "to_zarr"),
        ("a.pgm", picture_bytes(IMAGE, "PPM"), "Pillow"),
    ],
)
def test_formats_that_are_not_read_are_named(tmp_path, name, data, words):
    path = saved(tmp_path / "in" / name, data)
    for place in (path, path.parent, saved(tmp_path / "renamed.png", data)):
        assert words in refusal(read, place)


@pytest.mark.parametrize("setting", [{"key": "a"}, {"affine": "qform"}, {"white_is_zero": "keep"}])
def test_a_setting_that_the_format_has_no_use_for(tmp_path, setting):
    path = saved(tmp_path / "a.png", picture_bytes(IMAGE))
    assert f"PNG files, to which '{next(iter(setting))}' does not apply" in notes(path, **setting)
    assert_array_equal(read(path, **setting), IMAGE)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha"])
def test_no_damage_to_compressed_voxels_passes(tmp_path, name):
    path = save_itk(tmp_path / name, VOLUME, useCompression=True)
    data = path.read_bytes()
    for at in range(len(data) - 150, len(data), 5):
        saved(path, data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        assert "not a readable" in refusal(read, path)


def test_headers_that_would_crash_their_libraries(tmp_path):
    data = save_itk(tmp_path / "a.mha", VOLUME).read_bytes().replace(b"NDims = 3", b"NDims = 73")
    assert "NDims" in refusal(read, saved(tmp_path / "a.mha", data))
    scipy.io.savemat(tmp_path / "a.mat", {"a": IMAGE})
    data = bytearray((tmp_path / "a.mat").read_bytes())
    data[176] = 200  # the type of the values, after the array's flags, shape and name
    assert "lacks its values" in refusal(read, saved(tmp_path / "a.mat", data))


def test_a_lone_header_of_objects_is_stamped_with_its_voxels(tmp_path):
    source = Source(path=save_itk(tmp_path / "a.mhd", np.ones((2, 3, 4), np.uint8)))
    (before,) = list_source(source)
    (tmp_path / "a.raw").write_bytes(bytes(24))
    (after,) = list_source(source)
    assert (after.location, after.stamp == before.stamp) == (source.path, False)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((50, 40), {"rowsperstrip": 1}),
        ((50, 40), {"rowsperstrip": 7, "predictor": True}),
        ((50, 40), {"tile": (16, 32)}),
        ((50, 40, 3), {"rowsperstrip": 7, "photometric": "rgb"}),
        ((3, 50, 40), {"tile": (16, 16), "photometric": "rgb", "planarconfig": "separate"}),
        ((2, 5, 50, 40), {"rowsperstrip": 7, "photometric": "minisblack"}),
        ((20, 50, 40), {"tile": (16, 16, 16), "photometric": "minisblack", "volumetric": True}),
    ],
)
def test_a_window_of_a_tiff_along_any_axis(tmp_path, shape, options):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression="zlib", **options)
    with opened_tiff(file := one_file(tmp_path / "a.tif")) as tiff:
        raster = stored_pixels(file, tiff, 0)
    for axis, size in enumerate(shape):
        for start, stop in ((0, 1), (size // 3, size * 2 // 3), (size // 2, size)):
            assert_array_equal(
                raster.window(axis, start, stop), pixels.take(range(start, stop), axis)
            )
