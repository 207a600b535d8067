"""HDF5 datasets, read in windows."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from ioulab.config.source import Source
from ioulab.errors import input_error, missing_extra
from ioulab.readers.formats.choice import choose_array
from ioulab.readers.formats.format import RasterFormat
from ioulab.readers.formats.labelled import coordinate_of, with_named_axes
from ioulab.readers.raster import Raster, along
from ioulab.readers.source_file import SourceFile


@contextmanager
def opened_hdf5(file: SourceFile) -> Iterator[Any]:
    try:
        import h5py
    except ImportError:
        raise missing_extra(str(file), "medical") from None
    with file.open() as stream, h5py.File(stream, "r") as root:
        yield root


def choose_dataset(file: SourceFile, root: Any, key: str | None) -> Any:
    names: list[str] = []
    root.visititems(lambda name, node: names.append(name) if _may_be_mask(name, node) else None)
    dataset = root[choose_array(file, names, key and key.strip("/"))]
    if dataset.is_virtual or dataset.external:
        remedy = "copy the values into an ordinary dataset."
        raise input_error(file, f"keeps the values of {dataset.name} in other files", remedy)
    return dataset


def _may_be_mask(name: str, node: Any) -> bool:
    is_array = bool(getattr(node, "shape", None)) and node.dtype.kind in "biuf"
    # MATLAB keeps internal records under #refs#, and saves text as numbers.
    is_internal = name.startswith("#") or node.attrs.get("MATLAB_class") == b"char"
    return is_array and node.size > 1 and not node.is_scale and not is_internal


def _open(file: SourceFile, source: Source) -> Raster:
    def window(axis: int, start: int, stop: int) -> NDArray[Any]:
        with opened_hdf5(file) as root:
            return root[path][along(axis, start, stop)]

    with opened_hdf5(file) as root:
        dataset = choose_dataset(file, root, source.key)
        path, names, coordinates = dataset.name, [], {}
        for dimension in dataset.dims:
            scales = dimension.values()
            names.append(dimension.label or (posixpath.basename(scales[0].name) if scales else ""))
            if scales and (coordinate := coordinate_of(scales[0], scales[0].attrs)):
                coordinates[names[-1]] = coordinate
        raster = Raster(dataset.shape, dataset.dtype, window, dataset.chunks or (1,) * dataset.ndim)
        return with_named_axes(
            raster, source, names if all(names) else [], dataset.attrs, coordinates
        )


HDF5 = RasterFormat(
    "HDF5 file", (".h5", ".hdf5"), (b"\x89HDF\r\n\x1a\n",), _open, ("key",), is_general=True
)
