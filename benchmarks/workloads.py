"""Folders of PNG pairs for the whole-process benchmarks. Each is made once and kept."""

import contextlib
import functools
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.support import DATA, STREET_SIZE, camvid_pairs, street_scenes

CACHE = Path(tempfile.gettempdir()) / "ioulab-benchmarks"
LABELS = 12
DISTINCT_STREETS = 2000


def kept(make):
    """Turn a function that fills `truth` and `model` folders into one that returns them."""

    @functools.wraps(make)
    def folders(*arguments):
        root = CACHE / "-".join([make.__name__, *map(str, arguments)])
        sides = root / "truth", root / "model"
        if not (root / "complete").exists():
            for side in sides:
                side.mkdir(parents=True, exist_ok=True)
            make(sides, *arguments)
            (root / "complete").touch()
        return sides

    return folders


def save_pairs(sides, pairs):
    for index, pair in enumerate(pairs):
        for side, mask in zip(sides, pair, strict=True):
            Image.fromarray(mask).save(side / f"{index:05}.png")


@kept
def distinct_streets(sides):
    save_pairs(sides, street_scenes(DISTINCT_STREETS))


@kept
def streets(sides, count):
    """Past 2,000 the pairs repeat, as links, which every tool reads as files of their own."""
    for side, originals in zip(sides, distinct_streets(), strict=True):
        for index in range(count):
            link = side / f"{index:05}.png"
            if not link.exists():
                os.link(originals / f"{index % DISTINCT_STREETS:05}.png", link)


@kept
def camvid(sides, count):
    """Links, in turn, to 232 real pairs. Every one is decoded and counted as a file of its own."""
    for side, files in zip(sides, zip(*camvid_pairs(), strict=True), strict=True):
        for index in range(count):
            link = side / f"{index // 100:04}" / f"{index:06}.png"
            if not link.exists():
                link.parent.mkdir(exist_ok=True)
                link.symlink_to(files[index % len(files)])


@kept
def distinct_thumbnails(sides):
    def small(path):
        return np.array(Image.open(path).resize((48, 36), Image.Resampling.NEAREST))

    save_pairs(sides, (map(small, pair) for pair in camvid_pairs()))


@kept
def thumbnails(sides, count):
    """Links to CamVid's pairs at 48×36, in one folder a side, so that each is resampled alone."""
    for side, originals in zip(sides, distinct_thumbnails(), strict=True):
        files = sorted(map(str, originals.iterdir()))
        for index in range(count):
            with contextlib.suppress(FileExistsError):
                os.link(files[index % len(files)], f"{side}/{index:07}.png")


@kept
def noise(sides, count):
    random = np.random.default_rng(0)
    shape = (2, *reversed(STREET_SIZE))
    save_pairs(sides, (random.integers(0, LABELS, shape, np.uint8) for _ in range(count)))


@kept
def davis(sides):
    """The truth and STM's predictions, saved as grey 0/1 files so that every peer reads them."""
    root = DATA / "davis2016"
    frames = sorted(path.relative_to(root / "gt") for path in root.glob("gt/*/*.png"))
    pairs = (
        [
            (np.asarray(Image.open(root / side / frame)) > 0).view(np.uint8)
            for side in ("gt", "pred/stm")
        ]
        for frame in frames
    )
    save_pairs(sides, pairs)
