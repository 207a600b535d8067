"""Arrays with named axes and CF attributes, as xarray, Zarr and HDF5 have them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ioulab.config.source import Source
from ioulab.readers.grids import Coordinate, labelled_grid
from ioulab.readers.projections import UNCHECKED_PROJECTION, can_compare_projections
from ioulab.readers.raster import Raster

_CHANNEL_NAMES = {"c", "channel", "channels", "band", "bands", "class", "classes"}


def with_named_axes(
    raster: Raster,
    source: Source,
    names: Sequence[str],
    attributes: Mapping[str, Any],
    coordinates: Mapping[str, Coordinate],
    projection: str | None = None,
) -> Raster:
    """A raster with what its axes' names and coordinates and its attributes say of it."""
    channel_axis = next((i for i, name in enumerate(names) if name.lower() in _CHANNEL_NAMES), None)
    sizes = {name: raster.shape[axis] for axis, name in enumerate(names) if axis != channel_axis}
    if not source.checks_geometry:
        grid = ""
    elif projection and not can_compare_projections():
        raster, grid = raster.noting(UNCHECKED_PROJECTION), labelled_grid(sizes, coordinates)
    else:
        grid = labelled_grid(sizes, coordinates, projection)
    is_volume = "z" in sizes and set(sizes) <= set("tzyx")
    raster = replace(raster, channel_axis=channel_axis, is_volume=is_volume, grid=grid)
    return _with_cf_attributes(raster, attributes)


def coordinate_of(values: Any, attributes: Mapping[str, Any]) -> Coordinate | None:
    if values.dtype.kind not in "iuf" or len(values.shape) != 1 or not values.shape[0]:
        return None
    slope, offset = _scale(attributes)
    first, last = (float(values[index]) * slope + offset for index in (0, values.shape[0] - 1))
    unit = attributes.get("units")
    return Coordinate(first, last, unit.decode() if isinstance(unit, bytes) else unit)


def _with_cf_attributes(raster: Raster, attributes: Mapping[str, Any]) -> Raster:
    given = [attributes.get(name) for name in ("_FillValue", "missing_value", "nodata")]
    fills = np.array([v for fill in given if fill is not None for v in np.ravel(fill)], np.float64)
    if attributes.get("_Unsigned") in ("true", b"true") and raster.dtype.kind == "i":
        unsigned = np.dtype(f"u{raster.dtype.itemsize}")
        raster = raster.mapped(lambda window: window.astype(unsigned), dtype=unsigned)
        fills %= 2 ** (8 * unsigned.itemsize)
    return replace(raster, nodata=tuple(fills.tolist()), scale=_scale(attributes))


def _scale(attributes: Mapping[str, Any]) -> tuple[float, float]:
    slope, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
    return float(np.ravel(slope)[0]), float(np.ravel(offset)[0])
