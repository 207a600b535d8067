"""Which threshold to use: a detector's confidence, or the cut through a score map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from ioulab.report.causes import threshold_sentence
from ioulab.report.class_table import best_point
from ioulab.report.findings import Findings
from ioulab.report.line_chart import Line, line_chart
from ioulab.report.markup import folded, joined, table
from ioulab.report.sections.detection import charted_classes
from ioulab.report.sections.parts import Section, figure, side_by_side, with_interval
from ioulab.report.tables import confidence_rates
from ioulab.report.wording import UNDEFINED, number

_RATES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_CHOSEN_HERE = "chosen on this data"
_MOST_MODELS = 12  # the CSV files have the others


def threshold_section(findings: Findings) -> Section | None:
    answers, blocks = [], {}
    for model, results in list(findings.models.items())[:_MOST_MODELS]:
        details = results["details"]
        if curve := details.get("threshold_curve"):
            answers.append(threshold_sentence(model, curve))
            blocks[model] = _score_map(curve)
        elif curves := details.get("confidence"):
            answers.append(_detector_answer(model, curves["pooled"][0]))
            blocks[model] = _detector(findings, model, curves)
    if not blocks:
        return None
    shown = [
        folded(f"The curves of {model}", block, is_open=not at) if len(blocks) > 1 else block
        for at, (model, block) in enumerate(blocks.items())
    ]
    return Section("thresholds", "Thresholds", "Which threshold is best?", answers[0], shown)


def _score_map(curve: Mapping[str, Any]) -> Markup:
    thresholds, best = curve["thresholds"], curve["best"]["threshold"]
    marked = [thresholds.index(curve["declared"])]

    def chart(y_label: str, names: Mapping[str, str]) -> Markup:
        lines = [Line(name, thresholds, curve[key], marked) for key, name in names.items()]
        return _against("Threshold", y_label, lines, best)

    caption = "From pixels pooled over the dataset. Markers are at the threshold that was scored."
    ious = {"iou": "foreground IoU", "mean_iou": "mIoU"}
    rates = {"precision": "precision", "recall": "recall"}
    return side_by_side(
        figure("IoU against the threshold", caption, chart("IoU", ious)),
        figure("Precision and recall", "Of the foreground's pixels.", chart("Share", rates)),
    )


def _against(x_label: str, y_label: str, lines: Sequence[Line], best: float | None) -> Markup:
    return line_chart(
        lines,
        x_label=x_label,
        y_label=y_label,
        y_range=(0, 1),
        rules=[] if best is None else [best],
        rule_name=None if best is None else f"best, {_CHOSEN_HERE}: {best:g}",
    )


def _detector_answer(model: str, pooled: Mapping[str, Any]) -> str:
    if not (best := pooled["best"]):
        return f"{model} finds nothing at any confidence."
    return (
        f"{model} has its greatest F1, {number(best['f1'])} at IoU {pooled['iou']:g}, from "
        f"confidence {best['threshold']:g} ({_CHOSEN_HERE}), with {best['tp']:,} true positives, "
        f"{best['fp']:,} false positives and {best['fn']:,} false negatives."
    )


def _detector(findings: Findings, model: str, curves: Mapping[str, Any]) -> Markup:
    details, thresholds = findings.models[model]["details"], curves["thresholds"]
    pooled = curves["pooled"][0]
    rates = confidence_rates(pooled)
    lines = [Line(name, thresholds, rates[key].tolist()) for key, name in _RATES.items()]
    overall = _against("Confidence", "Share", lines, pooled["best"] and pooled["best"]["threshold"])
    by_iou = [
        Line(f"{level['iou']:g}", thresholds, confidence_rates(level)["f1"].tolist(), ())
        for level in curves["pooled"]
    ]

    def of_classes(key: str, labels: Sequence[int]) -> Markup:
        values = {at: confidence_rates(curves["classes"][at])[key].tolist() for at in labels}
        lines = [Line(findings.class_names[at], thresholds, values[at]) for at in labels]
        return _against("Confidence", _RATES[key], lines, None)

    by_class = [
        figure(f"{name} of the {title.lower()}", "", of_classes(key, labels))
        for key, name in _RATES.items()
        for title, labels in charted_classes(details).items()
        if labels
    ]
    return joined(
        side_by_side(
            figure(
                "Precision, recall and F1 against confidence",
                f"All classes together, at IoU {pooled['iou']:g}.",
                overall,
            ),
            _calibration(findings, model),
            figure("F1 at every IoU threshold", "", _against("Confidence", "F1", by_iou, None)),
            figure(
                "The best confidence at every IoU threshold", "", _best_points(curves["pooled"])
            ),
        ),
        folded("By class", side_by_side(by_class)) if by_class else None,
    )


def _best_points(levels: Sequence[Mapping[str, Any]]) -> Markup:
    rows = [
        [
            f"{level['iou']:g}",
            UNDEFINED if best["threshold"] is None else f"{best['threshold']:g}",
            number(best["f1"]),
            *(f"{best[count]:,}" for count in ("tp", "fp", "fn")),
        ]
        for level in levels
        if (best := best_point(level))
    ]
    return table(["IoU", "From", "F1", "TP", "FP", "FN"], rows)


def _calibration(findings: Findings, model: str) -> Markup | None:
    bins = findings.models[model]["details"].get("calibration")
    if not bins or not (filled := np.flatnonzero(bins["detections"]).tolist()):
        return None
    confidence, precision, count = (
        [bins[key][at] for at in filled] for key in ("confidence", "precision", "detections")
    )
    points = range(len(filled))
    lines = [
        Line("precision", confidence, precision, points),
        Line("share of the detections", confidence, [n / sum(count) for n in count], points),
        Line("calibrated", [0, 1], [0, 1], ()),
    ]
    name, gap = "calibration-error", np.dot(count, np.subtract(confidence, precision))
    caption = joined(
        "The calibration error is ",
        with_interval(findings.value(model, name), findings.interval(model, name)),
        f". On the whole, confidence is {'above' if gap > 0 else 'below'} precision.",
    )
    chart = line_chart(lines, x_label="Mean confidence in the bin", y_label="Share", y_range=(0, 1))
    return figure("Calibration", caption, chart)
