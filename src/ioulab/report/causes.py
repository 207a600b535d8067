"""Why a model fails, in the words that the page, the terminal and the notebook share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ioulab.report.findings import Findings
from ioulab.report.wording import class_name, counted, listed, number, percentage

# For each cause, its name and what it means.
PIXEL_CAUSES = {
    "boundary": ("boundary errors", "contours are a few pixels off"),
    "extent": ("extent errors", "regions are found, but are too large or too small"),
    "missed": ("missed objects", "whole regions are not found"),
    "false": ("false objects", "regions are predicted where there are none"),
    "confusion": ("class confusion", "whole regions get the wrong class"),
}
OBJECT_CAUSES = {
    "class": ("class confusion", "objects are found, but get the wrong class"),
    "location": ("poor localisation", "objects are found, but fit too loosely"),
    "both": ("wrong class and place", "detections fit loosely and have the wrong class"),
    "duplicate": ("duplicates", "objects are detected more than once"),
    "background": ("false objects", "detections lie on the background"),
    "missed": ("missed objects", "no detection comes near them"),
}
HINT = "--errors tells what kind each error is."
_SMALL_MISSED = ("missed small objects", "they are not found at all")
_MISNAMED = ("class", "both")  # errors that are counted under the class that was wrongly given
_CLASSES_NAMED = 3


class Cause(NamedTuple):
    key: str
    name: str
    meaning: str
    cost: float  # in the terms of `FailureCauses.currency`
    where: str  # the classes that it concerns most


class FailureCauses(NamedTuple):
    """A model's errors by cause, in the order of `PIXEL_CAUSES` or `OBJECT_CAUSES`."""

    causes: Sequence[Cause]
    currency: str  # what a cause costs: "mIoU" or "AP50", or "" if errors are only counted
    scope: str = ""  # where errors were looked for, if not everywhere
    further: str = ""  # a sentence on what the causes leave out

    @property
    def main(self) -> Cause | None:
        cause = max(self.causes, key=lambda cause: cause.cost)
        return cause if cause.cost > 0 else None

    def amount(self, cause: Cause) -> str:
        if self.currency:
            return f"{number(cause.cost)} of {self.currency}"
        return counted(round(cause.cost), "error")

    def words(self) -> tuple[str, str, str]:
        """The sentence after the model's name, in three parts. The main cause is the middle one."""
        if not (cause := self.main):
            return f" makes no errors{self.scope}.{self.further}", "", ""
        detail = f" ({self.amount(cause)}): {cause.meaning}{cause.where}.{self.further}"
        return " loses most to ", cause.name, detail


def causes_of(findings: Findings, model: str) -> FailureCauses | None:
    """Why a model fails. None unless the run had --errors."""
    details, names = findings.models[model]["details"], findings.class_names
    if errors := details.get("pixel_errors"):
        return _of_pixels(errors, names)
    if not (counts := details.get("object_errors")):
        return None
    costs = {key: findings.value(model, f"tide-{key}") for key in OBJECT_CAUSES}
    has_costs = None not in costs.values() and any(costs.values())
    causes = [
        Cause(
            key,
            *words,
            (costs[key] or 0) if has_costs else sum(counts[key]),
            _most_in(counts[key], names, "most often called" if key in _MISNAMED else "most in"),
        )
        for key, words in OBJECT_CAUSES.items()
    ]
    stricter = _cost_of_stricter_overlaps(findings, model)
    further = ""
    if stricter > (max(cause.cost for cause in causes) if has_costs else 0):
        further = (
            f" A loose fit costs more: stricter IoU thresholds take {number(stricter)} off AP."
        )
    return FailureCauses(causes, "AP50" if has_costs else "", " at IoU 0.5", further)


def _cost_of_stricter_overlaps(findings: Findings, model: str) -> float:
    """TIDE looks at IoU 0.5 alone, where a detector that is always a little off seems perfect."""
    name = findings.models[model]["details"].get("curves", {}).get("convention", "")
    loose, strict = (findings.value(model, n) for n in (name, name.removesuffix("50")))
    return 0 if loose is None or strict is None else round(loose - strict, 4)


def cause_sentence(findings: Findings, model: str) -> str:
    """The main cause, or without --errors the most that the confusion matrix can say."""
    if not (failure := causes_of(findings, model)):
        return _from_confusion(findings, model)
    return model + "".join(failure.words())


def cause_sentences(findings: Findings, most: int) -> list[str]:
    """A sentence for each of the `most` best models; without --errors, for the best alone."""
    models = list(findings.models)[:most] if findings.conventions else []
    if models and not causes_of(findings, models[0]):
        sentence = cause_sentence(findings, models[0])
        return [sentence + f" {HINT}" * (not findings.document.get("pooled"))] if sentence else []
    return [cause_sentence(findings, model) for model in models]


def threshold_sentence(model: str, curve: Mapping[str, Any]) -> str:
    """How much of a score map's error is due to its threshold."""
    best, declared = curve["best"], curve["declared"]
    at_declared = curve["iou"][curve["thresholds"].index(declared)]
    return (
        f"The foreground IoU of {model} is {number(at_declared)} at its threshold of {declared:g}, "
        f"and at best {number(best['iou'])} at {best['threshold']:g} (chosen on this data, and so "
        "optimistic)."
    )


def threshold_sentences(findings: Findings, most: int) -> list[str]:
    curves = findings.details("threshold_curve")
    return [threshold_sentence(model, curve) for model, curve in curves.items() if curve][:most]


def _of_pixels(errors: Mapping[str, Any], names: Sequence[str]) -> FailureCauses | None:
    union = np.array(errors["union"], float)
    if not (classes := np.count_nonzero(union)):
        return None
    shares = {
        key: np.divide(pixels, union, out=np.zeros(len(union)), where=union > 0)
        for key, pixels in {**errors["causes"], "small": errors["missed_small"]}.items()
    }
    causes = []
    for key, words in PIXEL_CAUSES.items():
        where = _most_in(shares[key].tolist(), names) if len(names) > 2 else ""
        if key == "missed" and 2 * shares["small"].sum() > shares[key].sum():
            words = _SMALL_MISSED
        if key == "confusion" and (pair := errors["costliest_confusion"]):
            where = ", above all {} taken for {}".format(*(class_name(names[at]) for at in pair))
        causes.append(Cause(key, *words, float(shares[key].sum() / classes), where))
    return FailureCauses(causes, "mIoU")


def _most_in(amounts: Sequence[float], names: Sequence[str], words: str = "most in") -> str:
    order = sorted(range(len(names)), key=lambda at: -amounts[at])[:_CLASSES_NAMED]
    worst = [class_name(names[at]) for at in order if amounts[at] > amounts[order[0]] / 3]
    return f", {words} {listed(worst)}" if 0 < len(worst) < len(names) else ""


def _from_confusion(findings: Findings, model: str) -> str:
    """A sentence on the cell of the confusion matrix that takes most from the mean IoU."""
    details, names = findings.models[model]["details"], findings.class_names
    matrix = details.get("confusion")
    # A model numbers its proposals as it likes, so another id than the truth's is no error.
    if not matrix or not matrix["count"] or findings.values("davis-unsupervised"):
        return ""
    truth, prediction, count = (np.array(matrix[key]) for key in ("truth", "prediction", "count"))
    if "truth_objects" in details:
        return _from_objects(model, truth, prediction, count, matrix["threshold"])
    truth, prediction, count = (column[truth >= 0] for column in (truth, prediction, count))
    if not (is_wrong := truth != prediction).any():
        return ""
    # A void prediction, -1, becomes a last class that no truth has.
    size, prediction = len(names) + 1, prediction % (len(names) + 1)
    true = np.bincount(truth, count, size)
    union = true + np.bincount(prediction, count * is_wrong, size)
    scores = findings.models[model]["per_class"].get("dataset", [0] * len(names))
    union[[score is None for score in (*scores, None)]] = np.inf  # their errors cost nothing
    at = np.argmax(is_wrong * count * (1 / union[truth] + 1 / union[prediction]))
    taken, given = class_name(names[truth[at]]), class_name([*names, "no class"][prediction[at]])
    share = percentage(count[at] / true[truth[at]])
    return f"The costliest error of {model} is {taken} taken for {given} ({share} of {taken})."


def _from_objects(
    model: str, truth: Any, prediction: Any, count: Any, threshold: float | None
) -> str:
    missed, false = count[prediction < 0].sum(), count[truth < 0].sum()
    confused = count[truth != prediction].sum() - missed - false
    if not missed + false + confused:
        return ""
    at_best = "" if threshold is None else f" at its best confidence threshold ({threshold:g})"
    return (
        f"Of {counted(int(count[truth >= 0].sum()), 'object')}, {model} misses {missed:,} and "
        f"gives {confused:,} the wrong class{at_best}, with "
        f"{counted(int(false), 'false detection')}."
    )
