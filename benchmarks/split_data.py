"""Class counts, real and generated, for the benchmarks of splits."""

import json
import tarfile
from functools import cache

import numpy as np
from PIL import Image

from benchmarks.support import DATA
from ioulab.readers.class_counts import read_class_counts


def voc():
    return read_class_counts(str(DATA / "voc2012_class_counts/counts.csv")).counts


def camvid_truths():
    return {path.name: path for path in sorted((DATA / "camvid").glob("*annot/*.png"))}


def camvid():
    masks = (np.array(Image.open(path)) for path in camvid_truths().values())
    return np.array([np.bincount(mask.ravel(), minlength=12)[:11] for mask in masks])


def camvid_confusions():
    """For each real prediction, true classes by predicted values; the last value is void."""
    truths, matrices = camvid_truths(), []
    for path in sorted((DATA / "camvid_unet_predictions/derived_11class/pred").glob("*.png")):
        pairs = 12 * np.array(Image.open(truths[path.name]), int) + np.array(Image.open(path))
        matrices.append(np.bincount(pairs.ravel(), minlength=144).reshape(12, 12)[:11])
    return np.array(matrices)


def davis_truths():
    return sorted((DATA / "davis2016/gt").glob("*/*.png"))


def davis_videos():
    return [truth.parent.name for truth in davis_truths()]


@cache
def davis_confusions():
    matrices = []
    for truth in davis_truths():
        guess = DATA / "davis2016/pred/osvos" / truth.parent.name / truth.name
        true, predicted = (np.array(Image.open(path)) > 0 for path in (truth, guess))
        matrices.append(np.bincount((2 * true + predicted).ravel(), minlength=4).reshape(2, 2))
    return np.array(matrices)


def coco_objects():
    document = json.loads((DATA / "coco_val2014_100/instances_val2014_100.json").read_bytes())
    pairs = np.array([(a["image_id"], a["category_id"]) for a in document["annotations"]])
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in pairs.T)
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    return counts


def kitti_objects():
    with tarfile.open(DATA / "kitti_boxes/ground-truth.tar.gz") as archive:
        texts = [archive.extractfile(member).read() for member in archive if member.isfile()]
    return np.array([[text.count(b"person"), text.count(b"vehicle")] for text in texts])


def long_tailed_objects(samples=20_000, classes=1203):
    """Shaped like LVIS: a few classes an image, a third of them in ten images or fewer."""
    rng = np.random.default_rng(0)
    frequency = (np.arange(classes) + 8.0) ** -1.3
    counts = np.zeros((samples, classes))
    rows = np.repeat(np.arange(samples), 1 + rng.poisson(2.6, samples))
    columns = rng.choice(classes, len(rows), p=frequency / frequency.sum())
    np.add.at(counts, (rows, columns), rng.geometric(0.3, len(rows)))
    return counts
