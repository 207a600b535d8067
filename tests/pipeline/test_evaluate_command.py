import csv
import json
import os
import pty
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from ioulab.cli.options import dataset_settings
from tests.support import evaluate_json, run_ioulab, write_masks


@pytest.fixture
def folders(tmp_path):
    truth = write_masks(tmp_path / "truth", {"a": [0, 1, 1, 2], "b": [0, 0, 2, 255]})
    model = write_masks(tmp_path / "net", {"a": [0, 1, 2, 2], "b": [0, 0, 2, 1]})
    return truth, model


CLASSES = ("--classes", 3, "--ignore", 255)
POOLED = (1 + 1 / 2 + 2 / 3) / 3


def test_json_is_the_results_file_with_its_provenance(folders, tmp_path):
    out = tmp_path / "out"
    document = evaluate_json(*folders, f"perfect={folders[0]}", *CLASSES, "--out", out)
    assert document == json.loads((out / "results.json").read_text())
    assert document["format"] == 1
    assert document["models"]["net"]["scores"]["dataset"] == pytest.approx(POOLED)
    inputs = document["provenance"]["inputs"]
    assert inputs["truth"] == inputs["models"]["perfect"] != inputs["models"]["net"]
    assert document["provenance"]["config"]["ignore"] == [255]
    assert {"ioulab", "numpy", "python"} <= set(document["provenance"]["versions"])
    with (out / "scores.csv").open(newline="") as file:
        assert any(row[:3] == ["net", "convention", "dataset"] for row in csv.reader(file))
    assert "perfect" in (out / "report.html").read_text()


def test_without_out_there_is_a_table_and_nothing_left(folders, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch)}
    done = run_ioulab("evaluate", *folders, *CLASSES, cwd=scratch, env=environment)
    assert f"{POOLED:.4f}" in done.stdout
    assert list(scratch.iterdir()) == []


def test_a_terminal_shows_progress_and_json_stays_clean(folders):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "ioulab", "evaluate", *folders, *CLASSES, "--json"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        map(str, command), stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as process:
        assert json.load(process.stdout)["format"] == 1
    assert b"ingest truth" in os.read(screen, 2**16)
    os.close(screen)
    os.close(terminal)


def test_every_fault_of_every_model_is_listed_at_once(tmp_path):
    good = dict.fromkeys(["absent", "broken", "wide", "stray", "odd-truth", "twice"], (0, 1))
    truth = write_masks(tmp_path / "truth", {**good, "odd-truth": [0, 9]})
    first = write_masks(tmp_path / "first", {**good, "wide": [0, 1, 1], "stray": [0, 7]})
    (first / "absent.png").unlink()
    (first / "broken.png").write_bytes((first / "broken.png").read_bytes()[:50])
    second = write_masks(tmp_path / "second", {**good, "stray": [8, 1]})
    Image.new("L", (2, 1)).save(second / "twice.bmp")
    done = run_ioulab("evaluate", truth, first, second, "--classes", 2, "--json", status=2)
    assert done.stdout == ""
    for expected in (
        "absent.png: has no prediction",
        "first/broken.png",
        "wide.png: has size 1 × 3",
        "first/stray.png: holds undeclared label values: 7",
        "odd-truth.png: holds undeclared label values: 9",
        "twice.bmp",
        "second/stray.png: holds undeclared label values: 8",
    ):
        assert done.stderr.count(expected) == 1, (expected, done.stderr)


def test_models_with_one_stem_must_be_named(folders, tmp_path):
    other = shutil.copytree(folders[1], tmp_path / "run2" / "net")
    assert "NAME=PATH" in run_ioulab("evaluate", *folders, other, *CLASSES, status=2).stderr


def test_a_folder_may_have_an_equals_sign_and_a_name_anything(folders, tmp_path):
    checkpoint = shutil.copytree(folders[1], tmp_path / "epoch=3")
    out = tmp_path / "deep" / "out"
    document = evaluate_json(
        folders[0], checkpoint, f"../../up={checkpoint}", *CLASSES, "--out", out
    )
    assert list(document["models"]) == ["epoch=3", "../../up"]
    assert [path.name for path in out.parent.iterdir()] == ["out"]


def test_folds_and_any_setting_by_flag(folders, tmp_path):
    (tmp_path / "folds.csv").write_text("id,fold\na,0\nb,1\n")
    flags = ("--folds", tmp_path / "folds.csv", "--set", "uncertainty.resamples=0")
    model = evaluate_json(*folders, *CLASSES, *flags)["models"]["net"]
    assert model["folds"]["folds"]["values"]["dataset"] == pytest.approx([2 / 3, 1])
    assert model["intervals"] == {}


def test_label_maps_by_flag(tmp_path):
    truth = write_masks(tmp_path / "truth", {"a": np.array([0, 255])})
    model = write_masks(tmp_path / "net", {"a": [1, 0]})
    maps = ("--truth-map", "255:1", "--prediction-map", "{0: 1, 1: 0}")
    document = evaluate_json(truth, model, "--classes", 2, *maps)
    assert document["models"]["net"]["scores"]["dataset"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--missing", "drop"], "missing: should be 'error', 'empty', 'skip' or"),
        (["--group", "("], "not a regular expression"),
        (["--workers", "0"], "workers: should be greater than 0"),
        (["--set", "ignor=3"], "did you mean 'ignore'?"),
        (["--set", "nonsense"], "KEY=VALUE"),
        (["--set", "boundary=3", "--set", "boundary.trimap_width=1"], "already given as one"),
        (["--out", "/dev/null/out"], "/dev/null/out"),
    ],
)
def test_bad_usage_is_named(folders, arguments, message):
    assert message in run_ioulab("evaluate", *folders, *CLASSES, *arguments, status=2).stderr


@pytest.mark.parametrize("order", [1, -1])
def test_a_clusters_kind_and_its_options_can_be_set_in_either_order(order):
    assignments = ["cluster=slurm", "cluster.options.queue=compute"][::order]
    cluster = dataset_settings({"assignments": assignments})["cluster"]
    assert cluster == {"kind": "slurm", "options": {"queue": "compute"}}
