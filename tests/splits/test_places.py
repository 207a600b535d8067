"""Blocks, buffers and distances, against geodesics and a search of every pair."""

import json
import sys

import numpy as np
import pytest
import rasterio
import xarray as xr
from rasterio.warp import transform

import ioulab
from ioulab.errors import InputError
from ioulab.splits import BalancedKFold, places, split
from ioulab.splits.systems import as_boxes, locate
from tests.splits.scenes import read_folds_csv, read_lists, run_split

ORIGIN = np.array([500_000, 5_500_000])
SIDE = 6
# Tiles of 100 m, by column and row.
TILES = {f"t{column}{row}": (column, row) for column in range(SIDE) for row in range(SIDE)}


def gap(one, other):
    """Between the edges of two tiles, in metres."""
    return 100 * np.hypot(*np.maximum(np.abs(np.subtract(TILES[one], TILES[other])) - 1, 0))


def beyond(distance, samples, held_out):
    return [s for s in samples if all(gap(s, other) >= distance for other in held_out)]


def write_tiles(folder, size=100):
    folder.mkdir()
    for sample, cell in TILES.items():
        west, south = ORIGIN + np.multiply(cell, 100)
        grid = rasterio.Affine(size / 8, 0, west, 0, -size / 8, south + size)
        profile = {"width": 8, "height": 8, "count": 1, "dtype": "uint8", "crs": "EPSG:32633"}
        with rasterio.open(folder / f"{sample}.tif", "w", transform=grid, **profile) as raster:
            raster.write(np.random.default_rng(cell).integers(0, 3, (1, 8, 8), np.uint8))


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, short_searches):
    """The tiles as a table of counts that also holds their bounds."""
    monkeypatch.chdir(tmp_path)
    rows = ["id,land,water,west,south,east,north,crs"]
    for sample, cell in TILES.items():
        corner = ORIGIN + np.multiply(cell, 100)
        rows.append(",".join(map(str, [sample, *np.add(cell, 1), *corner, *corner + 100, 32633])))
    (tmp_path / "tiles.csv").write_text("\n".join(rows))


def distance_between(systems, coordinates):
    located = locate("ab", systems, as_boxes(np.array(coordinates, float)))
    return located.least_gap(np.array([0]), np.array([1])).distance


# The metres are GeographicLib's, on WGS 84.
@pytest.mark.parametrize("systems", [(4326, 4326), (4326, 3857), (3857, 3857), (32632, 32633)])
@pytest.mark.parametrize(
    ("points", "metres"),
    [([(10, 60), (10.01, 60)], 558.000), ([(11.999, 50), (12.001, 50)], 143.392)],
)
def test_distances_are_on_the_ground_in_any_systems(systems, points, metres):
    systems = [f"EPSG:{code}" for code in systems]
    projected = [
        np.ravel(transform("EPSG:4326", system, [x], [y]))
        for system, (x, y) in zip(systems, points, strict=True)
    ]
    assert distance_between(systems, projected) == pytest.approx(metres, abs=0.001)


@pytest.mark.parametrize(
    ("system", "coordinates", "metres"),
    [
        ("4326", [(179.999, 0), (-179.999, 0)], 222.639),
        ("4326", [(0, 89.999), (180, 89.999)], 223.388),
        ("4326", [(179.99, -1e-3, -179.999, 1e-3), (-179.997, -1e-3, -179.99, 1e-3)], 222.639),
        ("epsg:2263", [(1e6, 2e5), (1e6 + 1000, 2e5)], 304.801),  # in feet
    ],
)
def test_the_date_line_the_pole_and_feet(system, coordinates, metres):
    assert distance_between([system] * 2, coordinates) == pytest.approx(metres, abs=0.001)


@pytest.mark.parametrize("seed", range(6))
def test_searches_agree_with_every_pair(seed, monkeypatch):
    monkeypatch.setattr(places, "_PAIRS_AT_ONCE", 20)
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, 1000 * 2**seed, (90, 2))
    high = low + rng.choice([0, 5, 40, 400], (90, 2), p=[0.4, 0.3, 0.25, 0.05])
    apart = np.maximum(np.maximum(low[:60, None] - high[60:], low[60:] - high[:60, None]), 0)
    gaps = np.linalg.norm(apart, axis=2)
    located = locate(range(90), [""] * 90, np.hstack([low, high]))
    rows, targets = np.arange(60), np.arange(60, 90)
    least = located.least_gap(rows, targets)
    assert least.distance == pytest.approx(gaps.min()) == gaps[least.one, least.other - 60]
    for distance in np.quantile(gaps.min(1), [0.3, 0.8]) + 0.01:
        assert located.are_near(rows, targets, distance).tolist() == list(gaps.min(1) < distance)


@pytest.mark.parametrize("latitude", [0, 60, -80])
def test_blocks_on_the_globe_have_their_size_at_any_latitude(latitude):
    degrees = np.linspace(0, 100 / 111.2, 2001)  # 100 km
    north = np.transpose([0 * degrees + 20, latitude + degrees])
    east = np.transpose([20 + degrees / np.cos(np.radians(latitude)), 0 * degrees + latitude])
    for line in (north, east):
        blocks = locate(range(2001), ["4326"] * 2001, as_boxes(line)).blocks(5000)
        assert len(set(blocks)) in (20, 21)


def test_georeferenced_tiles_get_blocks_a_buffer_and_a_validation_part(tmp_path):
    write_tiles(tmp_path / "tiles")
    options = ("--folds", 9, "--blocks", "0.2km", "--buffer", "100m", "--validation", "15%")
    done = run_split("tiles", *options, "--lists", "lists", "--out", "f.csv")
    folds = read_folds_csv(tmp_path / "f.csv")
    assert len({(column // 2, row // 2, folds[s]) for s, (column, row) in TILES.items()}) == 9
    for fold in set(folds.values()):
        lists = read_lists(tmp_path / f"lists/fold-{fold}")
        assert lists["test"] == [s for s in TILES if folds[s] == fold]
        # A tile exactly the buffer away is kept.
        available = beyond(100, TILES, lists["test"])
        assert lists["val"] and set(lists["val"]) < set(available)
        assert lists["train"] == beyond(100, available, lists["val"])
    assert "Least distance between folds: 0 m (t" in done.stdout
    assert "Least distance between training and test: 100 m" in done.stdout
    audited = json.loads(run_split("tiles", "--audit", "f.csv", "--buffer", 100, "--json").stdout)
    assert audited["repeats"][0]["distance"]["training_to_test"]["least"] == 100
    failed = run_split("tiles", "--audit", "f.csv", "--buffer", "101m", status=1)
    assert "Leak. Training samples lie within the buffer" in failed.stderr


def test_overlapping_tiles_leak_unless_a_buffer_parts_them(tmp_path):
    write_tiles(tmp_path / "tiles", size=120)
    for buffer, status in (("0", 1), ("1m", 0)):
        run_split("tiles", "--folds", 4, "--blocks", 300, "--buffer", buffer, "--out", "f.csv")
        done = run_split("tiles", "--audit", "f.csv", status=status)
        assert ("same ground" in done.stderr) == status


def test_an_audit_gives_the_least_distance_unasked(tmp_path):
    write_tiles(tmp_path / "tiles")
    (tmp_path / "f.csv").write_text("id,fold\nt00,0\nt05,1\nt32,2\nt55,3\n")
    (quality,) = json.loads(run_split("tiles", "--audit", "f.csv", "--json").stdout)["repeats"]
    closest = quality["distance"]["between_folds"]
    assert closest == {"least": pytest.approx(gap("t00", "t32")), "samples": ["t00", "t32"]}


def test_zarr_tiles_have_places_if_they_name_their_system(tmp_path):
    crs = xr.DataArray(0, attrs={"crs_wkt": rasterio.CRS.from_epsg(32633).to_wkt()})
    for sample in ("t00", "t32"):
        x, y = (ORIGIN + np.multiply(TILES[sample], 100))[:, None] + [25, 75]
        labels = ("y", "x"), np.eye(2, dtype=np.uint8), {"grid_mapping": "crs"}
        tile = xr.Dataset({"labels": labels}, {"x": x, "y": y[::-1], "crs": crs})
        tile.to_zarr(tmp_path / f"zarr/{sample}.zarr", zarr_format=2)
    assert "between folds: 223.607 m" in run_split("zarr", "--folds", 2).stderr


def test_in_a_holdout_training_gives_way_to_validation_and_both_to_the_test(tmp_path):
    parts = ["train"] * 3 + ["val"] * 2 + ["test"]
    pins = "".join(f"{sample},{parts[column]}\n" for sample, (column, _) in TILES.items())
    (tmp_path / "pins.csv").write_text("id,fold\n" + pins)
    options = ("--fractions", ".5,.33,.17", "--pins", "pins.csv", "--buffer", "50m")
    done = run_split("tiles.csv", *options, "--lists", "lists", "--out", "f.csv")
    columns = {n: {s[1] for s in ids} for n, ids in read_lists(tmp_path / "lists").items()}
    assert columns == {"train": {"0", "1"}, "val": {"3"}, "test": {"5"}}
    assert "Dropped by the buffer (train: 6, val: 6, test: 0)" in done.stdout
    assert read_folds_csv(tmp_path / "f.csv")["t20"] == ""
    assert "in no fold" not in run_split("tiles.csv", "--audit", "f.csv", "--buffer", 100).stderr
    run_split("tiles.csv", "--extend", "f.csv", "--buffer", "50m", "--out", "g.csv")
    assert (tmp_path / "g.csv").read_text() == (tmp_path / "f.csv").read_text()
    with pytest.raises(InputError, match="was made with --buffer"):
        run_split("tiles.csv", "--extend", "f.csv")


@pytest.mark.parametrize(
    ("header", "options", "classes"),
    [
        ("n,north,lon,lat", (), ["n", "north"]),
        ("long,north,x,y", ("--buffer", 1), ["long", "north"]),
        ("n,north,x,y", (), ["n", "north", "x", "y"]),
    ],
)
def test_a_table_of_counts_tells_places_from_classes(tmp_path, header, options, classes):
    (tmp_path / "n.csv").write_text(f"id,{header}\na,1,2,3,4\nb,5,6,7,8\n")
    done = run_split("n.csv", "--folds", 2, "--json", *options)
    assert json.loads(done.stdout)["repeats"][0]["classes"] == classes


def test_groups_join_blocks(tmp_path):
    folds = ioulab.split("tiles.csv", 3, blocks="200m", group=r"t\d(\d)")  # rows
    assert len({(row // 2, folds[sample]) for sample, (_, row) in TILES.items()}) == 3


def test_paths_arrays_and_the_splitter_agree():
    options = {"blocks": "300m", "buffer": "100m"}
    by_id = ioulab.split("tiles.csv", 4, **options, lists=True)
    cells = np.array(list(TILES.values()))
    options |= {"coordinates": np.hstack([cells * 100 + ORIGIN, cells * 100 + 100 + ORIGIN])}
    by_row = split(cells + 1, 4, crs=32633, **options, lists=True)
    pairs = BalancedKFold(4, crs="EPSG:32633", **options).split(cells, cells + 1)
    for fold, (train, test) in enumerate(pairs):
        assert by_id[fold]["train"] == beyond(100, TILES, by_id[fold]["test"])
        for role, rows in {"train": train, "test": test}.items():
            assert [list(TILES)[row] for row in rows] == by_id[fold][role]
            assert rows.tolist() == by_row[fold][role].tolist()


@pytest.mark.parametrize(
    ("manifest", "options"),
    [
        ("id,lon,lat\na,10,60\nb,10.01,60\n", ()),
        ("Image;Latitude;Longitude;EPSG\nb.png;60,0;10,01;32632\na.png;60,0;10,0;32632\n", ()),
        ("id,lat,lon\na,60,10\nb,60,10.01\n", ("--coordinates", "lat,lon")),
        ("id,u,v\na,10,60\nb,10.01,60\n", ("--coordinates", "u,v", "--crs", "4326")),
    ],
)
def test_a_manifest_gives_places_without_the_geo_extra(tmp_path, monkeypatch, manifest, options):
    monkeypatch.setitem(sys.modules, "rasterio", None)
    (tmp_path / "n.csv").write_text("id,n\na,1\nb,1\n")
    (tmp_path / "m.csv").write_text(manifest)
    done = run_split("n.csv", "--folds", 2, "--manifest", "m.csv", *options)
    assert "Least distance between folds: 558 m" in done.stderr
    with pytest.raises(InputError, match="needs the 'geo' extra"):
        run_split("tiles.csv", "--blocks", "1km")


@pytest.mark.parametrize(
    ("places_text", "options", "message"),
    [
        ("lon,lat|10,60|11,60", "--blocks 0.1", "has no unit, and .* in degrees"),
        ("lon,lat|10,60|11,60", "--blocks 0.1deg", "such as 500m or 2km"),
        ("lon,lat|10,60|11,60", "--buffer 1,500m", "thousands or decimals"),
        ("lon,lat|10,60|11,60", "--blocks 0", "size above 0"),
        ("lon,lat|10,60|11,60", "--buffer -5", "greater than or equal to 0"),
        ("lon,lat|10,60|11,60", "--buffer 56km", "leaves no sample to train on"),
        ("lon,lat|10,60|11,60", "--blocks 5000km", "leave 1 to share among 2 folds"),
        ("lon,lat|10,60|35,139", "--buffer 1m", "b: lies at x = 35, y = 139"),
        ("lon,lat|10,60|11,", "--buffer 1m", "line 3: lat '' is not a number"),
        ("x,y|10,60|11,60", "--buffer 1m", "unit of the samples' coordinates is not known"),
        ("x,y,crs|10,60,4326|11,60,", "--buffer 1m", "b: has no coordinate system"),
        ("x,y|10,60|11,60", "--buffer 1m --crs UTM", "UTM: is not a known coordinate system"),
        ("x,y|10,60|1e12,60", "--buffer 1m --crs 32633", "on the Earth"),
        ("x,y|10,60|11,60", "--coordinates x,z", "no column named z"),
        ("site|p|q", "--blocks 1km", "a, b: cannot be placed on a map"),
    ],
)
def test_doubtful_places_are_refused(tmp_path, places_text, options, message):
    rows = zip(("id", "a", "b"), places_text.split("|"), strict=True)
    (tmp_path / "m.csv").write_text("\n".join(map(",".join, rows)))
    (tmp_path / "n.csv").write_text("id,n\na,1\nb,1\n")
    arguments = ("n.csv", "--folds", 2, "--manifest", "m.csv")
    run_split(*arguments)
    with pytest.raises(InputError, match=message):
        run_split(*arguments, *options.split())


def test_python_does_not_return_folds_that_hide_a_buffer():
    with pytest.raises(InputError, match="pass lists=True"):
        ioulab.split("tiles.csv", buffer="100m")
