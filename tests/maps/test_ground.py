"""Areas against the ellipsoid's formula, intervals from blocks, and the error raster."""

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine, warp

import ioulab
from tests.maps.scenes import NO_DATA, UTM, evaluate, grid_at, patches, write_raster

RADIUS, ECCENTRICITY = 6_378_137, 0.081_819_190_842_622  # of WGS 84
SHAPE = (90, 120)
TRUE, PREDICTED = patches(0, SHAPE), patches(1, SHAPE, side=11)


def belts(latitudes, longitude_step):
    """The area between each two parallels, over so many radians of longitude."""
    sine = np.sin(latitudes)
    authalic = (
        sine / (1 - (ECCENTRICITY * sine) ** 2) + np.arctanh(ECCENTRICITY * sine) / ECCENTRICITY
    )
    return -np.diff(authalic)[:, None] * RADIUS**2 * (1 - ECCENTRICITY**2) / 2 * longitude_step


def polar_pixels():
    """The projection is conformal, and its scale is a parallel's drawn radius over its real one."""
    rows, columns = (np.indices(SHAPE).reshape(2, -1) + 0.5) * 30_000
    x, y = columns - 2e6, 1e6 - rows
    latitude = np.radians(warp.transform("EPSG:3031", "EPSG:4326", x, y)[1])
    radius = RADIUS * np.cos(latitude) / np.sqrt(1 - (ECCENTRICITY * np.sin(latitude)) ** 2)
    return (30_000 * radius / np.hypot(x, y)).reshape(SHAPE) ** 2


ROW_EDGES = np.arange(SHAPE[0] + 1)
PLACES = {
    "UTM": (UTM, grid_at(), 100, 0),
    "feet": ("EPSG:2263", Affine(3, 0, 1e6, 0, -3, 2e5), (3 * 1200 / 3937) ** 2, 1e-6),
    "degrees": (
        *("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 80)),
        *(belts(np.radians(80 - ROW_EDGES / 2), np.radians(0.5)), 1e-5),
    ),
    "the globe": (
        *("EPSG:4326", Affine(3, 0, -180, 0, -2, 90)),
        *(belts(np.radians(90 - ROW_EDGES * 2), np.radians(3)), 1e-4),
    ),
    "Mercator": (
        *("EPSG:3857", Affine(5000, 0, 0, 0, -5000, 9e6)),
        *(belts(np.arctan(np.sinh((9e6 - 5000 * ROW_EDGES) / RADIUS)), 5000 / RADIUS), 1e-5),
    ),
    "polar": (
        *("EPSG:3031", Affine(30_000, 0, -2e6, 0, -30_000, 1e6)),
        *(polar_pixels(), 1e-5),
    ),
}


def write_pair(folder, truth, prediction, *place, **options):
    sides = {"truth": truth, "net": prediction}.items()
    return [write_raster(folder / f"{name}.tif", own, *place, **options) for name, own in sides]


@pytest.mark.parametrize("place", PLACES)
def test_areas_are_those_on_the_ground(place, tmp_path, small_windows):
    crs, transform, pixel_areas, tolerance = PLACES[place]
    results, _ = evaluate(*write_pair(tmp_path, TRUE, PREDICTED, transform, crs))
    chosen = {"truth": TRUE, "predicted": PREDICTED, "both": np.where(TRUE == PREDICTED, TRUE, 9)}
    for name, labels in chosen.items():
        expected = [((labels == label) * pixel_areas).sum() for label in range(3)]
        assert_allclose(results["details"]["map"]["areas"][name], expected, rtol=tolerance)


def test_areas_follow_a_grid_that_changes_under_the_same_pixels(tmp_path):
    for pixel, crs in ((10, UTM), (20, UTM), (20, None)):
        pair = write_pair(tmp_path, TRUE, PREDICTED, grid_at(pixel=pixel), crs)
        areas = evaluate(*pair, out=tmp_path / "out")[0]["details"]["map"]["areas"]
        assert sum(areas["truth"]) == TRUE.size * pixel**2 if crs else areas is None
        assert ("How much ground" in (tmp_path / "out/report.html").read_text()) == bool(crs)


def test_blocks_are_resampled_as_chips_of_their_size_would_be(tmp_path, small_windows):
    def chips(mask):
        cut = (mask[y : y + 25, x : x + 25] for y in range(0, 90, 25) for x in range(0, 120, 25))
        return {str(number): chip for number, chip in enumerate(cut) if number}

    truth = TRUE.copy()
    truth[:25, :25] = NO_DATA
    models = {"net": PREDICTED, "other": np.where(patches(2, SHAPE), TRUE, 0)}
    files = {name: write_raster(tmp_path / f"{name}.tif", own) for name, own in models.items()}
    scene = write_raster(tmp_path / "truth.tif", truth, nodata=NO_DATA)
    found = ioulab.evaluate(scene, files, classes=3, block_size="0.25km").document
    expected = ioulab.evaluate(
        chips(truth), {n: chips(m) for n, m in models.items()}, classes=3
    ).document
    for name, results in found["models"].items():
        assert results["resampled"] == {"unit": "blocks", "count": 19}
        assert {"dataset", "dice"} <= results["intervals"].keys() and "per-image" not in results[
            "intervals"
        ]
        assert results["intervals"].items() <= expected["models"][name]["intervals"].items()
        assert results["class_intervals"] == expected["models"][name]["class_intervals"]
    assert found["comparisons"][0]["interval"] == expected["comparisons"][0]["interval"]
    assert found["comparisons"][0]["samples"] == 1


@pytest.mark.parametrize(
    ("side", "block_size", "blocks"), [(200, None, 1), (600, None, 64), (600, 0, 1)]
)
def test_only_a_large_scene_is_cut_unasked(side, block_size, blocks, tmp_path):
    pair = write_pair(tmp_path, patches(0, (side, side)), patches(1, (side, side)))
    results, _ = evaluate(*pair, block_size=block_size)
    assert results["resampled"]["count"] == blocks


def test_the_error_raster(tmp_path):
    shape = (700, 1100)
    truth, predicted = patches(0, shape, side=40), patches(1, shape, side=50)
    truth[:30, :30] = NO_DATA
    scene = write_raster(tmp_path / "scene.tif", truth, nodata=NO_DATA)
    prediction = write_raster(tmp_path / "net.tif", predicted[:, :1000])
    evaluate(scene, prediction, align="truth", error_raster=True, out=tmp_path / "out")
    expected = np.array([[0, 2, 2], [3, 1, 4], [3, 4, 1]])[truth % NO_DATA, predicted]
    expected[:30, :30] = expected[:, 1000:] = 255
    path = tmp_path / "out/error_rasters/net/scene.tif"
    with rasterio.open(path) as raster:
        assert_array_equal(raster.read(1), expected)
        assert (raster.crs, raster.transform, raster.nodata) == (UTM, grid_at(), 255)
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert raster.overviews(1) == [2, 4]
        assert raster.colormap(1)[2] != raster.colormap(1)[3]
    assert list(path.parent.iterdir()) == [path]
    evaluate(scene, prediction, align="truth", out=tmp_path / "out")
    assert not path.exists()


def test_errors_bring_a_raster_for_each_chip(tmp_path):
    for name, row in (("north/a", 0), ("south/a", 500)):
        write_raster(tmp_path / f"truth/{name}.tif", TRUE, grid_at(row))
        write_raster(tmp_path / f"net/{name}.tif", TRUE if row else 0 * TRUE, grid_at(row))
    evaluate(tmp_path / "truth", tmp_path / "net", errors=True, out=tmp_path / "out")
    for name, kind in (("north/a", 3), ("south/a", 1)):
        with rasterio.open(tmp_path / f"out/error_rasters/net/{name}.tif") as raster:
            assert_array_equal(raster.read(1), kind * (TRUE > 0))


def test_a_missing_prediction_is_missed_ground_and_not_left_out(tmp_path):
    for name in "ab":
        write_raster(tmp_path / f"truth/{name}.tif", TRUE)
    write_raster(tmp_path / "net/a.tif", TRUE[:, :100])
    sides = tmp_path / "truth", tmp_path / "net"
    results, warnings = evaluate(*sides, align="truth", missing="empty", block_size=20)
    details = results["details"]
    assert details["map"]["left_out"]["pixels"] == 90 * 20
    assert details["map"]["areas"]["truth"] == [100 * n for n in details["truth_pixels"]]
    assert "block_size is not used" in warnings
