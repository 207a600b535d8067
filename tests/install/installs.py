"""Each way of installing must run the whole workflow. They are slow: `make test-install`."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, contents, write_masks

UV = [sys.executable, "-m", "uv"]


def run(*command, **options):
    environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "never"}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def check_is_installed_in(prefix, folder):
    python = prefix / "bin" / "python"
    assert str(prefix) in run(python, "-c", "import ioulab; print(ioulab.__file__)", cwd=folder)


def check_demo(prefix, folder):
    folder.mkdir()
    check_is_installed_in(prefix, folder)
    assert "report.html" in run(prefix / "bin" / "ioulab", "demo", cwd=folder)
    results = folder / "demo" / "results" / "streets"
    assert len(json.loads((results / "results.json").read_text())["models"]) == 3
    assert (results / "report.html").stat().st_size > 10_000
    assert (results / "logs" / "report.log").exists()


def install(prefix, *arguments):
    """The content of every file of the installed package."""
    run(*UV, "venv", "--python", sys.executable, prefix)
    run(*UV, "pip", "install", "--python", prefix / "bin" / "python", *arguments)
    (package,) = prefix.glob("lib/*/site-packages/ioulab")
    return {name: data for name, data in contents(package).items() if "__pycache__" not in name}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run("git", "clone", "--quiet", ROOT, folder / "source")
    run(*UV, "build", "--python", sys.executable, "--out-dir", folder, folder / "source")
    return next(folder.glob("*.whl"))


def test_a_git_url_installs_the_same_files_as_a_wheel(wheel, tmp_path):
    from_git = install(tmp_path / "from git", f"git+{ROOT.as_uri()}")
    assert "ioulab" in run(tmp_path / "from git" / "bin" / "ioulab", "--version")
    assert from_git == install(tmp_path / "from wheel", "--no-deps", wheel)


def test_a_wheel_runs_with_the_lowest_versions_that_it_allows(wheel, tmp_path):
    prefix, work = tmp_path / "an environment", tmp_path / "my work"
    # As a file of requirements, the project's dependencies are direct ones, and so the lowest.
    project = ["--requirements", ROOT / "pyproject.toml", "--extra", "all"]
    install(prefix, "--resolution", "lowest-direct", *project, wheel)
    (snakemake,) = prefix.glob("lib/*/site-packages/snakemake-*.dist-info")
    bound = re.search(r'"snakemake>=([\d.]+)', (ROOT / "pyproject.toml").read_text())[1]
    assert snakemake.name.startswith(f"snakemake-{bound}")
    ioulab = prefix / "bin" / "ioulab"
    assert "--classes" in run(ioulab, "evaluate", "--help")
    check_demo(prefix, work)
    on_slurm = ["--profile", "slurm", "--dry-run", "--forceall"]
    assert "leaderboard" in run(ioulab, "run", "demo/config.yaml", "--", *on_slurm, cwd=work)


def test_conda_environment(tmp_path):
    prefix = tmp_path / "environment"
    run("micromamba", "create", "--yes", "--prefix", prefix, "--file", "environment.yml", cwd=ROOT)
    # One small dataset, since the demo would spend a minute on compiling every kernel again.
    work = tmp_path / "work"
    write_masks(work / "truth", {"a": [0, 0, 1, 1]})
    write_masks(work / "net", {"a": [0, 1, 1, 1]})
    (work / "config.yaml").write_text("datasets: {d: {truth: truth, models: {net: net}}}")
    check_is_installed_in(prefix, work)
    run(prefix / "bin" / "ioulab", "run", "config.yaml", cwd=work)
    results = json.loads((work / "results" / "d" / "results.json").read_text())
    assert results["models"]["net"]["scores"]["micro"] == 3 / 5
