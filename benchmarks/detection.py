"""A whole `ioulab evaluate --task boxes` process against pycocotools and hotcoco.

Each process starts from two JSON files: 5,000 images and 500,000 detections. The peers give
COCO's twelve figures. ioulab gives those, then every preset, and then intervals; with `--out` it
writes the stores and the report. Run as `python -m benchmarks.detection`.

`--masks` scores instances, with results in run lengths. `--quick` compares only hotcoco with
ioulab without intervals, which suits `--images 50000`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_mask

CLASSES, DETECTIONS_PER_IMAGE, WIDTH, HEIGHT = 80, 100, 640, 480
TWELVE = [
    *("coco-ap", "coco-ap50", "coco-ap75", "coco-ap-small", "coco-ap-medium", "coco-ap-large"),
    *("coco-ar1", "coco-ar10", "coco-ar100", "coco-ar-small", "coco-ar-medium", "coco-ar-large"),
]
PEER = """
import contextlib, io, json, sys
{imports}
with contextlib.redirect_stdout(io.StringIO()):
    truth = COCO(sys.argv[1])
    evaluation = COCOeval(truth, truth.loadRes(sys.argv[2]), sys.argv[3])
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
print(json.dumps(list(evaluation.stats)))
"""
PEERS = {
    "pycocotools": "from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval",
    "hotcoco": "from hotcoco import COCO, COCOeval",
}


def random_boxes(generator, count):
    sizes = np.exp(generator.normal(4, 1, (count, 1)) + generator.normal(0, 0.3, (count, 2)))
    sizes = sizes.clip(3, [WIDTH, HEIGHT])
    return np.hstack([generator.random((count, 2)) * ([WIDTH, HEIGHT] - sizes), sizes])


def oval(box):
    """A polygon of twelve corners inside the box."""
    angles = np.arange(12) * np.pi / 6
    unit = (1 + np.stack([np.cos(angles), np.sin(angles)], axis=1)) / 2
    return [(box[:2] + unit * box[2:]).round(2).ravel().tolist()]


def add_masks(annotations, results):
    """As in COCO, the truth gets polygons, and the results run lengths in place of boxes."""
    for annotation in annotations:
        annotation["segmentation"] = oval(annotation["bbox"])
    for result in results:
        (mask,) = coco_mask.frPyObjects(oval(result.pop("bbox")), HEIGHT, WIDTH)
        result["segmentation"] = {**mask, "counts": mask["counts"].decode()}


def write_dataset(folder, images, has_masks=False):
    """Like COCO val2017: seven objects an image, one frequent class, a few crowds, and a detector
    that finds most objects, several times over, and fills its quota with faint false ones."""
    generator = np.random.default_rng(0)
    shares = 1 / np.arange(1, CLASSES + 1) / sum(1 / np.arange(1, CLASSES + 1))
    annotations, results = [], []
    for image in range(1, images + 1):
        count = min(generator.geometric(1 / 7.3), 60)
        labels = generator.choice(generator.choice(CLASSES, 3, p=shares), count) + 1
        boxes = random_boxes(generator, count).round(2)
        for label, box in zip(labels.tolist(), boxes.tolist(), strict=True):
            ids = {"id": len(annotations) + 1, "image_id": image, "category_id": label}
            crowd = int(generator.random() < 0.012)
            annotations.append(ids | {"bbox": box, "area": 0.6 * box[2] * box[3], "iscrowd": crowd})
        seen = np.repeat(np.arange(count), generator.poisson(2.2, count))[:DETECTIONS_PER_IMAGE]
        error = generator.uniform(0.02, 0.25, (len(seen), 1))
        noise = error * generator.normal(size=(len(seen), 4)) * boxes[seen][:, [2, 3, 2, 3]]
        false = DETECTIONS_PER_IMAGE - len(seen)
        columns = (
            np.r_[labels[seen], generator.choice(CLASSES, false, p=shares) + 1],
            np.r_[np.abs(boxes[seen] + noise), random_boxes(generator, false)].round(2),
            np.r_[generator.beta(2, 25 * error[:, 0]), generator.beta(1, 14, false)].round(5),
        )
        results += [
            {"image_id": image, "category_id": label, "bbox": box, "score": score}
            for label, box, score in zip(*(column.tolist() for column in columns), strict=True)
        ]
    if has_masks:
        add_masks(annotations, results)
    truth = {
        "info": {},
        "images": [
            {"id": image, "file_name": f"{image:012}.jpg", "width": WIDTH, "height": HEIGHT}
            for image in range(1, images + 1)
        ],
        "categories": [{"id": label, "name": f"class {label}"} for label in range(1, CLASSES + 1)],
        "annotations": annotations,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "results.json").write_text(json.dumps(results))


def measure(command):
    """Wall seconds, processor seconds, peak megabytes and the last line of output."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    seconds = time.perf_counter() - start
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.splitlines()[-1]


def measure_ioulab(files, task, *options, keeps=True, reuse=False):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "ioulab", "evaluate", *files, "--task", task]
        command += ["--json", *options, *["--out", out] * keeps]
        if reuse:
            measure(command)
        *figures, output = measure(command)
    scores = json.loads(output)["models"]["results"]["scores"]
    return *figures, json.dumps([scores[name] for name in TWELVE])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--masks", action="store_true")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--generate", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.generate:
        return write_dataset(arguments.generate, arguments.images, arguments.masks)
    task, iou_type = ("instances", "segm") if arguments.masks else ("boxes", "bbox")
    folder = Path(tempfile.gettempdir(), f"ioulab-benchmark-{task}-{arguments.images}")
    files = [folder / "truth.json", folder / "results.json"]
    if not files[1].exists():  # in another process, since children inherit this one's peak memory
        subprocess.run(
            [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--generate", folder], check=True
        )

    def peer(name):
        return measure([sys.executable, "-c", PEER.format(imports=PEERS[name]), *files, iou_type])

    def best(run):
        return min(run() for _ in range(arguments.repeats))

    # With several repeats, the best is not the one that compiles the kernels.
    quick = ("--set", "uncertainty.resamples=0")
    twelve = ("--set", f"detection.presets={json.dumps(TWELVE)}", *quick)

    def ours(*options, **how):
        return best(lambda: measure_ioulab(files, task, *options, **how))

    rows = {
        "hotcoco": best(lambda: peer("hotcoco")),
        "ioulab, the twelve": ours(*twelve, keeps=False),
        "  those with --out": ours(*twelve),
        "ioulab, every preset": ours(*quick, keeps=False),
        "  all with --out": ours(*quick),
    }
    if not arguments.quick:
        rows["  and intervals"] = ours()
        rows["  the same again"] = ours(reuse=True)
        rows["pycocotools"] = peer("pycocotools")
    wall, _, _, reference = rows["hotcoco"]
    print(f"{'':22}{'wall s':>8}{'CPU s':>8}{'peak MB':>9}{'/ hotcoco':>11}{'largest gap':>13}")
    for name, (seconds, processor, peak, figures) in rows.items():
        gap = np.abs(np.subtract(json.loads(figures), json.loads(reference))).max()
        print(
            f"{name:22}{seconds:8.2f}{processor:8.2f}{peak:9.0f}{seconds / wall:10.1f}x{gap:13.0e}"
        )
    return None


if __name__ == "__main__":
    main()
