"""How much the scores vary over folds, and how well balanced the folds are."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.fold_spread import FoldSpread, fold_spreads
from ioulab.report.heat_map import HeatCell, heat_map
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.row_chart import Mark, Row, row_chart
from ioulab.report.sections.parts import Section, bullets, figure, named, side_by_side
from ioulab.report.wording import UNDEFINED, counted, listed, number, percentage

_LEAKS = {
    "groups": "Group",
    "identical": "Identical masks",
    "overlapping": "Overlapping rasters",
    "near": "Within the buffer:",
}
_MOST_CLASSES, _MOST_FOLDS, _MOST_LEAKS = 16, 30, 10


def fold_section(findings: Findings) -> Section | None:
    splits, spreads = findings.document.get("splits", {}), fold_spreads(findings)
    if not splits and not spreads:
        return None
    balances = [
        folded(f"The balance of split {name}", _balance(quality), is_open=len(splits) <= 2)
        for name, quality in splits.items()
    ]
    blocks = [_chart(findings, spreads) if spreads else None, *balances]
    answer = _answer(spreads, findings.headline)
    return Section("folds", "Folds", "How steady is it over folds?", answer, blocks)


def _answer(spreads: Sequence[FoldSpread], headline: str) -> str:
    deviations = [
        f"{number(deviation)} over the {counted(spread.folds, 'fold')} of {spread.split}"
        for spread in spreads
        if spread.model == spreads[0].model
        and (deviation := spread.deviation(headline)) is not None
    ]
    if not deviations:
        return ""
    return f"The score of {spreads[0].model} has a standard deviation of {listed(deviations, 3)}."


def _chart(findings: Findings, spreads: Sequence[FoldSpread]) -> Markup:
    headline, series = findings.headline, {m: index for index, m in enumerate(findings.models)}
    rows = [
        Row(
            named(spread.model, series[spread.model]),
            [Mark(series[spread.model], spread.mean(headline), points=spread.values[headline])],
            [
                joined(
                    number(spread.mean(name)), tag("small", f"± {number(spread.deviation(name))}")
                )
                for name in findings.key_figures
            ],
            f"{spread.split}, {counted(spread.folds, 'fold')}",
        )
        for spread in spreads
    ]
    caption = f"A tick is {findings.label(headline)} on one fold. "
    caption += "Figures are the mean ± the standard deviation."
    chart = row_chart(
        rows, ["Model and split", *map(findings.label, findings.key_figures)], visible=12
    )
    return figure(None, f"{caption} {findings.fold_note()}".strip(), chart)


def _balance(quality: Mapping[str, Any]) -> Markup:
    from ioulab.splits.quality import separation_sentences, titled_measures

    sizes = sorted(set(quality["sizes"]))
    size = f"{sizes[0]:,}" + (f" to {sizes[-1]:,}" if len(sizes) > 1 else "")
    source = "read from a file" if quality["method"] == "file" else f"method {quality['method']}"
    caption = (
        f"{counted(len(quality['folds']), 'fold')} of {size} samples, {source}. "
        "Lower is better, except for coverage. Ranges hold 95% of random splits."
    )
    # The report may be public, where no sample is named.
    caption = " ".join([caption, *separation_sentences(quality, names_samples=False)])
    rows = (
        [
            title,
            tag("b", _significant(measure["value"])),
            _random(measure.get("random") or {}),
        ]
        for title, measure in titled_measures(quality)
    )
    measures = table(["Measure", "This split", "Random splits"], rows)
    return side_by_side(
        _shares(quality), figure("Beside random splits", caption, measures, _leaks(quality))
    )


def _significant(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.3g}"


def _random(spread: Mapping[str, float | None]) -> Markup:
    ends = f"{_significant(spread.get('low'))} to {_significant(spread.get('high'))}"
    return joined(_significant(spread.get("mean")), tag("small", ends))


def _shares(quality: Mapping[str, Any]) -> Markup | None:
    folds = quality["folds"][:_MOST_FOLDS]
    shares = quality["fold_shares"][:_MOST_FOLDS]
    patches = {
        name: [_share_patch((fold or {index: 0})[index] or 0, overall) for fold in shares]
        for index, (name, overall) in enumerate(
            zip(quality["classes"], quality["class_shares"], strict=True)
        )
        if overall
    }
    if not patches:
        return None
    caption = "A class's share of each fold, as a multiple of its share overall; 1 is even."
    names = list(patches)
    if len(names) > _MOST_CLASSES:
        names.sort(key=lambda name: -sum(abs(patch.shade) for patch in patches[name]))
        names = names[:_MOST_CLASSES]
        caption += f" These are the {_MOST_CLASSES} least even classes."
    if len(folds) < len(quality["folds"]):
        caption += f" Only the first {_MOST_FOLDS} folds are shown."
    return figure("Classes in folds", caption, heat_map(names, folds, [patches[n] for n in names]))


def _share_patch(share: float, overall: float) -> HeatCell:
    if not share:
        return HeatCell("✕", -1, "absent from this fold")
    ratio = share / overall
    text = f"{ratio:.1f}" if ratio < 9.95 else f"{ratio:.0f}"
    title = f"{percentage(share)} here, {percentage(overall)} overall"
    return HeatCell(text, max(-1, min(1, math.log2(ratio) / 2)), title)


def _leaks(quality: Mapping[str, Any]) -> Markup | None:
    from ioulab.splits.leaks import leak_title

    leaks = [
        f"{_LEAKS.get(kind, kind)} {leak_title(kind, leak)}: "
        f"in folds {listed(list(map(str, leak['folds'])))}"
        for kind, found in quality.get("leaks", {}).items()
        for leak in found
    ]
    if not leaks:
        return None
    return folded(f"{counted(len(leaks), 'leak')} across folds", bullets(leaks[:_MOST_LEAKS]))
