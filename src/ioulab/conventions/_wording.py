"""A convention's formula, generated from its axes so that the two cannot disagree."""

from ioulab.config.conventions import Convention

_RATIOS = {"iou": "IoU", "dice": "Dice", "recall": "recall", "precision": "precision"}
_ORDERS = {
    "dataset": "{over_labels} {ratio}(Σ_i n)",
    "micro": "{ratio}(Σ_i Σ_{c} n)",
    "image-micro": "{mean}_i {ratio}(Σ_{c} n)",
    "image": "{mean}_i {over_labels} {ratio}(n)",
    "class": "{over_labels} {mean}_i {ratio}(n)",
    "flat": "{weighted}mean_(i,{c}) {ratio}(n)",
    "instance": "{over_labels} {mean}_k {ratio}(n_k)",
    "group": "mean_g {over_labels} {ratio}(Σ_(i∈g) n)",
    "track": "mean_(g,{c}) mean_(i∈g) {ratio}(n)",
}
_SUPPORTS = {
    "mask": "",
    "boundary": "n counts the inner boundary bands",
    "trimap": "n counts near the truth's contour",
    "contour": "n counts contour pixels, which match within 0.8% of the diagonal",
    "instance-weighted": "tp and fn weigh mean size / instance size",
    "distance-weighted": "plus (G − a)/(G + b) − 1 for summed distances a, b",
    "label-difference": "n counts each label less the least one within 2% of the diagonal",
}
_SAMPLES = {
    "inner": "i is not first or last in g",
    "early": "i is in the first quarter of g's inner samples",
    "late": "i is in the last quarter of g's inner samples",
    "first-quarter": "i is in the first quarter of g",
    "last-quarter": "i is in the last quarter of g",
}
_TRACKS = {
    "first-frame": "c ≤ the greatest class of g's first sample",
    "matched": "c ≤ the greatest class of g's first sample, against its matched proposal",
}


def formula(rule: Convention) -> str:
    """In the notation of docs/conventions.md."""
    label = {"classes": "c", "categories": "category", "regions": "region"}[rule.labels]
    weighted = {"uniform": "", "truth": "truth-weighted ", "supplied": "weighted "}[rule.weights]
    core = _ORDERS[rule.order].format(
        ratio=_RATIOS[rule.measure],
        c=label,
        weighted=weighted,
        over_labels=f"{weighted}mean_{label}",
        mean="tail-mean" if rule.tail else "mean",
    )
    notes = [
        _SUPPORTS[rule.support],
        "c ≠ background" if rule.background == "exclude" else "",
        "" if rule.absent == "skip" else f"0/0 = {_fill(rule.absent)}",
        "only where G > 0" if rule.predicted_only == "skip" else "",
        _SAMPLES.get(rule.samples),
        _TRACKS.get(rule.tracks),
        "" if rule.pass_mark is None else f"each ratio is 1 if above {rule.pass_mark:g}, else 0",
    ]
    return "; ".join(filter(None, [core, *notes]))


def _fill(value: str | float) -> str:
    return "NaN" if isinstance(value, str) else f"{value:g}"
