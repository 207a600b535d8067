"""MATLAB's .mat files, with arrays in the order in which MATLAB shows them."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.readers.formats.choice import choose_array
from ioulab.readers.formats.format import Format
from ioulab.readers.formats.hdf5 import choose_dataset, opened_hdf5
from ioulab.readers.raster import Raster, check_size
from ioulab.readers.source_file import SourceFile


def _open(file: SourceFile, source: Source) -> Raster:
    data = file.read_bytes()
    key = source.key and source.key.replace(".", "/")  # a struct's field may be named either way
    if data.startswith(b"MATLAB 7.3"):
        with opened_hdf5(file) as root:
            dataset = choose_dataset(file, root, key)
            check_size(file, dataset.shape)
            is_logical = dataset.attrs.get("MATLAB_class") == b"logical"
            return Raster.of((dataset[...] != 0 if is_logical else dataset[...]).T)
    from scipy.io import loadmat, whosmat

    variables = whosmat(io.BytesIO(data))
    for _, shape, _ in variables:
        check_size(file, shape)
    content = loadmat(io.BytesIO(data), mat_dtype=True)
    arrays = dict(found for name, _, _ in variables for found in _arrays_in(name, content[name]))
    images = [name for name, array in arrays.items() if array.size > 1]
    array = arrays[choose_array(file, images or list(arrays), key)]
    return Raster.of(array)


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


MATLAB = Format("MATLAB file", (".mat",), (b"MATLAB",), _open, ("key",), is_general=True)
