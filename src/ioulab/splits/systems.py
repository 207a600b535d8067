"""From coordinates in any systems to places whose distances are those on the ground."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ioulab.array_types import Floats
from ioulab.errors import input_error, missing_extra
from ioulab.splits.places import Places, on_earth

LONGITUDE_LATITUDE = "EPSG:4326"
UNKNOWN_SYSTEM = ""
# A projection's own distances serve if they are this close to those on the ground. UTM's are
# within 0.1%, while Web Mercator's are twice too long at 60 degrees of latitude.
_MOST_DISTORTION = 0.005
_EPSG_CODE = re.compile(r"(?:epsg\W*)?(\d+)(?:\.0)?", re.IGNORECASE)
# Of a box's west, south, east and north, the (x, y) of each corner.
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]


def locate(ids: Sequence[str], systems: Sequence[str], boxes: Floats) -> Places:
    """Places from each sample's coordinate system and its west, south, east and north."""
    spellings, system_of_sample = np.unique(np.array(systems, object), return_inverse=True)
    corners = boxes[:, _CORNERS]
    flat = np.pad(corners, [(0, 0), (0, 0), (0, 1)])
    if UNKNOWN_SYSTEM in spellings:
        if len(spellings) > 1:
            cause = "has no coordinate system, though other samples have one"
            raise input_error(ids[systems.index(UNKNOWN_SYSTEM)], cause, "name it with 'crs'.")
        return Places(flat, is_metric=False)
    names = list(map(_spelt_alike, spellings))
    degrees = np.empty_like(corners)
    for number, name in enumerate(names):
        rows = system_of_sample == number
        degrees[rows] = _in_degrees(name, corners[rows])
    if len(astray := np.flatnonzero(~(np.abs(degrees) <= (360, 90)).all((1, 2)))):
        x, y = boxes[astray[0], :2]
        raise input_error(
            ids[astray[0]],
            f"lies at x = {x:g}, y = {y:g}, which is not on the Earth in {systems[astray[0]][:80]}",
            "check the coordinate system, and that x is the longitude or the easting.",
        )
    units = {_metres_in_unit(name) for name in set(names)}
    unit = units.pop() if len(units) == 1 else None
    if unit and len(set(names)) == 1 and _keeps_distances(names[0], unit, corners.mean(1)):
        return Places(flat * unit, is_metric=True, bare_unit=unit)
    return Places(on_earth(degrees), is_metric=True, on_globe=True, bare_unit=unit)


def as_boxes(coordinates: Floats) -> Floats:
    """Boxes stay as they are, and each (x, y) becomes a box of no size."""
    return np.tile(coordinates, 4 // coordinates.shape[1])


def _spelt_alike(system: str) -> str:
    code = _EPSG_CODE.fullmatch(system.strip())
    return f"EPSG:{code[1]}" if code else system


def _crs(system: str) -> Any:
    try:
        import rasterio
    except ImportError:
        raise missing_extra(f"the coordinate system {system[:80]}", "geo") from None
    try:
        with rasterio.Env():  # sends GDAL's remarks to logging, not to the terminal
            if system.startswith("EPSG:"):
                return rasterio.CRS.from_epsg(system.removeprefix("EPSG:"))
            return rasterio.CRS.from_wkt(system)
    except ValueError:
        remedy = "give an EPSG code, such as EPSG:32633, or WKT."
        raise input_error(system[:80], "is not a known coordinate system", remedy) from None


def _metres_in_unit(system: str) -> float | None:
    """None for degrees, which have no one length."""
    if system == LONGITUDE_LATITUDE or not (crs := _crs(system)).is_projected:
        return None
    return float(crs.linear_units_factor[1])


def _in_degrees(system: str, points: Floats) -> Floats:
    """The longitude and latitude of each (x, y) along the last axis."""
    if system == LONGITUDE_LATITUDE:
        return points
    crs = _crs(system)
    from rasterio import Env, warp
    from rasterio._err import CPLE_BaseError

    try:
        with Env():
            moved = warp.transform(crs, LONGITUDE_LATITUDE, *points.reshape(-1, 2).T)
    except CPLE_BaseError as error:
        cause = f"cannot all be placed on the Earth in {system[:80]} ({str(error)[:200]})"
        remedy = "check the coordinate system, and that x is the longitude or the easting."
        raise input_error("the samples", cause, remedy) from None
    return np.transpose(moved).reshape(points.shape)


def _keeps_distances(system: str, unit: float, centres: Floats) -> bool:
    """Whether a metre on the map is a metre on the ground, in every direction at every sample."""
    steps = np.array([[0, 0], [1, 0], [0, 1]]) / unit
    ground = on_earth(_in_degrees(system, centres[:, None] + steps))
    moves = ground[:, 1:] - ground[:, :1]
    if not np.isfinite(moves).all():
        return False
    scales = np.linalg.svd(moves, compute_uv=False)
    return bool(np.abs(scales - 1).max() <= _MOST_DISTORTION)
