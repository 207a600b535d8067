"""A small dataset of patients, each with two scans, and ways to split it and read the result."""

import csv

import numpy as np
from typer.testing import CliRunner

from ioulab.cli.app import app
from tests.support import write_masks


def scans(patients):
    """Distinct masks of three classes. `patients` is a range of their numbers."""
    return {
        f"p{patient}_{scan}": np.random.default_rng([patient, scan]).integers(0, 3, (6, 6))
        for patient in patients
        for scan in (0, 1)
    }


def write_scans(folder, patients):
    return write_masks(folder, scans(patients))


def run_split(*arguments, status=0):
    done = CliRunner().invoke(app, ["split", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def read_lists(folder):
    return {path.stem: path.read_text().split() for path in folder.glob("*.txt")}


def read_folds_csv(path):
    with path.open(newline="") as stream:
        return {row["id"]: row["fold"] for row in csv.DictReader(stream)}
