"""What the page and the terminal say of maps, from the `map` in each model's details."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ioulab.report.wording import class_name, counted, percentage

ModelEntry = Mapping[str, Any]  # one model's part of the results

_BURN_RULES = {"centre": "whose centres they hold", "all-touched": "that they touch at all"}
_UNITS = ((1e6, "km²"), (1e4, "ha"), (1.0, "m²"))


def area_table(
    results: ModelEntry, class_names: Sequence[str]
) -> tuple[list[str], list[list[str]]] | None:
    """Headings, and a row for each class that covers any ground."""
    if not (areas := _map_of(results).get("areas")):
        return None
    size, unit = _unit_for(max(areas["truth"]))
    headings = ["Class", *(f"{word} ({unit})" for word in ("True", "Predicted", "Missed", "False"))]
    rows = [
        [
            class_name(name),
            *(f"{area / size:z,.3f}" for area in (true, found, true - both, found - both)),
        ]
        for name, true, found, both in zip(
            class_names, areas["truth"], areas["predicted"], areas["both"], strict=True
        )
        if true or found
    ]
    return headings, rows


def left_out_notices(models: Mapping[str, ModelEntry]) -> Iterator[str]:
    left_out = {model: _map_of(results).get("left_out") for model, results in models.items()}
    for model, lost in left_out.items():
        if lost and lost["pixels"]:
            amounts = [counted(lost["pixels"], "pixel")]
            if lost["area"] is not None:
                size, unit = _unit_for(lost["area"])
                amounts.append(f"{lost['area'] / size:,.1f} {unit}")
            amounts += [f"all of {counted(lost['samples'], 'sample')}"] * bool(lost["samples"])
            yield (
                f"{model}: {percentage(lost['share'])} of the labelled truth "
                f"({'; '.join(amounts)}) is left out, since the aligned prediction has no "
                "data there."
            )
    scored = {
        tuple(models[model]["details"]["truth_pixels"]) for model in models if left_out[model]
    }
    if len(scored) > 1:
        yield "The models are scored on different ground, so are not directly comparable."


def map_methods(models: Mapping[str, ModelEntry]) -> Iterator[str]:
    """Sentences for a paper's methods section."""
    maps = list(map(_map_of, models.values()))
    if rule := maps[0].get("burn"):
        yield f"The truth's polygons took the pixels {_BURN_RULES[rule]}."
    if shares := [facts["left_out"]["share"] for facts in maps if facts.get("left_out")]:
        yield (
            "Predictions were reprojected onto the truth's grid by nearest neighbours, and scored "
            f"where both have data, which leaves out {'up to ' * (len(set(shares)) > 1)}"
            f"{percentage(max(shares))} of the labelled truth."
        )
    has_intervals = any(results["intervals"] for results in models.values())
    if has_intervals and (side := maps[0].get("block_pixels")):
        yield f"For intervals the scene was cut into square blocks of {side:,} pixels a side."


def _map_of(results: ModelEntry) -> Mapping[str, Any]:
    return results["details"].get("map") or {}


def _unit_for(square_metres: float) -> tuple[float, str]:
    return next((unit for unit in _UNITS if square_metres >= unit[0]), _UNITS[-1])
