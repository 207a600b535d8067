"""`ioulab compare`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def compare(
    first: Annotated[
        Path, Argument(metavar="RESULTS", help="An --out folder or its results.json.")
    ],
    second: Annotated[Path, Argument(metavar="RESULTS", help="The run to compare with it.")],
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="Only this model; or twice, for the first run's and the second's."
        ),
    ] = None,
    images: Annotated[
        str | None, Option(metavar="DIR", help="The photographs, if not those of the runs.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page with pictures, and tables, here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print only comparison.json.")] = False,
) -> None:
    """Say what changed from one saved run to another."""
    from rich.console import Console

    from ioulab.api.compare import compare, page_of
    from ioulab.report.changes.terminal import print_comparison

    document = compare(first, second, models=model or (), out=out, images=images).document
    if as_json:
        for warning in document["warnings"]:
            print(f"Warning: {warning}", file=sys.stderr)
        print(json.dumps(document, allow_nan=False))
        return
    print_comparison(document, Console())
    print(f"Report: {page_of(out).absolute()}" if out else "--out DIR adds a page with pictures.")
