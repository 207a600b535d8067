"""Run the real packages on the seeded shapes, and write their scores to recorded_shapes.json.

This runs in the environment that run.sh builds, and does not import ioulab.
"""

import importlib.metadata
import importlib.util
import json
import math
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import surface_distance
import torch
from medpy.metric import binary
from monai import metrics
from shapes import TOLERANCE, binary_scans, cell_images, organ_scans

PACKAGES = ["cellpose", "medpy", "monai", "stardist", "surface-distance"]


def monai_scores(scans, classes):
    tools = {
        "monai-hausdorff": metrics.HausdorffDistanceMetric(),
        "monai-hd95": metrics.HausdorffDistanceMetric(percentile=95),
        "monai-asd": metrics.SurfaceDistanceMetric(),
        "monai-assd": metrics.SurfaceDistanceMetric(symmetric=True),
        "monai-nsd": metrics.SurfaceDiceMetric([TOLERANCE] * (classes - 1)),
    }
    for truth, prediction, spacing in scans:
        one_hot = (
            np.stack([side == c for c in range(classes)])[None] for side in (prediction, truth)
        )
        predicted, true = map(torch.from_numpy, one_hot)
        for tool in tools.values():
            tool(predicted, true, spacing=spacing)
    return {name: tool.aggregate().item() for name, tool in tools.items()}


def medpy_scores(truth, prediction, spacing):
    tools = {"hausdorff": binary.hd, "hd95": binary.hd95, "asd": binary.asd, "assd": binary.assd}
    scores = {}
    for name, tool in tools.items():
        for suffix, connectivity in (("", 1), ("-edges", 2), ("-corners", 3)):
            try:
                scores[f"medpy-{name}{suffix}"] = tool(prediction, truth, spacing, connectivity)
            except RuntimeError:  # it refuses an empty mask
                scores[f"medpy-{name}{suffix}"] = math.nan
    return scores


def deepmind_scores(truth, prediction, spacing):
    distances = surface_distance.compute_surface_distances(truth > 0, prediction > 0, spacing)
    from_truth, from_prediction = surface_distance.compute_average_surface_distance(distances)
    return {
        "deepmind-hausdorff": surface_distance.compute_robust_hausdorff(distances, 100),
        "deepmind-hd95": surface_distance.compute_robust_hausdorff(distances, 95),
        "deepmind-hd62": surface_distance.compute_robust_hausdorff(distances, 62),
        "deepmind-asd-from-truth": from_truth,
        "deepmind-asd-from-prediction": from_prediction,
        "deepmind-nsd": surface_distance.compute_surface_dice_at_tolerance(distances, TOLERANCE),
    }


def cell_scores():
    # Their packages import these for training and plots. No metric calls them.
    for name in ("cellpose.utils", "cellpose.version", "csbdeep", "csbdeep.utils"):
        sys.modules[name] = mock.MagicMock()
    for package in ("cellpose", "stardist"):
        sys.modules[package] = importlib.util.module_from_spec(importlib.util.find_spec(package))
    from cellpose.metrics import average_precision
    from stardist.matching import matching_dataset

    truths, predictions = map(list, zip(*cell_images(), strict=True))
    by_threshold = average_precision(truths, predictions, np.linspace(0.5, 0.95, 10))[0].mean(0)
    pooled = matching_dataset(truths, predictions, thresh=0.5, show_progress=False)
    return {
        "cell-ap": by_threshold.mean(),
        "cell-ap50": by_threshold[0],
        "cell-ap75": by_threshold[5],
        "cell-accuracy": pooled.accuracy,
    }


def main():
    warnings.simplefilter("ignore")
    np.Inf = np.inf  # surface-distance still uses the name that NumPy 2 removed
    scores = {
        name: monai_scores([scan], 2) | medpy_scores(*scan) | deepmind_scores(*scan)
        for name, scan in binary_scans().items()
    }
    scores |= {"organs": monai_scores(organ_scans(), 4), "cells": cell_scores()}
    plain = {
        case: {name: round(float(v), 9) if math.isfinite(v) else None for name, v in own.items()}
        for case, own in scores.items()
    }
    versions = {package: importlib.metadata.version(package) for package in PACKAGES}
    text = json.dumps({"format": 1, "versions": versions, "scores": plain}, indent=1)
    Path(__file__).with_name("recorded_shapes.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
