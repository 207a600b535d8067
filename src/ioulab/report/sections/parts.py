"""What every section is made of."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.markup import folded, joined, tag
from ioulab.report.row_chart import Mark, Row, row_chart
from ioulab.report.style import SERIES_COLOURS, key
from ioulab.report.wording import listed, number, short_span

# The models of one chart, each with the number of its colour and shape.
Panel = dict[str, int]


@dataclass(frozen=True)
class Section:
    anchor: str
    link: str
    title: str
    answer: str
    blocks: Sequence[Markup | None]

    @property
    def styled_answer(self) -> Markup:
        """The answer with its figures in bold, and what is in brackets faint."""
        plain, *rest = re.split(r"(\([^()]*\)|(?<= )\d+\.\d{4}\b)", self.answer)
        marked = (
            [tag("small" if part.startswith("(") else "b", part), after]
            for part, after in zip(rest[::2], rest[1::2], strict=True)
        )
        return joined(plain, marked)


def figure(title: str | None, caption: str | Markup, *content: Any) -> Markup:
    heading = tag("figcaption", title and tag("h3", title), caption and tag("p", caption))
    return tag("figure", heading, *content)


def side_by_side(*figures: Any) -> Markup:
    return tag("div", content, class_="columns") if (content := joined(figures)) else Markup()


def named(model: str, series: int) -> Markup:
    return tag("span", key(series), model)


def bullets(sentences: Sequence[Any]) -> Markup:
    return tag("ul", (tag("li", sentence) for sentence in sentences))


def with_interval(value: float | None, interval: Sequence[float] | None = None) -> Markup:
    return joined(number(value), interval and [" ", tag("small", short_span(interval))])


def swatches(entries: Sequence[tuple[str, Sequence[int]]], title: str | None = None) -> Markup:
    """A legend of colours."""
    spans = (
        tag("span", tag("i", style=f"background:#{bytes(map(int, colour)).hex()}"), name)
        for name, colour in entries
    )
    return tag("small", title and tag("b", title), spans, class_="swatches")


def in_panels(findings: Findings, draw: Callable[[Panel], Any]) -> Markup:
    """Draw the models in panels of one colour each. All panels but the best models' are folded."""
    models, size = list(findings.models), len(SERIES_COLOURS)
    charts = []
    for start in range(0, len(models), size):
        panel = {model: series for series, model in enumerate(models[start : start + size])}
        chart = draw(panel)
        ranks = f"Models {start + 1} to {start + len(panel)}" if len(panel) > 1 else "Last model"
        charts.append(folded(f"{ranks}: {listed(list(panel), 3)}", chart) if start else chart)
    return joined(charts)


def panel_chart(
    rows: Sequence[Row], title: str, panel: Panel, *, bars: bool = False, visible: int | None = None
) -> Markup:
    """A chart with a column of numbers for each model, whose heading is also its legend."""
    names = [named(model, series) for model, series in panel.items()]
    # A column has room for about two letters in each rem; longer names go above the chart.
    width = 4.8 if len(panel) > 3 else 7.5
    names_fit = max(map(len, panel)) <= 2 * (width - 0.8)
    headings = [title, *(names if names_fit else map(key, panel.values()))]
    chart = row_chart(rows, headings, bars=bars, visible=visible, cell_width=width)
    return joined(None if names_fit else tag("p", names, class_="legend"), chart)


def model_row(
    findings: Findings,
    label: str,
    panel: Panel,
    values: dict[str, float | None],
    note: str | None = None,
    score: str | None = None,
) -> Row:
    """A row with a mark and a number for each model of the panel.

    `values` covers all models, and is of that `score`, by default the headline.
    """
    defined = [value for value in values.values() if value is not None]
    name = score or findings.headline
    best = number(findings.best_of(name, defined)) if len(set(defined)) > 1 else None
    texts = [number(values.get(model)) for model in panel]
    marks = [Mark(series, values.get(model)) for model, series in panel.items()]
    return Row(label, marks, [tag("b", text) if text == best else text for text in texts], note)
