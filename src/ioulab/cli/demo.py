"""`ioulab demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ioulab.cli.run import run


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(
        "demo"
    ),
) -> None:
    """Generate a small dataset and run the workflow on it."""
    from ioulab.onboarding.demo import write_demo

    run(write_demo(folder), ["--quiet", "all"])
