"""Coordinate systems of maps: an EPSG code, or else WKT, which needs the `geo` extra."""

import functools
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ioulab.errors import missing_extra

UNCHECKED_PROJECTION = (
    "has a projection without an EPSG code, which is not compared with the other side's; install "
    "the 'geo' extra to have it checked."
)


@functools.cache
def can_compare_projections() -> bool:
    return find_spec("rasterio") is not None


def has_geo_extra() -> bool:
    return can_compare_projections() and find_spec("pyogrio") is not None


def need_geo_extra(feature: object) -> None:
    if not has_geo_extra():
        raise missing_extra(str(feature), "geo")


@functools.lru_cache
def are_one_system(first: str | None, second: str | None) -> bool:
    """Whether two systems have the same definition, however each is spelt."""
    if first == second or not (first and second) or (_is_code(first) and _is_code(second)):
        return first == second
    return bool(parsed_system(first) == parsed_system(second))


@functools.lru_cache
def parsed_system(system: str) -> Any:
    """A rasterio CRS."""
    from rasterio import Env
    from rasterio.crs import CRS

    with Env():
        return CRS.from_user_input(system)


def system_of(crs: Any) -> str | None:
    """The text for a rasterio CRS. None unless it places coordinates on a planet."""
    if not (crs and (crs.is_projected or crs.is_geographic)):
        return None
    code = crs.to_epsg(confidence_threshold=100)
    return f"EPSG:{code}" if code else str(crs.to_wkt())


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
    return system if _is_code(system) else f"the projection '{parsed_system(system).to_proj4()}'"


def _is_code(system: str) -> bool:
    return system.startswith("EPSG:")
