"""Arrays that a Python caller holds: NumPy, xarray, Dask, Zarr, torch and Pillow."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ioulab.config.source import Source
from ioulab.counting.on_device import is_tensor, to_numpy
from ioulab.errors import input_error
from ioulab.readers.formats.labelled import coordinate_of, with_named_axes
from ioulab.readers.raster import Raster


def open_array(array: Any, source: Source, name: str) -> Raster:
    if hasattr(array, "dims") and hasattr(array, "variable"):
        return _open_xarray(array, source)
    if is_tensor(array):
        return Raster.of(to_numpy(array))
    if isinstance(array, Mapping):
        remedy = "objects need task='boxes' or task='instances', or ioulab.torch.DetectionMetric."
        raise input_error(name, "is a dictionary, and not a label map", remedy)
    if hasattr(array, "__cuda_array_interface__") and hasattr(array, "get"):
        return Raster.of(array.get())
    if isinstance(array, np.ma.MaskedArray):
        return Raster.of(array)
    if hasattr(array, "chunks") or isinstance(array, np.memmap):
        return Raster.of(array, chunks=_chunks(array))
    try:
        values = np.asarray(array)
    except (TypeError, ValueError) as error:
        raise input_error(
            name, "is not a rectangular array", "give each mask as one array of integers."
        ) from error
    if hasattr(array, "getbands") and values.ndim == 3:
        return Raster.of(values, is_colour=True, channel_axis=2)
    return Raster.of(values)


def _chunks(array: Any) -> tuple[int, ...]:
    chunks = getattr(array, "chunks", None) or (1,) * len(array.shape)
    return tuple(max(1, int(np.max(sizes))) for sizes in chunks)


def _open_xarray(array: Any, source: Source) -> Raster:
    # Unlike .data, .variable leaves an array that is backed by a file unread.
    raster = Raster.of(array.variable, chunks=_chunks(array))
    attributes = dict(array.attrs)
    if any(array.encoding.get(name) is not None for name in ("_FillValue", "missing_value")):
        attributes["missing_value"] = np.nan  # xarray has already replaced the file's value
    coordinates = {
        str(name): coordinate
        for name in array.dims
        if name in array.coords
        and (coordinate := coordinate_of(array[name].values, array[name].attrs))
    }
    projections = (coordinate.attrs.get("crs_wkt") for coordinate in array.coords.values())
    names = [str(name) for name in array.dims]
    projection = next(filter(None, projections), None)
    return with_named_axes(raster, source, names, attributes, coordinates, projection)
