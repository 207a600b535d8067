"""What the arguments that a user passes on to Snakemake ask for."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ioulab.dag import WORKFLOW
from ioulab.errors import InputError, input_error

# Snakemake's names for the options with which it runs no job and changes no file.
_READ_ONLY_OPTIONS = (
    *("dryrun", "lint", "dag", "rulegraph", "filegraph", "d3dag", "print_compilation"),
    *("summary", "detailed_summary", "list_rules", "list_target_rules", "list_untracked"),
    *("list_changes", "list_input_changes", "list_params_changes", "list_conda_envs"),
    "containerize",
)
# Snakemake would take these options' paths from the output folder, where it starts.
_PATH_OPTIONS = ("--report", "--archive", "--report-stylesheet")


@dataclass(frozen=True)
class SnakemakeArguments:
    words: Sequence[str] = ()
    is_read_only: bool = False
    sets_cores: bool = False

    @classmethod
    def parse(cls, words: Sequence[str]) -> Self:
        """Use Snakemake's parser, which knows `-np`, `--dry` and what a profile adds."""
        if not words:
            return cls()
        from snakemake.cli import parse_args

        words = list(_with_paths_resolved(words))
        # Its notes on the profile are hidden, since the real run prints them again.
        with contextlib.redirect_stderr(complaints := io.StringIO()):
            try:
                _, options = parse_args(words)
            except SystemExit as stop:
                if stop.code:
                    raise _refusal(words, complaints.getvalue()) from None
                raise
        is_read_only = any(getattr(options, name, None) for name in _READ_ONLY_OPTIONS)
        return cls(words, is_read_only, options.cores is not None or options.jobs is not None)


def _refusal(words: Sequence[str], complaints: str) -> InputError:
    cause = complaints.strip().rpartition("error: ")[2] or "Snakemake refuses these arguments"
    return input_error(" ".join(words), cause, "see `snakemake --help`.")


def _with_paths_resolved(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        option, equals, value = word.partition("=")
        if word.startswith("--") and equals:
            yield f"{option}={_resolved(option, value)}"
        else:
            yield word if word.startswith("-") else _resolved(before, word)


def _resolved(option: str, value: str) -> str:
    """Make an option's path absolute, and let `--profile slurm` name the profile that ioulab ships.

    A local folder of that name comes first only if it has a config, as it may hold job scripts.
    """
    if option in ("--profile", "--workflow-profile"):
        shipped = WORKFLOW / "profiles" / value
        if shipped.is_dir() and not any(Path(value).glob("config*.yaml")):
            return str(shipped)
    return str(Path(value).absolute()) if option in _PATH_OPTIONS else value
