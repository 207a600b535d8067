"""`ioulab explain`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from ioulab.cli import options


def explain(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="An --out folder or its results.json.")
    ],
    first: Annotated[
        str,
        typer.Argument(metavar="NUMBER|FROM", help="A score as it was printed, or a convention."),
    ],
    second: Annotated[
        str | None, typer.Argument(metavar="[TO]", help="The convention to walk to.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this model.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say which conventions give a number, or why two differ.

    Exits with 1 if nothing gives the number.
    """
    from ioulab.api.explain import open_results
    from ioulab.conventions.explain import Reported
    from ioulab.report.explanation import search_lines, walk_lines
    from ioulab.report.wording import printable

    reported = Reported.parse(first) if second is None else None
    explainer = open_results(results, model or ())
    if explainer.caveat:
        print(f"Warning: {explainer.caveat}", file=sys.stderr)
    answers: dict[str, Any]
    is_answered = True
    if reported:
        # Of several models, those that have the number by name are the likeliest meant.
        searches = sorted(
            explainer.search(first).items(), key=lambda s: (not s[1].named, not s[1].variations)
        )
        answers = {name: asdict(found) for name, found in searches}
        is_answered = any(found.is_found for _, found in searches)
        shown = {name: found for name, found in searches if found.is_found or not is_answered}
        blocks = [search_lines(n, reported, s, explainer.descriptions) for n, s in shown.items()]
        if others := [name for name in answers if name not in shown]:
            blocks.append([f"Nothing tried gives {reported.text} for {', '.join(others)}."])
    else:
        walks = explainer.walk(first, str(second))
        answers = {
            name: {"from": explainer.scores[name][first], "steps": list(map(asdict, steps))}
            for name, steps in walks.items()
        }
        blocks = [
            walk_lines(name, first, answers[name]["from"], steps, explainer.descriptions[first])
            for name, steps in walks.items()
        ]
        blocks.append(["Axes interact, so another order would share the gap out differently."])
    if as_json:
        print(json.dumps({"format": 1, "models": answers}))
    else:
        print("\n\n".join("\n".join(map(printable, lines)) for lines in blocks))
    raise typer.Exit(0 if is_answered else 1)
