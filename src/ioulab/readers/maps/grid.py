"""A flat mask's grid as an affine transform, and which grids lie over which."""

import functools
import itertools
import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Floats
from ioulab.errors import input_error
from ioulab.ordering import in_natural_order
from ioulab.readers.grids import as_map
from ioulab.readers.projections import are_one_system, parsed_system

Bounds = tuple[float, float, float, float]  # west, south, east and north
_NOWHERE = (np.nan, np.nan, np.nan, np.nan)
_DEGREES = "EPSG:4326"
_POINTS_ALONG_AN_EDGE = 21


class MapGrid(NamedTuple):
    shape: tuple[int, int]
    # In rasterio's order: x = a × column + b × row + c, and y = d × column + e × row + f.
    transform: tuple[float, ...]
    system: str | None

    def coordinates(self, rows: Floats, columns: Floats) -> tuple[Floats, Floats]:
        """The x and y of positions in pixels, which count from the grid's corner."""
        a, b, c, d, e, f = self.transform
        return a * columns + b * rows + c, d * columns + e * rows + f

    def positions(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """The reverse of `coordinates`."""
        a, b, c, d, e, f = self.transform
        if b == d == 0:  # as GDAL rounds, for a vertex that lies exactly on a pixel's centre
            return -f / e + y * (1 / e), -c / a + x * (1 / a)
        x, y = x - c, y - f
        return (a * y - d * x) / (a * e - b * d), (e * x - b * y) / (a * e - b * d)

    def window(self, rows: range, columns: range) -> "MapGrid":
        a, b, _, d, e, _ = self.transform
        x, y = self.coordinates(np.array(rows.start), np.array(columns.start))
        return MapGrid((len(rows), len(columns)), (a, b, float(x), d, e, float(y)), self.system)

    def bounds_in(self, system: str | None, margin: float = 0) -> Bounds:
        """The box around the grid and a margin of so many pixels. NaN if it is not in `system`."""
        rows, columns = np.meshgrid(*([-margin, size + margin] for size in self.shape))
        x, y = self.coordinates(rows, columns)
        return _moved_box((x.min(), y.min(), x.max(), y.max()), self.system, system)

    def span_of(self, box: Bounds) -> tuple[range, range]:
        """The rows and the columns that a box in this grid's system meets."""
        if not np.isfinite(box).all():
            return range(0), range(0)
        rows, columns = (
            range(int(np.clip(np.floor(at.min()), 0, n)), int(np.clip(np.ceil(at.max()), 0, n)))
            for at, n in zip(
                self.positions(*np.meshgrid(box[::2], box[1::2])), self.shape, strict=True
            )
        )
        return rows, columns


@functools.lru_cache(maxsize=4096)
def map_grid(grid: str) -> MapGrid | None:
    """From a mask's grid, unless that gives it no place on a map."""
    facts = json.loads(grid or "{}")
    if (place := as_map(facts)) is None:
        return None
    place = place | facts.get("thin", {})
    if len(place["shape"]) != 2:
        return None
    edges = np.array(place["edges"])
    x, y = (place["centre"] - edges.sum(axis=0) / 2).tolist()
    (b, e), (a, d) = (edges.T / place["shape"]).T.tolist()
    if a * e == b * d:  # its pixels have no area
        return None
    return MapGrid(tuple(place["shape"]), (a, b, x, d, e, y), place["system"])


def grid_on_map(subject: object, grid: str, shape: tuple[int, ...] | None = None) -> MapGrid:
    """Like `map_grid`, but a mask without a place on a map is refused."""
    if (place := map_grid(grid)) is None or shape not in (None, place.shape):
        raise input_error(
            subject,
            "is not a flat raster with a place on a map",
            "save it as a GeoTIFF with its georeferencing, and declare neither 'geometry: ignore' "
            "nor 'transpose' for it.",
        )
    return place


def later_neighbours(tiles: Mapping[str, MapGrid]) -> dict[str, list[str]]:
    """For each tile, those that come later in natural order and may overlap it."""
    ids = in_natural_order(tiles)
    grids = [tiles[id_] for id_ in ids]
    met = enumerate(grids_meeting(grids, grids))
    return {ids[at]: [ids[other] for other in others if other > at] for at, others in met}


def doubt_about_twins(tiles: Collection[MapGrid], remedy: str) -> str:
    """A sentence to add to a warning if some tiles have identical grids, and else nothing."""
    if len(set(tiles)) == len(tiles):
        return ""
    return f" Some have the very same extent; if they show different dates or models, {remedy}"


def grids_meeting(targets: Sequence[MapGrid], others: Sequence[MapGrid]) -> list[list[int]]:
    """For each target, the positions of those others that may hold one of its pixels' centres."""
    import shapely

    met: list[list[int]] = [[] for _ in targets]

    @functools.cache
    def boxes_of(members: tuple[int, ...], system: str | None, are_targets: bool) -> np.ndarray:
        grids, margin = (targets, -0.49) if are_targets else (others, 0)
        return boxes([grids[at].bounds_in(system, margin) for at in members])

    for (first, of_targets), (second, of_others) in itertools.product(
        _by_system(targets).items(), _by_system(others).items()
    ):
        system = _frame_for(first, second)
        tree = shapely.STRtree(boxes_of(of_others, system, False))
        for target, other in tree.query(boxes_of(of_targets, system, True)).T.tolist():
            met[of_targets[target]].append(of_others[other])
    return list(map(sorted, met))


def common_box(grid: MapGrid, other: MapGrid) -> Bounds:
    """In the first grid's system, a box around the ground that both cover. NaN if there is none."""
    frame = _frame_for(grid.system, other.system)
    both = np.array([grid.bounds_in(frame), other.bounds_in(frame)])
    (west, south), (east, north) = both[:, :2].max(axis=0), both[:, 2:].min(axis=0)
    if not (west < east and south < north):
        return _NOWHERE
    return _moved_box((west, south, east, north), frame, grid.system)


def _frame_for(first: str | None, second: str | None) -> str | None:
    """Where to compare two grids. A large one may not fit the other's projection at all."""
    return first if are_one_system(first, second) else _DEGREES


def _by_system(grids: Sequence[MapGrid]) -> dict[str | None, tuple[int, ...]]:
    systems = dict.fromkeys(grid.system for grid in grids)
    return {s: tuple(at for at, grid in enumerate(grids) if grid.system == s) for s in systems}


def share_beyond(grid: MapGrid, others: Sequence[MapGrid]) -> float:
    """The share of a grid's pixels that lie on none of the others."""
    import shapely

    square = shapely.segmentize(shapely.box(0, 0, 1, 1), 1 / _POINTS_ALONG_AN_EDGE)
    points = shapely.get_coordinates(square)
    edges = (other.coordinates(*(points * other.shape).T) for other in others)
    outlines = [
        np.transpose(grid.positions(*moved(x, y, other.system, grid.system)))
        for (x, y), other in zip(edges, others, strict=True)
    ]
    if not np.isfinite(outlines).all():  # one is so large that it leaves the grid's system
        return 0.0
    whole, shapes = shapely.box(0, 0, *grid.shape), list(map(shapely.Polygon, outlines))
    covered = shapely.union_all(shapely.make_valid(shapes))
    return float(1 - whole.intersection(covered).area / whole.area) if others else 1.0


def moved(x: Floats, y: Floats, source: str | None, target: str | None) -> tuple[Floats, Floats]:
    """Points in another system. All are NaN if any lies outside it."""
    if are_one_system(source, target):
        return x, y
    from rasterio import Env, warp
    from rasterio._err import CPLE_BaseError

    try:
        with Env():
            x, y = np.array(warp.transform(parsed_system(source), parsed_system(target), x, y))
    except CPLE_BaseError:
        return x * np.nan, y * np.nan
    return x, y


def boxes(bounds: Sequence[Bounds] | Floats) -> np.ndarray:
    """Shapely's rectangles, with None for bounds that are NaN."""
    import shapely

    return np.asarray(shapely.box(*np.reshape(bounds, (-1, 4)).T))


def _moved_box(box: Bounds, source: str | None, target: str | None) -> Bounds:
    if are_one_system(source, target):
        return box
    from rasterio import Env, warp

    systems = parsed_system(source), parsed_system(target)
    with Env():
        west, south, east, north = warp.transform_bounds(*systems, *box, _POINTS_ALONG_AN_EDGE)
    if not np.isfinite([west, south, east, north]).all():
        return _NOWHERE
    if west > east:  # it crosses the antimeridian
        west, east = -180, 180
    return west, south, east, north
