"""How much ground a pixel covers. In degrees or in Mercator's metres that varies over a map."""

import functools
from typing import NamedTuple

import numpy as np

from ioulab.array_types import Floats, Indices
from ioulab.readers.maps.grid import MapGrid
from ioulab.readers.projections import can_compare_projections, parsed_system

# Where a projection distorts areas by less than this, as UTM does, the nominal area is used.
_NEGLIGIBLE_DISTORTION = 0.005
_METRES_BETWEEN_NODES, _MOST_NODES = 20_000, 257
_GEOCENTRIC = "EPSG:4978"


class PixelAreas(NamedTuple):
    """Square metres at an even lattice of pixels, from the first row and column to the last."""

    shape: tuple[int, int]
    nodes: Floats

    @property
    def is_constant(self) -> bool:
        return self.nodes.size == 1

    @property
    def node_columns(self) -> Indices:
        """Between two of these, the area changes linearly along a row."""
        return np.linspace(0, self.shape[1] - 1, self.nodes.shape[1]).astype(np.int64)

    def at(self, rows: Floats, columns: Floats) -> Floats:
        from scipy import ndimage

        steps = (np.array(self.nodes.shape) - 1) / np.maximum(np.array(self.shape) - 1, 1)
        places = rows * steps[0], columns * steps[1]
        return np.asarray(ndimage.map_coordinates(self.nodes, places, order=1, mode="nearest"))


@functools.lru_cache(maxsize=16)
def pixel_areas(grid: MapGrid) -> PixelAreas | None:
    """None without the `geo` extra, or unless all of the grid lies on the Earth."""
    if not (grid.system and can_compare_projections()):
        return None
    from rasterio._err import CPLE_BaseError
    from rasterio.errors import CRSError

    try:
        system, rough = parsed_system(grid.system), _on_ellipsoid(grid, (3, 3))
        lengths = np.array(grid.shape) * np.sqrt(rough.max())
        rows, columns = np.clip(lengths // _METRES_BETWEEN_NODES + 3, 3, _MOST_NODES).astype(int)
        nodes = rough if (rows, columns) == rough.shape else _on_ellipsoid(grid, (rows, columns))
    except (CPLE_BaseError, CRSError):
        return None
    if system.is_projected:
        a, b, _, d, e, _ = grid.transform
        nominal = abs(a * e - b * d) * system.linear_units_factor[1] ** 2
        if np.allclose(nodes, nominal, rtol=_NEGLIGIBLE_DISTORTION, atol=0):
            return PixelAreas(grid.shape, np.full((1, 1), nominal))
    return PixelAreas(grid.shape, nodes)


def _on_ellipsoid(grid: MapGrid, counts: tuple[int, int]) -> Floats:
    """Each node's pixel area, from geocentric coordinates, which also hold at the poles."""
    from rasterio import Env, warp
    from rasterio.errors import CRSError

    assert grid.system
    centres = (np.linspace(0.5, size - 0.5, n) for size, n in zip(grid.shape, counts, strict=True))
    rows, columns = np.meshgrid(*centres, indexing="ij")
    down, right = np.reshape([[-0.25, 0.25, 0, 0], [0, 0, -0.25, 0.25]], (2, 4, 1, 1))
    x, y = map(np.ravel, grid.coordinates(rows + down, columns + right))
    with Env():
        points = warp.transform(parsed_system(grid.system), parsed_system(_GEOCENTRIC), x, y, 0 * x)
    if not np.isfinite(points).all():
        raise CRSError("a pixel lies off the Earth")
    above, below, left, beside = np.transpose(points).reshape(4, *counts, 3)
    return np.asarray(4 * np.linalg.norm(np.cross(below - above, beside - left), axis=-1))
