"""What the page and the terminal say of maps, from the `map` in each model's details."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ioulab.report.wording import class_name, counted, percentage

Results = Mapping[str, Any]  # of one model

_BURN_RULES = {"centre": "whose centres they hold", "all-touched": "that they touch at all"}
_UNITS = ((1e6, "km²"), (1e4, "ha"), (1.0, "m²"))


def area_table(
    results: Results, class_names: Sequence[str]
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


def left_out_notices(models: Mapping[str, Results]) -> Iterator[str]:
    left_out = {model: _map_of(results).get("left_out") for model, results in models.items()}
    for model, own in left_out.items():
        if own and own["pixels"]:
            amounts = [counted(own["pixels"], "pixel")]
            if own["area"] is not None:
                size, unit = _unit_for(own["area"])
                amounts.append(f"{own['area'] / size:,.1f} {unit}")
            amounts += [f"all of {counted(own['samples'], 'sample')}"] * bool(own["samples"])
            yield (
                f"{model}: {percentage(own['share'])} of the labelled truth ({'; '.join(amounts)}) "
                "is left out, since the aligned prediction has no data there."
            )
    if len({own["pixels"] for own in left_out.values() if own}) > 1:
        yield "The models are scored on different ground, so are not directly comparable."


def map_methods(models: Mapping[str, Results]) -> Iterator[str]:
    """Sentences for a paper's methods section."""
    maps = list(map(_map_of, models.values()))
    if rule := maps[0].get("burn"):
        yield f"The truth's polygons took the pixels {_BURN_RULES[rule]}."
    if shares := [own["left_out"]["share"] for own in maps if own.get("left_out")]:
        yield (
            "Predictions were reprojected onto the truth's grid by nearest neighbours, and scored "
            f"where both have data, which leaves out {'up to ' * (len(set(shares)) > 1)}"
            f"{percentage(max(shares))} of the labelled truth."
        )
    if (side := maps[0].get("block_pixels")) and any(own["intervals"] for own in models.values()):
        yield f"For intervals the scene was cut into square blocks of {side:,} pixels a side."


def _map_of(results: Results) -> Mapping[str, Any]:
    return results["details"].get("map") or {}


def _unit_for(square_metres: float) -> tuple[float, str]:
    return next((unit for unit in _UNITS if square_metres >= unit[0]), _UNITS[-1])
