"""`align: truth`, tiles and VRTs, against masks that are reprojected and pasted whole."""

import shutil

import numpy as np
import pytest
import rasterio
import xarray
from numpy.testing import assert_array_equal
from rasterio import Affine, warp

import ioulab
from ioulab.readers.maps import areas
from ioulab.tasks.label_maps import placing
from tests.maps.scenes import (
    NO_DATA,
    UTM,
    confusion,
    counts_where_both_have_data,
    evaluate,
    grid_at,
    pasted,
    patches,
    stored,
    write_raster,
    write_tiles,
)
from tests.support import write_masks

SHAPE = (100, 130)
TRUE = patches(0, SHAPE)
# They overlap, leave a gap, reach past the scene, and one is a single column.
SIZES = {(0, 0): (60, 70), (0, 60): (55, 80), (45, 0): (55, 64), (70, 129): (30, 1)}
TILES = {corner: patches(seed, size) for seed, (corner, size) in enumerate(SIZES.items(), 1)}
TILES[45, 0][:8, :20] = NO_DATA
MOSAIC = pasted(TILES, SHAPE)


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", TRUE)


def under_each_centre(pixels, transform, crs):
    """On the truth's grid, with every centre transformed on its own."""
    rows, columns = np.indices(SHAPE).reshape(2, -1) + 0.5
    points = np.array(warp.transform(UTM, crs, *(grid_at() * (columns, rows))))
    columns, rows = np.floor(~transform * tuple(points)).astype(int)
    inside = (rows >= 0) & (rows < pixels.shape[0]) & (columns >= 0) & (columns < pixels.shape[1])
    return np.where(inside, pixels[rows * inside, columns * inside], NO_DATA).reshape(SHAPE)


def write_vrt(path, folder, nodata=None):
    """As gdalbuildvrt lays one out."""
    sources = "".join(
        f"""<ComplexSource>
          <SourceFilename relativeToVRT="1">{folder.name}/tile_{number}.tif</SourceFilename>
          <SourceBand>1</SourceBand><SrcRect xOff="0" yOff="0" xSize="{width}" ySize="{height}"/>
          <DstRect xOff="{column}" yOff="{row}" xSize="{width}" ySize="{height}"/>
          <NODATA>{NO_DATA}</NODATA></ComplexSource>"""
        for number, ((row, column), (height, width)) in enumerate(SIZES.items())
    )
    void = f"<NoDataValue>{nodata}</NoDataValue>" if nodata else ""
    path.write_text(
        f"""<VRTDataset rasterXSize="{SHAPE[1]}" rasterYSize="{SHAPE[0]}">
        <SRS>{rasterio.CRS.from_string(UTM).to_wkt()}</SRS>
        <GeoTransform>{", ".join(map(str, grid_at().to_gdal()))}</GeoTransform>
        <VRTRasterBand dataType="Byte" band="1">{void}{sources}</VRTRasterBand></VRTDataset>"""
    )
    return path


@pytest.mark.parametrize(
    ("crs", "transform", "shape"),
    [
        (UTM, grid_at(-7, 12), (90, 150)),
        (UTM, grid_at(3.3, -4.2, pixel=23), (40, 50)),
        (UTM, grid_at(10.03, 10.03, pixel=2.9), (400, 300)),
        (UTM, grid_at(-20.1, 40.1) * Affine.rotation(31), (110, 120)),
        (UTM, grid_at(95.2, 2.3) * Affine.scale(1, -1), (80, 90)),
        ("EPSG:4326", Affine(1.1e-4, 0, 13.617, 0, -1.2e-4, 49.645), (70, 140)),
        ("EPSG:32632", Affine(10, 0, 833_300, 0, -10, 5_509_300), (110, 110)),
    ],
    ids=["shifted", "coarser", "finer", "rotated", "south up", "degrees", "next zone"],
)
def test_a_pixel_takes_the_value_under_its_centre(
    crs, transform, shape, scene, tmp_path, small_windows
):
    pixels = patches(1, shape, side=5)
    pixels[20:30, 20:30] = NO_DATA
    prediction = write_raster(tmp_path / "net.tif", pixels, transform, crs, nodata=NO_DATA)
    results, _ = evaluate(scene, prediction, align="truth", stores=tmp_path / "out")
    expected, found = (
        under_each_centre(pixels, transform, crs),
        stored(tmp_path / "out", "models/net", "scene"),
    )
    assert 0.2 < (expected != NO_DATA).mean() < 0.95
    assert (found != expected).sum() <= (0 if crs == UTM else 3)
    assert confusion(results) == counts_where_both_have_data(TRUE, found)
    assert results["details"]["map"]["left_out"]["pixels"] == (found == NO_DATA).sum()


def test_every_measure_scores_the_common_extent_and_the_report_says_so(scene, tmp_path):
    predicted = patches(1, (100, 130))
    shifted = write_raster(tmp_path / "net.tif", predicted, grid_at(0, 26))
    with pytest.raises(ioulab.InputError, match=r"(?s)off the grid.*--align truth"):
        evaluate(scene, shifted)
    measures = {"boundary": {"width": 2, "trimap_width": 2}, "objects": True}
    results, warnings = evaluate(scene, shifted, align="truth", out=tmp_path / "out", **measures)
    by_hand = np.full((2, *SHAPE), NO_DATA)
    by_hand[:, :, 26:] = TRUE[:, 26:], predicted[:, :104]
    expected, _ = evaluate(*by_hand, ignore=NO_DATA, **measures)
    for name in ("dataset", "boundary", "trimap", "per-instance", "keras"):
        assert results["scores"][name] == expected["scores"][name] > 0
    left_out = {"pixels": 2600, "share": 0.2, "area": 260_000, "samples": 0}
    assert results["details"]["map"]["left_out"] == left_out
    assert "20.0% of the prediction's extent lies beyond" in warnings
    page = (tmp_path / "out/report.html").read_text()
    assert "20.0% of the labelled truth (2,600 pixels; 26.0 ha) is left out" in page


def test_no_data_is_a_miss_again_without_align(scene, tmp_path):
    prediction = write_raster(tmp_path / "net.tif", MOSAIC, nodata=NO_DATA)
    for align, scored in (("truth", (MOSAIC != NO_DATA).sum()), (None, TRUE.size)):
        results, _ = evaluate(scene, prediction, align=align, stores=tmp_path / "out")
        assert sum(results["details"]["truth_pixels"]) == scored


def test_tiles_against_a_scene_follow_changes_and_damage(scene, tmp_path, small_windows):
    def rerun():
        return evaluate(scene, tmp_path / "net", align="truth", stores=tmp_path / "out")

    write_tiles(tmp_path / "net", TILES, nodata=NO_DATA)
    with pytest.raises(ioulab.InputError, match="tiles against one scene, declare 'align: truth'"):
        evaluate(scene, tmp_path / "net")
    results, warnings = rerun()
    assert_array_equal(stored(tmp_path / "out", "models/net", "scene"), MOSAIC)
    assert confusion(results) == counts_where_both_have_data(TRUE, MOSAIC)
    assert "The predicted tiles overlap" in warnings
    shutil.rmtree(tmp_path / "out/models/net/unplaced.zarr/parts")
    placing._shared_reader.cache_clear()  # as a new process would find it
    write_raster(tmp_path / "net/tile_0.tif", TRUE[:60, :70])
    mosaic = pasted(TILES | {(0, 0): TRUE[:60, :70]}, SHAPE)
    assert confusion(rerun()[0]) == counts_where_both_have_data(TRUE, mosaic)
    (tmp_path / "net/tile_1.tif").write_bytes(b"II*\0")
    with pytest.raises(ioulab.InputError, match=r"tile_1\.tif: is not a readable TIFF"):
        rerun()


def test_true_tiles_against_a_scene(scene, tmp_path, small_windows):
    truth = write_tiles(tmp_path / "truth", TILES | {(500, 0): TRUE[:9, :9]}, nodata=NO_DATA)
    results, warnings = evaluate(truth, scene, align="truth")
    assert confusion(results) == counts_where_both_have_data(MOSAIC, TRUE)
    left_out = results["details"]["map"]["left_out"]
    assert (results["samples"], left_out["samples"], left_out["pixels"]) == (4, 1, 550 + 81)
    assert "The truth's tiles overlap" in warnings


def test_chips_pair_by_name_unless_they_are_tiles(tmp_path):
    """Two dates of one place are both scored."""
    for name, column in (("may", 10), ("june", 30)):
        write_raster(tmp_path / f"truth/{name}.tif", TRUE)
        write_raster(tmp_path / f"net/{name}.tif", TRUE, grid_at(0, column))
    sides = tmp_path / "truth", tmp_path / "net"
    by_name, _ = evaluate(*sides, align="truth")
    assert sum(by_name["details"]["truth_pixels"]) == 100 * (120 + 100)
    by_place, _ = evaluate(*sides, align="truth", truth_options={"layout": "tiles"})
    assert sum(by_place["details"]["truth_pixels"]) == 100 * 120


@pytest.mark.parametrize("nodata", [None, NO_DATA])
def test_a_vrt_has_no_data_between_its_tiles(nodata, scene, tmp_path, small_windows):
    def rerun():
        evaluate(vrt, scene, stores=tmp_path / "out")
        return stored(tmp_path / "out", "truth", "mosaic")

    tiles = TILES | {(45, 0): patches(9, SIZES[45, 0])}
    vrt = write_vrt(tmp_path / "mosaic.vrt", write_tiles(tmp_path / "tiles", tiles), nodata)
    assert_array_equal(rerun(), pasted(tiles, SHAPE))
    write_raster(tmp_path / "tiles/tile_0.tif", TRUE[:60, :70])
    assert_array_equal(rerun(), pasted(tiles | {(0, 0): TRUE[:60, :70]}, SHAPE))
    (tmp_path / "tiles/tile_2.tif").unlink()
    with pytest.raises(ioulab.InputError, match=r"names tiles/tile_2\.tif, which is not a file"):
        rerun()


def test_an_xarray_with_a_projection(scene):
    x, y = grid_at(4, 6) * (np.arange(50) + 0.5, np.arange(50) + 0.5)
    system = xarray.DataArray(0, attrs={"crs_wkt": rasterio.CRS.from_string(UTM).to_wkt()})
    coordinates = {"x": x, "y": y[::-1], "spatial_ref": system}
    turned = xarray.DataArray(TRUE[4:54, 6:56][::-1].T, coordinates, ("x", "y"))
    results, _ = evaluate(scene, turned, align="truth")
    assert (results["scores"]["dataset"], sum(results["details"]["truth_pixels"])) == (1, 2500)


def test_what_cannot_be_aligned_is_refused(scene, tmp_path):
    for message, prediction in {
        "shares no ground": write_raster(tmp_path / "far.tif", TRUE, crs="EPSG:32630"),
        "only some of it and its truth name": write_raster(tmp_path / "a.tif", TRUE, crs=None),
        "not a flat raster with a place": write_masks(tmp_path / "png", {"scene": TRUE}),
        "has no data on any ground": write_raster(tmp_path / "b.tif", 0 * TRUE + 9, nodata=9),
    }.items():
        with pytest.raises(ioulab.InputError, match=message):
            evaluate(scene, prediction, align="truth")


def test_the_curve_over_thresholds_is_that_of_the_mosaic(tmp_path):
    tiles = {corner: np.where(own == NO_DATA, own, 90 * own + 7) for corner, own in TILES.items()}
    scores = pasted(tiles, SHAPE)
    settings = {"classes": 2, "prediction_options": {"threshold": 127}}
    scene = write_raster(tmp_path / "scene.tif", TRUE % 2)
    folder = write_tiles(tmp_path / "net", tiles, nodata=NO_DATA)
    found, _ = evaluate(scene, folder, align="truth", **settings)
    expected, _ = evaluate(np.where(scores == NO_DATA, 9, TRUE % 2), scores, ignore=9, **settings)
    assert found["details"]["threshold_curve"] == expected["details"]["threshold_curve"]


def test_without_the_extra_plain_geotiffs_are_still_scored(scene, monkeypatch):
    monkeypatch.setattr("ioulab.readers.projections.find_spec", lambda name: None)
    monkeypatch.setattr("ioulab.readers.maps.areas.can_compare_projections", lambda: False)
    areas.pixel_areas.cache_clear()
    results, _ = evaluate(scene, scene, errors=True)
    areas.pixel_areas.cache_clear()
    assert (results["scores"]["dataset"], results["details"]["map"]["areas"]) == (1, None)
    with pytest.raises(ioulab.InputError, match="--align truth: needs the 'geo' extra"):
        evaluate(scene, scene, align="truth")
