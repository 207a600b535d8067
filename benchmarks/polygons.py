"""COCO's twelve figures for rotated boxes, against hotcoco, after start-up.

Both start from the same two JSON files, in one process that has already scored a few images with
each. ioulab also gives its other presets and keeps its stores, but draws no resamples. Run as
`python -m benchmarks.polygons`.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
import warnings
from pathlib import Path

import hotcoco
import numpy as np

import ioulab
from benchmarks.detection import TWELVE

CLASSES, SIDE = 15, 2048


def aerial_image(generator):
    """Like DOTA's: 67 objects on average and sometimes a thousand, most of one class, in rows."""
    count = int(min(generator.lognormal(3.36, 1.3) + 1, 2000))
    labels = generator.choice(generator.choice(CLASSES, 3), count, p=[0.8, 0.15, 0.05])
    row, place = np.divmod(np.arange(count), 10)
    starts, angles = generator.random((count, 2)) * SIDE, generator.uniform(0, np.pi, count)
    sizes = generator.lognormal([2.8, 3.6], 0.15, (count, 2)) * generator.lognormal(0, 0.5)
    along = np.stack([np.cos(angles[row]), np.sin(angles[row])], axis=1)
    centres = starts[row] + along * (1.4 * sizes[:, 0].mean() * place[:, None])
    return labels, np.column_stack([centres, sizes, angles[row]]), 2 * count


def sparse_image(generator):
    """Like COCO's: seven objects, and a detector that fills a quota of 100 with faint ones."""
    count = min(generator.geometric(1 / 7.3), 40)
    return generator.choice(CLASSES, count), scattered(generator, count), 100 - 2 * count


def scattered(generator, count):
    sizes = generator.lognormal(4, 0.8, (count, 1)) * generator.lognormal(0, 0.3, (count, 2))
    centres, angles = generator.random((count, 2)) * SIDE, generator.uniform(0, np.pi, count)
    return np.column_stack([centres, sizes, angles])


WORKLOADS = {"aerial": (aerial_image, 2000), "sparse": (sparse_image, 5000)}


def write_dataset(folder, new_image, images):
    generator, annotations, results = np.random.default_rng(0), [], []
    for image in range(1, images + 1):
        labels, boxes, false = new_image(generator)
        for label, box in zip(labels.tolist(), boxes.round(3).tolist(), strict=True):
            ids = {"id": len(annotations) + 1, "image_id": image, "category_id": label}
            crowd = int(generator.random() < 0.01)
            annotations.append(ids | {"obb": box, "area": box[2] * box[3], "iscrowd": crowd})
        seen = np.repeat(np.arange(len(boxes)), generator.poisson(2, len(boxes)))
        error = generator.uniform(0.02, 0.25, (len(seen), 1))
        scales = np.column_stack([boxes[seen][:, [2, 2, 2, 3]], np.ones(len(seen))])
        found = np.abs(boxes[seen] + error * scales * generator.normal(size=(len(seen), 5)))
        columns = (
            np.r_[labels[seen], generator.choice(CLASSES, false)],
            np.r_[found, scattered(generator, false)].round(3),
            np.r_[generator.beta(2, 25 * error[:, 0]), generator.beta(1, 14, false)].round(5),
        )
        results += [
            {"image_id": image, "category_id": label, "obb": box, "score": score}
            for label, box, score in zip(*(column.tolist() for column in columns), strict=True)
        ]
    truth = {
        "images": [{"id": image, "width": SIDE, "height": SIDE} for image in range(1, images + 1)],
        "categories": [{"id": label, "name": f"class {label}"} for label in range(CLASSES)],
        "annotations": annotations,
    }
    files = [folder / "truth.json", folder / "results.json"]
    for file, content in zip(files, (truth, results), strict=True):
        file.write_text(json.dumps(content))
    return list(map(str, files)), len(annotations), len(results)


def with_hotcoco(files):
    # It warns that no other program checks its scores for rotated boxes.
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        truth = hotcoco.COCO(files[0])
        evaluation = hotcoco.COCOeval(truth, truth.loadRes(files[1]), "obb")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return list(evaluation.stats)


def with_ioulab(files):
    results = ioulab.evaluate(*files, task="polygons", uncertainty={"resamples": 0})
    scores = results.document["models"]["results"]["scores"]
    return [-1 if scores[name] is None else scores[name] for name in TWELVE]


def timed(evaluate, files):
    wall, processor = time.perf_counter(), time.process_time()
    figures = evaluate(files)
    return time.perf_counter() - wall, time.process_time() - processor, figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="times the usual number of images")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    evaluators = (with_hotcoco, with_ioulab)
    for name, (new_image, images) in WORKLOADS.items():
        with tempfile.TemporaryDirectory() as folder:
            files, *_ = write_dataset(Path(folder), new_image, 20)
            for evaluate in evaluators:
                evaluate(files)
            images = int(images * arguments.scale)
            files, truths, detections = write_dataset(Path(folder), new_image, images)
            rounds = [[timed(e, files) for e in evaluators] for _ in range(arguments.repeats)]
        peer, ours = map(min, zip(*rounds, strict=True))
        print(
            f"{name}: {images:,} images, {truths:,} truths, {detections:,} detections\n"
            f"  hotcoco {peer[0]:6.2f} s ({peer[1]:.2f} s of CPU), AP {peer[2][0]:.6f}\n"
            f"  ioulab  {ours[0]:6.2f} s ({ours[1]:.2f} s of CPU), AP {ours[2][0]:.6f}\n"
            f"  {peer[0] / ours[0]:.2f} times hotcoco's speed; the twelve figures differ by at "
            f"most {np.abs(np.subtract(ours[2], peer[2])).max():.0e}"
        )


if __name__ == "__main__":
    main()
