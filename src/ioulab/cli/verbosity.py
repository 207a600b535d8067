"""`-v`, which every command takes, and the log that it shows."""

import functools
import inspect
import logging
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

# Carries the setting to the processes of Snakemake's rules.
_VARIABLE = "IOULAB_VERBOSE"


def _start_log(verbosity: int) -> int:
    logger = logging.getLogger("ioulab")
    if verbosity and not logger.handlers:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
        logger.addHandler(handler)
        logger.setLevel(logging.INFO if verbosity == 1 else logging.DEBUG)
        os.environ[_VARIABLE] = str(verbosity)
    return verbosity


Verbose = Annotated[
    int,
    typer.Option(
        *("--verbose", "-v"),
        count=True,
        envvar=_VARIABLE,
        callback=_start_log,
        show_default=False,
        show_envvar=False,
        metavar="",
        help="Log each stage on standard error; -vv also times each round of tasks.",
    ),
]


def with_verbose(command: Callable[..., None]) -> Callable[..., None]:
    """The command with that option added. Typer reads options from signatures."""

    @functools.wraps(command)
    def run(verbose: int, **arguments: Any) -> None:
        command(**arguments)

    signature = inspect.signature(command)
    option = inspect.Parameter(
        "verbose", inspect.Parameter.KEYWORD_ONLY, default=0, annotation=Verbose
    )
    parameters = [*signature.parameters.values(), option]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return run
