"""The metrics of `ioulab.torch` beside torchmetrics', on one core: every update, then `compute()`.

make bench-training
"""

import argparse
import functools
import gc
import os
import time

import numpy as np
import torch
from torchmetrics.classification import MulticlassJaccardIndex
from torchmetrics.detection import MeanAveragePrecision

from benchmarks.support import street_scenes
from ioulab.torch import DetectionMetric, SegmentationMetric

CLASSES, VOID, CAMVID_VOID = 19, 255, 11
IMAGE = (480, 640)
DETECTIONS, OBJECT_CLASSES = 100, 80


def label_batches(images, size=4):
    """Real predictions and truths at Cityscapes' size, as int64. The distinct ones take 1 GB."""
    truths, predictions = torch.from_numpy(np.stack(list(street_scenes(32)), axis=1)).long()
    truths[truths == CAMVID_VOID] = VOID
    distinct = list(zip(predictions.split(size), truths.split(size), strict=True))
    return [distinct[index % len(distinct)] for index in range(images // size)]


def logit_batches(images):
    ((labels, truths),) = label_batches(2, size=2)
    logits = torch.rand(2, CLASSES, *labels.shape[1:]).scatter_(1, labels[:, None], 2.0)
    return [(logits, truths)] * (images // 2)


def object_batches(images, has_masks, size=8):
    """Like COCO's validation set: 7 objects and 100 detections in an image, of 80 classes."""
    random = np.random.default_rng(0)
    # Masks take 33 MB an image, so their batches repeat.
    distinct = [
        tuple(zip(*(scene(random, has_masks) for _ in range(size)), strict=True))
        for _ in range(4 if has_masks else images // size)
    ]
    return [distinct[index % len(distinct)] for index in range(images // size)]


def scene(random, has_masks):
    objects = 1 + random.poisson(6)
    sides = np.exp(random.uniform(np.log(10), np.log(300), (objects + DETECTIONS // 2, 2)))
    corners = random.random(sides.shape) * (IMAGE[::-1] - sides)
    boxes = np.hstack([corners, corners + sides])
    labels = random.choice(OBJECT_CLASSES, len(boxes))
    found = np.append(random.choice(objects, DETECTIONS // 2), np.arange(objects, len(boxes)))
    moved = boxes[found] + np.tile(sides[found], 2) * random.uniform(-0.2, 0.2, (DETECTIONS, 4))
    prediction = {"boxes": moved, "labels": labels[found], "scores": random.random(DETECTIONS)}
    truth = {"boxes": boxes[:objects], "labels": labels[:objects]}
    for entry in (prediction, truth) if has_masks else ():
        rows, columns = np.indices(IMAGE, np.float32, sparse=True)
        left, top, right, bottom = entry["boxes"].astype(np.float32).T[..., None, None]
        across = (2 * columns - left - right) / (right - left)
        entry["masks"] = across**2 < 1 - ((2 * rows - top - bottom) / (bottom - top)) ** 2
    return [{key: as_tensor(array) for key, array in side.items()} for side in (prediction, truth)]


def as_tensor(values):
    return torch.from_numpy(values.astype(np.float32) if values.dtype == float else values)


def epoch(make_metric, batches):
    """The processor time of an epoch, and its result. One batch first loads the code."""
    for chosen in (batches[:1], batches):
        gc.collect()  # so that neither side pays for the garbage of the other
        metric, start = make_metric(), time.process_time()
        for batch in chosen:
            metric.update(*batch)
        result = metric.compute()
    return time.process_time() - start, result


def compare(title, batches, ours, key, peers):
    seconds, figures = epoch(ours, batches)
    print(f"{title}\n  ioulab, {len(figures)} figures: {seconds:.2f} s", flush=True)
    for name, peer in peers.items():
        peer_seconds, result = epoch(peer, batches)
        theirs = float(result["map"] if isinstance(result, dict) else result)
        assert abs(figures[key] - theirs) < 1e-5, (figures[key], theirs)
        print(f"  {name}: {peer_seconds:.2f} s, {peer_seconds / seconds:.1f} times", flush=True)


def segmentation(title, batches):
    jaccard = functools.partial(MulticlassJaccardIndex, CLASSES, ignore_index=VOID)
    peers = {
        "MulticlassJaccardIndex": jaccard,
        "the same with validate_args=False": functools.partial(jaccard, validate_args=False),
    }
    ours = functools.partial(SegmentationMetric, CLASSES, ignore=VOID)
    compare(title, batches, ours, "torchmetrics-jaccard", peers)


def detection(title, batches, iou_type):
    peer = functools.partial(MeanAveragePrecision, iou_type=iou_type, backend="pycocotools")
    ours = functools.partial(DetectionMetric, iou_type=iou_type)
    compare(title, batches, ours, "torchmetrics-map", {"MeanAveragePrecision": peer})


CASES = {
    "labels": (64, lambda title, n: segmentation(title, label_batches(n))),
    "logits": (4, lambda title, n: segmentation(title, logit_batches(n))),
    "boxes": (1000, lambda title, n: detection(title, object_batches(n, False), "bbox")),
    "masks": (200, lambda title, n: detection(title, object_batches(n, True), "segm")),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--images", type=int, help="in place of each case's own number")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)
    for name in arguments.cases:
        usual, run = CASES[name]
        images = arguments.images or usual
        run(f"{name}, {images:,} images", images)


if __name__ == "__main__":
    main()
