"""`ioulab run`."""

from pathlib import Path
from typing import Annotated

import typer

from ioulab.cli.output import show_results


def run(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    snakemake_arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE ARGS]", show_default=False)
    ] = None,
) -> None:
    """Run the whole workflow with Snakemake."""
    from ioulab.dag.launch import run_workflow
    from ioulab.report.leaderboard.files import INDEX_FILE

    results = run_workflow(config, snakemake_arguments or [])
    for folder, document in results.items():
        show_results(document, folder)
    if len(results) > 1 and (index := folder.with_name(INDEX_FILE)).exists():
        print(f"Leaderboard: {index}")
