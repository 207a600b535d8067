"""`ioulab show`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def show(
    results: Annotated[
        Path, Argument(metavar="RESULTS", help="An --out folder or its results.json.")
    ],
    sample: Annotated[str, Argument(metavar="SAMPLE", help="Its id, as in samples.csv.")],
    out: Annotated[Path, Option(metavar="FILE.png", help="Where to write the picture.")],
    model: Annotated[list[str] | None, Option(metavar="NAME", help="Only this model.")] = None,
    images: Annotated[
        str | None, Option(metavar="DIR", help="The photographs, if not those of the run.")
    ] = None,
    depth: Annotated[
        int | None, Option("--slice", metavar="N", help="Of a volume; by default the worst.")
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="S", help="The least confidence; by default that of best F1.")
    ] = None,
) -> None:
    """Draw one sample at full size: its truth, each prediction, and the errors."""
    from ioulab.api.show import show_sample
    from ioulab.report.wording import printable

    warnings = show_sample(
        results, sample, out, models=model or (), images=images, depth=depth, min_score=min_score
    )
    for warning in warnings:
        print(f"Warning: {printable(warning)}", file=sys.stderr)
    print(f"Picture: {out.absolute()}")
