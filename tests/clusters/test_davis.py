"""The DAVIS 2016 evaluation gives the same results wherever it runs.

Set IOULAB_DAVIS_METHODS to evaluate more than one, as in osvos,onavos,pdb,siammask,stm.
"""

import json
import os

import pytest

from ioulab.nightly.refresh import refresh_project
from tests.clusters.services import wait_until
from tests.clusters.support import ON_LOOPBACK, PROMPTLY, findings
from tests.nightly.projects import hooked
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


# The first attempt at the scores fails. Each notes whether the earlier results are still there.
_FAILS_ONCE = """
import os, sys
if sys.orig_argv[3:5] == ["stage", "score"]:
    is_first = not os.path.exists({notes!r})
    with open({notes!r}, "a") as notes:
        print(os.path.exists("davis/results.json"), file=notes)
    if is_first:
        os._exit(1)
"""


def test_the_slurm_profile_spreads_a_model_over_jobs(dataset, on_threads, slurm, tmp_path):
    """A refresh has ingested the files, so the queue is left with counting and scoring."""
    config, out, notes = tmp_path / "config.yaml", tmp_path / "results/davis", tmp_path / "notes"
    settings = {"cluster": {"chunk_size": 125}, "refresh": {"settle": 0}}
    plain = dataset | {"boundary": False}
    config.write_text(json.dumps({"datasets": {"davis": plain}, **settings}))
    refresh_project(config)
    config.write_text(json.dumps({"datasets": {"davis": dataset}, **settings}))
    earlier = len(slurm.jobs("completed"))
    hook = hooked(tmp_path / "hook", _FAILS_ONCE.format(notes=str(notes)))
    on_slurm = ("--profile=slurm", *PROMPTLY, "--until", "score")
    slurm.ioulab("run", config, "--", *on_slurm, cwd=tmp_path, env=hook, timeout=900)
    assert findings((out / "results.json").read_text()) == on_threads
    assert len(list(out.glob("logs/count/models/*/?-of-2.log"))) == 2 * len(METHODS)
    assert len(slurm.jobs("completed")) - earlier == 3 * len(METHODS) + 1
    assert notes.read_text().split() == ["True", "True"]


def test_stores_on_s3(dataset, on_threads, s3, tmp_path):
    done = run_ioulab(*command(dataset, stores=s3.url), "--out", tmp_path)
    assert findings(done.stdout) == on_threads
    assert s3.filesystem.exists(f"{s3.url}/models/{METHODS[0]}/boundary.zarr/zarr.json")
    assert [path.name for path in tmp_path.rglob("*.zarr")] == ["results.zarr"]
