"""Checks of a gate's settings: its models and its score exist, and some drop could fail it."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ioulab.config.nightly import Gate
from ioulab.config.project import Config, Dataset
from ioulab.errors import Problem
from ioulab.nightly.verdicts import is_fraction
from ioulab.pipeline.project import name_pattern
from ioulab.scales import Scale


def select_models(patterns: Iterable[str], models: Iterable[str]) -> list[str]:
    """The models that fit any pattern, in which only * is special."""
    expression = "|".join(".*".join(map(re.escape, pattern.split("*"))) for pattern in patterns)
    return [model for model in models if expression and re.fullmatch(expression, model, re.DOTALL)]


def gate_problems(
    as_written: Config, name: str, expanded: Dataset, scales: Mapping[str, Scale]
) -> Iterator[Problem]:
    """The faults in a dataset's gates that show before any prediction command has run.

    `scales` is empty if no model could be counted; the gates' scores are then not checked.
    """
    entries = as_written.datasets[name].models.items()
    to_come = [name_pattern(entry) for entry, m in entries if m.command and "*" in m.path]
    for gate in (gate for gate in as_written.gates if gate.applies_to(name)):
        yield from unknown_models(gate, name, expanded.models, to_come)
        yield from unsuitable_score(gate, name, scales) if scales else ()


def unknown_models(
    gate: Gate, dataset: str, models: Collection[str], to_come: Collection[str] = ()
) -> Iterator[Problem]:
    """`to_come` are patterns for the names of models that a command has yet to write."""

    def is_lacking(name: str, matches: Collection[str]) -> bool:
        return not (matches or select_models(to_come, [name]) or select_models([name], to_come))

    names = [name for name in gate.models if is_lacking(name, select_models([name], models))]
    if gate.baseline is not None and is_lacking(gate.baseline, {gate.baseline} & set(models)):
        names.append(gate.baseline)
    elif not names and select_models(gate.models, [*models, *to_come]) == [gate.baseline]:
        cause = f"has no model to compare with '{gate.baseline}'"
        yield Problem(subject_of(gate), cause, "name others under its `models`.")
    for name in names:
        yield Problem(
            subject_of(gate),
            f"names '{name}', and {dataset} has no such model",
            f"{_suggestion(name, models)}correct the name, or give the gate `datasets`.",
        )


def unsuitable_score(gate: Gate, dataset: str, scales: Mapping[str, Scale]) -> Iterator[Problem]:
    """`scales` has every score that the dataset knows."""
    scale = scales.get(gate.convention)
    if scale is None:
        remedy = f"{_suggestion(gate.convention, scales)}`ioulab conventions` lists the names."
        yield Problem(subject_of(gate), f"names a convention that {dataset} does not have", remedy)
    elif gate.has_percentage and not is_fraction(scale):
        cause = f"gives a percentage, but that score is no fraction (its unit is {scale.unit})"
        yield Problem(subject_of(gate), cause, "give a plain number in the score's own unit.")
    elif max(gate.tolerance, gate.limit or 0) >= scale.highest - scale.lowest:
        cause = f"allows a drop that a score from {scale.lowest:g} to {scale.highest:g} cannot pass"
        yield Problem(subject_of(gate), cause, "write two points as 0.02 or 2%.")


def subject_of(gate: Gate) -> str:
    return f"the gate on '{gate.convention}'"


def _suggestion(name: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(known), 1)
    return f"did you mean '{nearest[0]}'? Otherwise " if nearest else ""
