"""Inputs and stores on S3, against a server on loopback."""

import json
import os
import socket
import sys

import numpy as np
import pytest
import s3fs
import tifffile
import xarray
import zarr
from moto import settings as moto_settings

import ioulab
from ioulab.errors import InputError
from ioulab.store import folder
from tests.clusters.support import Masks, local_cluster
from tests.support import evaluate_json, run_ioulab

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@pytest.fixture
def uploaded(masks, s3):
    return Masks(s3.upload(masks.truth, "truth"), s3.upload(masks.model, "model"), masks.score)


@pytest.fixture(params=["inputs", "stores"])
def refusal(request, masks, s3):
    """A function that evaluates with one of those in a bucket, and returns the error's text."""

    def attempt(bucket=s3.url):
        s3fs.S3FileSystem.clear_instance_cache()
        truth, stores = (
            (f"{bucket}/a", None) if request.param == "inputs" else (masks.truth, bucket)
        )
        with pytest.raises(InputError) as raised:
            ioulab.evaluate(truth, masks.model, classes=3, stores=stores)
        assert len(raised.value.problems) == 1
        assert not any(secret in str(raised.value) for secret in s3.secrets)
        return str(raised.value)

    return attempt


def test_a_bucket_behaves_as_a_folder_does(s3, tmp_path):
    for root in (s3.url, str(tmp_path)):
        assert folder.read_file(f"{root}/a/b") is None
        assert folder.list_names(f"{root}/a") == []
        assert not folder.exists(f"{root}/a")
        for name in ("a/b", "a/c/d", "a/e", "ab"):
            folder.write_file(f"{root}/{name}", name)
        assert folder.read_file(f"{root}/a/b") == b"a/b"
        assert folder.exists(f"{root}/a") and folder.exists(f"{root}/a/b")
        for _ in range(2):
            folder.remove_file(f"{root}/a/e")
        assert folder.list_names(f"{root}/a") == ["b", "c"]
        assert folder.list_names(root) == ["a", "ab"]


def test_a_second_run_reuses_the_stores_and_notices_changes(uploaded, s3):
    stores = f"{s3.url}/stores"

    def parts():
        found = s3.filesystem.find(stores, detail=True)
        return {key: info["LastModified"] for key, info in found.items() if "/run_uint8/" in key}

    assert uploaded.evaluate(stores=stores) == uploaded.score
    first = parts()
    assert uploaded.evaluate(stores=stores) == uploaded.score
    assert parts() == first
    assert xarray.open_zarr(f"{stores}/models/model/counts.zarr")["count"].sum() == 40 * 12 * 16

    s3.filesystem.copy(f"{uploaded.truth}/7.png", f"{uploaded.model}/7.png")
    assert uploaded.evaluate(stores=stores) == uploaded.evaluate() != uploaded.score
    assert len(parts()) == len(first) + 2  # one part: its metadata and its chunk


def test_windowed_formats_are_read_from_a_bucket(s3, tmp_path, monkeypatch):
    monkeypatch.setattr("ioulab.counting.tiles.TILE_PIXELS", 32 * 96)
    truth, model = np.random.default_rng(0).integers(0, 3, (2, 100, 96), np.uint8)
    tifffile.imwrite(tmp_path / "truth.tif", truth, tile=(32, 32), compression="zlib")
    zarr.create_array(tmp_path / "model.zarr", data=model, chunks=(40, 40))
    root = s3.upload(tmp_path, "rasters")
    remote = ioulab.evaluate(f"{root}/truth.tif", f"{root}/model.zarr", classes=3)
    assert remote.scores == ioulab.evaluate(truth, {"model": model}, classes=3).scores


def test_credentials_reach_no_output_of_a_workflow_on_worker_processes(uploaded, s3, tmp_path):
    dataset = {"truth": uploaded.truth, "models": {"model": uploaded.model}, "classes": 3}
    config = tmp_path / "config.yaml"
    with local_cluster(n_workers=1) as cluster:
        settings = {"stores": f"{s3.url}/stores", "cluster": cluster.scheduler_address}
        config.write_text(json.dumps({"datasets": {"toy": dataset}, **settings}))
        done = run_ioulab("run", config, "--", "--profile", "local")
        assert cluster.scheduler.n_tasks > 0
    results = json.loads((tmp_path / "results/toy/results.json").read_text())
    assert results["models"]["model"]["scores"]["dataset"] == uploaded.score

    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {"config.json", "model.log", "report.html"} <= {path.name for path in files}
    outputs = [
        (done.stdout + done.stderr).encode(),
        *(path.read_bytes() for path in files),
        *s3.filesystem.cat(f"{s3.url}/stores", recursive=True, on_error="omit").values(),
    ]
    assert not [secret for secret in s3.secrets for text in outputs if secret.encode() in text]


def test_workers_without_credentials(uploaded, s3):
    blank = dict.fromkeys(_KEYS, "")
    with local_cluster(n_workers=1, env=blank) as cluster, pytest.raises(InputError) as raised:
        uploaded.evaluate(scheduler=cluster.scheduler_address)
    (problem,) = raised.value.problems
    assert problem.subject == f"{s3.url}, on a worker"
    assert "no usable credentials" in problem.cause


def test_a_public_bucket_needs_no_credentials(masks, s3, monkeypatch):
    s3.filesystem.put(masks.truth / "0.png", f"{s3.url}/0.png", ACL="public-read")
    for name in _KEYS:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FSSPEC_S3_ANON", "true")
    same = evaluate_json(f"{s3.url}/0.png", f"copy={masks.truth / '0.png'}", "--classes", 3)
    assert same["models"]["copy"]["scores"]["dataset"] == 1


def test_a_missing_bucket(refusal):
    assert refusal("s3://absent").startswith("s3://absent: there is no such bucket")


def test_missing_credentials(refusal, monkeypatch):
    for name in _KEYS:
        monkeypatch.delenv(name)
    assert "no usable credentials" in refusal()


def test_wrong_credentials(refusal, monkeypatch):
    monkeypatch.setattr(moto_settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)
    assert "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" in refusal()


def test_a_token_pasted_with_its_line_end_is_not_quoted(refusal, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", os.environ["AWS_SESSION_TOKEN"] + "\n")
    assert refusal().startswith("s3://bucket-")


def test_a_server_that_is_down(refusal, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert "AWS_ENDPOINT_URL" in refusal()


def test_the_missing_extra(refusal, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "s3fs", None)
        assert "needs the 's3' extra" in refusal()


def test_a_key_in_an_address_is_refused_without_being_repeated(masks, s3):
    address = s3.url.replace("//", f"//{s3.secrets[0]}:{s3.secrets[1]}@")
    for arguments in ([f"{address}/truth"], [masks.truth, "--set", f"stores={address}"]):
        done = run_ioulab("evaluate", *arguments, masks.model, "--classes", 3, status=2)
        assert "environment" in done.stderr
        assert not any(secret in done.stdout + done.stderr for secret in s3.secrets)
