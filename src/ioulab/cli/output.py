"""How commands show results."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def show_results(document: Mapping[str, Any], folder: Path | None, as_json: bool = False) -> None:
    """Print the table, or else results.json alone, with its warnings on standard error."""
    if as_json:
        from ioulab.pipeline.outputs import results_json

        for warning in document["warnings"]:
            print(f"Warning: {warning}", file=sys.stderr)
        sys.stdout.write(results_json(document))
        return
    from rich.console import Console

    from ioulab.pipeline.report import REPORT_FILE
    from ioulab.report.terminal import print_results

    print_results(document, Console())
    if folder:
        print(f"Report: {folder.absolute() / REPORT_FILE}")
