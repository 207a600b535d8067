"""How one model's scores differ from another's, in all, by class and by sample."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from ioulab.array_types import Floats
from ioulab.conventions.scorer import Scorer, class_values
from ioulab.conventions.uncertainty import TIE, Bootstrap, Interval

_SAMPLES_LISTED = 10


class PairedChange(TypedDict):
    """The difference is the second less the first."""

    first: float
    second: float
    difference: float
    interval: list[float] | None
    significant: bool | None


class ModelChanges(NamedTuple):
    scores: dict[str, PairedChange]
    classes: dict[str, dict[str, PairedChange]]  # by score, and then by the name of the class


def paired_changes(
    scorers: Sequence[Scorer], class_names: Sequence[Sequence[str]], bootstrap: Bootstrap
) -> ModelChanges:
    """Two models on the bootstrap's samples and on the same resamples. Classes pair by name."""
    (before, before_drawn), (after, after_drawn) = map(bootstrap.values, scorers)
    observed = [{name: float(rows[0]) for name, rows in side.items()} for side in (after, before)]
    differences = bootstrap.differences(observed, [after_drawn, before_drawn])
    scores = {
        name: _change(observed[1][name], observed[0][name], found.interval, found.significant)
        for name, found in differences.items()
        if not math.isnan(found.value)
    }
    shared = [name for name in class_names[1] if name in class_names[0]]
    old, new = ([list(names).index(name) for name in shared] for names in class_names)
    classes = {}
    for name in (name for name in class_values(after) if name in class_values(before) and shared):
        first, second = class_values(before)[name][0, old], class_values(after)[name][0, new]
        intervals: Sequence[Interval | None] = [None] * len(shared)
        if bootstrap.enabled:
            drawn = (
                class_values(after_drawn)[name][:, new] - class_values(before_drawn)[name][:, old]
            )
            intervals = bootstrap.class_intervals(name, second - first, drawn, of_differences=True)
        rows = zip(shared, first.tolist(), second.tolist(), intervals, strict=True)
        classes[name] = {
            label: _change(one, other, interval, bootstrap.excludes_zero(interval))
            for label, one, other, interval in rows
            if not math.isnan(other - one)
        }
    return ModelChanges(scores, classes)


def stated_changes(
    results: Sequence[Mapping[str, Any]], class_names: Sequence[Sequence[str]]
) -> ModelChanges:
    """Like `paired_changes`, but from two models' entries in results.json, without intervals."""

    def changes(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, PairedChange]:
        known = (name for name, value in second.items() if None not in (first.get(name), value))
        return {name: _change(first[name], second[name], None, None) for name in known}

    before, after = (
        {
            score: dict(zip(names, values, strict=True))
            for score, values in side["per_class"].items()
        }
        for side, names in zip(results, class_names, strict=True)
    )
    return ModelChanges(
        changes(*(side["scores"] | side["metrics"] for side in results)),
        {score: changes(before[score], after[score]) for score in after if score in before},
    )


def sample_changes(
    first: Mapping[str, Any], second: Mapping[str, Any], figure: str, higher_is_better: bool
) -> dict[str, Any]:
    """How many shared samples got better and worse, and those that moved most either way."""
    position = {sample: at for at, sample in enumerate(first["id"])}
    rows = [at for at, sample in enumerate(second["id"]) if sample in position]
    ids = [second["id"][at] for at in rows]
    before = np.asarray(first[figure])[[position[sample] for sample in ids]]
    after = np.asarray(second[figure])[rows]
    gains = np.nan_to_num(after - before) * (1 if higher_is_better else -1)

    def listed(moves: Floats) -> dict[str, Any]:
        order = np.argsort(-moves, kind="stable")[:_SAMPLES_LISTED]
        most = [
            {"id": ids[at], "first": float(before[at]), "second": float(after[at])}
            for at in order[moves[order] > TIE]
        ]
        return {"count": int(np.count_nonzero(moves > TIE)), "most": most}

    return {"figure": figure, "worse": listed(-gains), "better": listed(gains)}


def _change(
    first: float, second: float, interval: Interval | None, significant: bool | None
) -> PairedChange:
    return {
        "first": first,
        "second": second,
        "difference": second - first,
        "interval": list(interval) if interval else None,
        "significant": significant,
    }
