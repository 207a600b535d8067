"""Exact areas, against hand calculations and against Shapely where it is not used."""

import numpy as np
import pytest
import shapely

from ioulab.geometry.corners import rotated_corners
from ioulab.geometry.polygon_arrays import Polygons, as_wkb, of_corners, traced
from tests.detection.scenes import Outcome, write

SQUARE = "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0))"


def pair(folder, truth, prediction):
    sides = (
        write(folder / f"{name}.csv", f'wkt\n"{shape}"')
        for name, shape in (("truth", truth), ("found", prediction))
    )
    return Outcome(*sides, "polygons")


@pytest.mark.parametrize("offset", [0, 1e7])
@pytest.mark.parametrize("kind", ["rotated", "on a grid"])
def test_quadrilaterals_agree_with_shapely(kind, offset):
    """Those on a grid are often concave, crossed or flat, and share sides and corners."""
    random = np.random.default_rng(0)
    corners = random.integers(0, 6, (600, 4, 2)).astype(float)
    if kind == "rotated":
        corners = rotated_corners(random.uniform(0, 6, (600, 5)))
    shapes = shapely.make_valid(shapely.polygons(corners))
    polygons, _ = Polygons(of_corners(corners + offset)).repaired()
    rows, others = np.arange(600), np.r_[0:50, 51:600, 50]
    assert polygons.areas == pytest.approx(shapely.area(shapes), abs=1e-7)
    expected = shapely.area(shapely.intersection(shapes, shapes[others]))
    assert polygons.intersections(rows, polygons, others) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("truth", "iou"),
    [
        ("POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (2 2, 8 2, 8 8, 2 8, 2 2))", 0.64),
        ("POLYGON ((0 0, 10 0, 10 4, 4 4, 4 10, 0 10, 0 0))", 0.64),
        ("MULTIPOLYGON (((0 0, 2 0, 2 10, 0 10, 0 0)), ((8 0, 12 0, 12 10, 8 10, 8 0)))", 1 / 3),
        ("POLYGON ((5 0, 10 5, 5 10, 0 5))", 0.5),
        ("POLYGON Z ((0 0 7, 10 0 8, 0 10 9, 0 0 7))", 0.5),
    ],
    ids=["hole", "concave", "two parts", "open ring", "heights"],
)
def test_shapes_by_hand(tmp_path, truth, iou):
    ours = pair(tmp_path, truth, SQUARE)
    assert ours["object-iou"] == pytest.approx(iou)
    assert ours["icdar-f1"] == (iou > 0.5)
    assert not ours.warnings


@pytest.mark.parametrize(
    ("shape", "iou"),
    [
        ("POLYGON ((0 0, 10 10, 10 0, 0 10, 0 0))", 0.5),
        # It goes twice round the square from (4, 4) to (6, 6), and misses one corner.
        ("POLYGON ((0 0, 6 0, 6 6, 4 6, 4 4, 10 4, 10 10, 0 10, 0 0))", 0.8),
        ("MULTIPOLYGON (((0 0, 6 0, 6 10, 0 10, 0 0)), ((4 0, 10 0, 10 10, 4 10, 4 0)))", 1),
    ],
    ids=["bow tie", "loop", "overlapping parts"],
)
def test_a_crossing_outline_follows_the_even_odd_rule(tmp_path, shape, iou):
    ours = pair(tmp_path, SQUARE, shape)
    assert ours["object-iou"] == pytest.approx(iou)
    assert "found.csv: 1 (image found, object 1)" in ours.warnings


def test_a_shape_without_area_is_a_false_detection(tmp_path):
    truth = write(tmp_path / "t", {"a.txt": "0,0,9,0,9,9,0,9,word"})
    found = write(tmp_path / "p", {"a.txt": "0,0,9,0,9,9,0,9\n0,0,3,3,6,6,9,9"})
    ours = Outcome(truth, found, "polygons")
    assert (ours["icdar-precision"], ours["icdar-recall"]) == (0.5, 1)
    assert "without area" in ours.warnings


def test_a_traced_bitmap_covers_its_pixels():
    pixels = np.random.default_rng(0).random((9, 12)) < 0.6
    shape = traced(pixels, left=3, top=20)
    rows, columns = np.indices(pixels.shape) + 0.5
    assert (shapely.contains_xy(shape, columns + 3, rows + 20) == pixels).all()
    assert Polygons(as_wkb(np.array([shape]))).areas == [pixels.sum()]
