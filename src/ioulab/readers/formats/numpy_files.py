"""NumPy's .npy and .npz files. Pickled objects are never loaded."""

import io
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ioulab.config.source import Source
from ioulab.errors import input_error
from ioulab.readers.formats.choice import choose_array
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.raster import Raster, check_size, uncompressed_window
from ioulab.readers.source_file import SourceFile


def _open_npy(file: SourceFile, _source: Source) -> Raster:
    with file.open() as stream:
        shape, is_fortran, dtype = _header(file, stream)
        offset = stream.tell()
    chunks = (1,) * len(shape)
    if not is_fortran:
        return Raster(shape, dtype, uncompressed_window(file, offset, shape, dtype), chunks)
    stored = uncompressed_window(file, offset, shape[::-1], dtype)
    return Raster(shape, dtype, lambda axis, *span: stored(len(shape) - 1 - axis, *span).T, chunks)


def _open_npz(file: SourceFile, source: Source) -> Raster:
    with zipfile.ZipFile(io.BytesIO(file.read_bytes())) as archive:
        names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
        with archive.open(choose_array(file, names, source.key) + ".npy") as stream:
            shape, is_fortran, dtype = _header(file, stream)
            check_size(file, shape)
            data = stream.read(math.prod(shape) * dtype.itemsize + 1)  # to the end, for the CRC
    return Raster.of(np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C"))


def _header(file: SourceFile, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(stream)
    if dtype.kind not in "biuf":
        holds = "pickled Python objects, which are never loaded" if dtype.hasobject else dtype
        remedy = (
            "save one plain array of numbers with np.save. Of a Cellpose _seg.npy that you trust, "
            "that is np.load(path, allow_pickle=True).item()['masks']."
        )
        raise input_error(file, f"holds {holds}", remedy)
    if min(shape, default=0) < 0:
        raise ValueError(f"its shape is {shape}")
    return shape, is_fortran, dtype


NPY = RasterFormat(".npy file", (".npy",), (b"\x93NUMPY",), _open_npy)
NPZ = RasterFormat(".npz file", (".npz",), (b"PK",), _open_npz, ("key",))
