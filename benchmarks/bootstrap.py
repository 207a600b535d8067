"""Every convention with 1,000 bootstrap resamples, against Pillow merely decoding the masks.

The masks are CamVid scenes at 2048×1024, cut into vertical strips. Each image gives every
(strip, class) a different one of the 150 classes, rare ones less often.
"""

import io
import time

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.support import best_cpu_seconds, street_scenes
from ioulab.config.classes import ClassSettings
from ioulab.config.uncertainty import Uncertainty
from ioulab.conventions.label_maps import LabelMapScorer
from ioulab.conventions.roster import Partition, Roster
from ioulab.conventions.summary import Entrant, Evaluation, summarise
from ioulab.counting.boundary import band_width, count_boundary, count_trimap
from ioulab.counting.encode import encode
from ioulab.counting.pairs import count_pairs
from ioulab.counting.pixiou import count_pixiou
from ioulab.counting.segments import count_segments
from ioulab.counting.tables import SampleTable
from ioulab.labels.space import build_label_space

SCENES, CAMVID_CLASSES, VOID = 12, 11, 255


def scenes(strips):
    for truth, prediction in street_scenes(SCENES):
        first = np.arange(truth.shape[1]) * strips // truth.shape[1] * CAMVID_CLASSES
        labelled = np.where(truth == CAMVID_CLASSES, VOID, first + truth)
        # Some tools refuse a void prediction, and all are to be timed.
        predicted = first + np.minimum(prediction, CAMVID_CLASSES - 1)
        yield labelled.astype(np.uint8), predicted.astype(np.uint8)


def count(scene, extras):
    truth, prediction = map(encode, scene)
    tables = {"pairs": count_pairs(truth, prediction)}
    if extras:
        classes = truth.relabelled(np.where(truth.values == VOID, -1, truth.values))
        width = band_width(truth.shape, 0.02)
        tables["boundary"] = count_boundary(classes, prediction, width)
        tables["trimap"] = count_trimap(classes, prediction, width)
        tables["pixiou"] = count_pixiou(classes, prediction)
        tables["segments"] = count_segments(truth, prediction, classes, None)
    return tables


def workload(images, classes, strips, extras):
    """The tables of all images, and the PNG files of the first few."""
    random, masks = np.random.default_rng(0), list(scenes(strips))
    counted = [count(scene, extras) for scene in masks]
    frequency = 1 / np.arange(1, classes + 1)
    rows, files = {name: [] for name in counted[0]}, []
    for image in range(images):
        lookup = np.full(256, VOID, np.int32)
        chosen = random.choice(classes, strips * CAMVID_CLASSES, False, frequency / frequency.sum())
        lookup[: len(chosen)] = chosen
        for name, table in counted[image % SCENES].items():
            labels = {"truth", "prediction", "label"} & set(table)
            rows[name].append({**table, **{column: lookup[table[column]] for column in labels}})
        for mask in masks[image] if image < SCENES else ():
            files.append(io.BytesIO())
            Image.fromarray(lookup[mask].astype(np.uint8)).save(files[-1], "PNG")
    return {name: SampleTable.of(samples) for name, samples in rows.items()}, files


def score(tables, classes):
    ids = [f"{image:05}" for image in range(len(tables["pairs"]))]
    space = build_label_space(ClassSettings(classes=classes, ignore=VOID))
    roster = Roster(ids, Partition.of([""] * len(ids)))
    entrant = Entrant(LabelMapScorer(ids, roster.groups, space, tables))
    evaluation = Evaluation("semantic", space.names, uncertainty=Uncertainty(resamples=1000))
    return summarise({"model": entrant}, roster, evaluation)


def measure(title, images, classes, strips, extras=False):
    tables, files = workload(images, classes, strips, extras)
    decode = best_cpu_seconds(lambda: [np.asarray(Image.open(file)) for file in files], 3)
    pillow = decode / len(files) * 2 * images
    timings = []
    for _ in range(3):
        start = time.process_time()
        intervals = score(tables, classes)["models"]["model"]["intervals"]
        timings.append(time.process_time() - start)
    share = min(timings) / pillow
    print(
        f"{images:,} images, {classes} classes, {title}: {len(intervals)} intervals in "
        f"{min(timings):.2f} s; Pillow {pillow:.0f} s (scaled from {len(files)} masks); "
        f"{share:.3f} of it",
        flush=True,
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        measure("up to 11 in an image", 2000, 11, 1)
        measure("up to 22 in an image", 5000, 150, 2)
        measure("up to 143 in an image", 5000, 150, 13)
        measure("up to 22 in an image, with objects, boundaries and PixIoU", 5000, 150, 2, True)
