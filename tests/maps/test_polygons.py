"""A truth of polygons gives the pixels that GDAL gives when it burns the whole scene at once."""

import json
import shutil

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal

import ioulab
from tests.maps.scenes import (
    CORNER,
    NO_DATA,
    UTM,
    burned_whole,
    confusion,
    counts_where_both_have_data,
    evaluate,
    grid_at,
    pasted,
    patches,
    random_shapes,
    reprojected_shapes,
    stored,
    write_layer,
    write_raster,
    write_tiles,
)
from tests.support import write_masks

SHAPE = (100, 130)
PREDICTED = patches(0, SHAPE)
SHAPES = random_shapes(0, 40, SHAPE)
LABELS = np.arange(40) % 2 + 1
TRUE = burned_whole(SHAPES, LABELS, SHAPE)
EXPECTED = counts_where_both_have_data(TRUE, PREDICTED)


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "net.tif", PREDICTED)


def square(row, column, side):
    west, north = grid_at() * (column, row)
    return shapely.box(west, north - 10 * side, west + 10 * side, north)


@pytest.mark.parametrize(
    ("name", "crs", "burn"),
    [
        ("truth.gpkg", UTM, "centre"),
        ("truth.shp", UTM, "all-touched"),
        ("truth.geojson", "EPSG:4326", "all-touched"),
        ("truth.json", "EPSG:3857", "centre"),
    ],
)
def test_windows_give_the_pixels_of_the_whole(name, crs, burn, scene, tmp_path, small_windows):
    truth = write_layer(tmp_path / name, reprojected_shapes(SHAPES, UTM, crs), crs, kind=LABELS)
    options = {"class_field": "kind"} | ({} if burn == "centre" else {"burn": burn})
    results, _ = evaluate(truth, scene, truth_options=options, out=tmp_path / "out")
    whole = burned_whole(SHAPES, LABELS, SHAPE, all_touched=burn != "centre")
    assert_array_equal(stored(tmp_path / "out", "truth", "truth"), whole)
    assert results["details"]["map"]["burn"] == burn
    phrase = "whose centres they hold" if burn == "centre" else "that they touch at all"
    assert phrase in (tmp_path / "out/report.html").read_text()


def test_a_collapsed_polygon_does_not_hide_the_others(scene, tmp_path):
    outline = shapely.get_coordinates(square(2, 3, 10)).tolist()
    features = [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for ring in ([*outline[:2], outline[0]], outline)
    ]
    crs = {"type": "name", "properties": {"name": UTM}}
    truth = tmp_path / "truth.geojson"
    truth.write_text(json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))
    evaluate(truth, scene, truth_options={"class_field": False}, out=tmp_path / "out")
    assert (stored(tmp_path / "out", "truth", "truth") == 1).sum() == 100


def test_the_rules_mean_what_they_say():
    """By Shapely, so that GDAL is not the only judge of itself."""
    rows, columns = np.indices(SHAPE)
    union = shapely.union_all(SHAPES)
    west, north = grid_at() * (columns, rows)
    assert_array_equal(TRUE > 0, shapely.contains_xy(union, west + 5, north - 5))
    shapely.prepare(union)
    touched = shapely.intersects(union, shapely.box(west, north - 10, west + 10, north))
    assert (touched != burned_whole(SHAPES, 1, SHAPE, all_touched=True)).sum() <= 3


@pytest.mark.parametrize("burn", ["centre", "all-touched"])
def test_edges_through_centres_and_along_pixels(burn, scene, tmp_path, small_windows):
    corners = np.random.default_rng(0).integers(0, 190, (30, 3)) / 2
    shapes = [square(row, column, 1 + side % 9) for row, column, side in corners]
    shapes[::2] = shapely.reverse(shapes[::2])
    truth = write_layer(tmp_path / "truth.gpkg", shapes)
    evaluate(truth, scene, classes=2, binary=True, truth_options={"burn": burn}, out=tmp_path / "o")
    whole = burned_whole(shapes, 1, SHAPE, all_touched=burn != "centre")
    assert_array_equal(stored(tmp_path / "o", "truth", "truth"), whole)


def test_a_second_run_follows_the_rule_the_fields_and_the_grid(scene, tmp_path):
    def rerun(**options):
        return confusion(evaluate(truth, scene, truth_options=options, out=tmp_path / "out")[0])

    def expected(labels, *transform, **options):
        whole = burned_whole(SHAPES, labels, SHAPE, *transform, **options)
        return counts_where_both_have_data(whole, PREDICTED)

    truth = write_layer(tmp_path / "truth.shp", SHAPES, label=LABELS)
    assert rerun() == EXPECTED
    assert rerun(burn="all-touched") == expected(LABELS, all_touched=True)
    shutil.copy(
        write_layer(tmp_path / "b.shp", SHAPES, label=3 - LABELS).with_suffix(".dbf"),
        truth.with_suffix(".dbf"),
    )
    assert rerun() == expected(3 - LABELS)
    shutil.rmtree(tmp_path / "out/truth/polygons.zarr/parts")
    write_raster(scene, PREDICTED, grid_at(3, 5))
    assert rerun(fill="void") == expected(3 - LABELS, grid_at(3, 5), fill=NO_DATA)


def test_names_take_the_values_of_their_classes(scene, tmp_path):
    names = np.array(["", "Water ", "forest"])[LABELS]
    truth = write_layer(tmp_path / "truth.gpkg", SHAPES, Class=names)
    results, warnings = evaluate(truth, scene, classes=["land", "water", "forest"])
    assert confusion(results) == EXPECTED
    assert "taken from the field 'Class'" in warnings
    results, _ = evaluate(truth, scene, truth_options={"labels": ["water", "forest"]})
    assert confusion(results) == EXPECTED
    with pytest.raises(ioulab.InputError, match="has 'Water' in the field 'Class' of feature 1,"):
        evaluate(truth, scene)
    results, warnings = evaluate(truth, scene, classes=2, binary=True)
    assert results["details"]["truth_pixels"][1] == np.count_nonzero(TRUE)
    assert "which all get the label 1: Water, forest" in warnings


def test_the_background_of_a_polygonised_raster_stays_background(scene, tmp_path):
    truth = write_layer(tmp_path / "t.gpkg", [square(0, 0, 100), square(0, 0, 5)], DN=[0, 1])
    assert evaluate(truth, scene, classes=2, binary=True)[0]["details"]["truth_pixels"][1] == 25


def test_a_zipped_shapefile_and_a_chosen_layer(scene, tmp_path):
    write_layer(tmp_path / "layer/net.shp", SHAPES, label=LABELS)
    archive = shutil.make_archive(tmp_path / "truth", "zip", tmp_path / "layer")
    assert confusion(evaluate(archive, scene)[0]) == EXPECTED
    write_layer(tmp_path / "both.gpkg", SHAPES[:3], layer="draft", label=LABELS[:3])
    both = write_layer(tmp_path / "both.gpkg", SHAPES, layer="final", label=LABELS)
    with pytest.raises(ioulab.InputError, match="has the layers draft, final"):
        evaluate(both, scene)
    assert confusion(evaluate(both, scene, truth_options={"key": "final"})[0]) == EXPECTED


def test_geojson_as_scripts_write_it(scene, tmp_path):
    """In metres but with no system, with heights, an open ring, and shapes that have no area."""
    open_ring = [[*point, 7.0] for point in square(2, 2, 4).exterior.coords[:-1]]
    line = shapely.LineString([CORNER, (400_500, 5_499_500)])
    shapes = [shapely.GeometryCollection([square(20, 20, 3), line]), square(-50, 0, 5)]
    geometries = [{"type": "Polygon", "coordinates": [open_ring]}, None]
    geometries += [shape.__geo_interface__ for shape in shapes]
    features = [{"type": "Feature", "properties": {}, "geometry": own} for own in geometries]
    truth = tmp_path / "truth.geojson"
    truth.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8-sig")
    results, warnings = evaluate(truth, scene, classes=2, binary=True)
    assert results["details"]["truth_pixels"][1] == 16 + 9
    for phrase in ("too large for degrees", "points, lines or", "1 of the 3 polygons"):
        assert phrase in warnings


@pytest.mark.parametrize("stated", [{}, {"type": "feature"}])
def test_a_feature_that_gdal_would_pass_over_is_refused(stated, scene, tmp_path):
    feature = {"properties": {}, "geometry": square(2, 2, 4).__geo_interface__}
    features = [{"type": "Feature", **feature}, {**stated, **feature}]
    truth = tmp_path / "truth.geojson"
    truth.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8-sig")
    with pytest.raises(ioulab.InputError, match=r"type.* in feature 2"):
        evaluate(truth, scene, classes=2, binary=True)


def test_a_file_for_each_chip(tmp_path):
    for name, row in {"a": 0, "b": 0, "empty": 200}.items():
        write_raster(tmp_path / f"net/{name}.tif", PREDICTED, grid_at(row))
        chosen = slice(0 if row else None)
        write_layer(tmp_path / f"truth/{name}.geojson", SHAPES[chosen], label=LABELS[chosen])
    sides = tmp_path / "truth", tmp_path / "net"
    results, _ = evaluate(*sides)
    assert results["details"]["truth_pixels"][1:] == [2 * (c == TRUE).sum() for c in (1, 2)]
    shutil.copytree(sides[1], tmp_path / "images")
    (sides[1] / "b.tif").unlink()
    with pytest.raises(ioulab.InputError, match=r"b\.geojson: has no raster of its name"):
        evaluate(*sides, missing="empty")
    assert evaluate(*sides, missing="skip")[0]["samples"] == 2
    results, _ = evaluate(*sides, missing="empty", truth_options={"grid": tmp_path / "images"})
    assert (results["samples"], results["missing"]) == (3, 1)


@pytest.mark.parametrize("align", [None, "truth"])
def test_one_layer_against_overlapping_tiles(align, tmp_path):
    corners = [(0, 0), (0, 60), (40, 0), (40, 60)]
    tiles = {corner: patches(seed, (60, 70)) for seed, corner in enumerate(corners)}
    truth = write_layer(tmp_path / "truth.gpkg", SHAPES, label=LABELS)
    results, warnings = evaluate(truth, write_tiles(tmp_path / "net", tiles), align=align)
    assert confusion(results) == counts_where_both_have_data(TRUE, pasted(tiles, SHAPE))
    assert results["samples"] == 4
    assert "Shared ground is scored once" in warnings


def test_what_cannot_be_burned_is_refused(scene, tmp_path):
    def refused(message, truth, prediction=scene, **options):
        with pytest.raises(ioulab.InputError, match=message):
            evaluate(truth, prediction, truth_options=options)

    truth = write_layer(tmp_path / "truth.gpkg", SHAPES, kind=LABELS, height=LABELS / 3)
    refused("no field known to hold the class; its fields are kind, height", truth)
    refused("has no field 'sort'", truth, class_field="sort")
    refused(r"has '0\.33", truth, class_field="height")
    refused(
        "no polygon on the ground",
        write_layer(tmp_path / "far.gpkg", SHAPES, "EPSG:32630", label=LABELS),
    )
    refused(
        "not a flat raster with a place", truth, write_masks(tmp_path / "png", {"a": PREDICTED})
    )
    refused("a vector layer in the place of a raster", scene, truth)
    (tmp_path / "cut.gpkg").write_bytes(truth.read_bytes()[:3000])
    refused("cut.gpkg: is not a readable vector file", tmp_path / "cut.gpkg")
