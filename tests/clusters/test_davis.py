"""The DAVIS 2016 evaluation gives the same results wherever it runs.

Set IOULAB_DAVIS_METHODS to evaluate more than one, as in osvos,onavos,pdb,siammask,stm.
"""

import json
import os

import pytest

from tests.clusters.services import wait_until
from tests.clusters.support import ON_LOOPBACK, findings
from tests.support import run_ioulab

METHODS = os.environ.get("IOULAB_DAVIS_METHODS", "osvos").split(",")
LEADERBOARD = {"osvos": 0.798, "onavos": 0.861, "pdb": 0.772, "siammask": 0.717, "stm": 0.887}


@pytest.fixture(scope="module")
def dataset(data):
    davis = data / "davis2016"
    models = {method: str(davis / "pred" / method) for method in METHODS}
    return {"truth": str(davis / "gt"), "models": models, "binary": True, "boundary": True}


def command(dataset, **settings):
    assignments = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    paths = [dataset["truth"], *dataset["models"].values()]
    return ["evaluate", *paths, "--binary", "--boundary", "--json", *assignments]


@pytest.fixture(scope="module")
def on_threads(dataset):
    return findings(run_ioulab(*command(dataset)).stdout)


def test_threads_give_the_published_scores(on_threads):
    scores = {name: round(own["scores"]["davis"], 3) for name, own in on_threads["models"].items()}
    assert scores == {method: LEADERBOARD[method] for method in METHODS}


def test_a_running_scheduler(dataset, on_threads, cluster):
    settings = {"address": cluster.scheduler_address, "chunk_size": 370}
    done = run_ioulab(*command(dataset, cluster=settings))
    assert findings(done.stdout) == on_threads


def test_slurm_through_dask_jobqueue(dataset, on_threads, slurm, tmp_path):
    earlier = len(slurm.jobs("all"))
    settings = {"kind": "slurm", "workers": 2, "timeout": 300, "options": ON_LOOPBACK}
    done = slurm.ioulab(*command(dataset, cluster=settings), cwd=tmp_path)
    assert findings(done.stdout) == on_threads
    assert len(slurm.jobs("all")) == earlier + 2
    assert all(line.startswith(("Warning: ", "Waiting ")) for line in done.stderr.splitlines())
    assert not list(tmp_path.iterdir())
    wait_until(lambda: not slurm.jobs(), "the workers' jobs to end")


def test_the_slurm_profile(dataset, on_threads, slurm, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"datasets": {"davis": dataset}}))
    earlier = len(slurm.jobs("completed"))
    slurm.ioulab("run", config, "--", "--profile", "slurm", cwd=tmp_path, timeout=900)
    assert findings((tmp_path / "results/davis/results.json").read_text()) == on_threads
    # Each side is ingested, and each model counted, in a job of its own.
    assert len(slurm.jobs("completed")) - earlier >= 1 + 2 * len(METHODS)


def test_stores_on_s3(dataset, on_threads, s3, tmp_path):
    done = run_ioulab(*command(dataset, stores=s3.url), "--out", tmp_path)
    assert findings(done.stdout) == on_threads
    assert s3.filesystem.exists(f"{s3.url}/models/{METHODS[0]}/boundary.zarr/zarr.json")
    assert [path.name for path in tmp_path.rglob("*.zarr")] == ["results.zarr"]
