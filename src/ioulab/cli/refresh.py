"""`ioulab refresh`."""

import functools
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ioulab.cli.output import show_results

if TYPE_CHECKING:
    from ioulab.nightly.refresh import RunStages
    from ioulab.nightly.summary import RefreshSummary


def refresh(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    snakemake_arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE ARGS]", show_default=False)
    ] = None,
    profile: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="Read and count through Snakemake with this profile, such as slurm.",
            show_default=False,
        ),
    ] = None,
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
    from ioulab.nightly.summary import alert_sentences, exit_status, summary_document
    from ioulab.report.wording import printable

    words = [*([f"--profile={profile}"] if profile else []), *(snakemake_arguments or [])]
    summaries = refresh_project(config, accept or [], _snakemake(words) if words else None)
    if as_json:
        print(json.dumps(summary_document(summaries), allow_nan=False))
    for summary in summaries:
        if not as_json:
            _show(summary)
        # Standard error is what cron mails.
        for sentence in alert_sentences(summary):
            print(printable(f"{summary.name}: {sentence}"), file=sys.stderr)
    refuse(problem for summary in summaries for problem in summary.problems)
    raise typer.Exit(exit_status(summaries))


def _snakemake(words: list[str]) -> "RunStages":
    from ioulab.dag.arguments import SnakemakeArguments
    from ioulab.dag.launch import run_stages
    from ioulab.errors import input_error

    arguments = SnakemakeArguments.parse(words)
    if arguments.is_read_only:
        cause = "runs no job, and a refresh always adds to the history"
        raise input_error(" ".join(words), cause, "give those arguments to `ioulab run`.")
    return functools.partial(run_stages, arguments)


def _show(summary: "RefreshSummary") -> None:
    from ioulab.nightly.summary import change_sentences, verdict_sentence
    from ioulab.report.wording import printable

    if summary.document:
        show_results(summary.document, summary.folder)
    quiet = [verdict_sentence(verdict) for verdict in summary.verdicts if not verdict.is_alarming]
    for sentence in (*change_sentences(summary), *quiet):
        print(printable(f"{summary.name}: {sentence}"), flush=True)
