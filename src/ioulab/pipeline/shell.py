"""Runs a user's shell command, with values that can never be read as shell code."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from ioulab.config.base import is_url
from ioulab.errors import input_error
from ioulab.pipeline.processes import stop_with_descendants, stopping_on_signals
from ioulab.readers.masks import MASK_EXTENSIONS

# How to write a variable so that it expands to one word: outside quotes, and inside each kind.
_REFERENCES = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}
# Paths with these endings are written as one file, and all others are folders.
_ONE_FILE = (".json", ".csv", ".zip", ".tar", ".tar.gz", ".tgz")


def run_command(
    template: str,
    values: Mapping[str, str],
    folder: str | None,
    *,
    subject: str,
    timeout: float | None,
    log: IO[bytes] | None = None,
) -> int:
    """Run `template` in Bash, and return its exit status. Output goes to `log` or standard error.

    Each `{name}` becomes a reference to the variable IOULAB_NAME, which holds the value. Other
    braces are the shell's.
    """
    variables = {_variable(name): value for name, value in values.items()}
    command = ["bash", "-e", "-o", "pipefail", "-c", _with_references(template, values)]
    if folder and not Path(folder).is_dir():
        raise input_error(subject, f"its workdir {folder} does not exist", "check the path.")
    sys.stderr.flush()
    # It stays in our process group, so that whatever kills the run kills it too.
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=log or 2,
        stderr=log,
    )
    try:
        with stopping_on_signals(lambda: stop_with_descendants(process)):
            return process.wait(timeout)
    except subprocess.TimeoutExpired:
        stop_with_descendants(process)
        cause = f"its command did not finish within {timeout:g} s"
        raise input_error(subject, cause, "see its messages, or raise its timeout.") from None


def make_folder_for(output: str) -> None:
    """Make the folder in which a command is to write its predictions."""
    if not is_url(output) and not Path(output).exists():
        is_file = output.lower().endswith((*_ONE_FILE, *MASK_EXTENSIONS))
        (Path(output).parent if is_file else Path(output)).mkdir(parents=True, exist_ok=True)


def _variable(name: str) -> str:
    return f"IOULAB_{name.upper()}"


def _with_references(template: str, values: Mapping[str, str]) -> str:
    quote, pieces = "", []
    tokens = iter(re.findall(r"\$?\{\w+\}|.", template, re.DOTALL))
    for token in tokens:
        if token[0] == "{" and token[1:-1] in values:
            token = _REFERENCES[quote] % _variable(token[1:-1])
        elif token == "\\" and quote != "'":
            token += next(tokens, "")
        elif token in ("'", '"') and quote in ("", token):
            quote = "" if quote else token
        pieces.append(token)
    return "".join(pieces)
