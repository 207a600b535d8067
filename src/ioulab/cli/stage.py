"""`ioulab stage`, which Snakemake's rules call."""

from pathlib import Path
from typing import Annotated

import typer


def stage(
    name: str,
    config: Path,
    dataset: Annotated[str, typer.Argument()] = "",
    part: Annotated[str, typer.Option("--part", "--side")] = "",
    batch: str = "",
    threads: int = 1,
) -> None:
    """Run one stage, or one batch of it. Datasets and their parts go by their folders' names."""
    from ioulab.dag.rules import run_rule

    print(run_rule(name, config, dataset, part, batch, threads))
