"""Where a mask lies in the world, and whether two masks lie in the same place."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.readers.projections import describe_system, place_alike
from ioulab.units import metres_in

Facts = dict[str, Any]

GRID_REMEDY = (
    "resample the prediction onto the truth's grid or copy the truth's header to it; if the pixels "
    "already correspond as stored, declare 'geometry: ignore' for both sources."
)
MAP_REMEDY = (
    "declare 'align: truth' (--align truth) to reproject the prediction onto the truth's grid; if "
    "the pixels already correspond as stored, declare 'geometry: ignore' for both sources."
)
# In pixels. Headers are stored in single precision and rewritten by every tool on the way.
_TOLERANCE = 0.1
_MAP_DIRECTIONS = {
    **dict.fromkeys(("x", "lon", "longitude", "easting"), (1, 0)),
    **dict.fromkeys(("y", "lat", "latitude", "northing"), (0, 1)),
}


def describe_grid(
    space: str,
    shape: tuple[int, ...],
    first_centre: NDArray[np.float64],
    steps: NDArray[np.float64],
    *,
    reoriented: bool = False,
    system: str | None = None,
) -> str:
    """A grid as JSON. `steps[axis]` leads from one pixel to the next along that axis.

    Grids are comparable within one kind of `space`. `system` names its coordinates, if known.
    """
    sizes = np.array(shape)
    if not (np.isfinite(steps).all() and np.isfinite(first_centre).all()):
        raise ValueError("its position in space is not a finite number")
    grid = {
        "space": space,
        "system": system,
        "shape": sizes[sizes > 1].tolist(),
        "centre": (first_centre + (sizes - 1) / 2 @ steps).tolist(),
        "edges": (steps * sizes[:, None])[sizes > 1].tolist(),
        "reoriented": reoriented,
    }
    return json.dumps(grid, separators=(",", ":"))


def unplaced_grid(shape: tuple[int, ...], spacing: Sequence[float]) -> str:
    """The grid of a mask that has no position, but may have a pixel size in millimetres."""
    steps = [abs(float(step)) for step, size in zip(spacing, shape, strict=False) if size > 1]
    is_known = steps and all(0 < step < np.inf for step in steps)
    return with_facts("", spacing=steps) if is_known else ""


class Coordinate(NamedTuple):
    """The positions of the first and the last pixel along a named axis."""

    first: float
    last: float
    unit: str | None = None


def labelled_grid(
    sizes: Mapping[str, int], coordinates: Mapping[str, Coordinate], system: str | None = None
) -> str:
    """The grid of an array with named axes, some of which have coordinates."""
    axes = [name for name, size in sizes.items() if size > 1]
    # Describe each axis separately, since axes may have different units, or no coordinates.
    along = {}
    for name in filter(coordinates.__contains__, axes):
        first, last = np.array(coordinates[name][:2], np.float64).reshape(2, 1)
        step = (last - first) / (sizes[name] - 1)
        line = json.loads(describe_grid("coordinate", (sizes[name],), first, step[None]))
        along[name] = line | {"metres": metres_in(coordinates[name].unit)}
    return json.dumps({"axes": axes, "along": along, "system": system}) if axes else ""


def with_facts(grid: str, **facts: Any) -> str:
    """Add facts to a grid that both masks of a pair must agree on, such as the axes' `order`."""
    return json.dumps(facts_of(grid) | facts, separators=(",", ":"))


def facts_of(grid: str) -> Facts:
    return json.loads(grid or "{}")


def grids_disagree(a: str, b: str) -> str | None:
    """Why a truth's grid and a prediction's do not cover the same ground, or None if they do.

    They may cover it with different numbers of pixels; `mismatches` compares those.
    """
    if a == b:
        return None
    truth, prediction = facts_of(a), facts_of(b)
    names = truth.get("axes", []), prediction.get("axes", [])
    if names[0] != names[1] and sorted(names[0]) == sorted(names[1]):
        return "the truth's axes are ({}) and the prediction's ({})".format(*map(", ".join, names))
    lines = truth.get("along", {}), prediction.get("along", {})
    for name in filter(lines[1].__contains__, lines[0]):
        if cause := _displacement(*_in_one_unit(lines[0][name], lines[1][name])):
            return f"along {name}, {cause}"
    maps = as_map(truth), as_map(prediction)
    if maps[0] and maps[1] and (cause := _other_system(maps[0], maps[1])):
        return cause
    if truth.get("space") == prediction.get("space"):
        return _displacement(truth, prediction) if "space" in truth else None
    if maps[0] and maps[1]:
        return _displacement(maps[0], maps[1])
    for side, grid in (("truth", truth), ("prediction", prediction)):
        if grid.get("reoriented"):
            return (
                f"the {side} is stored flipped or transposed, and the other mask does not say how "
                "it is oriented"
            )
    return None


def _in_one_unit(truth: Facts, prediction: Facts) -> tuple[Facts, Facts]:
    """Numbers without a known unit are taken to be in the other side's."""
    if not (truth["metres"] and prediction["metres"]):
        return truth, prediction
    factor = prediction["metres"] / truth["metres"]
    return truth, prediction | {k: np.multiply(prediction[k], factor) for k in ("centre", "edges")}


def as_map(grid: Facts) -> Facts | None:
    """A GeoTIFF's grid, or the same for an array whose two coordinates place it on a map."""
    if grid.get("space") == "map":
        return grid
    lines = grid.get("along", {})
    directions = [_MAP_DIRECTIONS.get(name.lower()) for name in lines]
    if len(grid.get("axes", ())) != 2 or set(directions) != {(1, 0), (0, 1)}:
        return None
    shape, centres, edges = (
        np.ravel([line[part] for line in lines.values()]) for part in ("shape", "centre", "edges")
    )
    if (np.abs(edges) == shape).all() and (np.abs(centres - shape / 2) <= 0.5).all():
        return None  # the coordinates only count the pixels
    return {
        "system": grid["system"],
        "shape": shape.tolist(),
        "centre": centres @ np.array(directions),
        "edges": edges[:, None] * np.array(directions),
    }


def _other_system(truth: Facts, prediction: Facts) -> str | None:
    systems = truth["system"], prediction["system"]
    if not all(systems) or systems[0] == systems[1]:
        return None
    edges = np.reshape(truth["edges"], (-1, 2))
    points = np.add(truth["centre"], [np.zeros(2), *edges / 2, *-edges / 2])
    pixel = (np.linalg.norm(edges, axis=1) / truth["shape"]).min(initial=np.inf)
    if place_alike(*systems, points, _TOLERANCE * pixel):
        return None
    return "the truth's coordinates are {} and the prediction's {}".format(
        *map(describe_system, systems)
    )


def _displacement(truth: Facts, prediction: Facts) -> str | None:
    edges = [np.array(grid["edges"]) for grid in (truth, prediction)]
    if not truth["shape"] or edges[0].shape != edges[1].shape:
        return None
    lengths = [np.linalg.norm(sides, axis=1) for sides in edges]
    pixels = [lengths[0] / truth["shape"], lengths[1] / prediction["shape"]]
    # Resampling rounds the extent to whole pixels. Cropping and padding keep the pixels' size.
    keeps_pixel_size = np.isclose(pixels[0], pixels[1], rtol=1e-5, atol=0)
    is_resampled = np.not_equal(truth["shape"], prediction["shape"]) & ~keeps_pixel_size
    rounding = np.maximum(*pixels) * is_resampled
    tolerance = _TOLERANCE * pixels[0].min()
    if (np.abs(lengths[0] - lengths[1]) > rounding + 2 * tolerance).any():
        spans = [" x ".join(f"{n:.6g}" for n in sides) for sides in lengths]
        return f"their extents differ: the truth spans {spans[0]} and the prediction {spans[1]}"
    if (np.linalg.norm(edges[0] - edges[1], axis=1) > rounding + 2 * tolerance).any():
        return "the axes of the two grids point in different directions"
    shift = np.linalg.norm(np.subtract(truth["centre"], prediction["centre"]))
    if shift > max(tolerance, float(np.linalg.norm(rounding))):
        pixel = pixels[0].min() or 1.0
        return f"the prediction's grid is shifted from the truth's by {shift / pixel:.3g} pixels"
    return None
