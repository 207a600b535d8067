"""`ioulab schedule`."""

from pathlib import Path
from typing import Annotated

import typer


def schedule(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    scheduler: Annotated[
        str, typer.Option("--for", metavar="cron|systemd|slurm|github", help="What is to run it.")
    ] = "cron",
    at: Annotated[str, typer.Option(metavar="HH:MM", help="The time of day.")] = "02:00",
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the files there.", show_default=False),
    ] = None,
) -> None:
    """Print a cron line, systemd timer, Slurm job or GitHub workflow for a nightly refresh."""
    from ioulab.nightly.schedule import schedule_files
    from ioulab.store.folder import write_file

    files = schedule_files(config, scheduler.lower(), at)
    if out:
        for name, text in files.items():
            write_file(out / name, text)
            print(f"Wrote {out / name}")
    elif len(files) == 1:
        print(*files.values(), end="")
    else:
        print("\n".join(f"# ---- {name}\n{text}" for name, text in files.items()), end="")
