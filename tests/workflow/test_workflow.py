"""Real Snakemake runs. Each job starts a Python, so what a test only builds on is refreshed."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
import zipfile

import psutil
import pytest
import yaml

import ioulab
from ioulab.dag import WORKFLOW
from ioulab.dag.arguments import SnakemakeArguments
from ioulab.errors import InputError
from ioulab.job.locks import exclusive
from ioulab.nightly.refresh import refresh_project
from tests.clusters.services import wait_until
from tests.nightly.projects import GATE, Project, outcomes, spoil
from tests.support import ROOT, random_masks, run_ioulab, write_masks

CONFIG = """\
output: my results
datasets:
  street scenes:
    truth: truth
    classes: 4
    splits: {three: {method: random, folds: 3, seed: 1}}
    models:
      "it's $(touch hacked)": net
  007:
    truth: net
    binary: true
    models: {reversed: truth}
"""


MODULE = """\
from ioulab.dag import SNAKEFILE

rule mine:
    default_target: True
    input: "run 1/scores/d/results.json", "run 1/scores/d/classes.csv"
    output: "mine.txt"
    shell: "cat {input:q} > {output}"

module ioulab:
    snakefile: SNAKEFILE
    config: config["ioulab"]
    prefix: "run 1"

use rule * from ioulab as ioulab_*

rule predict:
    output: directory("predicted")
    shell: "cp -r a {output}"

use rule ingest from ioulab as ioulab_ingest with:
    input:
        ioulab.plan.inputs("ingest"),
        lambda wildcards: ["predicted"] if wildcards.side == "models/a" else [],
"""


def states(folder):
    """Of every file and folder, so that even an empty new folder shows."""
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def snakemake(folder, *arguments):
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_a_project_reruns_exactly_what_changed(tmp_path):
    """Its folder's name is not UTF-8, and has what Snakemake would take for a wildcard."""
    folder = tmp_path / os.fsdecode(b"caf\xe9 {x}")
    truths, predictions = random_masks(0, 9)
    write_masks(folder / "truth", truths)
    write_masks(folder / "net", predictions)
    config, output = folder / "config.yaml", folder / "my results"
    config.write_text("output: my results\ndatasets:\n  007" + CONFIG.partition("  007")[2])
    refresh_project(config)
    config.write_text(CONFIG)

    def check_scores():
        (model,) = results_in(streets)["models"].values()
        expected = ioulab.evaluate(truths, predictions, classes=4).scores["prediction"]
        assert model["scores"] == expected
        assert model["folds"]["three"]["samples"] == [3, 3, 3]

    assert "index.html" in run_ioulab("run", config).stdout
    (streets,) = output.glob("street*")
    check_scores()
    assert list(results_in(output / "007")["models"]) == ["reversed"]
    assert not (output / "007" / "logs").exists()  # the refresh had left it current
    for records in ("logs", "benchmarks", "receipts"):
        stages = {path.stem for path in (streets / records).iterdir()}
        assert stages == {"ingest", "split", "count", "score", "report"}
    assert not list(tmp_path.rglob("hacked"))

    before = states(streets)
    assert "Nothing to be done" in run_ioulab("run", config).stderr
    assert states(streets) == before

    # An edit deep in a folder, which keeps the file's old date.
    config.write_text(CONFIG.partition("  007")[0])
    edited = folder / "net" / "video1" / "4.png"
    dates = edited.stat()
    predictions["video1/4"] = truths["video1/4"]
    write_masks(folder / "net", {"video1/4": truths["video1/4"]})
    os.utime(edited, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    everything = states(tmp_path)
    planned = run_ioulab("run", config, "--", "-np").stdout
    assert " stage count " in planned and " stage split " not in planned
    assert "report.html" not in planned.rpartition("dry-run")[2]
    assert states(tmp_path) == everything
    run_ioulab("run", config)
    check_scores()
    truth_log = streets / "logs" / "ingest" / "truth.log"
    assert truth_log.stat().st_mtime_ns == before[truth_log]

    # A failure names the file and leaves the last results alone.
    edited.write_bytes(b"not a picture")
    assert "video1/4.png" in run_ioulab("run", config, status=2).stderr[-1000:]
    check_scores()


def test_plain_snakemake_in_a_fresh_checkout(tmp_path):
    for name in ("workflow", "config"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    assert "in a good condition" in snakemake(tmp_path, "--lint")
    snakemake(tmp_path, "--report", "report.zip", "--report-after-run")
    models = results_in(tmp_path / "results" / "streets")["models"]
    winners = {
        max(models, key=lambda model: models[model]["scores"][convention])
        for convention in ("dataset", "micro", "per-image")
    }
    assert len(winners) == 3
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        held = {report.read(name) for name in report.namelist()}
    for name in ("streets/results.json", "streets/report.html", "index.html"):
        assert (tmp_path / "results" / name).read_bytes() in held


def test_as_a_module_of_another_workflow(tmp_path):
    project = Project(tmp_path)
    project.dataset["models"] = {"a": "predicted"}
    (tmp_path / "Snakefile").write_text(MODULE)
    settings = {"ioulab": project.settings | {"output": "scores"}, "mine": 1}
    (tmp_path / "theirs.yaml").write_text(yaml.safe_dump(settings))
    before = set(tmp_path.iterdir())
    assert "ioulab_score" in snakemake(tmp_path, "--configfile", "theirs.yaml", "--dry-run")
    assert set(tmp_path.iterdir()) <= before | {tmp_path / ".snakemake"}

    snakemake(tmp_path, "--configfile", "theirs.yaml")
    project.out = tmp_path / "run 1" / "scores" / "d"
    project.assert_right()
    taken = b"".join((project.out / name).read_bytes() for name in ("results.json", "classes.csv"))
    assert (tmp_path / "mine.txt").read_bytes() == taken


def test_a_refresh_through_snakemake_in_batches(tmp_path):
    """The model b is at fault, and what Snakemake has failed to do is not tried again here."""
    cluster = {"chunk_size": 5, "shards_per_job": 3}
    project = Project(tmp_path, gates=[GATE | {"models": "a"}], cluster=cluster)
    project.dataset["boundary"] = True
    project.refresh()
    project.write("a", spoil(project.truths, 0.4))
    project.dataset["models"]["b"] = "nowhere"
    project.save()
    arguments = [
        "--json",
        "--profile",
        "local",
        "--",
        "--omit-from",
        "d/receipts/ingest/models/b.json",
    ]
    done = run_ioulab("-v", "refresh", project.config, *arguments, status=2)
    refreshed = json.loads(done.stdout)["datasets"]["d"]
    assert (outcomes(refreshed), refreshed["decoded"]) == ({"a": "regressed"}, 12)
    assert list(refreshed["models"]["failed"]) == ["b"]
    project.assert_right("a")
    logs = project.out / "logs"
    assert len(list(logs.glob("*/models/a/[12]-of-2.log"))) == 4
    assert "a: 0 of 12 masks decoded" in (logs / "ingest/models/a.log").read_text()
    counting = [line for line in (logs / "count/models/a.log").open() if "to count" in line]
    # The label pairs, and the two measures that `boundary` asks for.
    assert len(counting) == 3 and all("a: 0 of" in line for line in counting)


def test_no_snakemake_or_job_outlives_the_lock(tmp_path):
    project = Project(tmp_path)
    project.dataset["splits"] = {"cv": {"folds": 2}}
    project.refresh()
    command = "echo $$ > started; exec sleep 600"
    project.dataset["models"]["cv"] = {"path": "cv/{fold}", "split": "cv", "command": command}
    project.save()
    with project.start("run") as run:
        try:
            wait_until((tmp_path / "started").exists, "the command to start")
            (workflow,) = psutil.Process(run.pid).children()
            descendants = [workflow, *workflow.children(recursive=True)]
            # It holds the lock too, for the day when ioulab is killed outright.
            assert any(file.path.endswith(".locks/run") for file in workflow.open_files())
            run.terminate()
            with exclusive(project.out.parent):
                assert not workflow.is_running()
            assert run.wait(60) == 128 + signal.SIGTERM
            alive = (process for process in descendants if process.is_running())
            assert {process.status() for process in alive} <= {psutil.STATUS_ZOMBIE}
        finally:
            subprocess.run(["kill", "-KILL", "--", f"-{run.pid}"], capture_output=True)
    project.assert_right("a")


@pytest.mark.parametrize("words", ["-np", "-pn", "--dry-run", "--dag", "--summary", "--lint"])
def test_arguments_that_run_no_job(words):
    assert SnakemakeArguments.parse([words]).is_read_only
    assert not SnakemakeArguments.parse(["-p", "-Ringest"]).is_read_only


def test_a_shipped_profile_is_found_however_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shipped = WORKFLOW / "profiles" / "slurm"
    assert SnakemakeArguments.parse(["--profile=slurm"]).words == [f"--profile={shipped}"]
    assert SnakemakeArguments.parse(["--profile", "slurm"]).words == ["--profile", str(shipped)]
    with pytest.raises(InputError, match="--prophile"):
        SnakemakeArguments.parse(["--prophile"])


def test_the_rules_environment_has_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        project["optional-dependencies"][name] for name in ("cluster", "s3", "geo", "medical")
    ]
    wanted = {name for names in (project["dependencies"], *extras) for name in names}
    environment = yaml.safe_load((WORKFLOW / "envs" / "ioulab.yaml").read_text())
    listed = environment["dependencies"][-1]["pip"]
    assert set(listed) == {name for name in wanted if not name.startswith("snakemake")}


@pytest.mark.parametrize(
    ("wrong", "right", "message"),
    [
        ("clases:", "classes:", "line 5: datasets.street scenes.clases: is not a known key"),
        ("sed:", "seed:", "line 6: datasets.street scenes.splits.three.sed: is not a known key"),
        ("outptu:", "output:", "line 1: outptu: is not a known key"),
    ],
)
def test_a_wrong_key_gets_its_place_and_the_nearest_right_one(tmp_path, wrong, right, message):
    (tmp_path / "config.yaml").write_text(CONFIG.replace(right, wrong))
    error = run_ioulab("run", tmp_path / "config.yaml", status=2).stderr
    assert message in error
    assert f"did you mean '{right[:-1]}'?" in error


def test_the_demo_leaves_a_users_config_alone(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG)
    assert "new folder" in run_ioulab("demo", tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]
