"""The `ioulab` command: its subcommands, and what becomes of their errors."""

import errno
import gc
import importlib
import os
import sys
import traceback
from typing import Annotated

import typer

from ioulab.cli.verbosity import Verbose, with_verbose
from ioulab.errors import InputError, input_error
from ioulab.version import __version__

# Each is a function in the module of the same name.
_COMMANDS = (
    *("evaluate", "run", "demo", "init", "check", "split", "matrix", "compare", "show"),
    *("conventions", "explain", "reproduce", "refresh", "schedule", "prune", "schema", "stage"),
)
_BAD_INPUT, _INTERNAL_ERROR = 2, 3

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in _COMMANDS:
    _command = getattr(importlib.import_module(f"ioulab.cli.{_name}"), _name)
    app.command(_name, hidden=_name == "stage")(with_verbose(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"ioulab {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
    verbose: Verbose = 0,
) -> None:
    """IoU under every convention at once.

    Exit status: 0 success, 1 a failed check, 2 bad input or usage, 3 a bug in ioulab.
    """


def main() -> None:
    # Dask supplies the parallelism, and idle BLAS threads spin on the cores that it needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Imports and listings make many objects that stay, which the collector would scan repeatedly.
    gc.set_threshold(200_000, 50, 50)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="ioulab")
    except InputError as error:
        _fail(error)
    except OSError as error:
        _fail(_as_input_error(error))
    except Exception:
        traceback.print_exc()
        sys.exit(_INTERNAL_ERROR)
    finally:
        gc.freeze()  # spares the last collection, at exit


def _fail(error: InputError) -> None:
    count = len(set(error.problems))
    print(
        f"Error: {count:,} problems\n{error}" if count > 1 else f"Error: {error}", file=sys.stderr
    )
    sys.exit(_BAD_INPUT)


def _as_input_error(error: OSError) -> InputError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        remedy = "free some space and run the same command again; earlier results are intact."
    else:
        remedy = "check that the place exists, and that you may read and write there."
    return input_error(error.filename or "input or output", error.strerror or str(error), remedy)
