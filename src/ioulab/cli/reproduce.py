"""`ioulab reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from ioulab.cli import options


def reproduce(
    claims: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CLAIM]...",
            envvar="IOULAB_CLAIMS",
            help="Claim files, folders of them, or names of shipped claims (by default all).",
        ),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="IOULAB_DATA",
            help="Read the data from here and download nothing.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the tables, and each claim's results for explain."),
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Recompute published figures, and fail if any differs."""
    from rich.console import Console

    from ioulab.errors import refuse
    from ioulab.reproduce import tables
    from ioulab.reproduce.run import check_claims

    if out:
        out.mkdir(parents=True, exist_ok=True)
    console = Console(quiet=as_json, soft_wrap=True, markup=False, highlight=False, emoji=False)
    cluster = options.given(workers=workers, address=scheduler)
    outcomes = []
    for outcome in check_claims(claims or [], data, cluster, out):
        tables.print_outcome(outcome, console)
        outcomes.append(outcome)
    console.print("\n".join(tables.summary(outcomes)))
    if as_json:
        print(tables.as_json(outcomes))
    if out:
        tables.write_tables(outcomes, out)
        console.print(f"Tables, plots and results: {out.absolute()}")
    else:
        console.print("Add --out DIR to keep the tables, the plots, and the results for explain.")
    if any(outcome.verdict == "failed" for outcome in outcomes):
        raise typer.Exit(1)
    refuse(problem for outcome in outcomes for problem in outcome.problems)
