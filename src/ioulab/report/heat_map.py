"""A matrix as a table of shaded cells, each of which also states its value."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from ioulab.report.markup import tag
from ioulab.report.wording import shortened

_BLUE, _ORANGE = (0, 90, 150), (230, 159, 0)


@dataclass(frozen=True)
class HeatCell:
    text: str = ""
    shade: float = 0  # from -1, orange, through white to 1, blue
    title: str | None = None


def shade_colour(shade: float) -> tuple[int, ...]:
    full, depth = _BLUE if shade > 0 else _ORANGE, min(1, abs(shade))
    return tuple(round(255 + depth * (channel - 255)) for channel in full)


def heat_map(
    rows: Sequence[str], columns: Sequence[str], patches: Sequence[Sequence[HeatCell]]
) -> Markup:
    upright = max(map(len, columns)) <= 3
    head = tag("tr", tag("td"), (_heading(name, None if upright else "turned") for name in columns))
    body = (
        tag("tr", _heading(name, None), map(_cell, line))
        for name, line in zip(rows, patches, strict=True)
    )
    grid = tag("table", tag("thead", head), tag("tbody", body), class_="heat")
    return tag("div", grid, class_="scroll")


def _heading(name: str, style: str | None) -> Markup:
    return tag("th", tag("span", shortened(name, 24), class_=style), title=name)


def _cell(patch: HeatCell) -> Markup:
    style = None
    if patch.shade:
        ink = ";color:#fff" if patch.shade > 0.7 else ""
        style = f"background:#{bytes(shade_colour(patch.shade)).hex()}{ink}"
    return tag("td", patch.text, style=style, title=patch.title)
