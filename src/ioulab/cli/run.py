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

    for folder, document in run_workflow(config, snakemake_arguments or []).items():
        show_results(document, folder)
