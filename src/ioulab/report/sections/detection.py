"""What only boxes and instances have: precision against recall, ties and detection limits."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.line_chart import Line, line_chart
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.sections.parts import Panel, bullets, figure, in_panels, side_by_side
from ioulab.report.style import SERIES_COLOURS
from ioulab.report.wording import counted, number, span

_VISIBLE_TIES = 5


def precision_recall(findings: Findings) -> Markup | None:
    curves = findings.details("curves")
    if not (first := next(filter(None, curves.values()), None)):
        return None

    def draw(panel: Panel) -> Markup:
        drawn = {model: curves[model] or {"recall": [], "mean": []} for model in panel}
        return _chart([Line(model, c["recall"], c["mean"] or []) for model, c in drawn.items()])

    caption = f"The mean over classes, as in {findings.label(first['convention'])}."
    return figure("Precision against recall", caption, in_panels(findings, draw))


def charted_classes(details: Mapping[str, Any]) -> dict[str, list[int]]:
    """As many classes as one chart holds: the commonest, and the weakest of the rest."""
    precision, size = details["curves"]["precision"], len(SERIES_COLOURS)
    drawn = [index for index, curve in enumerate(precision) if curve]
    drawn.sort(key=lambda index: -details["truth_objects"][index])
    return {
        "Commonest classes": drawn[:size],
        "Weakest other classes": sorted(drawn[size:], key=lambda i: sum(precision[i]))[:size],
    }


def model_curves(details: Mapping[str, Any], class_names: Sequence[str]) -> Markup | None:
    """One model's precision against recall, at every IoU threshold and for some classes."""
    if not (curves := details.get("curves")):
        return None
    recall, levels = curves["recall"], curves.get("by_threshold", ())
    by_iou = _chart([Line(f"{level['iou']:g}", recall, level["mean"], ()) for level in levels])
    caption = "Precision against recall, as the mean over classes."
    by_class = (
        figure(
            title,
            f"Precision against recall, at IoU {curves['threshold']:g}.",
            _chart([Line(class_names[i], recall, curves["precision"][i]) for i in chosen]),
        )
        for title, chosen in charted_classes(details).items()
        if chosen
    )
    return side_by_side(
        figure("At every IoU threshold", caption, by_iou) if levels else None, by_class
    )


def _chart(lines: Sequence[Line]) -> Markup:
    return line_chart(lines, x_label="Recall", y_label="Precision", y_range=(0, 1))


def tie_figure(findings: Findings) -> Markup | None:
    """How far the order of equally confident detections moves each score, and what limits cut."""
    moved = [
        (model, name, ends)
        for model, ties in findings.details("ties").items()
        for name, ends in (ties or {}).get("ranges", {}).items()
        if number(ends[0]) != number(ends[1])
    ]
    cuts = [
        f"{model}: the limit of {name} drops {counted(count, 'detection')}."
        for model, cut in findings.details("cut").items()
        for name, count in (cut or {}).items()
    ]
    if not moved and not cuts:
        return None
    moved.sort(key=lambda tie: (tie[1] != findings.headline, tie[2][0] - tie[2][1]))
    rows = [
        [joined(name, tag("small", model)), number(findings.value(model, name)), span(ends)]
        for model, name, ends in moved
    ]
    headings = ["Score", "As ordered", "In other orders"]
    shown, rest = rows[:_VISIBLE_TIES], rows[_VISIBLE_TIES:]
    caption = (
        "Equally confident detections keep the order of the files, as in the reference tools. "
        "Another order would move these scores."
    )
    return figure(
        "Ties and limits",
        caption if shown else "",
        table(headings, shown) if shown else None,
        folded(f"The other {len(rest)}", table(headings, rest)) if rest else None,
        folded("Detections dropped", bullets(cuts), is_open=len(cuts) <= 4) if cuts else None,
    )
