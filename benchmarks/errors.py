"""The kinds of error beside the programs that define them, in processor time.

`tidecv` and `beyond_iou` are timed if they can be imported. Run as `python -m benchmarks.errors`.
"""

import argparse
import contextlib
import importlib.util
import io
import json
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import ioulab
from benchmarks.detection import write_dataset
from benchmarks.support import best_cpu_seconds, camvid_pairs, street_scenes
from ioulab.counting.encode import encode
from ioulab.counting.error_kinds import count_errors, error_width

CLASSES = VOID = 11
QUICK = {"uncertainty": {"resamples": 0}}
TIDE_KINDS = ("class", "location", "both", "duplicate", "background", "missed")


def timed(function):
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        result = function()
    return time.process_time() - start, result


def evaluate_masks(pairs):
    """From decoded arrays to every score, which is more than the peer gives."""
    truths, predictions = map(list, zip(*pairs, strict=True))
    results = ioulab.evaluate(
        truths, predictions, classes=CLASSES, ignore=VOID, errors=True, **QUICK
    )
    return results.document["models"]["prediction"]["details"]["pixel_errors"]["kinds"]


def kernel_seconds(pairs):
    def count():
        for pair in pairs:
            truth, prediction = (encode(np.where(m == VOID, -1, m.astype(np.int32))) for m in pair)
            count_errors(truth, prediction, error_width(truth.shape, 0.01))

    return best_cpu_seconds(count, repeats=2) / len(pairs)


def label_maps(count):
    pairs = [[np.array(Image.open(file)) for file in pair] for pair in camvid_pairs()[:count]]
    evaluate_masks(pairs[:2])
    ours, kinds = timed(lambda: evaluate_masks(pairs))
    print(f"CamVid, {len(pairs)} pairs: a whole evaluation {ours:.2f} s")
    small, large = kernel_seconds(pairs[:20]), kernel_seconds(list(street_scenes(20)))
    print(f"  the kernel: {1e3 * small:.1f} ms a pair, and {1e3 * large:.1f} ms at 12× the pixels")
    if not importlib.util.find_spec("beyond_iou"):
        return
    from beyond_iou.evaluator import Evaluator

    def evaluate():
        evaluator = Evaluator([str(label) for label in range(CLASSES)], VOID)
        evaluator.evaluate([(prediction, truth) for truth, prediction in pairs])
        return evaluator.results

    theirs, counts = timed(evaluate)
    is_equal = all(
        kinds[kind][side] == counts[f"{letters}_{kind}"].tolist()
        for kind in kinds
        for side, letters in (("missed", "FN"), ("false", "FP"))
    )
    print(f"  beyond_iou: {theirs:.1f} s, {theirs / ours:.0f}× as long; equal counts: {is_equal}")


def objects(images):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "truth.json"), Path(folder, "results.json")

        def evaluate(errors):
            return ioulab.evaluate(*files, task="boxes", errors=errors, **QUICK).document

        write_dataset(Path(folder), 5)
        evaluate(True)
        write_dataset(Path(folder), images)
        (plain, _), (ours, document) = timed(lambda: evaluate(False)), timed(lambda: evaluate(True))
        print(f"Boxes, {images:,} images: {plain:.1f} s, and {ours:.1f} s with --errors")
        if importlib.util.find_spec("tidecv"):
            theirs, costs = timed(lambda: tide_costs(*files))
            metrics = document["models"]["results"]["metrics"]
            gap = np.abs(np.array(costs) / 100 - [metrics[f"tide-{k}"] for k in TIDE_KINDS]).max()
            print(f"  tidecv: {theirs:.1f} s, {theirs / ours:.1f}× as long; largest gap {gap:.0e}")


def tide_costs(truth_file, results_file):

    from tidecv import TIDE, Data, datasets

    truth = Data("truth")  # its own reader of COCO's annotations needs masks
    for found in json.loads(truth_file.read_text())["annotations"]:
        add = truth.add_ignore_region if found["iscrowd"] else truth.add_ground_truth
        add(found["image_id"], found["category_id"], found["bbox"])
    run = TIDE().evaluate(truth, datasets.COCOResult(str(results_file)))
    return list(run.fix_main_errors().values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=232, help="of CamVid; 0 leaves them out")
    parser.add_argument("--images", type=int, default=5000, help="with boxes; 0 leaves them out")
    arguments = parser.parse_args()
    if arguments.pairs:
        label_maps(arguments.pairs)
    if arguments.images:
        objects(arguments.images)


if __name__ == "__main__":
    main()
