"""A 50,000 × 50,000 scene against a million polygons, and against a quarter and less of both.

    python -m benchmarks.maps [CASE ...]

The cases are `polygons`, `geojson`, `aligned`, `error-raster`, `gdal` and `coverage`, or all.
"""

import functools
import resource
import sys
import time
import zlib

import numpy as np
import pyogrio
import rasterio
import shapely
import tifffile
import xarray
from rasterio import features, warp
from scipy import ndimage, special

import ioulab
from benchmarks.workers import measure
from benchmarks.workloads import kept

SIDES = (12_500, 25_000, 50_000)
# The ground repeats every 400 pixels, in which lie 64 buildings: a million in the largest scene.
PERIOD, BUILDINGS = 400, 64
SYSTEM, TRANSFORM = "EPSG:32633", rasterio.Affine(0.5, 0, 700_000, 0, -0.5, 5_500_000)
NEXT_ZONE = "EPSG:32634"


@functools.cache
def patch():
    """The outlines of one period's buildings in pixels, their mask, and a prediction of it."""
    random = np.random.default_rng(0)
    centres = np.stack(np.divmod(np.arange(BUILDINGS), 8), 1) * 50 + random.uniform(
        22, 28, (BUILDINGS, 2)
    )
    ell = np.array([(-1, -1), (1, -1), (1, 0), (0, 0), (0, 1), (-1, 1)]) * random.uniform(
        7, 14, (BUILDINGS, 1, 2)
    )
    turned = (ell @ [1, 1j]) * np.exp(2j * np.pi * random.uniform(size=(BUILDINGS, 1)))
    corners = centres[:, None] + np.stack([turned.real, turned.imag], -1)
    rows, columns = np.indices((PERIOD, PERIOD)) + 0.5
    truth = shapely.contains_xy(shapely.multipolygons(shapely.polygons(corners)), columns, rows)
    return corners, truth, np.roll(truth, (2, 1), (0, 1))


def write_scene(path, side, transform=TRANSFORM, system=SYSTEM):
    tile, count = zlib.compress(patch()[2].tobytes()), (-(-side // PERIOD)) ** 2
    layout = {"shape": (side, side), "dtype": np.uint8, "tile": (PERIOD, PERIOD)}
    tifffile.imwrite(path, (tile for _ in range(count)), compression="zlib", **layout)
    with rasterio.open(path, "r+") as raster:
        raster.transform, raster.crs = transform, system


@kept
def town(sides, side, extension):
    """The polygons come in random order, as the rows of a database may."""
    starts = np.arange(0, side, PERIOD)
    shifts = np.stack(np.meshgrid(starts, starts), -1).reshape(-1, 1, 1, 2)
    corners = np.random.default_rng(0).permutation((patch()[0] + shifts).reshape(-1, 6, 2))
    corners = corners[(corners.min(axis=1) < side).all(axis=1)]
    shapes = shapely.to_wkb(shapely.polygons(np.stack(TRANSFORM * corners.T).T))
    options = {"geometry_type": "Polygon", "crs": SYSTEM}
    pyogrio.raw.write(sides[0] / f"town.{extension}", shapes, [], [], **options)
    write_scene(sides[1] / "town.tif", side)


@kept
def two_zones(sides, side):
    """The prediction is in the next UTM zone, and so turned by 4.6° against the truth."""
    write_scene(sides[0] / "town.tif", side)
    (x,), (y,) = warp.transform(
        SYSTEM, NEXT_ZONE, *np.transpose([TRANSFORM * (side / 2, side / 2)])
    )
    transform = rasterio.Affine(0.5, 0, x - side / 4, 0, -0.5, y + side / 4)
    write_scene(sides[1] / "town.tif", side, transform, NEXT_ZONE)


def expected_iou(side):
    """From Shapely's mask of one period, and how often each of its pixels occurs."""
    _, truth, prediction = patch()
    times = np.bincount(np.arange(side) % PERIOD)
    return times @ (truth & prediction) @ times / (times @ (truth | prediction) @ times)


def run(label, inputs, sides, is_checked=True, **settings):
    for side in sides:
        found = measure(inputs(side), inputs(2000), 2, binary=True, **settings)
        if is_checked:
            np.testing.assert_allclose(found.scores["foreground-dataset"], expected_iou(side), 1e-9)
        cpu = found.client_cpu + found.scheduler_cpu + found.workers_cpu
        print(
            f"{label:12} {side:6,}²: {found.seconds:5.1f} s; processor {cpu:5.1f} s, "
            f"{cpu / side**2 * 1e9:4.1f} ns a pixel; "
            f"client {found.client_memory:.0f} MB, worker {found.worker_memory:.0f} MB",
            flush=True,
        )


def with_gdal(side=25_000):
    """The usual script, on one core and with the scene in memory."""
    truth, model = town(side, "gpkg")
    start = time.process_time()
    shapes = shapely.from_wkb(pyogrio.raw.read(truth / "town.gpkg")[2])
    with rasterio.open(model / "town.tif") as raster:
        true = features.rasterize(shapes, raster.shape, transform=raster.transform, dtype="uint8")
        predicted = raster.read(1)
    iou = np.count_nonzero(true & predicted) / np.count_nonzero(true | predicted)
    np.testing.assert_allclose(iou, expected_iou(side), 1e-9)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"{'gdal':12} {side:6,}²: processor {time.process_time() - start:5.1f} s; {peak:.0f} MB")


def coverage(scenes=100, side=512):
    """How often the interval from 64 blocks holds the IoU of the process that made the scenes."""
    random, place = np.random.default_rng(0), {"x": np.arange(side) * 10, "y": np.arange(side) * 10}

    def field(smoothness):
        spectrum = ndimage.fourier_gaussian(
            np.fft.fft2(random.normal(size=(side, side))), smoothness
        )
        return np.fft.ifft2(spectrum).real * smoothness * 2 * np.sqrt(np.pi)  # of variance 1

    # Half of the ground is foreground, and a patch in which the model fails covers Φ(−1) of it.
    failing = special.ndtr(-1)
    iou = (1 - failing) / (1 + failing)
    for smoothness in (4, 16):
        held = 0
        for _ in range(scenes):
            truth = field(smoothness) > 0
            masks = truth, truth ^ (field(smoothness) > 1)
            pair = (xarray.DataArray(mask, place, ("y", "x")) for mask in masks)
            (results,) = ioulab.evaluate(*pair, binary=True).document["models"].values()
            low, high = results["intervals"]["foreground-dataset"]
            held += low <= iou <= high
        print(f"coverage, blocks of {side // 8 // smoothness} σ: {held} of {scenes}", flush=True)


CASES = {
    "polygons": lambda: run("polygons", lambda side: town(side, "gpkg"), SIDES),
    "geojson": lambda: run("geojson", lambda side: town(side, "geojson"), SIDES[-1:]),
    "aligned": lambda: run("aligned", two_zones, SIDES, is_checked=False, align="truth"),
    "error-raster": lambda: run(
        "error raster", lambda side: town(side, "gpkg"), SIDES[-1:], error_raster=True
    ),
    "gdal": with_gdal,
    "coverage": coverage,
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
