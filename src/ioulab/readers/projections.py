"""Coordinate systems of maps: an EPSG code, or else WKT, which needs the `geo` extra."""

import functools
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

UNCHECKED_PROJECTION = (
    "has a projection without an EPSG code, which is not compared with the other side's; install "
    "the 'geo' extra to have it checked."
)


@functools.cache
def can_compare_projections() -> bool:
    return find_spec("rasterio") is not None


def place_alike(first: str, second: str, points: NDArray[np.float64], tolerance: float) -> bool:
    """Whether these (x, y) mean the same places in both systems, however each is spelt."""
    if _is_code(first) and _is_code(second):
        return False
    from rasterio import Env, warp
    from rasterio._err import CPLE_BaseError
    from rasterio.errors import CRSError

    try:
        with Env():  # sends GDAL's remarks to logging, not to the terminal
            moved = np.transpose(warp.transform(first, second, *points.T))
    except (CPLE_BaseError, CRSError):  # the points lie outside one of the systems
        return False
    return bool(np.abs(moved - points).max() <= tolerance)


def describe_system(system: str) -> str:
    if _is_code(system):
        return system
    from rasterio.crs import CRS

    return f"the projection '{CRS.from_wkt(system).to_proj4()}'"


def _is_code(system: str) -> bool:
    return system.startswith("EPSG:")
