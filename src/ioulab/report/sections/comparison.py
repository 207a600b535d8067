"""Which model is better, and whether that is significant and stable."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.heat_map import HeatCell, heat_map
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.row_chart import Mark, Row, row_chart
from ioulab.report.sections.parts import Section, figure
from ioulab.report.wording import UNDEFINED, counted, listed, number, span

_MOST_PAIRS = 10
_YES_OR_NO = {True: tag("b", "yes"), False: "no", None: UNDEFINED}


def comparison_section(findings: Findings) -> Section | None:
    if not findings.pairs:
        return None
    every_pair_fits = len(findings.pairs) <= _MOST_PAIRS
    chosen = findings.pairs if every_pair_fits else pairwise(findings.models)
    pairs = [findings.pairs[pair] for pair in chosen if pair in findings.pairs]
    among = "" if every_pair_fits else " between neighbours in the ranking"
    caption = f"Differences in {findings.label(findings.headline)}{among}."
    if findings.has_intervals:
        caption += (
            " Both models are scored on the same resamples, so a difference can be clear "
            "even where their own intervals overlap."
        )
        caption += " Holm's method corrects for the number of pairs." * (len(findings.pairs) > 1)
    # Very many models are compared only with the best and with their neighbours.
    wants_matrix = not every_pair_fits and len(findings.pairs) > 2 * len(findings.models)
    blocks = [
        figure(None, caption, _differences(findings, pairs)),
        _winners(findings),
        folded("Every pair of models", _matrix(findings)) if wants_matrix else None,
    ]
    answer = f"{findings.lead_sentence()} {findings.stability_sentence()}".strip()
    return Section("comparison", "Comparison", "Which model is better?", answer, blocks)


def _differences(findings: Findings, pairs: list[Mapping[str, Any]]) -> Markup:
    series = {model: index for index, model in enumerate(findings.models)}
    rows = []
    for pair in pairs:
        flips, clear = pair["flips"], pair["significant_flips"]
        interval = pair["interval"] and tag("small", span(pair["interval"], signed=True))
        rows.append(
            Row(
                joined(pair["first"], " ", tag("span", f"− {pair['second']}", class_="whole")),
                [Mark(series[pair["first"]], pair["difference"], pair["interval"])],
                [
                    joined(number(pair["difference"], signed=True), interval),
                    joined(_YES_OR_NO[pair["significant"]], _after_correction(findings, pair)),
                    joined(
                        counted(len(flips), "convention") if flips else "none",
                        tag("small", f"{len(clear)} significantly") if clear else None,
                    ),
                ],
                f"⇅ {listed(flips, 3)}" if flips else None,
            )
        )
    headings = ["Pair", "Difference", "Significant", "Reversed by"]
    return row_chart(rows, headings, from_zero=True, visible=_MOST_PAIRS, cell_width=8.6)


def _after_correction(findings: Findings, pair: Mapping[str, Any]) -> Markup | None:
    is_significant = pair.get("holm_significant")
    if is_significant is None or len(findings.pairs) < 2:
        return None
    return tag("small", f"{'yes' if is_significant else 'no'} after Holm")


def _winners(findings: Findings) -> Markup | None:
    if not findings.upsets:
        return None
    rows = ([model, ", ".join(names)] for model, names in findings.upsets.items())
    best = findings.best
    return figure(f"Where {best} is not first", "", table(["Model", "First under"], rows, text=2))


def _matrix(findings: Findings) -> Markup:
    def patch(first: str, second: str) -> HeatCell:
        if not (pair := findings.pairs.get((first, second))):
            return HeatCell()
        title = (
            f"{first} − {second}: {number(pair['difference'], signed=True)}, "
            f"reversed by {counted(len(pair['flips']), 'convention')}"
        )
        trails = findings.merit(findings.headline, pair["difference"]) < 0
        shade = (0.9 if pair["significant"] else 0.15) * (-1 if trails else 1)
        return HeatCell(str(len(pair["flips"]) or "·"), shade, title)

    models = list(findings.models)
    patches = [[patch(first, second) for second in models[1:]] for first in models[:-1]]
    caption = (
        "Dark where the row's model leads the column's significantly, with no correction for the "
        "number of pairs. A number counts the conventions that reverse the two."
    )
    return figure(None, caption, heat_map(models[:-1], models[1:], patches))
