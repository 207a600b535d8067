"""Outcomes for the terminal, and as Markdown and JSON."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from ioulab.errors import InputError
from ioulab.job.folders import folder_name
from ioulab.report.paper import Cell, PaperTable
from ioulab.report.wording import UNDEFINED, counted, printable
from ioulab.reproduce.verdicts import Figure, Outcome
from ioulab.store.folder import write_file

_FORMAT = 1
_HEADINGS = ("Figure", "Published", "Ours", "Difference", "Tolerance", "Verdict")
_STYLES = {"passed": "green", "not run": "yellow"}
_FAILED_STYLE = "bold red"


def print_outcome(outcome: Outcome, console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    say(f"{outcome.name}: {outcome.verdict}", _STYLES.get(outcome.verdict, _FAILED_STYLE))
    say(f"  {outcome.claim.title}", "bold")
    say(f"  Published in: {outcome.claim.source}")
    # Aligned by hand, since a table fitted to a narrow terminal would cut digits off.
    rows = [_HEADINGS, *map(_cells, outcome.figures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers, verdict in rows:
        padded = "  ".join(map(str.rjust, numbers, widths[1:]))
        style = _FAILED_STYLE if verdict in ("mismatch", "data differs") else ""
        say(f"  {name.ljust(widths[0])}  {padded}  {verdict}", style)
    if outcome.claim.tolerance:
        say(f"  Tolerance: {outcome.claim.tolerance.reason}")
    for note in _notes(outcome):
        say(f"  {note}")
    say("")


def summary(outcomes: Sequence[Outcome]) -> str:
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    return (
        f"{counted(len(outcomes), 'claim')}: {verdicts['passed']} passed, "
        f"{verdicts['failed']} failed, {verdicts['not run']} not run."
    )


def as_json(outcomes: Sequence[Outcome]) -> str:
    claims = {
        outcome.name: {
            "title": outcome.claim.title,
            "source": outcome.claim.source,
            "verdict": outcome.verdict,
            "figures": [
                {**vars(figure), "published": figure.published.value} for figure in outcome.figures
            ],
            "notes": _notes(outcome),
        }
        for outcome in outcomes
    }
    return json.dumps({"format": _FORMAT, "claims": claims}, allow_nan=False)


def write_tables(outcomes: Sequence[Outcome], folder: Path) -> None:
    rows = [
        [Cell(text) for text in (outcome.name, *_cells(figure))]
        for outcome in outcomes
        for figure in outcome.figures
    ]
    table = PaperTable(summary(outcomes), ("Claim", *_HEADINGS), rows)
    write_file(folder / "claims.md", table.markdown())
    write_file(folder / "claims.json", as_json(outcomes) + "\n")
    for outcome in outcomes:
        for name, plot in outcome.plots.items():
            write_file(folder / f"{folder_name(outcome.name)}-{name}", plot)


def _cells(figure: Figure) -> tuple[str, ...]:
    published = figure.published
    ours = difference = tolerance = UNDEFINED
    if figure.ours is not None:
        ours = published.alike(figure.ours)
        if not published.is_answer and figure.tolerance is not None:
            difference = published.alike(figure.ours - published.value, "+")
            tolerance = published.alike(figure.tolerance)
    name = f"{figure.model} {figure.score}"
    return name, published.text, ours, difference, tolerance, figure.verdict


def _notes(outcome: Outcome) -> list[str]:
    return [*outcome.notes, *str(InputError(*outcome.problems)).splitlines()]
