"""Timing and data that the benchmarks share."""

import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

DATA = Path(os.environ.get("IOULAB_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
STREET_SIZE = (2048, 1024)


def best_cpu_seconds(function, repeats=5):
    """The least processor time of several calls, after one that warms the caches."""
    function()
    timings = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        timings.append(time.process_time() - start)
    return min(timings)


def camvid_pairs():
    """The files of CamVid's truth and of a U-Net's predictions."""
    truths = {path.name: path for path in (DATA / "camvid").glob("*annot/*.png")}
    predictions = sorted((DATA / "camvid_unet_predictions/derived_11class/pred").glob("*.png"))
    return [(truths[prediction.name], prediction) for prediction in predictions]


def street_scenes(count):
    """Yield distinct (truth, prediction) arrays: CamVid and its real predictions, enlarged.

    There are 232 real pairs. Each further pass over them enlarges a slightly smaller crop.
    """
    pairs = camvid_pairs()
    for index in range(count):
        lap, position = divmod(index, len(pairs))
        box = (lap % 20, lap // 20, 480, 360)
        yield tuple(
            np.array(Image.open(path).resize(STREET_SIZE, Image.Resampling.NEAREST, box))
            for path in pairs[position]
        )
