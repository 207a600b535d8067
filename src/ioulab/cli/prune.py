"""`ioulab prune`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer


def prune(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML config.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", "-n", help="List what would go, and remove nothing.")
    ] = False,
) -> None:
    """Remove stored data that nothing refers to any longer. Results and history stay."""
    from rich.filesize import decimal

    from ioulab.nightly.prune import prune_project
    from ioulab.report.wording import counted, listed, printable

    garbage = prune_project(config, dry_run=dry_run)
    if not garbage:
        print("Nothing to prune.")
        return
    if dry_run:
        print(*(printable(item.location) for item in garbage), sep="\n")
    kinds = [counted(count, kind) for kind, count in Counter(g.kind for g in garbage).items()]
    size = decimal(sum(sum(item.files.values()) for item in garbage))
    print(f"{'Would remove' if dry_run else 'Removed'} {listed(kinds)} ({size}).")
