"""Boundary IoU for all classes at once, against one OpenCV erosion per class, on one core."""

import tracemalloc

import cv2
import numpy as np

from benchmarks.support import STREET_SIZE, best_cpu_seconds, street_scenes
from ioulab.counting.boundary import band_width, count_boundary
from ioulab.counting.encode import encode
from ioulab.counting.runs import Runs

CLASSES = 12
RASTER_SIDE = 50_000


def opencv_counts(truth, prediction, width):
    """Each class's band intersection and band areas, by the fastest way that we found in OpenCV."""
    square = np.ones((2 * width + 1, 2 * width + 1), np.uint8)

    def band(mask):
        eroded = cv2.erode(mask, square, borderType=cv2.BORDER_CONSTANT, borderValue=0)
        return cv2.subtract(mask, eroded)

    counts = np.zeros((CLASSES, 3), np.int64)
    for label in range(CLASSES):
        true, predicted = (band((side == label).view(np.uint8)) for side in (truth, prediction))
        counts[label] = [cv2.countNonZero(mask) for mask in (true & predicted, true, predicted)]
    return counts


def our_counts(truth, prediction, width):
    rows = count_boundary(truth, prediction, width)
    counts = np.zeros((CLASSES, 3), np.int64)
    for column, name in enumerate(("intersection", "truth_area", "prediction_area")):
        counts[rows["label"], column] = rows[name]
    return counts


def compare_speed(scenes):
    width = band_width(STREET_SIZE, 0.02)
    encoded = [tuple(map(encode, pair)) for pair in scenes]
    for arrays, runs in zip(scenes, encoded, strict=True):
        np.testing.assert_array_equal(our_counts(*runs, width), opencv_counts(*arrays, width))

    def milliseconds(count, pairs):
        seconds = best_cpu_seconds(lambda: [count(*pair, width) for pair in pairs], repeats=3)
        return 1000 * seconds / len(pairs)

    peer = milliseconds(opencv_counts, scenes)
    from_runs = milliseconds(our_counts, encoded)
    from_arrays = milliseconds(lambda t, p, w: our_counts(encode(t), encode(p), w), scenes)
    print(f"{len(scenes)} pairs of {STREET_SIZE}, {CLASSES} classes, width {width}; equal counts")
    print(f"OpenCV, one erosion per class  {peer:7.2f} ms per pair")
    for name, ours in (("from stored runs", from_runs), ("from dense arrays", from_arrays)):
        print(f"ioulab, {name:22} {ours:7.2f} ms  {peer / ours:4.0f}x")


def measure_tile_memory(scene):
    """One tile of a gigapixel raster: 1,024 rows to count, and the halo on both sides."""
    width = band_width((RASTER_SIDE, RASTER_SIDE), 0.02)
    rows = 1024 + 2 * width
    truth, prediction = (
        Runs.stacked(
            [encode(np.resize(side[row % len(side)], (1, RASTER_SIDE))) for row in range(rows)]
        )
        for side in scene
    )
    tracemalloc.start()
    count_boundary(truth, prediction, width, core=(width, width + 1024))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"A tile of {rows} x {RASTER_SIDE} with {len(truth.ends) + len(prediction.ends):,} runs "
        f"peaks at {peak / 1e6:.0f} MB; its two masks would take {2 * truth.size / 1e6:.0f} MB as "
        "bytes"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    every_twelfth_scene = [pair for index, pair in enumerate(street_scenes(232)) if index % 12 == 0]
    compare_speed(every_twelfth_scene)
    measure_tile_memory(every_twelfth_scene[0])
