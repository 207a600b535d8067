"""A line chart as one SVG element, fit for a page or for a file of its own."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ioulab.report.markup import tag
from ioulab.report.style import SERIES_COLOURS, Axis, colour, marker
from ioulab.report.wording import number, printable, shortened

# Small enough that the text is legible when the chart is shrunk to a phone's width.
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 58, 396, 14, 224
_FONT_SIZE, _LINE_HEIGHT = 13, 19
_INK, _FAINT_INK, _GRID = "#1c2430", "#596473", "#e3e7ec"
_MARKERS_PER_LINE = 8

_Scale = Callable[[float], float]


@dataclass(frozen=True)
class Line:
    """One series. A `y` of None or NaN leaves a gap."""

    name: str
    x: Sequence[float]
    y: Sequence[float | None]
    marked: Sequence[int] | None = None  # the points to mark; by default a few, evenly spread


def line_chart(
    lines: Sequence[Line],
    *,
    x_label: str,
    y_label: str,
    x_ticks: Mapping[float, str] | None = None,
    y_range: tuple[float, float] | None = None,
    rules: Sequence[float] = (),
    rule_name: str | None = None,
) -> Markup:
    """Draw the lines with axes and a legend. `rules` are dashed verticals at those `x`."""
    y_axis = Axis.around(y_range or [y for line in lines for y in line.y])
    every_x = [float(x) for line in lines for x in line.x]
    x_ticks = x_ticks or Axis.around(every_x).ticks()
    left, right = min([*every_x, *x_ticks]), max([*every_x, *x_ticks])

    def to_x(x: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (
            float(x - left) / (right - left) if right > left else 0.5
        )

    def to_y(y: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * y_axis.fraction(float(y))

    legend, height = _legend(lines, rule_name)
    return tag(
        "svg",
        tag("rect", width="100%", height="100%", fill="#fff"),
        (_y_tick(to_y(y), text) for y, text in y_axis.ticks().items()),
        (_x_tick(to_x(x), text) for x, text in x_ticks.items()),
        (
            tag("path", d=f"M{to_x(x):.1f} {_TOP}V{_BOTTOM}", stroke=_INK, stroke_dasharray="3 3")
            for x in rules
        ),
        _text(x_label, (_LEFT + _RIGHT) / 2, _BOTTOM + 38, "middle"),
        tag("g", _text(y_label, -(_TOP + _BOTTOM) / 2, 12, "middle"), transform="rotate(-90)"),
        # The first series is drawn last, on top.
        (_series(index, lines[index], to_x, to_y) for index in reversed(range(len(lines)))),
        legend,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_WIDTH} {height}",
        class_="lines",
        role="img",
        aria_label=printable(f"{y_label} against {x_label}"),
        font_family="system-ui, sans-serif",
        font_size=_FONT_SIZE,
    )


def _text(text: str, x: float, y: float, anchor: str, ink: str = _FAINT_INK) -> Markup:
    return tag("text", printable(text), x=x, y=y, text_anchor=anchor, fill=ink)


def _y_tick(y: float, text: str) -> list[Markup]:
    grid = tag("path", d=f"M{_LEFT} {y:.1f}H{_RIGHT}", stroke=_GRID)
    return [grid, _text(text, _LEFT - 6, y + 4, "end")]


def _x_tick(x: float, text: str) -> list[Markup]:
    tick = tag("path", d=f"M{x:.1f} {_BOTTOM}v4", stroke=_FAINT_INK)
    return [tick, _text(text, x, _BOTTOM + 18, "middle")]


def _dashes(series: int) -> str | None:
    """Dashes tell the series apart once the colours start again."""
    return "5 3" if series >= len(SERIES_COLOURS) else None


def _series(series: int, line: Line, to_x: _Scale, to_y: _Scale) -> Iterator[Markup]:
    values = {i: float(y) for i, y in enumerate(line.y) if y is not None and math.isfinite(y)}
    points = {index: (to_x(line.x[index]), to_y(y)) for index, y in values.items()}
    # A step of no length makes the round cap show a point that has no neighbour.
    steps = (
        f"L{x:.1f} {y:.1f}" if index - 1 in points else f"M{x:.1f} {y:.1f}h0"
        for index, (x, y) in points.items()
    )
    yield tag(
        "path",
        d="".join(steps) or None,
        fill="none",
        stroke=colour(series),
        stroke_width=2,
        stroke_linejoin="round",
        stroke_linecap="round",
        stroke_dasharray=_dashes(series),
    )
    stride = max(1, len(points) // _MARKERS_PER_LINE)
    for index in list(points)[series % stride :: stride] if line.marked is None else line.marked:
        if index in points:
            yield marker(series, *points[index], printable(f"{line.name}: {number(values[index])}"))


def _legend(lines: Sequence[Line], rule_name: str | None) -> tuple[list[Markup], int]:
    """The entries, wrapped by an estimate of their widths, and the height of the whole chart."""
    entries, x, y = [], float(_LEFT), _BOTTOM + 62
    for series, line in enumerate(lines):
        name = shortened(line.name, 38)
        width = 40 + 0.6 * _FONT_SIZE * len(name)
        if x > _LEFT and x + width > _WIDTH:
            x, y = _LEFT, y + _LINE_HEIGHT
        stroke = {"stroke": colour(series), "stroke_width": 2, "stroke_dasharray": _dashes(series)}
        entries += [
            tag("path", d=f"M{x:.1f} {y - 4}h22", **stroke),
            Markup() if line.marked == () else marker(series, x + 11, y - 4),
            _text(name, x + 27, y, "start", _INK),
        ]
        x += width
    if rule_name:
        y += _LINE_HEIGHT
        entries += [
            tag("path", d=f"M{_LEFT} {y - 4}h22", stroke=_INK, stroke_dasharray="3 3"),
            _text(rule_name, _LEFT + 27, y, "start", _INK),
        ]
    return entries, y + 8
