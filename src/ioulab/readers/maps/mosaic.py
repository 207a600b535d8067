"""Masks on other grids, read as one mask on a chosen grid, a window at a time."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ioulab.counting.encode import encode
from ioulab.counting.overlay import cropped, void_where
from ioulab.counting.runs import NO_PREDICTION, Runs
from ioulab.counting.tiles import tile_spans
from ioulab.readers.maps.grid import MapGrid, common_box
from ioulab.readers.projections import are_one_system, parsed_system

Pixels = NDArray[np.int32]

# A window is halved until it needs no more than this of the source. GDAL interpolates positions
# along each row, so rows stay whole for as long as they can, and give what one large warp would.
_MOST_PIXELS_READ, _FEWEST_ROWS = 2**22, 256
_TOLERANCE = 1e-6  # of a pixel, within which two grids share their pixels


class Placed(NamedTuple):
    """A mask's grid, and the way to read some of its rows."""

    grid: MapGrid
    read: Callable[[int, int], Runs]

    @classmethod
    def footprint(cls, grid: MapGrid) -> "Placed":
        """A mask that has data everywhere."""
        return cls(grid, lambda start, stop: Runs.filled((stop - start, grid.shape[1]), 0))

    def pixels(self, rows: range, columns: range) -> Pixels:
        """Read a stored tile at a time, since many rows of a noisy mask would fill the memory."""
        starts = (start for start, _ in tile_spans(self.grid.shape) if start in rows[1:])
        spans = itertools.pairwise([rows.start, *starts, rows.stop])
        return np.vstack([cropped(self.read(*span), columns).dense() for span in spans])


def read_mosaic(target: MapGrid, tiles: Sequence[Placed], start: int, stop: int) -> Runs:
    """Each pixel of those rows takes the value under its centre in the last tile with data."""
    band = target.window(range(start, stop), range(target.shape[1]))
    canvas = np.full(band.shape, NO_PREDICTION, np.int32)
    for tile in tiles:
        for rows, columns, pixels in _resampled(tile, band):
            place = canvas[rows.start : rows.stop, columns.start : columns.stop]
            np.copyto(place, pixels, where=pixels != NO_PREDICTION)
    return encode(canvas)


def read_uncovered(tile: Placed, later: Sequence[Placed], start: int, stop: int) -> Runs:
    """Those rows of a tile, void wherever a later tile has data."""
    if not later:
        return tile.read(start, stop)
    cover = read_mosaic(tile.grid, later, start, stop)
    return void_where(tile.read(start, stop), cover.relabelled(cover.values != NO_PREDICTION))


def span_under(target: MapGrid, tile: MapGrid) -> tuple[range, range]:
    """The rows and columns of the target that the tile may cover."""
    return _with_margin(target, target.span_of(common_box(target, tile)))


def _resampled(tile: Placed, target: MapGrid) -> Iterator[tuple[range, range, Pixels]]:
    """Windows of the target that together hold all that the tile has of it."""
    if offset := _whole_offset(tile.grid, target):
        rows, columns = (
            range(max(0, -shift), min(size, tile_size - shift))
            for shift, size, tile_size in zip(offset, target.shape, tile.grid.shape, strict=True)
        )
        if rows and columns:
            yield rows, columns, tile.pixels(_moved(rows, offset[0]), _moved(columns, offset[1]))
        return
    rows, columns = span_under(target, tile.grid)
    if rows and columns:
        yield from _warped(tile, target, rows, columns)


def _warped(
    tile: Placed, target: MapGrid, rows: range, columns: range
) -> Iterator[tuple[range, range, Pixels]]:
    window = target.window(rows, columns)
    source_rows, source_columns = _with_margin(
        tile.grid, tile.grid.span_of(window.bounds_in(tile.grid.system))
    )
    size = len(source_rows) * len(source_columns)
    if size > _MOST_PIXELS_READ and max(window.shape) > 1:
        is_tall = len(rows) > min(_FEWEST_ROWS, len(columns))
        halves = (_halves(rows), [columns]) if is_tall else ([rows], _halves(columns))
        for half in itertools.product(*halves):
            yield from _warped(tile, target, *half)
    elif size:
        source = tile.grid.window(source_rows, source_columns)
        yield rows, columns, _nearest(tile.pixels(source_rows, source_columns), source, window)


def _with_margin(grid: MapGrid, spans: tuple[range, range]) -> tuple[range, range]:
    """A box from another system is known by a few points, between which its edges may bulge."""
    margin = 2 + max(map(len, spans)) // 500 if all(spans) else 0
    rows, columns = (
        range(max(0, span.start - margin), min(size, span.stop + margin))
        for span, size in zip(spans, grid.shape, strict=True)
    )
    return rows, columns


def _nearest(pixels: Pixels, source: MapGrid, target: MapGrid) -> Pixels:
    from rasterio import Affine, warp

    warped = np.full(target.shape, NO_PREDICTION, np.int32)
    warp.reproject(
        pixels,
        warped,
        src_transform=Affine(*source.transform),
        dst_transform=Affine(*target.transform),
        # GDAL wants a system even for two grids that have none, and then any will do.
        src_crs=parsed_system(source.system or "EPSG:3857"),
        dst_crs=parsed_system(target.system or "EPSG:3857"),
        init_dest_nodata=False,
    )
    return warped


def _whole_offset(source: MapGrid, target: MapGrid) -> tuple[int, int] | None:
    """The source's row and column at the target's corner, if the two grids share their pixels."""
    if not are_one_system(source.system, target.system):
        return None
    corners = np.array([[0, target.shape[0], 0], [0, 0, target.shape[1]]])
    shifts = source.positions(*target.coordinates(*corners)) - corners
    row, column = whole = np.rint(shifts[:, :1])
    return (int(row[0]), int(column[0])) if np.abs(shifts - whole).max() < _TOLERANCE else None


def _moved(span: range, shift: int) -> range:
    return range(span.start + shift, span.stop + shift)


def _halves(span: range) -> list[range]:
    return [span[: len(span) // 2], span[len(span) // 2 :]]
