"""MATLAB's .mat files, with arrays in the order in which MATLAB shows them."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.limits import MAX_FILE_BYTES
from ioulab.readers.formats.choice import choose_array
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.hdf5 import choose_dataset, opened_hdf5
from ioulab.readers.raster import Raster, check_size
from ioulab.readers.source_file import SourceFile

_HEADER_BYTES = 128
# The types of elements, and the classes of arrays, in MathWorks' "MAT-File Format".
_MATRIX, _COMPRESSED, _PLAIN_TYPES = 14, 15, {*range(1, 8), 9, 12, 13, 16, 17, 18}
_SPARSE, _OPAQUE, _CONTAINERS, _IS_COMPLEX = 5, 17, {1, 2, 3, 16, 17}, 0x800


def _open(file: SourceFile, source: Source) -> Raster:
    data = file.read_bytes()
    key = source.key and source.key.replace(".", "/")  # a struct's field may be named either way
    if data.startswith(b"MATLAB 7.3"):
        with opened_hdf5(file) as root:
            dataset = choose_dataset(file, root, key)
            check_size(file, dataset.shape)
            is_logical = dataset.attrs.get("MATLAB_class") == b"logical"
            return Raster.of((dataset[...] != 0 if is_logical else dataset[...]).T)
    from scipy.io import loadmat

    order = "<" if data[126:_HEADER_BYTES] == b"IM" else ">"
    for kind, body in _elements(memoryview(data)[_HEADER_BYTES:], order):
        _check_variable(file, kind, body, order)
    content = loadmat(io.BytesIO(data), mat_dtype=True)
    variables = [name for name in content if not name.startswith("__")]
    arrays = dict(found for name in variables for found in _arrays_in(name, content[name]))
    images = [name for name, array in arrays.items() if array.size > 1]
    return Raster.of(arrays[choose_array(file, images or list(arrays), key)])


def _check_variable(file: SourceFile, kind: int, body: memoryview, order: str) -> None:
    """SciPy trusts the type of each element, and a damaged one crashes the process."""
    if kind == _COMPRESSED:
        inflated = zlib.decompressobj().decompress(body, MAX_FILE_BYTES)
        ((kind, body),) = _elements(memoryview(inflated), order)
    if kind != _MATRIX:
        raise ValueError("it has an element of an unknown type")
    if not body:
        return
    (_, flags), (_, sizes), *rest = _elements(body, order)
    word, _ = struct.unpack(f"{order}II", flags)
    array_class = word & 0xFF
    shape = () if array_class == _OPAQUE else tuple(np.frombuffer(sizes, f"{order}u4").tolist())
    check_size(file, shape)
    if array_class in _CONTAINERS:
        is_whole = math.prod(shape) <= len(body)
    else:  # a name and values, with any indices and imaginary parts
        count = 2 + 2 * (array_class == _SPARSE) + bool(word & _IS_COMPLEX)
        is_whole = [kind in _PLAIN_TYPES for kind, _ in rest] == [True] * count
    if not is_whole:
        raise ValueError("one of its arrays lacks its values")
    for kind, content in rest:
        if kind not in _PLAIN_TYPES:
            _check_variable(file, kind, content, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        if kind >> 16:  # a small element lies within its own tag
            yield kind & 0xFFFF, data[4 : 4 + (kind >> 16)]
            size = 0
        elif 8 + size > len(data):
            raise EOFError("it is shorter than its header says")
        else:
            yield kind, data[8 : 8 + size]
        data = data[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]


def _arrays_in(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The numeric arrays of a variable, named as in GTcls/Segmentation and groundTruth/1."""
    if hasattr(value, "toarray"):
        value.check_format()  # SciPy trusts a sparse matrix's indices
        yield name, value.toarray()
    elif not isinstance(value, np.ndarray):
        return
    elif value.dtype.kind in "biuf":
        yield name, value
    elif value.dtype.names or value.dtype.hasobject:  # a struct or a cell array
        for number, item in enumerate(value.flat, 1):
            path = f"{name}/{number}" if value.size > 1 else name
            if value.dtype.names is None:
                yield from _arrays_in(path, item)
            for field in value.dtype.names or ():
                yield from _arrays_in(f"{path}/{field}", item[field])


MATLAB = RasterFormat("MATLAB file", (".mat",), (b"MATLAB",), _open, ("key",), is_general=True)
