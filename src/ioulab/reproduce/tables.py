"""Outcomes for the terminal, and as Markdown and JSON."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.text import Text

from ioulab.config.claim import SourceKind
from ioulab.errors import InputError
from ioulab.job.folders import folder_name
from ioulab.report.paper import Cell, PaperTable
from ioulab.report.wording import UNDEFINED, counted, printable
from ioulab.reproduce.verdicts import Figure, Outcome
from ioulab.store.folder import write_file

_JSON_FORMAT = 1
_HEADINGS = ("Figure", "Published", "Ours", "Difference", "Tolerance", "Verdict")
_STYLES = {"passed": "green", "not run": "yellow", "failed": "bold red"}
# For one claim, and for the total.
_KIND_WORDS: Mapping[SourceKind | None, tuple[str, str]] = {
    "paper": ("a paper", "papers"),
    "leaderboard": ("a leaderboard", "leaderboards"),
    "repository": ("a project's own repository", "projects' own repositories"),
    "example": ("only an example", "examples"),
    None: ("of no stated kind", "sources of no stated kind"),
}


def print_outcome(outcome: Outcome, console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style))

    claim = outcome.claim
    say(f"{outcome.name}: {_labelled(outcome.verdict, outcome)}", _STYLES[outcome.verdict])
    say(f"  {claim.title}", "bold")
    say(f"  Source ({_KIND_WORDS[claim.kind][0]}): {claim.source}")
    # Aligned by hand, since a table fitted to a narrow terminal would cut digits off.
    rows = [_HEADINGS, *_rows(outcome)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers, verdict in rows:
        padded = "  ".join(map(str.rjust, numbers, widths[1:]))
        style = _STYLES["failed"] if verdict in ("mismatch", "data differs") else ""
        say(f"  {name.ljust(widths[0])}  {padded}  {verdict}", style)
    if claim.tolerance:
        say(f"  Tolerance: {claim.tolerance.reason}")
    if weakness := outcome.weakness:
        say(f"  Weak, so not counted: {weakness}", _STYLES["not run"])
    for note in _notes(outcome):
        say(f"  {note}")
    for folder in outcome.results_folders:
        say(f"  Results: {folder}")
    say("")


def summary(outcomes: Sequence[Outcome]) -> list[str]:
    """A sentence on the claims, and one or two on their figures."""
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    by_kind = _counted_by_kind(outcomes)
    shares = ", ".join(f"{count} from {_KIND_WORDS[kind][1]}" for kind, count in by_kind.items())
    total = f"{counted(sum(by_kind.values()), 'figure')} reproduced"
    lines = [
        f"{counted(len(outcomes), 'claim')}: {verdicts['passed']} passed, "
        f"{verdicts['failed']} failed, {verdicts['not run']} not run.",
        f"{total}: {shares}." if shares else f"{total}.",
    ]
    if uncounted := sum(outcome.passed - outcome.counted for outcome in outcomes):
        lines.append(f"Not counted: {counted(uncounted, 'figure')} that passed in weak claims.")
    return lines


def as_json(outcomes: Sequence[Outcome]) -> str:
    document = {
        "format": _JSON_FORMAT,
        "counted": sum(outcome.counted for outcome in outcomes),
        "claims": {outcome.name: _claim_as_json(outcome) for outcome in outcomes},
    }
    return json.dumps(document, allow_nan=False)


def write_tables(outcomes: Sequence[Outcome], folder: Path) -> None:
    rows = [
        [Cell(text) for text in (outcome.name, *row, outcome.claim.kind or UNDEFINED)]
        for outcome in outcomes
        for row in _rows(outcome)
    ]
    table = PaperTable(" ".join(summary(outcomes)), ("Claim", *_HEADINGS, "Kind"), rows)
    write_file(folder / "claims.md", table.markdown())
    write_file(folder / "claims.json", as_json(outcomes) + "\n")
    for outcome in outcomes:
        for name, plot in outcome.plots.items():
            write_file(folder / f"{folder_name(outcome.name)}-{name}", plot)


def _counted_by_kind(outcomes: Sequence[Outcome]) -> dict[SourceKind | None, int]:
    totals = {
        kind: sum(outcome.counted for outcome in outcomes if outcome.claim.kind == kind)
        for kind in _KIND_WORDS
    }
    return {kind: total for kind, total in totals.items() if total}


def _claim_as_json(outcome: Outcome) -> dict[str, Any]:
    return {
        "title": outcome.claim.title,
        "source": outcome.claim.source,
        "kind": outcome.claim.kind,
        "verdict": outcome.verdict,
        "weak": outcome.weakness,
        "counted": outcome.counted,
        "figures": [
            {**vars(figure), "published": figure.published.value} for figure in outcome.figures
        ],
        "results": [str(folder.absolute()) for folder in outcome.results_folders],
        "notes": _notes(outcome),
    }


def _rows(outcome: Outcome) -> list[tuple[str, ...]]:
    return [
        (f"{figure.model} {figure.score}", *_numbers(figure), _labelled(figure.verdict, outcome))
        for figure in outcome.figures
    ]


def _labelled(verdict: str, outcome: Outcome) -> str:
    return "passed (weak)" if verdict == "passed" and outcome.weakness else verdict


def _numbers(figure: Figure) -> tuple[str, str, str, str]:
    """The published figure, ours, their difference and the tolerance."""
    published = figure.published
    ours = difference = tolerance = UNDEFINED
    if figure.ours is not None:
        ours = published.format_alike(figure.ours)
        if not published.is_answer and figure.tolerance is not None:
            difference = published.format_alike(figure.ours - published.value, "+")
            tolerance = published.format_alike(figure.tolerance)
    return published.text, ours, difference, tolerance


def _notes(outcome: Outcome) -> list[str]:
    return [*outcome.notes, *str(InputError(*outcome.problems)).splitlines()]
