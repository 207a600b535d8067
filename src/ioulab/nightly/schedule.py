"""`ioulab schedule`: the files with which each scheduler runs a nightly refresh."""

import re
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ioulab.errors import input_error
from ioulab.nightly.summary import SUMMARY_FILE
from ioulab.readers.config_file import read_config

_SLURM_CORES = 4


@dataclass(frozen=True)
class _NightlyRun:
    name: str
    command: tuple[str, ...]
    output: Path
    hour: int
    minute: int
    cores: int

    @property
    def time(self) -> str:
        return f"{self.hour:02}:{self.minute:02}"


def schedule_files(config_file: Path, kind: str, at: str) -> dict[str, str]:
    """The text of each file that the scheduler needs, by name."""
    if kind not in _SCHEDULERS:
        raise input_error(kind, "is not a scheduler", f"choose from {', '.join(_SCHEDULERS)}.")
    if not (time := re.fullmatch(r"([01]?\d|2[0-3])(?:[:.]([0-5]\d))?", at.strip())):
        raise input_error(f"--at {at}", "is not a time of day", "write it as 02:30 or 23:00.")
    config = read_config(config_file)
    path = config_file.absolute()
    if not f"{path}{config.output}{sys.executable}".isprintable():
        cause = "has a control character in its path, or in its output's"
        raise input_error(repr(str(path)), cause, "rename the folder.")
    name = re.sub(r"[^A-Za-z0-9]+", "-", f"ioulab {path.parent.name} {path.stem}")[:80].strip("-")
    cores = (config.cluster.workers or _SLURM_CORES) if config.cluster.is_on_this_machine else 1
    # A scheduler's PATH is not the user's, so the interpreter is named in full.
    command = (sys.executable, "-m", "ioulab", "refresh", str(path))
    night = _NightlyRun(name, command, Path(config.output), int(time[1]), int(time[2] or 0), cores)
    return _SCHEDULERS[kind](night)


def _cron(night: _NightlyRun) -> dict[str, str]:
    def quote(word: str) -> str:
        # Cron ends the command at a bare %, and some crons read \\ as \. Outside the quotes, \%
        # means the same to cron and to the shell.
        pieces = (shlex.quote(piece) if piece else "" for piece in word.split("%"))
        return "\\%".join(piece.replace("\\", "\\''") for piece in pieces)

    command = " ".join(map(quote, night.command))
    line = f"{night.minute} {night.hour} * * * {command} >/dev/null\n"
    return {f"{night.name}.cron": line}


def _systemd(night: _NightlyRun) -> dict[str, str]:
    def quote(word: str) -> str:
        return '"' + re.sub(r'[\\"]', r"\\\g<0>", word).replace("%", "%%") + '"'

    program, *arguments = map(quote, night.command)
    service = f"""\
# Save both files in ~/.config/systemd/user, then: systemctl --user enable --now {night.name}.timer
[Unit]
Description=Refresh the ioulab results

[Service]
Type=oneshot
ExecStart={program} {" ".join(arguments).replace("$", "$$")}
"""
    timer = f"""\
[Unit]
Description=Refresh the ioulab results every night

[Timer]
OnCalendar=*-*-* {night.time}:00
Persistent=true

[Install]
WantedBy=timers.target
"""
    return {f"{night.name}.service": service, f"{night.name}.timer": timer}


def _slurm(night: _NightlyRun) -> dict[str, str]:
    script = f"""\
#!/bin/sh
#SBATCH --job-name={night.name}
#SBATCH --begin={night.time}
#SBATCH --dependency=singleton
#SBATCH --cpus-per-task={night.cores}
#SBATCH --time=04:00:00
#SBATCH --output=%x-%j.log
# Submit this once with sbatch. To end the series: scancel --name={night.name}

# The next night is queued first, so that a failure does not end the series.
sbatch "$0"
exec {shlex.join(night.command)}
"""
    return {f"{night.name}.sbatch": script}


def _github(night: _NightlyRun) -> dict[str, str]:
    def quote(*words: str) -> str:
        # Actions would evaluate ${{ even between the shell's quotes.
        return shlex.join(words).replace("${{", "$''{{")

    summary = quote(str(night.output / SUMMARY_FILE))
    workflow = f"""\
# Save this in .github/workflows. The runner is self-hosted: it needs the data, and the history
# must outlive the job.
name: {night.name}
on:
  schedule:
    - cron: "{night.minute} {night.hour} * * *" # UTC
  workflow_dispatch:
permissions: {{}}
concurrency: {night.name}
jobs:
  refresh:
    runs-on: self-hosted
    steps:
      - name: Refresh
        run: |
          rm -f {summary}
          {quote(*night.command)}
      - name: Show the summary
        if: always()
        run: |
          cat {summary} >> "$GITHUB_STEP_SUMMARY"
"""
    return {f"{night.name}.yml": workflow}


_SCHEDULERS: dict[str, Callable[[_NightlyRun], dict[str, str]]] = {
    "cron": _cron,
    "systemd": _systemd,
    "slurm": _slurm,
    "github": _github,
}
