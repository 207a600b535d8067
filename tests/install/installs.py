"""Each way of installing must run the whole workflow. They are slow: `make test-install`."""

import json
import os
import subprocess
import sys

from tests.support import ROOT, contents

UV = [sys.executable, "-m", "uv"]


def run(*command, **options):
    environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "never"}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=environment, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_demo(prefix, folder):
    folder.mkdir()
    python = prefix / "bin" / "python"
    assert str(prefix) in run(python, "-c", "import ioulab; print(ioulab.__file__)", cwd=folder)
    assert "report.html" in run(prefix / "bin" / "ioulab", "demo", cwd=folder)
    results = folder / "demo" / "results" / "streets"
    assert len(json.loads((results / "results.json").read_text())["models"]) == 3
    assert (results / "report.html").stat().st_size > 10_000
    assert (results / "logs" / "report.log").exists()


def install(requirement, prefix):
    """The content of every file of the installed package."""
    run(*UV, "venv", "--python", sys.executable, prefix)
    run(*UV, "pip", "install", "--python", prefix / "bin" / "python", requirement)
    assert "ioulab" in run(prefix / "bin" / "ioulab", "--version")
    (package,) = prefix.glob("lib/*/site-packages/ioulab")
    return {name: data for name, data in contents(package).items() if "__pycache__" not in name}


def test_a_wheel_runs_the_demo_and_a_git_url_installs_the_same_files(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "source")
    run(*UV, "build", "--python", sys.executable, "--out-dir", tmp_path, tmp_path / "source")
    prefix = tmp_path / "an environment"
    from_wheel = install(next(tmp_path.glob("*.whl")), prefix)
    assert install(f"git+{ROOT.as_uri()}", tmp_path / "from git") == from_wheel
    check_demo(prefix, tmp_path / "my work")


def test_conda_environment(tmp_path):
    prefix = tmp_path / "environment"
    run("micromamba", "create", "--yes", "--prefix", prefix, "--file", "environment.yml", cwd=ROOT)
    check_demo(prefix, tmp_path / "work")
