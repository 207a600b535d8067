"""`ioulab matrix`."""

from pathlib import Path
from typing import Annotated

import typer

from ioulab.cli import options
from ioulab.cli.output import show_results


def matrix(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Each model's matrix: PATH or NAME=PATH.")
    ],
    transposed: Annotated[
        bool, typer.Option("--transposed", help="The columns are the truth, not the rows.")
    ] = False,
    classes: options.Classes = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    encoding: options.Encoding = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the results and report here.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score confusion matrices, without the masks."""
    from ioulab.api.matrix import evaluate_matrices

    settings = options.given(
        classes=classes,
        ignore=options.listed(ignore),
        exclude=options.listed(exclude),
        encoding=encoding,
    )
    results = evaluate_matrices(
        options.named_models(files), transposed=transposed, out=out, **settings
    )
    show_results(results.document, out, as_json)
