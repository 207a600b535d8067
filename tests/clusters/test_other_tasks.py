"""Objects, splits and cross-validation also give the same results wherever they run."""

import json

import pytest

from ioulab.execution.runner import Runner
from ioulab.job.job import Job
from ioulab.nightly.refresh import refresh_project
from ioulab.nightly.updates import Updater
from ioulab.pipeline.project import load_project
from ioulab.pipeline.stages.dataset import SplitStage
from tests.clusters.support import ON_LOOPBACK, PROMPTLY, findings
from tests.splits.test_cross_validation import PREDICT, evaluated, write_project
from tests.support import run_ioulab


@pytest.fixture(scope="module")
def command(data):
    stem = data / "coco_val2014_100" / "instances_val2014"
    truth, masks = f"{stem}_100.json", f"{stem}_fakesegm100_results.json"
    return ["evaluate", truth, masks, "--task=instances", "--set=splits={cv: 3}", "--json"]


@pytest.fixture(scope="module")
def on_threads(command):
    document = findings(run_ioulab(*command).stdout)
    (model,) = document["models"].values()
    assert round(model["scores"]["coco-ap"], 3) == 0.320
    assert len(model["folds"]["cv"]["names"]) == 3
    return document


def test_instances_on_slurm(command, on_threads, slurm, tmp_path):
    cluster = {"kind": "slurm", "workers": 1, "timeout": 300, "options": ON_LOOPBACK}
    done = slurm.ioulab(*command, f"--set=cluster={json.dumps(cluster)}", cwd=tmp_path)
    assert findings(done.stdout) == on_threads


def test_instances_and_splits_stored_on_s3(command, on_threads, s3, tmp_path):
    for _ in ("written", "read back"):
        done = run_ioulab(*command, f"--set=stores={s3.url}", "--out", tmp_path)
        assert findings(done.stdout) == on_threads
    assert s3.filesystem.exists(f"{s3.url}/splits/cv/state.json")
    assert [path.name for path in tmp_path.rglob("*.zarr")] == ["results.zarr"]


def test_the_slurm_profile_predicts_each_fold_in_a_job(slurm, tmp_path):
    command = f"{PREDICT}; echo $SLURM_JOB_ID >> jobs.txt"
    models = {"net": {"path": "predicted/{fold}", "split": "own", "command": command}}
    config = write_project(tmp_path / "project", models)
    (tmp_path / "slurm").mkdir()  # not a profile
    # Each step through the queue starts Snakemake twice more, so only the folds take it.
    Updater().update(SplitStage(Job.in_project(load_project(config), "scans", Runner()), "own"))
    on_slurm = ("--profile", "slurm", *PROMPTLY, "--until", "predict_fold")
    slurm.ioulab("run", config, "--", *on_slurm, cwd=tmp_path, timeout=900)
    refresh_project(config)
    found = json.loads((config.parent / "out/scans/results.json").read_text())
    assert found["models"] == evaluated(write_project(tmp_path / "here", models))["models"]
    jobs = (config.parent / "jobs.txt").read_text().splitlines()
    assert len(jobs) == len(set(jobs) - {""}) == 2
