"""Rasters and volumes are counted in tiles, and give the counts of the whole."""

import dask.array
import distributed
import numpy as np
import pytest
import tifffile
import xarray
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import ioulab
from ioulab.config.cluster import Cluster
from ioulab.counting.tiles import tile_spans
from ioulab.store.manifests import Manifest
from ioulab.store.masks import read_all
from tests.clusters.support import tasks_named
from tests.counting.label_maps import blocky
from tests.support import stored_table

CLASSES, VOID = 3, 9


def whole_counts(truth, prediction, width):
    """The three tables, from dense filters over the whole image."""

    def erode(mask):
        return ndimage.minimum_filter(mask, 2 * width + 1, mode="constant", cval=False)

    def overlaps(support):
        rows = []
        for label in range(CLASSES):
            true, predicted = (support(s == label) & (truth != VOID) for s in (truth, prediction))
            rows.append((label, (true & predicted).sum(), true.sum(), predicted.sum()))
        return [row for row in rows if any(row[1:])]

    lowest, highest = (
        extreme(truth, 2 * width + 1, mode="nearest")
        for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    pairs = np.bincount((truth * 10 + prediction).ravel())
    return {
        "counts": [(*divmod(code, 10), pairs[code]) for code in np.flatnonzero(pairs)],
        "boundary": overlaps(lambda mask: mask & ~erode(mask)),
        "trimap": overlaps(lambda mask: mask & (lowest != highest)),
    }


def tiled_counts(truth, prediction, width, out, **settings):
    """The three tables as an evaluation stores them, and the number of the truth's tiles."""
    ioulab.evaluate(
        truth,
        {"model": prediction},
        classes=CLASSES,
        ignore=VOID,
        boundary={"width": width, "trimap_width": width},
        batched=False,
        stores=out,
        **settings,
    )
    tables = {}
    bands = ("label", "intersection", "truth_area", "prediction_area")
    for name, columns in [
        ("counts", ("truth", "prediction", "count")),
        ("boundary", bands),
        ("trimap", bands),
    ]:
        table = stored_table(f"{out}/models/model/{name}.zarr")[1]
        tables[name] = list(zip(*(table[column] for column in columns), strict=True))
    (mask,) = read_all(Manifest.read(f"{out}/truth/masks.zarr")).values()
    return tables, len(mask.tiles)


def scene(seed, shape):
    """A truth with every class in it, and a prediction that is partly right."""
    rng = np.random.default_rng(seed)
    truth = blocky(rng, shape, [*range(CLASSES), VOID]).astype(np.uint8)
    truth.flat[:CLASSES] = range(CLASSES)
    prediction = np.roll(truth, 1, axis=0)
    wrong = (prediction == VOID) | (blocky(rng, shape, [0, 0, 1]) == 1)
    return truth, np.where(wrong, blocky(rng, shape, range(CLASSES)), prediction).astype(np.uint8)


def as_tiff(mask, path, chunk):
    path = path.with_suffix(".tif")
    tifffile.imwrite(
        path, mask, tile=(-(-chunk // 16) * 16,) * 2, compression="zstd", photometric="minisblack"
    )
    return path


def as_zarr(mask, path, chunk):
    zarr.create_array(path.with_suffix(".zarr"), data=mask, chunks=(chunk,) * mask.ndim)
    return path.with_suffix(".zarr")


def as_dask(mask, path, chunk):
    return dask.array.from_zarr(as_zarr(mask, path, chunk))


def as_xarray(mask, path, chunk):
    return xarray.DataArray(as_dask(mask, path, chunk), dims=("z", "y", "x")[-mask.ndim :])


def as_numpy(mask, path, chunk):
    return mask


FORMS = [as_tiff, as_zarr, as_dask, as_xarray, as_numpy]


@settings(max_examples=20)
@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(9, 70), st.integers(5, 30))
    | st.tuples(st.integers(9, 20), st.integers(5, 9), st.integers(5, 9)),
    forms=st.tuples(*[st.sampled_from(FORMS)] * 2),
    tile_rows=st.sampled_from([1, 2, 4, 8]),
    chunk=st.integers(6, 24),
    width=st.sampled_from([1, 2, 5]),
    patience=st.sampled_from([0, 60]),
    runs_per_part=st.sampled_from([1, 60, 10_000]),
)
def test_any_tiling_gives_the_whole_counts(
    tmp_path_factory, seed, shape, forms, tile_rows, chunk, width, patience, runs_per_part
):
    folder = tmp_path_factory.mktemp("tiles")
    pair = scene(seed, shape)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ioulab.counting.tiles.TILE_PIXELS", tile_rows * pair[0][0].size)
        patch.setattr("ioulab.store.parts.RUNS_PER_PART", runs_per_part)
        patch.setattr("ioulab.tasks.label_maps.counting.RUNS_PER_PIECE", runs_per_part)
        patch.setattr("ioulab.execution.sharing.IDLE_PATIENCE", patience)
        if (forms[0] in (as_tiff, as_zarr)) != (forms[1] in (as_tiff, as_zarr)):
            forms = forms[0], forms[0]  # a file and an array have no id in common
        truth, prediction = (
            form(mask, folder / name, chunk)
            for form, mask, name in zip(forms, pair, "ab", strict=True)
        )
        tables, tiles = tiled_counts(truth, prediction, width, folder / "stores", workers=2)
    assert tiles == -(-shape[0] // tile_rows)
    assert tables == whole_counts(*pair, width)


def test_the_last_tile_is_short_and_not_shifted_back(tmp_path, monkeypatch):
    monkeypatch.setattr("ioulab.counting.tiles.TILE_PIXELS", 2)
    truth, prediction = np.array([[0], [1], [1]]), np.array([[0], [2], [1]])
    tables, tiles = tiled_counts(truth, prediction, 1, tmp_path)
    assert tiles == 2
    assert tables["counts"] == [(0, 0, 1), (1, 1, 1), (1, 2, 1)]


@pytest.fixture(scope="module")
def large():
    """A pair of two real tiles, with so many runs that each is counted apart, with its halo."""
    shape = (4200, 4096)
    coarse = np.random.default_rng(0).integers(0, CLASSES, (421, 456), np.uint8)
    coarse[400:415, 100:200] = VOID
    truth = coarse.repeat(10, axis=0).repeat(9, axis=1)[: shape[0], : shape[1]]
    prediction = np.roll(truth % CLASSES, (3, 2), axis=(0, 1))
    assert tile_spans(shape) == [(0, 4096), (4096, 4200)]
    return truth, prediction, whole_counts(truth, prediction, 3)


@pytest.mark.parametrize(
    ("form", "on_cluster"), [(as_tiff, True), (as_xarray, True), (as_zarr, False)]
)
def test_tiles_of_the_real_size(form, on_cluster, large, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("ioulab.execution.sharing.IDLE_PATIENCE", 0)
    truth, prediction, expected = large
    inputs = form(truth, tmp_path / "a", 1024), form(prediction, tmp_path / "b", 768)
    where = Cluster(address=cluster.scheduler_address) if on_cluster else Cluster()
    before = tasks_named(cluster, "count_boundary")
    assert tiled_counts(*inputs, 3, tmp_path / "stores", cluster=where) == (expected, 2)
    # One finds the work, one counts each tile, and one stores the shard.
    assert tasks_named(cluster, "count_boundary") - before == (4 if on_cluster else 0)


def test_a_lazy_array_is_never_computed_whole(monkeypatch, tmp_path):
    monkeypatch.setattr("ioulab.counting.tiles.TILE_PIXELS", 8 * 30)
    windows = []

    class Watched:
        def __init__(self, mask):
            self.mask, self.shape, self.dtype, self.ndim = mask, mask.shape, mask.dtype, 2

        def __getitem__(self, window):
            windows.append(self.mask[window].size)
            return self.mask[window]

    pair = scene(1, (400, 30))
    lazy = [dask.array.from_array(Watched(mask), chunks=(32, 30), name=False) for mask in pair]
    assert tiled_counts(*lazy, 2, tmp_path) == (whole_counts(*pair, 2), 50)
    assert max(windows) <= 32 * 30
    # A chunk spans four tiles, and yet is computed once.
    assert sum(windows) == 2 * 400 * 30


def test_an_array_that_the_cluster_holds(cluster, tmp_path):
    pair = scene(2, (60, 50))
    with distributed.Client(cluster):
        held = [dask.array.from_array(mask, chunks=16).persist() for mask in pair]
        tables, _ = tiled_counts(*held, 2, tmp_path, scheduler=cluster.scheduler_address)
    assert tables == whole_counts(*pair, 2)
