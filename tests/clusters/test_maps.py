"""Polygons are burned and predictions reprojected on the workers, and by a refresh."""

import json

import numpy as np
import pytest
import rasterio
import yaml

from tests.clusters.support import tasks_named
from tests.maps.scenes import (
    NO_DATA,
    burned_whole,
    confusion,
    counts_where_both_have_data,
    evaluate,
    grid_at,
    patches,
    random_shapes,
    write_layer,
    write_raster,
    write_tiles,
)
from tests.support import run_ioulab


def test_a_scene_of_two_stored_tiles_on_a_cluster(cluster, tmp_path):
    shape = (4200, 4096)
    shapes, labels = random_shapes(0, 3000, shape), np.arange(3000) % 2 + 1
    truth = write_layer(tmp_path / "truth.gpkg", shapes, label=labels)
    coarse = patches(0, (2100, 2000), side=30)
    images = write_raster(tmp_path / "image.tif", np.zeros(shape, np.uint8), compress="zstd")
    prediction = write_raster(tmp_path / "net.tif", coarse, grid_at(pixel=20))
    stages = ("read_polygons", "ingest_net", "count_ground", "map_errors")
    before = [tasks_named(cluster, name) for name in stages]
    results, _ = evaluate(
        *(truth, prediction),
        align="truth",
        error_raster=True,
        truth_options={"grid": images},
        scheduler=cluster.scheduler_address,
        out=tmp_path / "out",
    )
    assert all(tasks_named(cluster, name) > n for name, n in zip(stages, before, strict=True))
    true, predicted = (
        burned_whole(shapes, labels, shape)[:, :4000],
        coarse.repeat(2, 0).repeat(2, 1),
    )
    counts = np.bincount((true * 3 + predicted).ravel())
    assert confusion(results) == {divmod(code, 3): count for code, count in enumerate(counts)}
    with rasterio.open(tmp_path / "out/error_rasters/net/truth.tif") as raster:
        assert (raster.read(1) == 1).sum() == counts[4] + counts[8]


@pytest.mark.parametrize("name", ["truth.gpkg", "truth.shp"])
def test_a_layer_and_its_raster_in_a_bucket(name, s3, tmp_path):
    shape = (60, 80)
    shapes, predicted = random_shapes(0, 6, shape), patches(0, shape, classes=2)
    write_layer(tmp_path / "town" / name, shapes)
    write_raster(tmp_path / "town/net.tif", predicted)
    town = s3.upload(tmp_path / "town", "town")
    results, _ = evaluate(f"{town}/{name}", f"{town}/net.tif", classes=2)
    true = burned_whole(shapes, 1, shape)
    assert confusion(results) == counts_where_both_have_data(true, predicted)


def test_a_split_by_place_and_site_is_the_same_on_a_cluster(cluster, tmp_path):
    corners = [(20 * row, 20 * column) for row in range(6) for column in range(6)]
    tiles = {corner: patches(seed, (20, 20)) for seed, corner in enumerate(corners)}
    truth = write_tiles(tmp_path / "truth", tiles)
    rows = "".join(f"tile_{number},{'ab'[number % 2]}\n" for number in range(len(tiles)))
    (tmp_path / "manifest.csv").write_text(f"id,site\n{rows}")
    command = ["split", truth, "--folds=3", "--blocks=400m", "--buffer=50m", "--balance=site"]
    command += ["--manifest", tmp_path / "manifest.csv", "--classes=3"]
    before = tasks_named(cluster, "ingest_truth")
    run_ioulab(*command, "--out", tmp_path / "there.csv", "--scheduler", cluster.scheduler_address)
    assert tasks_named(cluster, "ingest_truth") > before
    run_ioulab(*command, "--out", tmp_path / "here.csv")
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


def test_a_refresh_follows_the_grid_and_the_rule(tmp_path):
    def check(corner, **options):
        run_ioulab("refresh", tmp_path / "config.yaml")
        models = json.loads((tmp_path / "results/town/results.json").read_text())["models"]
        true = burned_whole(shapes, 1, shape, grid_at(*corner), **options)
        shifted = np.full(shape, NO_DATA)
        shifted[:, 20 - corner[1] :] = predicted[:, : 60 + corner[1]]
        assert confusion(models["first"]) == counts_where_both_have_data(true, predicted)
        assert confusion(models["shifted"]) == counts_where_both_have_data(true, shifted)
        assert (tmp_path / "results/town/error_rasters/shifted/truth.tif").exists()

    def configure(**truth):
        models = {"first": "first.tif", "shifted": "shifted.tif"}
        town = {"truth": {"path": "truth.geojson", **truth}, "models": models, "binary": True}
        town |= {"align": "truth", "error_raster": True, "block_size": "200m"}
        config = {"datasets": {"town": town}, "refresh": {"settle": 0}}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))

    shape = (60, 80)
    shapes, predicted = random_shapes(0, 6, shape), patches(0, shape, classes=2)
    write_layer(tmp_path / "truth.geojson", shapes)
    write_raster(tmp_path / "first.tif", predicted)
    write_raster(tmp_path / "shifted.tif", predicted, grid_at(0, 20))
    configure()
    check((0, 0))
    write_raster(tmp_path / "first.tif", predicted, grid_at(0, 5))
    check((0, 5))
    configure(burn="all-touched")
    check((0, 5), all_touched=True)
