"""`ioulab demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ioulab.cli.run import run
from ioulab.errors import InputError


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(
        "demo"
    ),
) -> None:
    """Generate small datasets, run the workflow on them, and compare two of the models."""
    from ioulab.api.compare import compare, page_of
    from ioulab.api.show import show_sample
    from ioulab.onboarding.demo import write_demo

    run(write_demo(folder), ["--quiet", "all"])
    streets, out = folder / "results" / "streets", folder.absolute() / "comparison"
    try:
        compare(streets, streets, models=["coarse", "jumpy"], out=out)
        show_sample(streets, "street-0/00", out / "sample.png")
    except InputError:  # the user has edited the demo's config, and these models are gone
        return
    print(f"Comparison: {page_of(out)}\nPicture: {out / 'sample.png'}")
