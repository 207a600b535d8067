"""One package's Hausdorff distance, HD95, mean distance and surface Dice, on two processes.

It prints each model's mean for each organ, and does not import ioulab.
"""

import json
import math
import sys
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nibabel
import numpy as np
from scipy import ndimage

ORGANS = 8


def deepmind(truth, prediction, spacing):
    import surface_distance as tool

    distances = tool.compute_surface_distances(truth, prediction, spacing)
    return {
        "deepmind-hausdorff": tool.compute_robust_hausdorff(distances, 100),
        "deepmind-hd95": tool.compute_robust_hausdorff(distances, 95),
        "deepmind-asd-from-truth": tool.compute_average_surface_distance(distances)[0],
        "deepmind-nsd": tool.compute_surface_dice_at_tolerance(distances, 1),
    }


def monai(truth, prediction, spacing):
    import torch
    from monai import metrics

    torch.set_num_threads(1)
    masks = [torch.from_numpy(np.ascontiguousarray(m))[None, None] for m in (prediction, truth)]
    options = {"include_background": True, "spacing": spacing}
    scores = {
        "monai-hausdorff": metrics.compute_hausdorff_distance(*masks, **options),
        "monai-hd95": metrics.compute_hausdorff_distance(*masks, percentile=95, **options),
        "monai-assd": metrics.compute_average_surface_distance(*masks, symmetric=True, **options),
        "monai-nsd": metrics.compute_surface_dice(*masks, [1], **options),
    }
    return {name: score.item() for name, score in scores.items()}


def medpy(truth, prediction, spacing):
    from medpy.metric import binary

    tools = {"medpy-hausdorff": binary.hd, "medpy-hd95": binary.hd95, "medpy-assd": binary.assd}
    has_both = truth.any() and prediction.any()
    return {n: f(prediction, truth, spacing) if has_both else math.inf for n, f in tools.items()}


def score_pair(peer, truth_file, prediction_file):
    """Each organ is cropped to its box first, which spares every peer most of the volume."""
    warnings.simplefilter("ignore")
    np.Inf = np.inf  # surface-distance still uses the name that NumPy 2 removed
    image = nibabel.load(truth_file)
    sides = [np.asarray(scan.dataobj) for scan in (image, nibabel.load(prediction_file))]
    spacing, scores = [float(step) for step in image.header.get_zooms()], {}
    boxes = zip(*(ndimage.find_objects(side, ORGANS) for side in sides), strict=True)
    for organ, pair in enumerate(boxes, 1):
        if found := [box for box in pair if box]:
            ends = zip(*found, strict=True)
            box = tuple(slice(min(s.start for s in e), max(s.stop for s in e)) for e in ends)
            scores[organ] = globals()[peer](*(side[box] == organ for side in sides), spacing)
    return scores


def main(peer, truth, *models):
    means = {}
    with ProcessPoolExecutor(2) as pool:
        files = sorted(Path(truth).iterdir())
        jobs = {
            m: [pool.submit(score_pair, peer, f, Path(m, f.name)) for f in files] for m in models
        }
        for model, cases in jobs.items():
            values = defaultdict(lambda: defaultdict(list))
            for organ, scores in (item for case in cases for item in case.result().items()):
                for name, value in scores.items():
                    values[name][organ].append(value)
            means[Path(model).name] = {
                name: {organ: float(np.mean(by_scan)) for organ, by_scan in organs.items()}
                for name, organs in values.items()
            }
    print(json.dumps(means))


if __name__ == "__main__":
    main(*sys.argv[1:])
