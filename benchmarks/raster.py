"""A pair of 50,000 × 50,000 tiled TIFFs, with Boundary and trimap IoU, on two workers."""

import functools
import itertools
import zlib

import numpy as np
import tifffile

from benchmarks.support import street_scenes
from benchmarks.workers import CAMVID, measure
from benchmarks.workloads import LABELS, kept

SIDE = 50_000
TILE = 512


@functools.cache
def patches():
    """Pairs of squares that are cut from street scenes and their real predictions."""
    corners = itertools.product(range(0, 1024, TILE), range(0, 2048, TILE))
    windows = [np.s_[y : y + TILE, x : x + TILE] for y, x in corners]
    return [(t[window], p[window]) for t, p in street_scenes(32) for window in windows]


def layout(size):
    """Which patch lies at each place."""
    return np.random.default_rng(0).integers(len(patches()), size=(-(-size // TILE),) * 2)


@kept
def raster(sides, size):
    for side, masks in zip(sides, zip(*patches(), strict=True), strict=True):
        packed = [zlib.compress(mask.tobytes()) for mask in masks]
        tifffile.imwrite(
            side / "raster.tif",
            (packed[index] for index in layout(size).flat),
            shape=(size, size),
            dtype=np.uint8,
            tile=(TILE, TILE),
            compression="zlib",
        )


def expected_iou(size):
    """The mean IoU, from the dense pixels of each patch and how often it occurs."""
    chosen = layout(size)
    extents = np.minimum(TILE, size - TILE * np.arange(len(chosen)))
    places = np.stack(np.broadcast_arrays(chosen, extents[:, None], extents)).reshape(3, -1).T
    counts = np.zeros(LABELS**2, np.int64)
    for (index, height, width), times in zip(
        *np.unique(places, axis=0, return_counts=True), strict=True
    ):
        truth, prediction = (mask[:height, :width] for mask in patches()[index])
        counts += times * np.bincount((truth * LABELS + prediction).ravel(), minlength=LABELS**2)
    assert counts.sum() == size**2
    confusion = counts.reshape(LABELS, LABELS)[: CAMVID["classes"]]
    right = confusion.diagonal()
    return np.mean(right / (confusion.sum(axis=1) + confusion.sum(axis=0)[: len(right)] - right))


if __name__ == "__main__":
    for label, settings in (("IoU", {}), ("with boundaries", {"boundary": True})):
        run = measure(raster(SIDE), raster(4500), 2, **CAMVID, **settings)
        np.testing.assert_allclose(run.scores["dataset"], expected_iou(SIDE), rtol=1e-13)
        print(
            f"{label:15} {run.seconds:5.1f} s, {run.workers_cpu:5.1f} s on workers; "
            f"client {run.client_memory:.0f} MB, worker {run.worker_memory:.0f} MB"
        )
