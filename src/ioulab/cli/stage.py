"""`ioulab stage`, which Snakemake's rules call."""

from pathlib import Path


def stage(name: str, config: Path, dataset: str, side: str = "", threads: int = 1) -> None:
    """Run one stage for one dataset. Datasets and sides go by the names of their folders."""
    from ioulab.dag.rules import run_rule

    print(run_rule(name, config, dataset, side, threads))
