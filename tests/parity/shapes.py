"""Seeded masks whose surfaces, lesions and cells both the real tools and ioulab score.

It needs only NumPy, whose legacy generator is the one that is promised never to change.
"""

from typing import NamedTuple

import numpy as np

TOLERANCE = 1.7


class Scan(NamedTuple):
    truth: np.ndarray
    prediction: np.ndarray
    spacing: tuple


def blobs(random, shape, count, labels=(1,), largest=0.35):
    """Balls, which may touch one another or be cut by the border."""
    mask, grid = np.zeros(shape, np.uint8), np.indices(shape)
    for _ in range(count):
        centre, radii = (
            random.rand(len(shape)) * shape,
            1 + random.rand(len(shape)) * np.array(shape) * largest,
        )
        reach = sum(((axis - c) / r) ** 2 for axis, c, r in zip(grid, centre, radii, strict=True))
        mask[reach < 1] = random.choice(labels)
    return mask


def _boxes(shape, *corners):
    mask = np.zeros(shape, np.uint8)
    for low, high in corners:
        mask[tuple(map(slice, low, high))] = 1
    return mask


def _pairs(random, shape):
    axes, empty = len(shape), np.zeros(shape, np.uint8)
    truth = blobs(random, shape, 3)
    inner = np.pad(blobs(random, tuple(size - 4 for size in shape), 3), 2)
    box = _boxes(shape, ([2] * axes, [5] * axes))
    yield "unrelated", truth, blobs(random, shape, 3)
    yield "shifted", inner, np.roll(inner, 1, axis=random.randint(axes))
    yield "speckled", truth, truth ^ (random.rand(*shape) < 0.1)
    yield "noise", *(random.rand(2, *shape) < 0.5).astype(np.uint8)
    yield "equal", truth, truth
    yield "touching at a face", box, np.roll(box, 3, axis=0)
    yield "touching at a corner", box, _boxes(shape, ([5] * axes, [8] * axes))
    yield (
        "in opposite corners",
        _boxes(shape, ([0] * axes, [1] * axes)),
        np.flip(_boxes(shape, ([0] * axes, [2] * axes))),
    )
    yield "cut by the border", _boxes(shape, ([0] * axes, [4, *shape[1:]])), truth
    yield "missed", truth, empty
    yield "false", empty, truth
    yield "empty", empty, empty


def binary_scans():
    scans = {}
    for seed, shape in enumerate([(14, 17, 11), (9, 21, 16), (31, 40)]):
        random = np.random.RandomState(seed)
        for name, truth, prediction in _pairs(random, shape):
            spacing = tuple((0.4 + 2.5 * random.rand(len(shape))).tolist())
            scans[f"{name} {'x'.join(map(str, shape))}"] = Scan(truth, prediction, spacing)
    return scans


def organ_scans():
    """Three classes in five volumes. A class is on both sides or on neither."""
    random, scans = np.random.RandomState(7), []
    for absent in (0, 2, 0, 3, 2):
        truth = blobs(random, (12, 15, 10), 12, labels=(1, 2, 3))
        truth[0, 0, :3] = 1, 2, 3
        truth[truth == absent] = 0
        prediction = np.roll(truth, random.randint(1, 3), axis=1)
        scans.append(Scan(truth, prediction, tuple((0.5 + 2 * random.rand(3)).tolist())))
    return scans


def tumour_scans():
    """BraTS's three labels in lesions of all sizes, some near enough to count as one."""
    scans = []
    for seed in range(10):
        random, shape = np.random.RandomState(seed), (44, 40, 36)
        truth = blobs(random, shape, [0, 0, 3, *[9] * 7][seed], (1, 2, 3), largest=0.12)
        prediction = np.roll(truth, seed % 4, axis=seed % 3)
        prediction[: 4 * seed] = 0
        extra = blobs(random, shape, 4 * (seed % 3), (1, 2, 3), largest=0.06)
        scans.append(Scan(truth, np.maximum(prediction, extra), (1.0, 1.0, [1.0, 2.5][seed % 2])))
    return scans


def cell_images():
    """Instance maps with merged, split, missed and false cells, numbered from 1 without gaps."""
    images = []
    for seed in range(8):
        random, truth = np.random.RandomState(seed), np.zeros((48, 56), np.uint8)
        for cell in range(1, 6 + 2 * seed):
            truth[blobs(random, truth.shape, 1, largest=0.15) > 0] = cell
        prediction = np.roll(truth, seed % 3, axis=seed % 2)
        prediction[prediction == 2] = 3
        prediction[prediction == 4] = 0
        prediction[:, :20][prediction[:, :20] == 5] = 99
        prediction[blobs(random, truth.shape, 1, largest=0.1) > 0] = 100
        images.append(
            [np.unique(m, return_inverse=True)[1].reshape(m.shape) for m in (truth, prediction)]
        )
    return images


def videos():
    """Two objects that drift out of the frame, and predictions that lag ever further behind."""
    sequences = {}
    for seed, frames in enumerate((3, 4, 7, 12, 17)):
        random = np.random.RandomState(seed)
        scene = blobs(random, (90, 260), 5, largest=0.15)
        scene[blobs(random, scene.shape, 3, largest=0.15) > 0] = 2
        scene[40:50, 5:15], scene[60:70, 5:15] = 1, 2
        truths = [scene[:, 7 * frame :][:, :140].copy() for frame in range(frames)]
        predictions = [np.roll(t, frame // 2, axis=0) for frame, t in enumerate(truths)]
        truths[1][20:30, 20:90] = 255
        predictions[-2][predictions[-2] == 1] = 0
        sequences[f"video{seed}"] = truths, predictions
    return sequences


def videos_with_proposals(seed):
    """For each video its truths, a prediction with the true ids, and one with ids of its own.

    Objects leave the frame or are missing from the first, and one more may enter later. There are
    too few proposals or too many, with gaps among their ids.
    """
    random, sequences = np.random.RandomState(seed), {}
    for number, frames in enumerate(random.randint(3, 12, 4)):
        objects = random.randint(1, 5)
        scene = blobs(random, (60, 160), 7, labels=range(1, objects + 1), largest=0.15)
        truths = [scene[:, 7 * frame :][:, :80].copy() for frame in range(frames)]
        truths[0][25:33, 2:9] = objects
        tracked = [np.roll(t, frame // 2, axis=0) for frame, t in enumerate(truths)]
        ids = np.append(0, random.permutation(6)[:objects] + 1)
        ids[random.rand(len(ids)) < 0.2] = 0
        proposed = [ids[prediction].astype(np.uint8) for prediction in tracked]
        for prediction in proposed[number:]:
            prediction[blobs(random, prediction.shape, 1, largest=0.2) > 0] = random.randint(8)
        truths[-2][40:50, 50:70] = objects + 1
        truths[1][10:30, 10:50] = 255
        sequences[f"video{number}"] = truths, tracked, proposed
    return sequences
