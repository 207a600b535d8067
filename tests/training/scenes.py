"""Seeded batches, as a data loader and a network would give them."""

import numpy as np
import torch

CLASSES, VOID = 5, 255
IMAGE = (150, 200)


def streets(samples=7, shape=(12, 20), seed=0):
    """Logits and blocky labels. The last class is in no truth, and each image lacks others."""
    generator = torch.Generator().manual_seed(seed)
    blocks = torch.randint(CLASSES - 1, (samples, 2, 2), generator=generator)
    target = blocks.repeat_interleave(shape[0] // 2, 1).repeat_interleave(shape[1] // 2, 2)
    logits = torch.randn(samples, CLASSES, *shape, generator=generator)
    return logits.scatter_add(1, target[:, None], torch.full_like(logits, 3)), target


def with_void(target):
    voided = target.clone()
    voided[:, :2, :5] = VOID
    return voided


def detections(seed, images=11):
    """Predictions and targets with crowds, empty images, all sizes, and classes on one side only.

    The legacy generator is the one whose stream NumPy promises never to change.
    """
    random = np.random.RandomState(seed)
    preds, target = [], []
    for image in range(images):
        true_boxes = _boxes(random, 0 if image == 2 else random.randint(1, 7))
        labels = random.choice([0, 1, 3, 17], len(true_boxes))
        found = random.choice(len(labels), 2 * len(labels)) if len(labels) else np.empty(0, int)
        spare = _boxes(random, 130 if image == 4 else 3)  # more than COCO's limit in one image
        sides = np.tile(true_boxes[found, 2:] - true_boxes[found, :2], 2)
        boxes = np.vstack(
            [true_boxes[found] + sides * random.uniform(-0.15, 0.15, sides.shape), spare]
        )
        guessed = np.append(labels[found], random.choice([1] * 12 + [3, 40], len(spare)))
        kept = slice(0 if image == 5 else None)
        scores = random.rand(len(boxes)).round(2)  # so that some tie
        preds.append(_entry(boxes[kept], guessed[kept], scores=scores[kept].astype(np.float32)))
        target.append(_entry(true_boxes, labels, iscrowd=(random.rand(len(labels)) < 0.15) * 1))
        if seed % 2:
            target[-1]["area"] = target[-1]["masks"].sum((1, 2)) * 0.7
    return preds, target


def _boxes(random, count):
    sides = np.exp(random.uniform(np.log(8), np.log(145), (count, 1))) * [1.3, 1]
    corners = random.rand(count, 2) * (np.array(IMAGE[::-1]) - sides)
    return np.hstack([corners, corners + sides])


def _entry(boxes, labels, **others):
    """Each mask is the ellipse in its box."""
    rows, columns = np.indices(IMAGE, sparse=True)
    left, top, right, bottom = boxes.T[..., None, None]
    across = (2 * columns - left - right) / (right - left)
    down = (2 * rows - top - bottom) / (bottom - top)
    entry = {"boxes": boxes.astype(np.float32), "masks": across**2 + down**2 < 1, "labels": labels}
    return {key: torch.from_numpy(values) for key, values in {**entry, **others}.items()}


def in_batches(size, *sides):
    for start in range(0, len(sides[0]), size):
        yield tuple(side[start : start + size] for side in sides)
