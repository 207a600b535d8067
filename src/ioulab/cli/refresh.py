"""`ioulab refresh`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ioulab.cli.output import show_results

if TYPE_CHECKING:
    from ioulab.nightly.summary import Refreshed


def refresh(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    accept: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL",
            help="Make this run the model's baseline, even if it regressed. * is any text.",
            show_default=False,
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the changes, verdicts and results as JSON.")
    ] = False,
) -> None:
    """Score what changed, check the gates, and add the run to the history."""
    from ioulab.errors import refuse
    from ioulab.nightly.refresh import refresh_project
    from ioulab.nightly.summary import exit_status, summary_document

    outcomes = refresh_project(config, accept or [])
    if as_json:
        print(json.dumps(summary_document(outcomes), allow_nan=False))
    for outcome in outcomes:
        if not as_json:
            _show(outcome)
        _alert(outcome)
    refuse(problem for outcome in outcomes for problem in outcome.problems)
    raise typer.Exit(exit_status(outcomes))


def _show(outcome: "Refreshed") -> None:
    from ioulab.nightly.summary import change_sentences, verdict_sentence
    from ioulab.report.wording import printable

    if outcome.document:
        show_results(outcome.document, outcome.folder)
    quiet = [verdict_sentence(verdict) for verdict in outcome.verdicts if not verdict.is_alarming]
    for sentence in (*change_sentences(outcome), *quiet):
        print(printable(f"{outcome.name}: {sentence}"), flush=True)


def _alert(outcome: "Refreshed") -> None:
    """What needs a person goes to standard error, which is what cron mails."""
    from ioulab.nightly.summary import verdict_sentence
    from ioulab.report.wording import printable

    alarming = [verdict_sentence(verdict) for verdict in outcome.verdicts if verdict.is_alarming]
    if any(verdict.baseline is None for verdict in outcome.regressions):
        alarming.append("If the drop is intended, run again with --accept MODEL.")
    for sentence in (*outcome.notices, *alarming):
        print(printable(f"{outcome.name}: {sentence}"), file=sys.stderr)
