"""Explain: from a results folder to the rules behind a number, or behind a gap."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ioulab.api.reopen import check_models, reopened
from ioulab.conventions.explain import Axes, AxisSpace, Change, Reported, Search, search, walk
from ioulab.conventions.presets import unknown_name
from ioulab.conventions.scorer import Scorer
from ioulab.errors import InputError, input_error, refuse
from ioulab.readers.saved_results import read_document, results_file
from ioulab.report.explanation import search_lines

_SAME = 1e-9


@dataclass(frozen=True)
class Explainer:
    """Each chosen model's named scores, and the conventions that can still be computed for it."""

    scores: Mapping[str, Mapping[str, float | None]]
    not_applicable: Mapping[str, Mapping[str, str]]
    spaces: Mapping[str, AxisSpace]
    descriptions: Mapping[str, Mapping[str, Any]]
    caveat: str | None  # why only the named conventions are at hand, if so

    def search(self, number: str) -> dict[str, Search]:
        reported = Reported.parse(number)
        units = {name: row.get("unit", "fraction") for name, row in self.descriptions.items()}
        return {m: search(own, self.scores[m], reported, units) for m, own in self.spaces.items()}

    def walk(self, start: str, end: str) -> dict[str, list[Change]]:
        known = self.descriptions
        refuse(unknown_name("explain", name, known) for name in (start, end) if name not in known)
        if len(units := {known[name].get("unit") for name in (start, end)}) > 1:
            cause = f"have different units ({' and '.join(sorted(map(str, units)))})"
            raise input_error(f"{start} and {end}", cause, "name two scores of one kind.")
        undefined = {
            model: name
            for model, own in self.scores.items()
            for name in (start, end)
            if own.get(name) is None
        }
        if len(undefined) == len(self.scores):
            model, name = next(iter(undefined.items()))
            reason = self.not_applicable[model].get(name, "it is undefined on this data")
            raise input_error(
                name, f"gives {model} no score: {reason}", "name two conventions that do."
            )
        return {
            m: walk(space, start, end) for m, space in self.spaces.items() if m not in undefined
        }


def open_results(location: Path, models: Iterable[str] = ()) -> Explainer:
    """`location` is results.json or its folder. With no `models` named, all are explained."""
    path = results_file(location)
    document = read_document(path)
    chosen = list(models) or list(document["models"])
    check_models(path, document, chosen)
    try:
        return explainer(document, _reopen(path.parent, document, chosen))
    except (InputError, OSError, LookupError):
        caveat = (
            "The counts behind these results are gone or have changed, "
            "so only the named conventions are at hand."
        )
        return explainer(document, dict.fromkeys(chosen), caveat)


def explainer(
    document: Mapping[str, Any], scorers: Mapping[str, Scorer | None], caveat: str | None = None
) -> Explainer:
    own = {model: document["models"][model] for model in scorers}
    scores = {model: figures["scores"] | figures["metrics"] for model, figures in own.items()}
    spaces = {
        model: scorer.axis_space() if scorer else _named_only(document, scores[model])
        for model, scorer in scorers.items()
    }
    reasons = {model: figures["not_applicable"] for model, figures in own.items()}
    return Explainer(scores, reasons, spaces, document["descriptions"], caveat)


def explain_mismatch(
    document: Mapping[str, Any], model: str, published: str, scorer: Scorer | None = None
) -> list[str]:
    """Lines that say which conventions would give a model the `published` number, as printed."""
    found = explainer(document, {model: scorer})
    return search_lines(
        model, Reported.parse(published), found.search(published)[model], found.descriptions
    )


def _reopen(folder: Path, document: Mapping[str, Any], models: Iterable[str]) -> dict[str, Scorer]:
    scorers: Mapping[str, Scorer]
    if document.get("pooled"):
        from ioulab.api.matrix import reopen_matrices

        scorers = reopen_matrices(document)
    else:
        with reopened(folder, document, models) as (_, counted):
            scorers = {model: own.scorer.in_memory() for model, own in counted.items()}
    for model in models:
        now = scorers[model].scores()
        for name, value in document["models"][model]["scores"].items():
            if value is not None and not abs(now[name].value - value) <= _SAME:
                raise input_error(folder, "has changed", "run the evaluation again.")
    return {model: scorers[model] for model in models}


def _named_only(document: Mapping[str, Any], scores: Mapping[str, float | None]) -> AxisSpace:
    named = {name: dict(own["axes"]) for name, own in document["descriptions"].items()}

    def score(axes: Axes) -> float:
        values = (scores.get(name) for name in named if named[name] == axes)
        return next((float(value) for value in values if value is not None), math.nan)

    return AxisSpace(named, score, next(iter(named)))
