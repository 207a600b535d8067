"""How each class fares: the per-class table of each model, and the models side by side."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from ioulab.report.class_table import ClassColumn, PerClassTable, class_tables
from ioulab.report.findings import Findings
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.sections.parts import (
    Panel,
    Section,
    figure,
    in_panels,
    model_row,
    panel_chart,
    with_interval,
)
from ioulab.report.wording import UNDEFINED, class_name, counted, listed, number, percentage

_VISIBLE_ROWS, _MOST_IN_ORDER = 12, 24
_MOST_UNFOLDED = 3  # models, each of which adds a bar to every class
# Beyond so many cells, the tables of further models are left to class_table.csv.
_MOST_CELLS = 6000


def class_section(findings: Findings) -> Section | None:
    if not findings.conventions or not (tables := list(class_tables(findings))):
        return None
    best, *others = tables
    room = _MOST_CELLS // (len(best.rows) * len(best.columns))
    further = [folded(other.model, _table(findings, other)) for other in others[:room]]
    if len(others) > room:
        further.append(tag("p", "class_table.csv has every model.", class_="note"))
    blocks = [
        _table(findings, best),
        folded("The tables of the other models", further) if others else None,
        _side_by_side(findings) if others else None,
    ]
    return Section("classes", "Classes", "Which classes are weak?", _answer(findings), blocks)


def _answer(findings: Findings) -> str:
    scored = [(values[0], name) for name, values in findings.class_scores if values[0] is not None]
    scored.sort(key=lambda entry: findings.merit(findings.headline, entry[0]))
    weakest = [
        f"{class_name(name)} ({number(value)})" for value, name in scored[: len(scored) // 2][:3]
    ]
    return f"{findings.best} is weakest on {listed(weakest)}." if weakest else ""


def _table(findings: Findings, of_model: PerClassTable) -> Markup:
    columns, notes = of_model.columns, _class_notes(findings, of_model.model)
    is_long = len(of_model.rows) > _MOST_IN_ORDER
    order = of_model.weakest_first(findings) if is_long else list(of_model.rows)
    has_bars = columns[0].unit == "fraction"
    rows = [
        [
            joined(class_name(name := of_model.rows[at]), " ", tag("small", notes.get(name))),
            *([_bar(columns[0].values[at])] if has_bars else []),
            *(_cell(column, column.values[at], column.intervals[at]) for column in columns),
        ]
        for at in order
    ]
    means = (
        tag("b", _cell(c, c.mean, c.mean_interval)) if c.mean is not None else "" for c in columns
    )
    mean = [tag("b", "All classes"), *([_bar(columns[0].mean)] if has_bars else []), *means]
    headings = ["Class", *[""] * has_bars, *(column.heading for column in columns)]
    shown, rest = (rows[:_VISIBLE_ROWS], rows[_VISIBLE_ROWS:]) if is_long else (rows, [])
    has_intervals = any(any(column.intervals) for column in columns)
    captions = [
        "Weakest first." * is_long,
        f"Small figures are {findings.level} intervals." * has_intervals,
        of_model.note,
    ]
    return tag(
        "figure",
        table(headings, [*shown, mean]),
        folded(f"The other {len(rest)}", table(headings, rest)) if rest else None,
        tag("p", " ".join(filter(None, captions)), class_="note"),
        class_="classes" + " barred" * has_bars + " few" * (len(columns) <= 4),
    )


def _bar(value: float | None) -> Markup:
    return tag("div", tag("span", style=f"width:{100 * max(0, value or 0):.1f}%"), class_="stack")


def _cell(column: ClassColumn, value: float | None, interval: Sequence[float] | None) -> Any:
    if value is None:
        return UNDEFINED
    return column.plain(value) or with_interval(value, interval)


def _side_by_side(findings: Findings) -> Markup | None:
    notes = _class_notes(findings, findings.best)
    scored = [
        (name, values, notes.get(name))
        for name, values in findings.class_scores
        if any(value is not None for value in values)
    ]
    if not scored:
        return None
    scored.sort(key=lambda entry: findings.weakest_first(findings.headline, entry[1][0]))

    def draw(panel: Panel) -> Markup:
        rows = [
            model_row(findings, name, panel, dict(zip(findings.models, values, strict=True)), note)
            for name, values, note in scored
        ]
        return panel_chart(rows, "Class", panel, bars=True, visible=_VISIBLE_ROWS)

    caption = f"Every model under {findings.label(findings.headline)}, weakest first."
    if unscored := [name for name, values in findings.class_scores if set(values) == {None}]:
        caption += f" Not in the mean: {listed(unscored, 12)}."
    chart = figure("By class", caption, in_panels(findings, draw))
    return (
        chart
        if len(findings.models) <= _MOST_UNFOLDED
        else folded("The models side by side", chart)
    )


def _class_notes(findings: Findings, model: str) -> dict[str, str]:
    """How much of the truth each class is."""
    details = findings.models[model]["details"]
    pixels = details.get("truth_pixels", [])
    total = sum(pixels) or 1
    notes = [counted(count, "object") for count in details.get("truth_objects", ())]
    notes += [f"{percentage(count / total)} of pixels" for count in pixels]
    return dict(zip(findings.class_names, notes, strict=False))
