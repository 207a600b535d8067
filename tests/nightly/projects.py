"""A small project on disk, and its scores worked out without ioulab."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from ioulab.nightly.refresh import refresh_project
from ioulab.nightly.summary import alert_sentences, summary_document
from tests.support import write_masks

CLASSES = 3
GATE = {"convention": "dataset", "tolerance": 0.01}


def make_truths(count, seed=0, first=0):
    random = np.random.default_rng(seed)
    return {
        f"s{index}": random.integers(0, CLASSES, (4, 4)).repeat(3, 0).repeat(3, 1)
        for index in range(first, first + count)
    }


def spoil(masks, share, seed=0):
    """The masks with about that share of their pixels given another class."""
    random = np.random.default_rng(seed)
    return {
        sample_id: (mask + (random.random(mask.shape) < share)) % CLASSES
        for sample_id, mask in masks.items()
    }


def mean_iou(truths, predictions):
    truth, prediction = (
        np.concatenate([side[sample_id].ravel() for sample_id in truths])
        for side in (truths, predictions)
    )
    present = np.union1d(truth, prediction)
    return np.mean(
        [
            np.sum((truth == c) & (prediction == c)) / np.sum((truth == c) | (prediction == c))
            for c in present
        ]
    )


class Project:
    """One dataset, `d`, whose truth and models are folders named after them."""

    def __init__(self, folder, models=("a",), count=12, **settings):
        self.folder, self.config = Path(folder), Path(folder) / "config.yaml"
        self.out = self.folder / "results" / "d"
        self.truths = make_truths(count)
        self.write("truth", self.truths)
        for seed, model in enumerate(models):
            self.write(model, spoil(self.truths, 0.1, seed))
        self.dataset = {"truth": "truth", "classes": CLASSES, "models": {m: m for m in models}}
        self.settings = {
            "datasets": {"d": self.dataset},
            "refresh": {"settle": 0},
            "uncertainty": {"resamples": 200},
            **settings,
        }
        self.save()

    def save(self):
        self.config.write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def write(self, side, masks):
        write_masks(self.folder / side, masks)

    def read(self, side):
        files = sorted((self.folder / side).glob("*.png"))
        return {file.stem: np.asarray(Image.open(file)) for file in files}

    def refresh(self, status=0, accept=()):
        """Refresh in this process, and return what `--json` would give for the dataset.

        `alerts` then has what went to standard error. A `status` of None allows any.
        """
        self.save()
        refreshed = refresh_project(self.config, accept)
        document = summary_document(refreshed)
        self.status = document["status"]
        self.alerts = "\n".join(line for one in refreshed for line in alert_sentences(one))
        assert status in (None, self.status), self.summary
        return json.loads(json.dumps(document["datasets"]["d"]))

    def start(self, command="refresh", *arguments, **options):
        """The real command, in a process group of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "ioulab", command, self.config, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )

    @property
    def results(self):
        return json.loads((self.out / "results.json").read_bytes())

    @property
    def score(self):
        return self.results["models"]["a"]["scores"]["dataset"]

    @property
    def summary(self):
        return (self.folder / "results" / "summary.md").read_text()

    @property
    def history(self):
        return {path.name: path.read_bytes() for path in sorted(self.out.glob("history/*.json"))}

    def assert_right(self, *models):
        """The published scores are those of the files as they are now, each counted once."""
        truths = self.read("truth")
        pixels = np.bincount(
            np.concatenate([m.ravel() for m in truths.values()]), minlength=CLASSES
        )
        for model in models or self.dataset["models"]:
            own = self.results["models"][model]
            assert own["samples"] == len(truths)
            assert own["details"]["truth_pixels"] == pixels.tolist()
            expected = mean_iou(truths, self.read(model))
            assert own["scores"]["dataset"] == pytest.approx(expected, abs=1e-12)


def outcomes(refreshed):
    return {verdict["model"]: verdict["outcome"] for verdict in refreshed["gates"]}


def hooked(folder, source):
    """Environment variables with which every Python process first runs `source`."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(source)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))}
