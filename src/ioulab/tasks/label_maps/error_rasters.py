"""Where a map is right and wrong, as a cloud-optimised GeoTIFF on the truth's grid.

The workers classify and compress the pixels. The client, which alone may see the output folder,
joins their tiles and has GDAL add the overviews.
"""

import functools
import itertools
import tempfile
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ioulab.counting.intervals import aligned
from ioulab.counting.overlay import cropped
from ioulab.counting.runs import VOID, Runs
from ioulab.errors import input_error
from ioulab.execution.sharing import TASKS_PER_WORKER
from ioulab.job.folders import folder_name
from ioulab.job.job import Job
from ioulab.labels.space import LabelSpace
from ioulab.readers.maps.grid import MapGrid, grid_on_map
from ioulab.readers.projections import need_geo_extra, parsed_system
from ioulab.report.pictures.picture import ERROR_COLOURS
from ioulab.store.parts import PartReader
from ioulab.tasks.label_maps.pairing import pair_with_truth
from ioulab.tasks.label_maps.pairs import OpenPair, Pair, Readers

ERROR_RASTERS_FOLDER = "error_rasters"
# A pixel's value is the position of its kind.
KINDS = ("background", "right", "false", "missed", "confusion")
NOT_SCORED = 255
_SIDE = 512  # of a TIFF tile
_PIXELS_PER_TASK = 2**26
_CACHE_MEGABYTES = 256


def write_error_rasters(job: Job, model: str, space: LabelSpace) -> list[str]:
    """Write one for each sample, and return their names below the output folder."""
    need_geo_extra("error_raster")
    if space.overlaps:
        cause = "needs one class a pixel, but the channels overlap"
        raise input_error("error_raster", cause, "evaluate each channel as a binary mask.")
    names = []
    for shard in pair_with_truth(job, model).shards:
        pairs = shard.pairs()
        grids = [
            grid_on_map(pair.truth.file, pair.truth.grid, pair.truth.shape)
            for pair in pairs.values()
        ]
        calls = [
            functools.partial(_tiles, shard.stores, pair, space, tops)
            for pair in pairs.values()
            for tops in _bands(pair.truth.shape)
        ]
        bands = job.runner.stream(
            f"map errors {model}", calls, TASKS_PER_WORKER * job.runner.workers
        )
        tiles = itertools.chain.from_iterable(bands)
        for sample_id, grid in zip(pairs, grids, strict=True):
            path = "/".join(map(folder_name, sample_id.split("/")))
            names.append(f"{ERROR_RASTERS_FOLDER}/{Path(job.folder(model)).name}/{path}.tif")
            count = -(-grid.shape[0] // _SIDE) * -(-grid.shape[1] // _SIDE)
            _write(job.out / names[-1], grid, itertools.islice(tiles, count))
    return names


def _bands(shape: tuple[int, ...]) -> list[range]:
    """For each task, the first row of each of its rows of tiles."""
    tops, step = range(0, shape[0], _SIDE), max(1, _PIXELS_PER_TASK // (_SIDE * shape[1]))
    return [tops[first : first + step] for first in range(0, len(tops), step)]


def _tiles(stores: Sequence[str], pair: Pair, space: LabelSpace, tops: range) -> list[bytes]:
    opened, tiles = OpenPair(pair, Readers(*map(PartReader, stores))), []
    height, width = opened.shape
    for top in tops:
        kinds = _kinds(*opened.read(top, min(top + _SIDE, height)), space)
        for left in range(0, width, _SIDE):
            pixels = cropped(kinds, range(left, min(left + _SIDE, width))).dense()
            tile = np.full((_SIDE, _SIDE), NOT_SCORED, np.uint8)
            tile[: pixels.shape[0], : pixels.shape[1]] = pixels
            tiles.append(zlib.compress(tile.data, 1))
    return tiles


def _kinds(truth: Runs, prediction: Runs, space: LabelSpace) -> Runs:
    truth, prediction = aligned(truth, prediction)
    true, predicted = space.truth.classes(truth.values), space.prediction.classes(prediction.values)
    is_right, is_background = (true == predicted) & (true >= 0), true == space.background
    finds_nothing = (predicted < 0) | (predicted == space.background)
    first_that_fits = {
        NOT_SCORED: true == VOID,
        KINDS.index("background"): is_right & is_background,
        KINDS.index("right"): is_right,
        KINDS.index("missed"): finds_nothing,
        KINDS.index("false"): is_background,
    }
    kinds = np.select([*first_that_fits.values()], [*first_that_fits], KINDS.index("confusion"))
    return truth.relabelled(kinds)


def _write(path: Path, grid: MapGrid, tiles: Iterator[bytes]) -> None:
    import rasterio
    import rasterio.shutil
    import tifffile
    from rasterio.errors import NotGeoreferencedWarning

    palette = np.zeros((3, 256), np.uint16)
    palette[:, : len(KINDS)] = 257 * np.transpose([ERROR_COLOURS[kind] for kind in KINDS])
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder,
        rasterio.Env(GDAL_CACHEMAX=_CACHE_MEGABYTES * 2**20),
    ):
        plain, optimised = Path(folder, "plain.tif"), Path(folder, "optimised.tif")
        tifffile.imwrite(
            plain,
            tiles,
            shape=grid.shape,
            dtype=np.uint8,
            tile=(_SIDE, _SIDE),
            compression="zlib",
            colormap=palette,
            bigtiff=True,
            metadata=None,
        )
        unplaced = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
        with unplaced, rasterio.open(plain, "r+") as raster:
            raster.transform, raster.nodata = rasterio.Affine(*grid.transform), NOT_SCORED
            if grid.system:
                raster.crs = parsed_system(grid.system)
            raster.update_tags(1, **{f"VALUE_{value}": kind for value, kind in enumerate(KINDS)})
        options = {"compress": "deflate", "resampling": "nearest", "bigtiff": "if_safer"}
        rasterio.shutil.copy(plain, optimised, driver="COG", num_threads="all_cpus", **options)
        optimised.replace(path)
