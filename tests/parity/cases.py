"""Seeded inputs that both the real tools and ioulab score. Needs only NumPy."""

import itertools
from dataclasses import dataclass

import numpy as np

VOID = 255
STRAY = 9
CITYSCAPES_THINGS = [24, 25, 26, 27, 28, 29, 30, 31, 32, 33]


@dataclass
class Case:
    truth: np.ndarray  # (images, height, width)
    prediction: np.ndarray
    classes: int
    ignore: int

    @property
    def regions(self):
        return [list(range(first, self.classes)) for first in range(1, self.classes)]

    @property
    def weights(self):
        return [1.0 + c % 3 for c in range(self.classes)]


def _case(seed, classes, oddities):
    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState(seed)
    predicted = classes - ("absent" in oddities)
    true = predicted - ("predicted-only" in oddities)
    shape = (5, 6, 7)
    # Each image draws from a few classes, so that classes are missing from single images too.
    truth = np.stack([random.choice(random.choice(true, 3), shape[1:]) for _ in range(shape[0])])
    guesses = [random.choice(random.choice(predicted, 2), shape[1:]) for _ in range(shape[0])]
    prediction = np.where(random.rand(*shape) < 0.3, guesses, truth)
    prediction[0, 0, 0] = predicted - 1
    truth[-1] = prediction[-1] = 0
    ignore = 1 if "ignored-class" in oddities else VOID
    for oddity, side, value in [
        ("void-truth", truth, VOID),
        ("void-prediction", prediction, VOID),
        ("stray-truth", truth, STRAY),
        ("stray-prediction", prediction, STRAY),
    ]:
        if oddity in oddities:
            side[:-1][random.rand(*shape)[:-1] < 0.15] = value
    if "void-image" in oddities:
        truth[1] = VOID
    return Case(truth.astype(np.int64), prediction.astype(np.int64), classes, ignore)


def label_map_cases():
    class_oddities = [(), ("absent",), ("predicted-only",), ("absent", "predicted-only")]
    pixel_oddities = [
        (),
        ("void-truth",),
        ("void-truth", "void-image"),
        ("ignored-class",),
        ("void-truth", "void-prediction"),
        ("stray-truth",),
        ("stray-prediction",),
        ("void-truth", "void-prediction", "stray-truth", "stray-prediction"),
    ]
    kinds = [(6, a + b) for a, b in itertools.product(class_oddities, pixel_oddities)]
    kinds += [(2, ()), (2, ("void-truth",)), (2, ("absent",)), (2, ("predicted-only",))]
    return {
        " ".join([f"{classes}-classes", *oddities]): _case(seed, classes, oddities)
        for seed, (classes, oddities) in enumerate(kinds)
    }


def _street(random, label_ids):
    """Label ids, instance ids and a prediction, with crowds, caravans and void on both sides."""
    truth = np.full((24, 32), 7)
    instances = truth.copy()
    for number, label in enumerate(random.choice(label_ids, 14)):
        top, left, height, width = random.randint([0, 0, 2, 2], [20, 28, 12, 12])
        box = np.s_[top : top + height, left : left + width]
        is_single = label in CITYSCAPES_THINGS and random.rand() < 0.8
        truth[box], instances[box] = label, label * 1000 + number if is_single else label
    guesses = random.choice([*label_ids, 4, 27, 29, 30], truth.shape)
    return truth, instances, np.where(random.rand(*truth.shape) < 0.3, guesses, truth)


def cityscapes_cases():
    cases = {}
    for seed in range(8):
        random = np.random.RandomState(seed)
        label_ids = [*random.choice(24, 2 + 2 * seed), *random.choice(CITYSCAPES_THINGS, 2 + seed)]
        cases[f"streets {seed}"] = [_street(random, label_ids) for _ in range(3)]
    return cases


def long_series():
    """Every class is in every image. What 70% of 90 or 170 comes to depends on the precision."""
    cases = {}
    for images, classes in ((90, 2), (170, 3), (33, 4)):
        random = np.random.RandomState(images)
        truth = np.tile(np.repeat(np.arange(classes), 12), (images, 2, 1))
        is_wrong = random.rand(*truth.shape) < random.rand(images, 1, 1)
        cases[f"{images} images"] = Case(truth, (truth + is_wrong) % classes, classes, VOID)
    return cases


def patchworks():
    """Rectangles that have an inside. From 16 classes on, detectron2's byte overflows."""
    cases = {}
    for classes in (2, 5, 15, 16, 19, 150):
        random = np.random.RandomState(classes)
        truth = np.zeros((3, 70, 110), np.int64)
        for image, label in itertools.product(truth, [*random.choice(classes, 9), VOID]):
            top, left, height, width = random.randint([-9, -9, 9, 9], [60, 100, 40, 60])
            image[max(top, 0) : top + height, max(left, 0) : left + width] = label
        prediction = np.roll(np.where(truth == VOID, 1, truth), (1, 2), axis=(1, 2))
        prediction[1, 20:50, 30:60] = classes - 1
        cases[f"patchwork of {classes}"] = Case(truth, prediction, classes, VOID)
    return cases
