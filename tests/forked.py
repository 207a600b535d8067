"""Runs the `ioulab` command in a process of its own, forked from one that has done the imports.

Imports are most of a small run's time, and the suite makes hundreds of runs.
"""

import multiprocessing.forkserver
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    ["tests.forked", "ioulab.cli.app", "ioulab.api.evaluate", "ioulab.nightly.refresh", "xarray"]
)


def start_server():
    """Call this before any test changes the environment, which some imports read."""
    multiprocessing.forkserver.ensure_running()


def run_forked(arguments, cwd=None):
    """As `subprocess.run` with captured text, in this process's present environment."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        call = (arguments, cwd or Path.cwd(), dict(os.environ), outputs)
        process = _CONTEXT.Process(target=_main, args=call)
        process.start()
        process.join()
        texts = (path.read_text() for path in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *texts)


def _main(arguments, cwd, environment, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["ioulab", *arguments]
    runpy.run_module("ioulab", run_name="__main__")
