"""Maps as GDAL writes them, and what GDAL makes of them when it holds them whole."""

from collections import Counter

import numpy as np
import pyogrio
import rasterio
import shapely
from rasterio import features, warp
from rasterio.transform import from_origin

import ioulab
from ioulab.counting.runs import NO_PREDICTION

UTM = "EPSG:32633"
CORNER = (400_000, 5_500_000)
NO_DATA = 255


def grid_at(row=0, column=0, pixel=10):
    """A transform whose corner lies so many pixels of 10 m from `CORNER`."""
    return from_origin(CORNER[0] + 10 * column, CORNER[1] - 10 * row, pixel, pixel)


def patches(seed, shape, classes=3, side=7):
    coarse = np.random.default_rng(seed).integers(0, classes, np.array(shape) // side + 1)
    return coarse.repeat(side, 0).repeat(side, 1)[: shape[0], : shape[1]].astype(np.uint8)


def write_raster(path, pixels, transform=None, crs=UTM, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width = pixels.shape
    place = {"transform": transform or grid_at(), "crs": crs, "dtype": pixels.dtype}
    with rasterio.open(path, "w", "GTiff", width, height, 1, **place, **options) as raster:
        raster.write(pixels, 1)
    return path


def write_tiles(folder, tiles, **options):
    """From {(row, column): pixels}. Their names sort as they are given."""
    for number, (corner, pixels) in enumerate(tiles.items()):
        write_raster(folder / f"tile_{number}.tif", pixels, grid_at(*corner), **options)
    return folder


def pasted(tiles, shape):
    """Each tile over the earlier ones, where it has data."""
    whole = np.full(shape, NO_DATA, np.uint8)
    for (row, column), pixels in tiles.items():
        place = whole[row : row + pixels.shape[0], column : column + pixels.shape[1]]
        inside = pixels[: place.shape[0], : place.shape[1]]
        place[inside != NO_DATA] = inside[inside != NO_DATA]
    return whole


def write_layer(path, shapes, crs=UTM, layer=None, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = [np.asarray(column) for column in fields.values()]
    values = [own.astype(object) if own.dtype.kind == "U" else own for own in values]
    kind = "Polygon" if path.suffix == ".shp" else "Unknown"
    driver = "GeoJSON" if path.suffix == ".json" else None
    options = {"crs": crs, "layer": layer, "geometry_type": kind, "driver": driver}
    pyogrio.raw.write(path, shapely.to_wkb(shapes), values, list(fields), **options)
    return path


def random_shapes(seed, count, shape):
    """Concave polygons, rings and pairs, which overlap each other and the scene's edge."""
    random, shapes = np.random.default_rng(seed), []
    for number in range(count):
        centre = CORNER + random.uniform(0, 10, 2) * (shape[1], -shape[0])
        angles = np.linspace(0, 2 * np.pi, 9)[:-1] + random.uniform()
        reach = random.uniform(40, 150, (8, 1))
        star = shapely.Polygon(centre + reach * np.transpose([np.cos(angles), np.sin(angles)]))
        ring = star.difference(shapely.Point(centre).buffer(25))
        pair = shapely.MultiPolygon([star, shapely.transform(ring, lambda points: points + 400)])
        shapes.append((star, ring, pair)[number % 3])
    return np.array(shapes)


def reprojected_shapes(shapes, source, target):
    return shapely.transform(shapes, lambda xy: np.transpose(warp.transform(source, target, *xy.T)))


def burned_whole(shapes, labels, shape, transform=None, **options):
    pairs = zip(shapes, np.broadcast_to(labels, len(shapes)).tolist(), strict=True)
    return features.rasterize(pairs, shape, transform=transform or grid_at(), **options)


def evaluate(truth, prediction, **settings):
    """The results of the only model, and the warnings."""
    settings = {"classes": 3, "uncertainty": {"resamples": 0}, **settings}
    document = ioulab.evaluate(truth, prediction, **settings).document
    (results,) = document["models"].values()
    return results, " ".join(document["warnings"])


def confusion(results):
    table = results["details"]["confusion"]
    rows = zip(table["truth"], table["prediction"], table["count"], strict=True)
    return {(true, predicted): count for true, predicted, count in rows if true >= 0}


def counts_where_both_have_data(truth, prediction):
    both = (truth != NO_DATA) & (prediction != NO_DATA)
    return dict(Counter(zip(truth[both].tolist(), prediction[both].tolist(), strict=True)))


def stored(out, side, sample):
    pixels = ioulab.read_mask(out / side / "masks.zarr", sample).values
    return np.where(pixels == NO_PREDICTION, NO_DATA, pixels)
