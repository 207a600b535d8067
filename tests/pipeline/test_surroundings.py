"""Forked processes, read-only installs, disks without flock or case, and very many classes."""

import errno
import fcntl
import json
import os
import shutil
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import ioulab
from ioulab.job import locks
from ioulab.job.folders import folder_names
from ioulab.nightly.refresh import refresh_project
from tests.nightly.projects import Project
from tests.support import ROOT, random_masks, run_ioulab, write_masks

FORKING = """
import multiprocessing, numpy, ioulab

def score(_):
    masks = numpy.eye(4, dtype=int)
    return ioulab.evaluate(masks, masks, classes=2, workers=2).scores["prediction"]["dataset"]

print(score(0))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map_async(score, [0]).get(120))
"""


def test_a_forked_child_evaluates_after_its_parent():
    assert (
        subprocess.check_output([sys.executable, "-c", FORKING], text=True).split() == ["1.0"] * 2
    )


def test_a_read_only_install_and_home(tmp_path):
    """Files stand where the caches' folders would be, since permissions do not stop root."""
    package = tmp_path / "site" / "ioulab"
    shutil.copytree(
        Path(ioulab.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(ROOT / "workflow", package / "workflow")
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    kept = {k: v for k, v in os.environ.items() if k not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    environment = kept | {"PYTHONPATH": str(package.parent), "HOME": str(tmp_path / "home")}
    project = Project(tmp_path / "project")
    run_ioulab("run", project.config, "--", "--dry-run", env=environment)
    # Without a cache, Numba refuses a kernel when its module is imported.
    script = (
        "import ioulab, ioulab.tasks.objects.task, ioulab.splits._walk, ioulab.geometry;"
        "print(ioulab.__file__, ioulab.Accumulator(2).update([[0, 1]], [[0, 1]]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.startswith(str(package))


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_a_live_holder_is_waited_for_and_a_dead_one_is_not(
    tmp_path, monkeypatch, capsys, code
):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    def wait_for_turn():
        with locks.exclusive(tmp_path):
            turns.append("second")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    lease, turns = tmp_path / ".locks/run.lease", []
    with locks.exclusive(tmp_path):
        claim = lease.read_bytes()
        (waiter := threading.Thread(target=wait_for_turn)).start()
        waiter.join(2)
        turns.append("first")
    waiter.join(60)
    assert turns == ["first", "second"]
    assert str(lease) in capsys.readouterr().err

    # The holder's process seems to live on, as it would on another machine, but renews nothing.
    lease.write_bytes(claim)
    (waiter := threading.Thread(target=wait_for_turn, daemon=True)).start()
    waiter.join(60)
    assert turns == ["first", "second", "second"]


def test_names_that_differ_only_in_case_get_folders_that_differ_otherwise(tmp_path):
    project = Project(tmp_path, ("a", "b"))
    project.dataset["models"] = {"UNet": "a", "unet": "b"}
    project.dataset["splits"] = {name: {"folds": 2, "method": "random"} for name in ("CV", "cv")}
    project.settings["datasets"] = {"Streets": project.dataset, "streets": dict(project.dataset)}
    project.save()
    refresh_project(project.config)
    paths = [str(path) for path in (tmp_path / "results").glob("[!.]*/**/*")]
    assert len({path.lower() for path in paths}) == len(paths)
    documents = [json.loads(path.read_text()) for path in tmp_path.glob("results/*/results.json")]
    assert sorted(document["name"] for document in documents) == ["Streets", "streets"]
    assert len({own["scores"]["dataset"] for own in documents[0]["models"].values()}) == 2
    assert len(list(tmp_path.glob("results/[!.]*/receipts/**/*.json"))) == 18


def test_folders_that_a_disk_already_tells_apart_stay(tmp_path):
    names = ["UNet", "unet", "FCN"]
    (tmp_path / "UNet").mkdir()
    assert [folder in names for folder in folder_names(names, str(tmp_path)).values()] == [0, 0, 1]
    (tmp_path / "unet").mkdir()
    assert list(folder_names(names, str(tmp_path)).values()) == names


def test_the_bootstrap_costs_the_classes_that_occur():
    truths, predictions = random_masks(0, 10)
    few = ioulab.evaluate(truths, predictions, classes=4).document["models"]["prediction"]
    tracemalloc.start()
    many = ioulab.evaluate(truths, predictions, classes=65536).document["models"]["prediction"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 300e6  # one array of resamples by classes would take 524 MB
    assert many["intervals"]["dataset"] == few["intervals"]["dataset"]
    absent_as_zero = np.array(few["intervals"]["dataset"]) * 4 / 65536
    assert many["intervals"]["sklearn-macro"] == pytest.approx(absent_as_zero)


@pytest.mark.parametrize("first", [True, False])
def test_verbose_logs_on_standard_error(tmp_path, first):
    truth = write_masks(tmp_path, {"a": [0, 1]})
    arguments = ["evaluate", truth, f"net={truth}", "--classes", 2, "--json"]
    done = run_ioulab(*(["-v", *arguments] if first else [*arguments, "--verbose"]))
    assert "net: 1 of 1 shards of pairs to count" in done.stderr
    assert json.loads(done.stdout)["models"]["net"]["scores"]["dataset"] == 1
