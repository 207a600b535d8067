"""What a convention for objects means, in words."""

from ioulab.conventions.detection.presets import TEN_THRESHOLDS, ObjectConvention
from ioulab.conventions.scorer import Description

_STATISTICS = {
    "ap": ("average precision", "mean over classes and thresholds of the area under max precision"),
    "recall": ("recall", "mean over classes and thresholds of TP / (TP + FN)"),
    "precision": ("precision", "mean over classes of TP / (TP + FP)"),
    "f1": ("F1 score", "mean over classes of 2 · precision · recall / (precision + recall)"),
    "pq": ("Panoptic Quality", "mean over classes of Σ IoU / (TP + FP/2 + FN/2)"),
    "sq": ("Segmentation Quality", "mean over classes of Σ IoU / TP"),
    "rq": ("Recognition Quality", "mean over classes of TP / (TP + FP/2 + FN/2)"),
    "object-iou": ("IoU of each true object with its match, 0 without one", "Σ IoU / (TP + FN)"),
    "aji": (
        "mean over images of the Aggregated Jaccard Index",
        "mean over classes and images of Σ intersection / (Σ union + Σ unmatched area)",
    ),
    "cell-ap": (
        "mean over images of TP / (TP + FP + FN)",
        "mean over classes, images and thresholds of TP / (TP + FP + FN)",
    ),
    "cell-accuracy": (
        "ratio TP / (TP + FP + FN), pooled over images",
        "mean over classes of TP / (TP + FP + FN)",
    ),
    "pooled-iou": (
        "intersections of all matches over their unions and every unmatched object",
        "Σ intersection / (Σ true area + Σ predicted area − Σ intersection)",
    ),
}
_INTEGRATIONS = {
    "101-point": "sampled at 101 recalls",
    "101-point-float32": "sampled at 101 recalls in single precision",
    "11-point": "sampled at 11 recalls",
    "all-point": "over every recall",
    "trapezoid": "by trapezoids over 101 recalls",
    "trapezoid-ramp": "by trapezoids over 101 recalls with a straight tail to recall 1",
}
_RULES = {
    "coco": "each detection taking the best free truth",
    "voc": "each detection taking its best truth if that is free",
    "optimal": "by the assignment of greatest total overlap",
    "best-for-truth": "each truth taking its best detection",
    "first": "each truth taking the first free detection",
}
_CREDITS = {
    "iou": "crediting a match with its IoU",
    "tiou": "crediting a match with its IoU, less for cutting its truth or covering others",
}
_CROWDS = {
    "do-not-care": "without detections that lie mostly on a do-not-care region",
    "group": "a group counting as one object that any detection inside it finds",
    "optional-group": "without groups and the spare detections inside them",
}
_WITHOUT_TRUTH = {
    "zero": "a class without truth scoring 0",
    "nan-if-detected": "a class without truth scoring 0, or undefined if it is detected",
}
_SHAPES = {"boxes": "box", "polygons": "polygon"}
_OVERLAPS = {"giou": "GIoU", "diou": "DIoU", "boundary": "the lesser of mask and Boundary IoU"}


def describe(convention: ObjectConvention, task: str) -> Description:
    matching = convention.matching
    name, formula = _STATISTICS[convention.statistic]
    if convention.statistic == "ap":
        name += f" {_INTEGRATIONS[convention.integration]}"
    if convention.statistic != "pooled-iou":
        kind = {"things": "thing", None: ""}.get(convention.among, convention.among)
        unit = "objects" if convention.statistic == "object-iou" else f"{kind} classes".strip()
        name = f"mean over {unit} of the {name}"
    overlap = _OVERLAPS.get(matching.overlap, f"{_SHAPES.get(task, 'mask')} IoU")
    parts = [
        f"the {name}",
        f"matching at {overlap} {'>' if matching.strict else '≥'} {_thresholds(convention)}",
        _RULES[matching.rule],
    ]
    if matching.credit != "match":
        parts.append(_CREDITS[matching.credit])
    if matching.crowd in _CROWDS:
        parts.append(_CROWDS[matching.crowd])
    if matching.min_area:
        parts.append(f"without objects under {matching.min_area:g} square pixels")
    if matching.extra_pixel:
        parts.append("with boxes one pixel wider and higher")
    if matching.area_range:
        low, high = matching.area_range
        span = f"{low:g} or more" if high >= 1e10 else f"{low:g} to {high:g}"
        parts.append(f"on objects of {span} pixels")
    if matching.limit:
        per = "image and class" if matching.limit_per == "class" else "image"
        parts.append(f"keeping the top {matching.limit} per {per}")
    if matching.federated:
        parts.append("judging a class only where it was looked for")
    if matching.skips_empty_images:
        parts.append("leaving out the images that have no true object")
    if convention.scores_every_class:
        parts.append(_WITHOUT_TRUTH[convention.without_truth])
    return Description(", ".join(parts), formula, convention.axes, convention.tool)


def _thresholds(convention: ObjectConvention) -> str:
    if convention.thresholds == TEN_THRESHOLDS:
        return "0.5, 0.55, …, 0.95"
    return ", ".join(f"{threshold:g}" for threshold in convention.thresholds)
