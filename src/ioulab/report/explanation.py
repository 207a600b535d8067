"""The wording of `ioulab conventions` and `ioulab explain`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ioulab.conventions.explain import Change, Reported, Search
from ioulab.conventions.scorer import Description
from ioulab.report.wording import counted

NOTATION = (
    "n is the counts (tp, fp, fn) of image i and class c, IoU(n) = tp / (tp + fp + fn), and "
    "G = tp + fn and P = tp + fp. g is a group, such as a video, and k an object. d_GP holds the "
    "distances from the true surface to the predicted one."
)
_MOST_VARIATIONS = 5
_VISIBLE = 5e-7


def description_lines(
    descriptions: Mapping[str, Description], every_axis: bool
) -> Iterator[list[str]]:
    """A title and lines for each convention, with all axes or those unlike its task's first."""
    first_name, first = next(iter(descriptions.items()))
    for name, own in descriptions.items():
        if own.axes.keys() != first.axes.keys():  # another kind of task begins
            first_name, first = name, own
        is_whole = every_axis or own is first
        axes = {k: v for k, v in own.axes.items() if is_whole or first.axes.get(k) != v}
        prefix = "" if is_whole else f"as {first_name}" + ", but " * bool(axes)
        yield [
            name if own.is_convention else f"{name} (shown beside the conventions)",
            f"score:   {own.summary}",
            f"formula: {own.formula}",
            f"axes:    {prefix}{axes_text(axes)}",
            *([f"scale:   {_lower_is_better(own.scale.unit)}"] * (not own.scale.higher_is_better)),
            *([f"matches: {own.tool}"] if own.tool else []),
        ]


def axes_text(axes: Mapping[str, Any]) -> str:
    """As they are written in the config."""
    return ", ".join(f"{axis}: {_value(value)}" for axis, value in axes.items())


def search_lines(
    model: str, reported: Reported, found: Search, descriptions: Mapping[str, Mapping[str, Any]]
) -> list[str]:
    """Which conventions give the number, and how far to trust that."""
    if found.named:
        lines = [f"{model}: {reported.text} is its score under"]
    elif found.variations:
        lines = [f"{model}: no named convention gives {reported.text}, but these axes do"]
    else:
        lines = [f"{model}: nothing tried gives {reported.text}"]
    alike: dict[str, list[str]] = {}
    for name, score in found.named.items():
        alike.setdefault(f"{score:.6f}", []).append(name)
    for shown, names in alike.items():
        lines += [
            f"  {shown}  {', '.join(names)}{_note_on(descriptions[names[0]])}",
            f"            {descriptions[names[0]]['summary']}",
        ]
    if found.named and found.variations:
        lines.append("  and, with other axes, also under")
    for variation in found.variations[:_MOST_VARIATIONS]:
        changes = axes_text(variation.changes)
        note = _note_on(descriptions[variation.base])
        lines.append(f"  {variation.score:.6f}  {{base: {variation.base}, {changes}}}{note}")
    if len(found.variations) > _MOST_VARIATIONS:
        lines.append(
            f"            and {len(found.variations) - _MOST_VARIATIONS} more, which --json lists"
        )
    if not found.is_found and found.nearest:
        lines.append(
            "  Nearest: "
            + ", ".join(f"{name} {score:.6f}" for name, score in found.nearest.items())
            + "."
        )
    return [*lines, f"  {_effort(found)}"]


def _effort(found: Search) -> str:
    tried = counted(found.named_tried, "named score")
    if found.variations_tried:
        tried += f" and {counted(found.variations_tried, 'combination')} of axes"
    chance = f"; about {found.by_chance:.2g} would fit by coincidence" if found.is_found else ""
    return f"Tried {tried}, with {counted(found.distinct, 'distinct value')}{chance}."


def _note_on(description: Mapping[str, Any]) -> str:
    """Results that are older than these keys hold only fractions of which more is better."""
    unit = description.get("unit", "fraction")
    return "" if description.get("higher_is_better", True) else f"  ({_lower_is_better(unit)})"


def _lower_is_better(unit: str) -> str:
    return f"in {unit}; " * (unit != "fraction") + "lower is better"


def walk_lines(
    model: str, start: str, score: float, steps: Sequence[Change], description: Mapping[str, Any]
) -> list[str]:
    """The way from one score, which has that description, to another."""
    lines = [f"{model}:", f"  {score:.6f}             {start}{_note_on(description)}"]
    for step in steps:
        changes = ", ".join(
            f"{axis}: {_value(a)} -> {_value(b)}" for axis, (a, b) in step.changes.items()
        )
        difference = f"{step.difference:+.6f}" if abs(step.difference) >= _VISIBLE else "no change"
        lines.append(
            f"  {step.score:.6f}  {difference}  {changes}"
            + (f"  = {step.name}" if step.name else "")
        )
    return lines if steps else [*lines, "  The two have the same axes."]


def _value(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )
