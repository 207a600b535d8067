"""The axes written out the slow way, on dense pixels, sharing no code with the engine."""

import math

import numpy as np
from scipy import ndimage

VOID = 255


def naive_score(truths, predictions, groups, classes, rule, class_weights):
    images = []
    for number, (truth, prediction) in enumerate(zip(truths, predictions, strict=True)):
        same_group = [i for i, group in enumerate(groups) if group == groups[number]]
        inner = same_group[1:-1]
        ends = (np.round(np.linspace(1, len(inner), 5) + 1e-10) - 1).astype(int)
        dropped = {
            "all": False,
            "inner": number not in inner,
            "early": number not in inner[: ends[1] + 1],
            "late": number not in inner[ends[3] :],
            "labelled": (truth == VOID).all(),
        }[rule.samples]
        images.append((groups[number], _pixels(truth, prediction, classes, rule), dropped))
    labels = range(rule.background == "exclude", classes)
    score = _Naive(rule, labels, class_weights, images)
    total, weight = _sums(getattr(score, rule.order.replace("-", "_") + "_order")())
    return total / (weight + rule.count_epsilon) if weight else float(rule.nothing_left)


def _pixels(truth, prediction, classes, rule):
    """Both maps, with -1 on the pixels that do not count."""
    truth = np.where(truth == VOID, {"drop": -1, "background": 0}[rule.void_truth], truth)
    dropped, sides = truth == -1, []
    for side, policy in ((truth, rule.stray_truth), (prediction, rule.stray_prediction)):
        dropped = dropped | ((side >= classes) & (policy == "drop"))
        sides.append(np.minimum(side, classes - 1) if policy == "clamp" else side)
    return [np.where(dropped, -1, side) for side in sides]


def _sums(members):
    """Of (score, weight) pairs; a score of None is skipped."""
    kept = [(score, weight) for score, weight in members if score is not None and weight]
    return sum(score * weight for score, weight in kept), sum(weight for _, weight in kept)


def _filled(fill):
    return None if fill == "skip" else float(fill)


class _Naive:
    def __init__(self, rule, labels, class_weights, images):
        self.rule, self.labels, self.class_weights, self.all = rule, labels, class_weights, images
        self.images = [pair for _, pair, dropped in images if not dropped]
        self.groups = {}
        for group, pair, dropped in images:
            if not dropped:
                self.groups.setdefault(group, []).append(pair)

    def counts(self, images, labels):
        masks = [(truth == c, prediction == c) for truth, prediction in images for c in labels]
        return [
            sum(int(f(t, p).sum()) for t, p in masks) for f in (np.logical_and, np.less, np.greater)
        ]

    def ratio(self, tp, fp, fn):
        top, bottom = {
            "iou": (tp, tp + fp + fn),
            "dice": (2 * tp, 2 * tp + fp + fn),
            "recall": (tp, tp + fn),
            "precision": (tp, tp + fp),
        }[self.rule.measure]
        if bottom == 0:
            return _filled(self.rule.absent)
        if tp + fn == 0 and self.rule.predicted_only == "skip":
            return None
        ratio = top / (bottom + self.rule.union_epsilon)
        return ratio if self.rule.pass_mark is None else float(ratio > self.rule.pass_mark)

    def of(self, images, labels):
        return self.ratio(*self.counts(images, labels))

    def weight(self, images, c):
        tp, _, fn = self.counts(images, [c])
        return {"uniform": 1, "truth": tp + fn, "supplied": self.class_weights[c]}[
            self.rule.weights
        ]

    def mean(self, members):
        total, weight = _sums(members)
        return total / weight if weight else _filled(self.rule.empty)

    def ranked(self, scores):
        """The scores as members of a mean, or in their place the mean of their tails."""
        scores = [score for score in scores if score is not None]
        if not self.rule.tail or not scores:
            return [(score, 1) for score in scores]
        if any(map(math.isnan, scores)):
            return [(math.nan, 1)]
        lengths = [max(1, int(q / 100 * len(scores))) for q in self.rule.tail]
        return [(np.mean([np.mean(sorted(scores)[:n]) for n in lengths]), 1)]

    def classes_of(self, images):
        return [(self.of(images, [c]), self.weight(images, c)) for c in self.labels]

    def dataset_order(self):
        return self.classes_of(self.images)

    def micro_order(self):
        return [(self.of(self.images, self.labels), 1)]

    def image_micro_order(self):
        return self.ranked(self.mean([(self.of([i], self.labels), 1)]) for i in self.images)

    def image_order(self):
        return self.ranked(self.mean(self.classes_of([image])) for image in self.images)

    def class_order(self):
        return self.over_classes(lambda image, c: [self.of([image], [c])])

    def instance_order(self):
        return self.over_classes(self.objects)

    def flat_order(self):
        weights = {c: self.weight(self.images, c) for c in self.labels}
        return [(self.of([image], [c]), weights[c]) for image in self.images for c in self.labels]

    def group_order(self):
        return [(self.mean(self.classes_of(images)), 1) for images in self.groups.values()]

    def track_order(self):
        return [
            (self.mean([(self.of([image], [c]), 1) for image in images]), 1)
            for group, images in self.groups.items()
            for c in self.labels
            if len(self.labels) == 1
            or any(g == group and (t == c).any() for g, (t, _), _ in self.all)
        ]

    def over_classes(self, scores):
        return [
            (
                self.mean(self.ranked(s for i in self.images for s in scores(i, c))),
                self.weight(self.images, c),
            )
            for c in self.labels
        ]

    def objects(self, image, c):
        truth, prediction = image
        tp, fp, fn = self.counts([image], [c])
        numbers, count = ndimage.label(truth == c, np.ones((3, 3)))
        for k in range(1, count + 1):
            area, hits = (numbers == k).sum(), (prediction[numbers == k] == c).sum()
            yield self.ratio(hits, fp * area / (tp + fn), area - hits)
