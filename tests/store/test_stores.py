import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st

import ioulab
from ioulab.api.explain import open_results
from ioulab.counting.tables import SampleTable
from ioulab.store import group, parts, roots
from ioulab.store.cuts import cut_shards
from ioulab.store.group import read_group, write_group
from ioulab.store.manifests import Manifest
from ioulab.store.tables import TableUpdate, read_table, write_table
from ioulab.store.variables import DamagedStoreError, Variable, columns_of
from tests.support import as_counter, naive_counts, stored_table

MASKS = {
    "line": np.array([0, 0, 3, 300]),
    "photo é": np.tri(5, 7, dtype=np.uint8),
    "volume": np.arange(120).reshape(2, 3, 4, 5) // 7 - 2,
}
PREDICTIONS = {name: np.flip(mask) for name, mask in MASKS.items()}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    ioulab.evaluate(MASKS, PREDICTIONS, classes=4, allow_strays=True, out=folder)
    return folder


def opened(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return xr.open_zarr(path).load()


def spans(sizes):
    ends = np.cumsum(sizes)
    return [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]


def test_plain_zarr_rebuilds_masks_of_any_size_and_dimension(out):
    """This follows the layout as the docs give it."""

    def columns(path):
        arrays = zarr.open_group(path, mode="r").array_values()
        return {n: row for a in arrays for n, row in zip(a.attrs["columns"], a[:], strict=True)}

    store = out / "truth" / "masks.zarr"
    root = opened(store)
    assert (root.attrs["ioulab_format"], root.sample.values.tolist()) == (2, list(MASKS))
    ((shard, *_),), _ = json.loads(root.attrs["ioulab_manifest"])
    index = columns(store / "shards" / shard)
    for at, mask in enumerate(MASKS.values()):
        part = columns(store / "parts" / index["tile_part"][at])
        runs = spans(part["runs"])[index["tile_position"][at]]
        shape = [int(side) for side in index["shape"][at].split("x")]
        dense = np.repeat(part["run_value"][runs], part["run_length"][runs]).reshape(shape)
        assert np.array_equal(dense, mask)


def test_plain_xarray_reads_int64_counts_of_raw_pairs(out):
    counts = opened(out / "models" / "prediction" / "counts.zarr")
    assert counts["count"].dtype == np.int64
    for name, span in zip(counts.sample.values, spans(counts.rows.values), strict=True):
        assert as_counter(counts.isel(row=span)) == naive_counts(MASKS[name], PREDICTIONS[name])


def test_read_mask_gives_the_dense_mask(out):
    for name, mask in MASKS.items():
        stored = ioulab.read_mask(out / "truth" / "masks.zarr", name)
        assert isinstance(stored, xr.DataArray)
        assert np.array_equal(stored, mask)
    with pytest.raises(ioulab.InputError, match="has no sample 'other'"):
        ioulab.read_mask(out / "truth" / "masks.zarr", "other")


def test_parts_are_bounded_by_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "RUNS_PER_PART", 1000)
    noise = np.random.default_rng(0).integers(0, 200, (40, 20, 20))
    ioulab.evaluate(noise, noise, classes=200, out=tmp_path, workers=1)
    sizes = [zarr.open_array(path).size for path in tmp_path.glob("truth/*/parts/*/run_uint8")]
    assert len(sizes) > 10 and max(sizes) < 1000 + 400


def test_long_arrays_have_several_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(group, "_VALUES_PER_CHUNK", 500)
    monkeypatch.setattr(roots, "_OTHER_CHUNK_LENGTH", 256)
    truth, prediction = np.random.default_rng(0).integers(0, 10, (2, 30, 20, 20))
    ioulab.evaluate(truth, prediction, classes=10, out=tmp_path, cluster={"chunk_size": 8})
    store = tmp_path / "models/prediction/counts.zarr"
    assert len(xr.open_zarr(store)["count"].chunks[0]) > 4
    assert max(zarr.open_array(p).nchunks for p in tmp_path.glob("truth/*/parts/*/run_uint8")) > 1
    _, table = stored_table(store)
    for sample in range(30):
        assert as_counter(table.rows(sample)) == naive_counts(truth[sample], prediction[sample])
        mask = ioulab.read_mask(tmp_path / "truth/masks.zarr", str(sample))
        assert np.array_equal(mask, truth[sample])


def here(name, calls):
    return [call() for call in calls]


def publish(store, number):
    keys = {f"v{number}.{at}": "" for at in range(number)}
    table = SampleTable.of([{"value": np.array([number])}] * number)
    shard = write_table(str(store), keys, table)
    Manifest(str(store), "table", [shard]).publish(here, lambda variable: variable != "key")


@pytest.mark.parametrize("published", [1, 2])
@pytest.mark.parametrize("writes", range(7))
def test_an_interrupted_write_leaves_the_last_version(tmp_path, monkeypatch, published, writes):
    for number in range(1, published + 1):
        publish(tmp_path, number)
    allowed, write_file = list(range(writes)), roots.write_file

    def interrupted(*arguments):
        allowed.pop()
        write_file(*arguments)

    monkeypatch.setattr(roots, "write_file", interrupted)
    with pytest.raises(IndexError):
        publish(tmp_path, 3)
    ids, table = stored_table(tmp_path)
    assert (len(ids), table["value"].tolist()) == (published, [published] * published)


def test_a_lost_chunk_of_the_labelled_arrays_is_written_again(tmp_path):
    publish(tmp_path, 2)
    for chunk in [*tmp_path.glob("value/c.0"), *tmp_path.glob("value/c/0")]:
        chunk.unlink()
    assert stored_table(tmp_path)[1]["value"].tolist() == [0, 0]
    publish(tmp_path, 2)
    assert stored_table(tmp_path)[1]["value"].tolist() == [2, 2]


@pytest.mark.parametrize("names", [[], ["é", ""], ["caf\udce9.png", '"quoted"']])
def test_a_group_gives_back_its_columns(tmp_path, monkeypatch, names):
    numbers = np.arange(len(names))
    variables = {
        n: Variable("row", v) for n, v in [("b", numbers), ("name", names), ("a", -numbers)]
    }
    name = write_group(str(tmp_path), variables)
    monkeypatch.setattr(group, "_decoded", {})
    found = columns_of(read_group(f"{tmp_path}/{name}"))
    assert list(found) == ["b", "name", "a"]
    assert (found["name"], found["a"].tolist()) == (names, (-numbers).tolist())


def test_no_flipped_bit_or_lost_file_goes_unnoticed(tmp_path):
    variables = {"name": Variable("row", ["v"] * 3), "value": Variable("row", np.arange(3))}
    location = tmp_path / write_group(str(tmp_path), variables)
    files = [path for path in location.rglob("*") if path.is_file()]
    assert len(files) == 5
    for file in files:
        content = file.read_bytes()
        for at in range(len(content)):
            file.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
            with pytest.raises(DamagedStoreError):
                read_group(str(location))
        file.unlink()
        with pytest.raises(DamagedStoreError):
            read_group(str(location))
        assert write_group(str(tmp_path), variables) == location.name
        assert file.read_bytes() == content


@given(
    st.sets(st.integers(0, 999), min_size=1, max_size=300), st.integers(0, 999), st.integers(1, 64)
)
def test_a_new_sample_leaves_other_shards_as_they_were(numbers, new, most):
    def shards(chosen):
        ids = [f"frame{number}" for number in sorted(chosen)]
        spans = cut_shards(ids, most)
        assert [at for span in spans for at in span] == list(range(len(ids)))
        assert all(1 <= len(span) <= most for span in spans)
        return {tuple(ids[span.start : span.stop]) for span in spans}

    # Two change where the sample becomes the best place to cut a span that is too long.
    assert len(shards(numbers) - shards(numbers | {new})) <= 2


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    ioulab.evaluate([0, 1], [0, 1], classes=2, out=tmp_path)
    manifest = tmp_path / "truth" / "masks.zarr" / "zarr.json"
    content = json.loads(manifest.read_text())
    content["attributes"]["ioulab_format"] = 3
    manifest.write_text(json.dumps(content))
    with pytest.raises(ioulab.InputError, match="upgrade ioulab"):
        ioulab.evaluate([0, 1], [0, 1], classes=2, out=tmp_path)
    assert json.loads(manifest.read_text()) == content


def test_a_folder_written_in_format_1_opens_whole(tmp_path):
    """The archive is frozen. A later format must read it as it is, or migrate it."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    for name, mask in MASKS.items():
        assert np.array_equal(ioulab.read_mask(tmp_path / "truth/masks.zarr", name), mask)
    keys, table = stored_table(tmp_path / "models/prediction/counts.zarr")
    counts = {name: as_counter(table.rows(index)) for index, name in enumerate(keys)}
    assert counts == {name: naive_counts(MASKS[name], PREDICTIONS[name]) for name in MASKS}
    assert open_results(tmp_path).caveat is None


def test_a_table_computes_only_new_keys(tmp_path):
    asked, shards = [], []

    def update(keys):
        change = TableUpdate(str(tmp_path), shards[-1:], keys)
        asked.extend([change.stale] if change.stale else [])
        rows = [{"n": np.full(int(keys[id_]), int(keys[id_]))} for id_ in change.stale]
        shards.append(change.write(change.stale, SampleTable.of(rows) if rows else None))
        return read_table(str(tmp_path), shards[-1].name)[1]["n"].tolist()

    assert update({"a": "1", "b": "2"}) == [1, 2, 2]
    assert update({"renamed": "2", "a": "3", "empty": "0"}) == [2, 2, 3, 3, 3]
    assert update({"a": "3"}) == [3, 3, 3]
    assert asked == [["a", "b"], ["a", "empty"]]
