"""How the scores have moved from run to run, and whether the data or the model moved them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ioulab.report.findings import Findings
from ioulab.report.line_chart import Line, line_chart
from ioulab.report.markup import joined, table, tag
from ioulab.report.sections.parts import Section, figure, in_panels, side_by_side
from ioulab.report.wording import counted, listed, number

History = Sequence[Mapping[str, Any]]

_MOST_RUNS, _MOST_CHANGES = 120, 8
TREND_CAPTION = (
    "A dashed line is a change of data, across which scores are not comparable. "
    "A marker is a run with new predictions."
)


@dataclass(frozen=True)
class _Change:
    """What was different about one model in one run, against the last run that had it."""

    run: int
    model: str
    score: float | None
    movement: float | None
    cause: str


def history_section(findings: Findings, history: History) -> Section | None:
    if len(history) < 2 or not findings.conventions:
        return None
    changes = list(_changes(history, findings.headline))
    trends = in_panels(findings, lambda panel: trend_chart(findings, history, panel))
    latest = sorted((c for c in changes if c.run), key=lambda c: (-c.run, -abs(c.movement or 0)))
    rows = [
        [
            joined(change.model, tag("small", _minute(history[change.run]))),
            change.cause,
            number(change.score),
            number(change.movement, signed=True),
        ]
        for change in latest[:_MOST_CHANGES]
    ]
    listing = table(["Model and run", "What changed", "Score", "Moved"], rows, text=2)
    caption = f"In {findings.label(findings.headline)}."
    block = side_by_side(
        figure("Trends", TREND_CAPTION, trends),
        figure("Latest changes", caption, listing) if rows else None,
    )
    return Section("history", "History", "What has changed?", _answer(history, changes), [block])


def score_in(run: Mapping[str, Any], model: str, name: str) -> float | None:
    """None if that run lacks the model or the score. Older entries have no metrics."""
    entry = run.get("models", {}).get(model, {})
    score: float | None = entry.get("scores", {}).get(name, entry.get("metrics", {}).get(name))
    return score


def _changes(history: History, headline: str) -> Iterator[_Change]:
    last_seen: dict[str, tuple[str, str, float | None]] = {}
    for run, entry in enumerate(history):
        for model, results in entry["models"].items():
            score, movement, cause = score_in(entry, model, headline), None, "new model"
            if model in last_seen:
                data, predictions, before = last_seen[model]
                movement = None if score is None or before is None else score - before
                cause = {
                    (True, True): "data and predictions",
                    (True, False): "data",
                    (False, True): "predictions",
                    (False, False): "settings" if score != before else "",
                }[data != entry["data_digest"], predictions != results["digest"]]
            last_seen[model] = (entry["data_digest"], results["digest"], score)
            if cause:
                yield _Change(run, model, score, movement, cause)


def _answer(history: History, changes: Sequence[_Change]) -> str:
    latest = [change for change in changes if change.run == len(history) - 1]
    new = [change.model for change in latest if change.cause == "new model"]
    moved = [
        f"{change.model} ({number(change.movement, signed=True)})"
        for change in latest
        if change.cause == "predictions"
    ]
    sentences = []
    if any(change.cause.startswith("data") for change in latest):
        sentences.append("The data changed, so a score that moved need not mean a changed model.")
    if moved:
        sentences.append(f"On unchanged data, new predictions moved {listed(moved)}.")
    if any(change.cause == "settings" for change in latest):
        sentences.append("Scores moved on the same data and predictions, so a setting changed.")
    if new:
        sentences.append(f"New in the latest run: {listed(new)}.")
    return (
        " ".join(sentences) or f"No score changed in the latest of {counted(len(history), 'run')}."
    )


def _minute(entry: Mapping[str, Any]) -> str:
    return str(entry["time"])[:16].replace("T", " ")


def trend_chart(findings: Findings, history: History, models: Iterable[str]) -> Markup:
    """The latest runs' scores, under the headline that `findings` has."""
    headline, y_label = findings.headline, findings.label(findings.headline)
    changes = list(_changes(history, headline))
    runs = range(max(0, len(history) - _MOST_RUNS), len(history))
    new_data = [r for r in runs[1:] if history[r]["data_digest"] != history[r - 1]["data_digest"]]
    lines = []
    for model in models:
        scores = [score_in(history[run], model, headline) for run in runs]
        marked = [
            change.run - runs.start
            for change in changes
            if change.model == model and change.cause not in ("data", "settings")
        ]
        lines.append(Line(model, runs, scores, marked))
    one_day = _minute(history[runs[0]])[:10] == _minute(history[-1])[:10]
    labelled = runs[:: -max(1, len(runs) // 3)]
    ticks = {
        float(r): _minute(history[r])[slice(11, 16) if one_day else slice(5, 10)] for r in labelled
    }
    rules = [run - 0.5 for run in new_data]
    return line_chart(lines, x_label="Run", y_label=y_label, x_ticks=ticks, rules=rules)
