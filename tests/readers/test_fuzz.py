"""Truncated and corrupted files give a result or a clear error, and never anything else."""

import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.io import savemat

from ioulab.config.source import Source
from ioulab.errors import InputError
from ioulab.readers import raster
from ioulab.readers.classes import read_class_table
from ioulab.readers.files import list_files
from ioulab.readers.masks import find_masks, open_mask
from ioulab.readers.png import read_plain_png
from ioulab.readers.samples import describe_samples
from tests.readers.damage import ROUNDS, corruptions, truncations
from tests.readers.support import (
    archive,
    blobs,
    opened,
    picture_bytes,
    png_chunk,
    read,
    save_geotiff,
    save_hdf5,
    save_itk,
    save_nifti,
    saved,
)

IMAGE = blobs((19, 70))
VOLUME = blobs((5, 9, 8))

pytestmark = pytest.mark.filterwarnings("ignore")  # the libraries warn of much that is damaged


def _picture(array, kind, **options):
    return lambda path: saved(path, picture_bytes(array, kind, **options))


def _masked_geotiff(path):
    place = {"crs": "+proj=laea +lat_0=52", "transform": rasterio.Affine(9, 0, 5, 0, -9, 5)}
    options = {"dtype": "float32", "compress": "lerc", "blockysize": 8, **place}
    with rasterio.open(path, "w", "GTiff", 70, 19, 1, **options) as dataset:
        dataset.write(np.where(IMAGE == 1, np.nan, IMAGE), 1)
        dataset.write_mask(IMAGE != 2)


# The last field says whether a checksum covers every pixel and every field that places one.
FILES = {
    "grey.png": (_picture(IMAGE, "PNG"), True),
    "palette.png": (_picture(IMAGE, "PNG", palette=bytes(range(15))), True),
    "deep.png": (_picture(IMAGE.astype(np.uint16), "PNG"), True),
    "rgb.png": (_picture(np.dstack([IMAGE] * 3), "PNG"), True),
    "grey.bmp": (_picture(IMAGE, "BMP"), False),
    "bits.bmp": (_picture(IMAGE > 2, "BMP"), False),
    "lossy.jpg": (_picture(IMAGE * 60, "JPEG"), False),
    "plain.tif": (lambda path: save_geotiff(path, IMAGE, nodata="3"), False),
    "tiled.tif": (lambda path: save_geotiff(path, IMAGE, tile=(16, 16), compression="zlib"), False),
    "stack.tif": (
        lambda path: tifffile.imwrite(path, VOLUME, compression="lzw", metadata=None),
        False,
    ),
    "plain.nii": (lambda path: save_nifti(path, VOLUME), False),
    "packed.nii.gz": (lambda path: save_nifti(path, VOLUME), True),
    "plain.npy": (lambda path: np.save(path, IMAGE), False),
    "packed.npz": (lambda path: np.savez_compressed(path, IMAGE), True),
    "grey.gif": (_picture(IMAGE, "GIF"), False),
    "plain.nrrd": (lambda path: save_itk(path, VOLUME), False),
    "packed.nrrd": (lambda path: save_itk(path, VOLUME, useCompression=True), False),
    "plain.mha": (lambda path: save_itk(path, VOLUME), False),
    "packed.mha": (lambda path: save_itk(path, VOLUME, useCompression=True), False),
    "plain.mat": (lambda path: savemat(path, {"a": {"mask": IMAGE}}), False),
    "packed.mat": (lambda path: savemat(path, {"mask": IMAGE}, do_compression=True), True),
    "packed.h5": (lambda path: save_hdf5(path, mask=IMAGE), False),
    "masked.tif": (_masked_geotiff, False),
}


@pytest.fixture(autouse=True)
def _low_limit(monkeypatch):
    """A damaged header may claim a size that is allowed, but slow to fill."""
    monkeypatch.setattr(raster, "MAX_PIXELS", 2**20)


@pytest.mark.parametrize("name", FILES)
def test_masks(tmp_path, name):
    (write, has_checksum), path = FILES[name], tmp_path / name
    settings = {"threshold": 127} if name.endswith("jpg") else {}
    write(path)
    data, expected = path.read_bytes(), read(path, **settings)
    refused = 0
    cases = [(d, True) for d in truncations(data)] + [(d, has_checksum) for d in corruptions(data)]
    for damaged, must_be_right in cases:
        path.write_bytes(damaged)
        try:
            mask = opened(path, **settings)
            runs = mask.read(0, min(mask.shape[0], 100))
        except InputError as error:
            assert name in str(error)
            refused += 1
            continue
        assert runs.ends[-1] == runs.size
        if must_be_right:
            assert_array_equal(runs.dense(), expected, f"{len(damaged)} of {len(data)} bytes")
    assert refused > ROUNDS // 4


def test_png_fast_path_on_damage_that_the_checksums_do_not_see(tmp_path):
    """Valid checksums over a wrong size, filter or amount of data reach the unchecked kernel."""
    rng = np.random.default_rng(0)
    accepted = 0
    for _ in range(ROUNDS * 5):
        width, height = (int(n) for n in rng.integers(1, (140, 7)))
        rows = rng.integers(256, size=(height, width + 1), dtype=np.uint8)
        rows[rng.random(rows.shape) < rng.choice([0, 0.9, 1])] = 0
        rows[:, 0] = rng.integers(rng.choice([5, 5, 5, 256]), size=height)
        size = rows.size + rng.choice([0, 0, 0, -1, 1, -width - 1, width + 1])
        claimed = [max(0, n + rng.choice([0] * 12 + [-1, 1, 2**31 - 200])) for n in (width, height)]
        stream = zlib.compress(np.resize(rows, size).tobytes())
        chunks = [
            png_chunk(b"IHDR", struct.pack(">IIBBBBB", *claimed, 8, 0, 0, 0, 0)),
            png_chunk(b"IDAT", stream[: len(stream) - rng.choice([0] * 9 + [1, 6])]),
            png_chunk(b"IEND", b""),
        ]
        data = b"\x89PNG\r\n\x1a\n" + b"".join(chunks)
        if (runs := read_plain_png(data)) is not None:
            accepted += 1
            assert_array_equal(runs.dense(), Image.open(io.BytesIO(data)))
        else:
            with suppress(InputError):
                read(saved(tmp_path / "a.png", data))
    assert ROUNDS // 2 < accepted < ROUNDS * 4


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.csv",
            "ImageId,ClassId,EncodedPixels,height,width\na.jpg,1,2 3 9 4,4,5\nb.jpg,2,,4,5\n",
        ),
        ("a.csv", "Image_Label,EncodedPixels,h,w\na.jpg_Fish,2 3 9 4,4,5\na.jpg_Sugar,1 9,4,5\n"),
        (
            "a.json",
            '{"images":[{"id":1,"file_name":"a.jpg","height":4,"width":5}],"annotations":['
            '{"image_id":1,"category_id":2,"segmentation":[[0,0,4,0,2,3]]},'
            '{"image_id":1,"category_id":0,"segmentation":{"size":[4,5],"counts":[3,9,8]}},'
            '{"image_id":1,"category_id":2,"segmentation":{"size":[4,5],"counts":"398"}}]}',
        ),
        ("a.label", "\1\0\7\0" * 9),
    ],
)
def test_files_of_many_masks_or_of_points(tmp_path, name, text):
    pieces = [bytes([c]) for c in b'",;\n[]{}_-.09e '] + [b"9" * 20, b"-1", b"null"]
    source, outcomes = Source(path=tmp_path / name), set()
    for damaged in [
        text.encode(),
        *truncations(text.encode()),
        *corruptions(text.encode(), pieces),
    ]:
        saved(tmp_path / name, damaged)
        try:
            masks = [open_mask(file, source) for file in find_masks(source).values()]
        except InputError as error:
            assert name in str(error)
            outcomes.add("refused")
            continue
        for runs in (mask.read(0, mask.shape[0]) for mask in masks):
            assert runs.ends[-1] == runs.size and runs.lengths.min() > 0
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("part", ["zarr.json", "c/0/0"])
def test_zarr(tmp_path, part):
    zarr.create_array(tmp_path / "a.zarr", data=IMAGE, chunks=(10, 70))
    path = tmp_path / "a.zarr" / part
    refused = 0
    for damaged in [*truncations(path.read_bytes()), *corruptions(path.read_bytes())][::3]:
        path.write_bytes(damaged)
        try:
            opened(tmp_path / "a.zarr").read(0, 1)
        except InputError:
            refused += 1
    assert refused > ROUNDS // 10


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.xz"])
def test_archives(tmp_path, kind):
    members = {f"{n}.png": bytes([n]) * 700 for n in range(4)}
    data = archive(tmp_path / f"a.{kind}", members).read_bytes()
    cut = truncations(data)
    for number, damaged in enumerate([*cut, *corruptions(data)]):
        with suppress(InputError):
            files = list_files(saved(tmp_path / f"{number}.{kind}", damaged), [".png"])
            contents = {file.name: file.read_bytes() for file in files}
            if number < len(cut) or kind.startswith("tar."):
                assert contents == members


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'Title\nid;name;r;g;b\n0;"a; b";1;2;3\n1;c;4;5;6\n'),
        ("a.csv", "name,id,colour\na,0,#010203\nb,1,4 5 6\n"),
        ("a.txt", "1 2 3\ta\n4 5 6\tb\n"),
        ("a.txt", "a\nb\nc\n"),
        (
            "a.json",
            '{"labels": [{"id": 0, "name": "a", "color": [1, 2, 3]}, {"id": 1, "name": "b"}]}',
        ),
        ("a.yaml", "names:\n  0: a\n  1: [b]\n"),
    ],
)
def test_typed_tables(tmp_path, name, text):
    pieces = [bytes([c]) for c in b'",;\t\n\r[]{}:#-09e&*? '] + [b"\xff\xfe", "²".encode()]
    outcomes = set()
    for damaged in [*truncations(text.encode()), *corruptions(text.encode(), pieces)]:
        location = str(saved(tmp_path / name, damaged))
        with suppress(InputError):
            describe_samples(["0", "1"], None, location)
        try:
            table = read_class_table(location)
        except InputError as error:
            assert name in str(error)
            outcomes.add("refused")
        else:
            assert all(table.names) and len(table.ids or table.names) == len(table.names)
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
