"""Explain: from a results folder to the conventions behind reported numbers, or behind a gap."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ioulab.api.reopen import check_models, reopened
from ioulab.conventions.explain import (
    Axes,
    AxisSpace,
    Clue,
    Reported,
    Search,
    WalkStep,
    search,
    walk,
)
from ioulab.conventions.presets import unknown_name
from ioulab.conventions.scorer import Scorer
from ioulab.errors import InputError, input_error, refuse
from ioulab.readers.saved_results import read_document, results_file
from ioulab.report.explanation import search_lines

_GREATEST_DRIFT = 1e-9  # between a saved score and the same score computed again
_COUNTS_ARE_GONE = (
    "The counts behind these results are gone or have changed, "
    "so only the named conventions are at hand."
)


@dataclass(frozen=True)
class Explainer:
    """Each chosen model's named scores, and the conventions that can still be computed for it."""

    scores: Mapping[str, Mapping[str, float | None]]
    not_applicable: Mapping[str, Mapping[str, str]]
    spaces: Mapping[str, AxisSpace]
    descriptions: Mapping[str, Mapping[str, Any]]
    caveat: str | None  # why only the named conventions are at hand, if so

    @classmethod
    def of(cls, document: Mapping[str, Any], scorers: Mapping[str, Scorer | None]) -> "Explainer":
        """For the models in `scorers`. One without a scorer has only its named scores."""
        results = {model: document["models"][model] for model in scorers}
        scores = {model: result["scores"] | result["metrics"] for model, result in results.items()}
        spaces = {
            model: scorer.axis_space() if scorer else _named_only(document, scores[model])
            for model, scorer in scorers.items()
        }
        reasons = {model: result["not_applicable"] for model, result in results.items()}
        caveat = None if all(scorers.values()) else _COUNTS_ARE_GONE
        return cls(scores, reasons, spaces, document["descriptions"], caveat)

    def search(self, number: str) -> dict[str, Search]:
        """For each model on its own, the conventions that give it this number."""
        return {model: self.search_together({model: number})[model] for model in self.spaces}

    def search_together(self, numbers: Mapping[str, str]) -> dict[str, Search]:
        """The conventions that give each of these models its number."""
        clues = {
            model: Clue(Reported.parse(number), self.scores[model], self.spaces[model])
            for model, number in numbers.items()
        }
        # Results from before scores had units hold only fractions.
        units = {name: row.get("unit", "fraction") for name, row in self.descriptions.items()}
        return search(clues, units)

    def describe(self, numbers: Mapping[str, str]) -> list[str]:
        """What `search_together` finds, as lines of text."""
        return search_lines(numbers, self.search_together(numbers), self.descriptions)

    def walk(self, start: str, end: str) -> dict[str, list[WalkStep]]:
        """The steps from one convention to another, for each model that both give a score."""
        known = self.descriptions
        refuse(unknown_name("explain", name, known) for name in (start, end) if name not in known)
        if len(units := {known[name].get("unit") for name in (start, end)}) > 1:
            cause = f"have different units ({' and '.join(sorted(map(str, units)))})"
            raise input_error(f"{start} and {end}", cause, "name two scores of one kind.")
        undefined = {
            model: name
            for model, scores in self.scores.items()
            for name in (start, end)
            if scores.get(name) is None
        }
        if len(undefined) == len(self.scores):
            model, name = next(iter(undefined.items()))
            reason = self.not_applicable[model].get(name, "it is undefined on this data")
            raise input_error(
                name, f"gives {model} no score: {reason}", "name two conventions that do."
            )
        return {
            model: walk(space, start, end)
            for model, space in self.spaces.items()
            if model not in undefined
        }


def open_results(location: Path, models: Iterable[str] = ()) -> Explainer:
    """`location` is results.json or its folder. With no `models` named, all are explained."""
    path = results_file(location)
    document = read_document(path)
    chosen = list(models) or list(document["models"])
    check_models(path, document, chosen)
    try:
        return Explainer.of(document, _reopen_scorers(path.parent, document, chosen))
    except (InputError, OSError, LookupError):
        return Explainer.of(document, dict.fromkeys(chosen))


def _reopen_scorers(
    folder: Path, document: Mapping[str, Any], models: Iterable[str]
) -> dict[str, Scorer]:
    """Refuses counts that no longer give the saved scores."""
    scorers: Mapping[str, Scorer]
    if document.get("pooled"):
        from ioulab.api.matrix import reopen_matrices

        scorers = reopen_matrices(document)
    else:
        with reopened(folder, document, models) as (_, counted):
            scorers = {model: counts.scorer.in_memory() for model, counts in counted.items()}
    for model in models:
        current = scorers[model].scores()
        for name, saved in document["models"][model]["scores"].items():
            if saved is not None and not abs(current[name].value - saved) <= _GREATEST_DRIFT:
                raise input_error(folder, "has changed", "run the evaluation again.")
    return {model: scorers[model] for model in models}


def _named_only(document: Mapping[str, Any], scores: Mapping[str, float | None]) -> AxisSpace:
    """A space in which only the axes of a named convention have a score: the saved one."""
    named = {name: dict(row["axes"]) for name, row in document["descriptions"].items()}

    def score(axes: Axes) -> float:
        values = (scores.get(name) for name in named if named[name] == axes)
        return next((float(value) for value in values if value is not None), math.nan)

    return AxisSpace(named, score, next(iter(named)))
