"""Starts Snakemake on the workflow that ships with the package."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ioulab.dag.plan import write_resolved
from ioulab.errors import InputError, Problem
from ioulab.execution.runner import available_cores
from ioulab.job.job import dataset_folders
from ioulab.job.locks import exclusive
from ioulab.pipeline.outputs import RESULTS_FILE
from ioulab.pipeline.project import load_project
from ioulab.pipeline.run import MARKERS

_DRY_RUN_FLAGS = {"-n", "--dry-run", "--dryrun", "--dag", "--rulegraph", "--lint", "--summary"}


def workflow_folder() -> Path:
    """A wheel carries the workflow inside the package; a checkout has it at the top."""
    package = Path(__file__).parents[1]
    return (
        package / "workflow" if (package / "workflow").is_dir() else package.parents[1] / "workflow"
    )


def checkout_config(snakefile_folder: object) -> Path:
    """The config of a plain `snakemake`. While it names the demo's data, that is generated."""
    config = Path(str(snakefile_folder)).parent / "config" / "config.yaml"
    demo_data = config.parents[1] / "demo" / "data"
    truths = [dataset.truth.path for dataset in load_project(config).datasets.values()]
    if str(demo_data / "truth") in truths and not demo_data.exists():
        from ioulab.onboarding.demo import write_demo_data

        write_demo_data(demo_data)
    return config


def run_workflow(config_file: Path, arguments: Sequence[str]) -> dict[Path, Any]:
    """Bring the results up to date, and return each dataset's folder with its results."""
    config = load_project(config_file)
    output = Path(config.output)
    arguments = list(_with_shipped_profiles(arguments))
    sets_cores = any(a.startswith(("--cores", "-c", "--profile")) for a in arguments)
    started = time.time()
    # Snakemake's own lock would outlive a killed run; ours does not.
    with exclusive(output):
        command = [
            *(sys.executable, "-m", "snakemake", "--snakefile", workflow_folder() / "Snakefile"),
            *("--configfile", write_resolved(config)),
            *(() if sets_cores else ("--cores", available_cores())),
            *("--nolock", "--rerun-incomplete", "--keep-going", *arguments),
        ]
        status = subprocess.run(
            list(map(str, command)), check=False, env=_environment(output)
        ).returncode
        if status:
            raise InputError(*_failures(output, started, config_file))
        folders = [output / folder for folder in dataset_folders(config).values()]
        return {
            folder: json.loads((folder / RESULTS_FILE).read_bytes())
            for folder in folders
            if (folder / MARKERS / "report").exists() and not _DRY_RUN_FLAGS & set(arguments)
        }


def _environment(output: Path) -> dict[str, str]:
    """Snakemake needs a folder for its cache, and in a container the home may be read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    try:
        (cache / "snakemake").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache / "snakemake").close()
    except OSError:
        return os.environ | {"XDG_CACHE_HOME": str(output / ".workflow" / "cache")}
    return dict(os.environ)


def _with_shipped_profiles(arguments: Sequence[str]) -> Iterator[str]:
    """Let `--profile slurm` name a profile that ships with ioulab, unless the user has their own.

    A folder of that name may well hold only job scripts.
    """
    for before, argument in zip(["", *arguments], arguments, strict=False):
        shipped = workflow_folder() / "profiles" / argument
        is_shipped = before == "--profile" and shipped.is_dir()
        is_wanted = is_shipped and not any(Path(argument).glob("config*.yaml"))
        yield str(shipped) if is_wanted else argument


def _failures(output: Path, since: float, config_file: Path) -> list[Problem]:
    """Snakemake's own output buries the rules' errors, so they are said again at the end."""
    logs = [log for log in output.glob("*/logs/**/*.log") if log.stat().st_mtime >= since - 1]
    problems = [
        Problem(str(log), f"failed\n{text[text.index('Error: ') :].strip()}", "see above.")
        for log in sorted(logs)
        if "Error: " in (text := log.read_text(errors="replace"))
    ]
    return problems or [Problem(str(config_file), "Snakemake failed", "see its messages above.")]
