"""Small tools that tests of every area share."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import xarray
from PIL import Image

from ioulab.counting.tables import SampleTable, offsets_of
from tests.forked import run_forked

ROOT = Path(__file__).parent.parent


def require(condition, reason):
    """Skip where something outside the project is absent, except in CI, which must have it."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def write_masks(folder, masks):
    """Save {sample id: array} as PNG files, and return the folder."""
    for sample_id, mask in masks.items():
        path = Path(folder) / f"{sample_id}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        mask = np.atleast_2d(mask)
        Image.fromarray(mask.astype(np.uint8 if mask.max() < 256 else np.uint16)).save(path)
    return Path(folder)


def run_ioulab(*arguments, status=0, **options):
    """Run the real command, and check its exit status and that it shows no traceback.

    Any option but `cwd`, such as `env`, starts a new interpreter in place of a forked one.
    """
    arguments = list(map(str, arguments))
    is_read_on_import = any(name.startswith("FSSPEC_") for name in os.environ)
    if options.keys() <= {"cwd"} and not is_read_on_import:
        done = run_forked(arguments, **options)
    else:
        command = [sys.executable, "-m", "ioulab", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def evaluate_json(*arguments, **options):
    return json.loads(run_ioulab("evaluate", *arguments, "--json", **options).stdout)


def naive_counts(truth, prediction):
    """How often each (truth, prediction) pair of values occurs, pixel by pixel."""
    sides = (np.ravel(side).astype(np.int64).tolist() for side in (truth, prediction))
    return dict(Counter(zip(*sides, strict=True)))


def as_counter(rows):
    """One sample's rows of a pairs table, in the form of `naive_counts`."""
    truth, prediction, count = (
        np.array(rows[c]).tolist() for c in ("truth", "prediction", "count")
    )
    return dict(zip(zip(truth, prediction, strict=True), count, strict=True))


def random_masks(seed, count, classes=4):
    """Truths and predictions by id, blocky and of mixed sizes."""
    random = np.random.default_rng(seed)
    truths, predictions = {}, {}
    for index in range(count):
        blocks = random.integers(0, classes, random.integers(2, 6, 2))
        truth = blocks.repeat(3, axis=0).repeat(5, axis=1).astype(np.uint8)
        noise = random.integers(0, classes, truth.shape, np.uint8)
        sample_id = f"video{index % 3}/{index}"
        truths[sample_id] = truth
        predictions[sample_id] = np.where(random.random(truth.shape) < 0.2, noise, truth)
    return truths, predictions


def stored_table(store):
    """A store's sample ids and its table, as plain xarray reads them."""
    opened = xarray.open_zarr(store).load()
    columns = {name: own.values for name, own in opened.items() if own.dims == ("row",)}
    return opened.sample.values.tolist(), SampleTable(offsets_of(opened.rows.values), columns)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def flattened(value):
    """Every leaf of a JSON document, by its path."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {(key, *path): leaf for key, own in items for path, leaf in flattened(own).items()}
    return {(): value}
