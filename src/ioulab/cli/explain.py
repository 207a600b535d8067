"""`ioulab explain`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from ioulab.cli import options
from ioulab.errors import input_error

if TYPE_CHECKING:
    from ioulab.api.explain import Explainer

_USAGE = "give one number, MODEL=NUMBER for each of several models, or two convention names."


class _Answer(NamedTuple):
    by_model: dict[str, Any]  # for --json
    paragraphs: list[list[str]]
    is_found: bool = True


def explain(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="An --out folder or its results.json.")
    ],
    question: Annotated[
        list[str],
        typer.Argument(
            metavar="QUESTION",
            help="A score as it was printed (0.887), one for each of several models "
            "(stm=0.887 osvos=0.798), or two conventions (davis dataset).",
        ),
    ],
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this model.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say which conventions give a number, or why two differ.

    With a number for each of several models, a convention must fit them all.
    Exits with 1 if nothing fits.
    """
    from ioulab.report.wording import printable

    if any("=" in word for word in question):
        if model:
            raise input_error("--model", "is not for MODEL=NUMBER", "leave --model out.")
        numbers = _numbers_by_model(question)
        answer = _search_together(_opened(results, list(numbers)), numbers)
    elif len(question) == 1:
        answer = _search_each(_opened(results, model), question[0])
    elif len(question) == 2:
        answer = _walk(_opened(results, model), *question)
    else:
        raise input_error(" ".join(question), "is not a question that explain answers", _USAGE)
    if as_json:
        print(json.dumps({"format": 1, "models": answer.by_model}))
    else:
        print("\n\n".join("\n".join(map(printable, lines)) for lines in answer.paragraphs))
    raise typer.Exit(0 if answer.is_found else 1)


def _numbers_by_model(words: list[str]) -> dict[str, str]:
    numbers: dict[str, str] = {}
    for word in words:
        model, _, number = word.rpartition("=")  # a model may be named like epoch=3
        if not model:
            raise input_error(f"'{word}'", "names no model", _USAGE)
        if model in numbers:
            raise input_error(model, "has two numbers", "give each model one.")
        numbers[model] = number
    return numbers


def _opened(results: Path, models: list[str] | None) -> "Explainer":
    from ioulab.api.explain import open_results

    explainer = open_results(results, models or ())
    if explainer.caveat:
        print(f"Warning: {explainer.caveat}", file=sys.stderr)
    return explainer


def _search_together(explainer: "Explainer", numbers: dict[str, str]) -> _Answer:
    from ioulab.report.explanation import search_lines

    searches = explainer.search_together(numbers)
    return _Answer(
        {model: asdict(search) for model, search in searches.items()},
        [search_lines(numbers, searches, explainer.descriptions)],
        all(search.is_found for search in searches.values()),
    )


def _search_each(explainer: "Explainer", number: str) -> _Answer:
    """The number belongs to one of the models, but we are not told which."""
    from ioulab.report.explanation import search_lines

    searches = explainer.search(number)
    # A model that has the number under a named convention is the likeliest to be meant.
    models = sorted(searches, key=lambda m: (not searches[m].named, not searches[m].variations))
    fitting = [model for model in models if searches[model].is_found]
    paragraphs = [
        search_lines({model: number}, searches, explainer.descriptions)
        for model in fitting or models
    ]
    if fitting and (others := models[len(fitting) :]):
        paragraphs.append([f"Nothing tried gives {number.strip()} for {', '.join(others)}."])
    return _Answer({model: asdict(searches[model]) for model in models}, paragraphs, bool(fitting))


def _walk(explainer: "Explainer", start: str, end: str) -> _Answer:
    from ioulab.report.explanation import walk_lines

    # Neither is a convention's name, and both start like numbers.
    if all(word not in explainer.descriptions and word[:1].isdigit() for word in (start, end)):
        raise input_error(f"{start} and {end}", "name no models", _USAGE)
    by_model: dict[str, Any] = {}
    paragraphs = []
    for model, steps in explainer.walk(start, end).items():
        score = explainer.scores[model][start]
        assert score is not None
        by_model[model] = {"from": score, "steps": list(map(asdict, steps))}
        paragraphs.append(walk_lines(model, start, score, steps, explainer.descriptions[start]))
    paragraphs.append(["Axes interact, so another order would share the gap out differently."])
    return _Answer(by_model, paragraphs)
