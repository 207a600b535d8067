"""Addresses other than s3://, and what a remote archive costs."""

import functools
import http.server
import shutil
import threading
import uuid
import zipfile

import fsspec
import numpy as np
import pytest
import s3fs

import ioulab
from tests.clusters.support import Masks
from tests.support import write_masks


@pytest.fixture
def served(masks, tmp_path):
    """A copy of the masks and a zip of the model's, on a plain web server on loopback."""
    for side in (masks.truth, masks.model):
        shutil.copytree(side, tmp_path / side.name)
    shutil.make_archive(tmp_path / "model", "zip", masks.model)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_inputs_and_stores_in_memory(masks):
    root, memory = f"memory://{uuid.uuid4().hex}", fsspec.filesystem("memory")
    for side in (masks.truth, masks.model):
        memory.put(str(side), f"{root}/{side.name}", recursive=True)
    remote = Masks(f"{root}/truth", f"{root}/model", masks.score)
    assert remote.evaluate(stores=f"{root}/stores") == masks.score
    assert ioulab.open_masks(f"{root}/stores/truth/masks.zarr").shape == (40, 12, 16)
    memory.put(f"{masks.truth}/", f"{root}/model", recursive=True)
    assert remote.evaluate(stores=f"{root}/stores") == 1


def test_file_addresses_and_chains(masks, tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "zip", masks.model.parent)
    truth, model = f"file://{masks.truth}", f"zip://model::file://{archive}"
    results = ioulab.evaluate(
        truth, {"model": model}, classes=3, stores=f"file://{tmp_path}/stores"
    )
    assert results.scores["model"]["dataset"] == masks.score
    assert (tmp_path / "stores/truth/masks.zarr/zarr.json").exists()


@pytest.mark.parametrize("model", ["model", "model.zip"])
def test_a_web_server(masks, served, model):
    assert Masks(f"{served}/truth", f"{served}/{model}", None).evaluate() == masks.score


def test_a_change_is_noticed_where_the_server_gives_no_version(served, tmp_path):
    def score():
        results = ioulab.evaluate(
            f"{served}/a.npy", f"{served}/b.npy", classes=2, out=tmp_path / "o"
        )
        return results.scores["b"]["dataset"]

    for name in "ab":
        np.save(tmp_path / name, np.eye(2, dtype=int))
    assert score() == 1
    np.save(tmp_path / "b", 1 - np.eye(2, dtype=int))
    assert score() == 0


def test_an_unknown_scheme_and_a_missing_driver_are_named(masks):
    for scheme, message in [("nosuch", "not a kind of address"), ("gs", "gcsfs")]:
        with pytest.raises(ioulab.InputError, match=message):
            ioulab.evaluate(f"{scheme}://bucket/truth", masks.model, classes=3)


@pytest.mark.parametrize(("is_shuffled", "most_requests"), [(True, 320), (False, 60)])
def test_a_zip_in_a_bucket_is_fetched_about_once(
    s3, tmp_path, monkeypatch, is_shuffled, most_requests
):
    random = np.random.default_rng(0)
    truth = write_masks(
        tmp_path / "truth", dict(enumerate(random.integers(0, 200, (300, 100, 100))))
    )
    archive = tmp_path / "upload" / "model.zip"
    archive.parent.mkdir()
    with zipfile.ZipFile(archive, "w") as packed:
        for number in random.permutation(300) if is_shuffled else range(300):
            packed.write(truth / f"{number}.png", f"{number}.png")
    address, sizes, call = s3.upload(archive.parent, "zips"), [], s3fs.S3FileSystem._call_s3

    async def metered(self, method, *arguments, **options):
        response = await call(self, method, *arguments, **options)
        sizes.extend([response["ContentLength"]] if method == "get_object" else [])
        return response

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", metered)
    settings = {"classes": 200, "workers": 1, "uncertainty": {"resamples": 0}}
    assert (
        ioulab.evaluate(truth, f"{address}/model.zip", **settings).scores["model"]["dataset"] == 1
    )
    assert 1 <= sum(sizes) / archive.stat().st_size < 1.3
    assert len(sizes) < most_requests
