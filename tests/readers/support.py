"""Writing masks in every format with other people's writers, and reading them back."""

import io
import re
import struct
import tarfile
import zipfile
import zlib

import h5py
import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
import yaml
from PIL import Image
from typer.testing import CliRunner

import ioulab
from ioulab.cli.app import app
from ioulab.config.source import Source
from ioulab.counting.runs import COLOUR_BASE
from ioulab.errors import InputError
from ioulab.readers.masks import find_masks, open_mask


def opened(path, **settings):
    source = Source(path=path, **settings)
    (file,) = find_masks(source).values()
    return open_mask(file, source)


def dense(mask):
    return mask.read(0, mask.shape[0]).dense()


def read(path, **settings):
    return dense(opened(path, **settings))


def refusal(function, *arguments, **settings):
    """The message with which a call is refused."""
    with pytest.raises(InputError) as caught:
        function(*arguments, **settings)
    return str(caught.value)


def blobs(shape, classes=5, seed=0, dtype=np.uint8):
    """A random label map with both short and long runs."""
    rng = np.random.default_rng(seed)
    size = int(np.prod(shape))
    labels = np.repeat(rng.integers(classes, size=size), rng.integers(1, 9, size))
    return labels[:size].reshape(shape).astype(dtype)


def packed(rgb):
    rgb = np.asarray(rgb, np.int64)
    return COLOUR_BASE + rgb[..., 0] * 65536 + rgb[..., 1] * 256 + rgb[..., 2]


def picture_bytes(array, kind="PNG", palette=None, **options):
    image = Image.fromarray(array)
    if palette is not None:
        image.putpalette(palette)
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def handmade_png(width, height, depth, colour_type, rows, extra=b""):
    """A PNG of a kind that Pillow does not write, from its unfiltered rows."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = png_chunk(b"IHDR", header) + extra + png_chunk(b"IDAT", pixels)
    return b"\x89PNG\r\n\x1a\n" + chunks + png_chunk(b"IEND", b"")


def save_nifti(path, volume, affine=None):
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4) if affine is None else affine), path)
    return path


def save_geotiff(path, array, corner=(500.0, 900.0), step=(10.0, -10.0), epsg=32630, **options):
    """`corner` is the outer corner of the first pixel, and `step` leads along (columns, rows)."""
    matrix = (step[0], 0, 0, corner[0], 0, step[1], 0, corner[1], 0, 0, 0, 0, 0, 0, 0, 1)
    tags = [(34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, epsg))]
    if step[0] > 0 > step[1]:  # as GDAL writes the usual case
        tags += [(33550, "d", 3, (step[0], -step[1], 0)), (33922, "d", 6, (0, 0, 0, *corner, 0))]
    else:
        tags.append((34264, "d", 16, matrix))
    if (nodata := options.pop("nodata", None)) is not None:
        tags.append((42113, "s", 0, nodata))
    tifffile.imwrite(path, array, extratags=tags, **options)
    return path


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, data in members.items():
                packed.writestr(name, data)
        return path
    mode = {".tar": "w", ".tgz": "w:gz"}.get(path.suffix, f"w:{path.suffix[1:]}")
    with tarfile.open(path, mode) as packed:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            packed.addfile(info, io.BytesIO(data))
    return path


def evaluated(truth, prediction, **settings):
    """The results document of a whole evaluation, and the entry of its one model."""
    results = ioulab.evaluate(truth, prediction, uncertainty={"resamples": 0}, **settings)
    (model,) = results.document["models"].values()
    return results.document, model


def score(truth, prediction, **settings):
    return evaluated(truth, prediction, **settings)[1]["scores"]["dataset"]


def command(*arguments):
    """Run a command in this process. Returns its output and its error message, if any."""
    result = CliRunner().invoke(app, list(map(str, arguments)))
    if not isinstance(result.exception, InputError | None):
        raise AssertionError(result.output) from result.exception
    return result.output, str(result.exception or "")


def notes(path, **settings):
    """What is said of one file, as one text."""
    return " ".join(opened(path, **settings).notes)


def warnings_of(truth, prediction, **settings):
    return " ".join(evaluated(truth, prediction, **settings)[0]["warnings"])


def advised(message, setting):
    """The first value that a message advises for a setting, as a config file would have it."""
    return yaml.safe_load(re.search(rf"'({setting}: [^']*)'", message)[1])


def save_itk(path, volume, spacing=None, origin=None, direction=None, fields=(), **options):
    """`volume` runs x, y, z, as in NIfTI."""
    image = SimpleITK.GetImageFromArray(volume.T)
    image.SetSpacing(spacing or image.GetSpacing())
    image.SetOrigin(origin or image.GetOrigin())
    image.SetDirection(direction or image.GetDirection())
    for name, value in dict(fields).items():
        image.SetMetaData(name, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(image, str(path), **options)
    return path


def save_hdf5(path, **arrays):
    with h5py.File(path, "w") as root:
        for name, array in arrays.items():
            root.create_dataset(name, data=array, compression="gzip", fletcher32=True)
    return path
