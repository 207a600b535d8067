"""Where the models fail: by size, slice and group, and what each takes its classes for."""

import math
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.line_chart import Line, line_chart
from ioulab.report.markup import folded, table
from ioulab.report.sections.confusion import confusion_figures
from ioulab.report.sections.detection import model_curves, precision_recall, tie_figure
from ioulab.report.sections.parts import (
    Panel,
    Section,
    figure,
    in_panels,
    model_row,
    panel_chart,
    side_by_side,
)
from ioulab.report.wording import counted

_VISIBLE_ROWS = 20


def failure_section(findings: Findings) -> Section | None:
    if not findings.conventions:
        return None
    slices = {model: results["slices"] for model, results in findings.models.items()}
    groups = {model: results["groups"] for model, results in findings.models.items()}
    columns = dict.fromkeys(column for by_column in slices.values() for column in by_column)
    blocks = [
        _by_union(findings, "categories", "Category"),
        _by_union(findings, "regions", "Region"),
        _by_size(findings),
        side_by_side(precision_recall(findings), tie_figure(findings)),
        *(
            _by_part(findings, column, {model: slices[model].get(column) for model in slices})
            for column in columns
        ),
        _by_part(findings, "group", groups),
        *(_model_figures(findings, model) for model in findings.models),
    ]
    return (
        Section("failures", "Breakdown", "Where does it fail?", "", blocks) if any(blocks) else None
    )


def _by_union(findings: Findings, key: str, title: str) -> Markup | None:
    """The IoU of each declared union of classes."""
    ious = {model: by_name or {} for model, by_name in findings.details(key).items()}
    if not (names := next(iter(ious.values()))):
        return None

    def draw(panel: Panel) -> Markup:
        rows = [
            model_row(findings, n, panel, {m: ious[m].get(n) for m in ious}, score="dataset")
            for n in names
        ]
        return panel_chart(rows, title, panel, bars=True, visible=_VISIBLE_ROWS)

    return figure(f"By {title.lower()}", "IoU from pooled counts.", in_panels(findings, draw))


def _by_size(findings: Findings) -> Markup | None:
    bins = {model: listed or [] for model, listed in findings.details("by_size").items()}
    ious = {model: {b["low"]: b["iou"] for b in bins[model]} for model in bins}
    # Where models cover different samples, the counts are the best model's.
    by_low = {b["low"]: b for model in reversed(bins) for b in bins[model]}
    if not (lows := sorted(by_low)):
        return None
    positions = range(len(lows))
    ticks = {float(i): _abbreviated(lows[i]) for i in positions[:: math.ceil(len(lows) / 7)]}
    rows = (
        [f"{low:,} to {by_low[low]['high'] - 1:,}", f"{by_low[low]['objects']:,}"] for low in lows
    )

    def draw(panel: Panel) -> Markup:
        lines = [Line(m, positions, [ious[m].get(low) for low in lows], positions) for m in panel]
        x_label = "Area in pixels, from"
        return line_chart(lines, x_label=x_label, y_label="IoU", x_ticks=ticks, y_range=(0, 1))

    return side_by_side(
        figure("By object size", "The mean IoU of the truth's objects.", in_panels(findings, draw)),
        figure(None, "", table(["Area in pixels", "Objects"], rows)),
    )


def _abbreviated(count: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.0f}{suffix}"
    return f"{count:g}"


def _by_part(findings: Findings, title: str, parts: Mapping[str, Any]) -> Markup | None:
    """The headline score on each slice or group. `parts` has each model's, or None."""
    values: dict[str, dict[str, float | None]] = {}
    sizes: dict[str, int] = {}
    for model, scored in parts.items():
        if scored and findings.headline in scored["values"]:
            scores = scored["values"][findings.headline]
            for name, size, value in zip(scored["names"], scored["samples"], scores, strict=True):
                values.setdefault(name, {})[model] = value
                sizes.setdefault(name, size)
    if not values:
        return None
    best = findings.best
    names = sorted(
        values, key=lambda name: findings.weakest_first(findings.headline, values[name].get(best))
    )

    def draw(panel: Panel) -> Markup:
        rows = [
            model_row(
                findings, name or "(blank)", panel, values[name], counted(sizes[name], "sample")
            )
            for name in names
        ]
        return panel_chart(rows, title, panel, visible=_VISIBLE_ROWS // 2)

    caption = f"{findings.label(findings.headline)} on each row's samples alone, weakest first."
    return figure(f"By {title}", caption, in_panels(findings, draw))


def _model_figures(findings: Findings, model: str) -> Markup | None:
    details, names = findings.models[model]["details"], findings.class_names
    figures = [confusion_figures(details, names), model_curves(details, names)]
    if not any(figures):
        return None
    title = f"The confusions{' and curves' * ('curves' in details)} of {model}"
    return folded(title, figures, is_open=model == findings.best)
