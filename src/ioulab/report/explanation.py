"""The wording of `ioulab conventions` and `ioulab explain`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ioulab.conventions.explain import Search, WalkStep
from ioulab.conventions.scorer import Description
from ioulab.report.wording import counted, listed

NOTATION = (
    "n is the counts (tp, fp, fn) of image i and class c, IoU(n) = tp / (tp + fp + fn), and "
    "G = tp + fn and P = tp + fp. g is a group, such as a video, and k an object. d_GP holds the "
    "distances from the true surface to the predicted one."
)
_MOST_VARIATIONS = 5
_LEAST_VISIBLE = 5e-7  # a smaller difference would be printed as 0.000000


def description_lines(
    descriptions: Mapping[str, Description], every_axis: bool
) -> Iterator[list[str]]:
    """A title and lines for each convention.

    Unless `every_axis` is wanted, only the first of each kind lists all its axes, and the rest
    list those in which they differ from it.
    """
    first_name, first = next(iter(descriptions.items()))
    for name, described in descriptions.items():
        if described.axes.keys() != first.axes.keys():  # another kind of score begins
            first_name, first = name, described
        if every_axis or described is first:
            axes = axes_text(described.axes)
        else:
            changes = {k: v for k, v in described.axes.items() if first.axes[k] != v}
            axes = f"as {first_name}, but {axes_text(changes)}" if changes else f"as {first_name}"
        lines = [
            name if described.is_convention else f"{name} (shown beside the conventions)",
            f"score:   {described.summary}",
            f"formula: {described.formula}",
            f"axes:    {axes}",
        ]
        if not described.scale.higher_is_better:
            lines.append(f"scale:   {_lower_is_better(described.scale.unit)}")
        if described.tool:
            lines.append(f"matches: {described.tool}")
        yield lines


def axes_text(axes: Mapping[str, Any]) -> str:
    """As they are written in the config."""
    return ", ".join(f"{axis}: {_value(value)}" for axis, value in axes.items())


def search_lines(
    numbers: Mapping[str, str],
    searches: Mapping[str, Search],
    descriptions: Mapping[str, Mapping[str, Any]],
) -> list[str]:
    """Which conventions give every model its number, and how far to trust that.

    `searches` are the models' shares of one search, so they list the same conventions. Each row
    has a column of scores for each model.
    """
    by_model = [searches[model] for model in numbers]
    found = by_model[0]
    lines = [_heading(numbers, found)]
    names_by_scores: dict[str, list[str]] = {}
    for name in found.named:
        scores = _columns(search.named[name] for search in by_model)
        names_by_scores.setdefault(scores, []).append(name)
    for scores, names in names_by_scores.items():
        description = descriptions[names[0]]
        lines.append(f"  {scores}  {', '.join(names)}{_note_on(description)}")
        lines.append(f"            {description['summary']}")
    if found.named and found.variations:
        lines.append("  and, with other axes, also under")
    for at, variation in enumerate(found.variations[:_MOST_VARIATIONS]):
        scores = _columns(search.variations[at].score for search in by_model)
        convention = axes_text({"base": variation.base, **variation.changes})
        lines.append(f"  {scores}  {{{convention}}}{_note_on(descriptions[variation.base])}")
    if (unlisted := len(found.variations) - _MOST_VARIATIONS) > 0:
        lines.append(f"            and {unlisted} more, which --json lists")
    if found.nearest and not found.is_found:
        lines.append("  Nearest:")
        lines += [
            f"  {_columns(search.nearest[name] for search in by_model)}  {name}"
            for name in found.nearest
        ]
    return [*lines, f"  {_effort(found)}"]


def _heading(numbers: Mapping[str, str], found: Search) -> str:
    models = listed(list(numbers), most=len(numbers))
    texts = listed([text.strip() for text in numbers.values()], most=len(numbers))
    if found.named:
        verb = "is its score" if len(numbers) == 1 else "are their scores"
        return f"{models}: {texts} {verb} under"
    if found.variations:
        return f"{models}: no named convention gives {texts}, but these axes do"
    return f"{models}: nothing tried gives {texts}"


def _columns(scores: Iterable[float]) -> str:
    return "  ".join(f"{score:.6f}" for score in scores)


def _effort(found: Search) -> str:
    tried = counted(found.named_tried, "named score")
    if found.variations_tried:
        tried += f" and {counted(found.variations_tried, 'combination')} of axes"
    chance = f"; about {found.by_chance:.2g} would fit by coincidence" if found.is_found else ""
    return f"Tried {tried}, with {counted(found.distinct, 'distinct value')}{chance}."


def _note_on(description: Mapping[str, Any]) -> str:
    """A warning for a score of which less is better. Older results lack both keys."""
    unit = description.get("unit", "fraction")
    return "" if description.get("higher_is_better", True) else f"  ({_lower_is_better(unit)})"


def _lower_is_better(unit: str) -> str:
    return "lower is better" if unit == "fraction" else f"in {unit}; lower is better"


def walk_lines(
    model: str, start: str, score: float, steps: Sequence[WalkStep], description: Mapping[str, Any]
) -> list[str]:
    """The steps from the convention `start`, whose `score` and `description` these are."""
    lines = [f"{model}:", f"  {score:.6f}             {start}{_note_on(description)}"]
    for step in steps:
        changes = ", ".join(
            f"{axis}: {_value(a)} -> {_value(b)}" for axis, (a, b) in step.changes.items()
        )
        difference = (
            f"{step.difference:+.6f}" if abs(step.difference) >= _LEAST_VISIBLE else "no change"
        )
        lines.append(
            f"  {step.score:.6f}  {difference}  {changes}"
            + (f"  = {step.name}" if step.name else "")
        )
    return lines if steps else [*lines, "  The two have the same axes."]


def _value(value: Any) -> str:
    """An axis's value, as YAML."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)
