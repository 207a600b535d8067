"""What a refresh found, as plain sentences, Markdown and JSON."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ioulab.errors import Problem
from ioulab.nightly.arrivals import FileChanges
from ioulab.nightly.verdicts import OUTCOMES_OF_A_DROP, Verdict
from ioulab.report.findings import Findings
from ioulab.report.paper import escape_markdown
from ioulab.report.sections.history import score_in
from ioulab.report.wording import counted, listed, number, span

SUMMARY_FILE = "summary.md"
_FORMAT = 1
_MOST_LISTED = 10
_REGRESSION, _FAULT = 1, 2  # exit statuses


@dataclass
class RefreshSummary:
    """What one dataset's refresh found. `document` is None if no model could be scored."""

    name: str
    folder: Path
    document: Mapping[str, Any] | None = None
    last_run: Mapping[str, Any] = field(default_factory=dict)  # the last entry that has scores
    files: Mapping[str, FileChanges] = field(default_factory=dict)
    models: Mapping[str, Sequence[str]] = field(default_factory=dict)  # new, changed and removed
    data_changed: bool = False
    waiting: Sequence[str] = ()  # models that are still being written
    failed: Mapping[str, str] = field(default_factory=dict)
    verdicts: Sequence[Verdict] = ()
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def decoded(self) -> int:
        return sum(changes.decoded for changes in self.files.values())

    @property
    def notices(self) -> list[str]:
        waiting = f"Still being written, and left for the next run: {listed(self.waiting)}."
        return [*self.warnings, *([waiting] if self.waiting else [])]

    @property
    def regressions(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.outcome == "regressed"]


def exit_status(summaries: Sequence[RefreshSummary]) -> int:
    if any(summary.problems for summary in summaries):
        return _FAULT
    return _REGRESSION if any(summary.regressions for summary in summaries) else 0


def change_sentences(summary: RefreshSummary) -> Iterator[str]:
    new, changed, removed = (
        sum(getattr(changes, kind) for changes in summary.files.values())
        for kind in ("new", "changed", "removed")
    )
    yield (
        f"Files: {new:,} new, {changed:,} changed, {removed:,} removed. "
        f"Decoded {counted(summary.decoded, 'file')}."
    )
    for kind, models in summary.models.items():
        if models:
            yield f"{kind.capitalize()} models: {listed(models, _MOST_LISTED)}."
    if summary.data_changed:
        yield "The truth changed, so a moved score need not mean a changed model."


def alert_sentences(summary: RefreshSummary) -> Iterator[str]:
    """What a person must read: notices and alarming verdicts. Problems are raised separately."""
    yield from summary.notices
    yield from (verdict_sentence(verdict) for verdict in summary.verdicts if verdict.is_alarming)
    drops = [verdict for verdict in summary.verdicts if verdict.outcome in OUTCOMES_OF_A_DROP]
    if any(verdict.baseline is None for verdict in drops):
        yield "If the drop is intended, run again with --accept MODEL."
    elif drops:
        yield "--accept MODEL forgets a model's earlier runs, but not a gate against another model."


def verdict_sentence(verdict: Verdict) -> str:
    against = f" against {verdict.baseline}" if verdict.baseline else ""
    facts = [verdict.note] if verdict.note else []
    if verdict.difference is not None:
        interval = f", interval {span(verdict.interval, signed=True)}," if verdict.interval else ""
        moved = f"{number(verdict.difference, signed=True)}{interval}"
        on = f"on {counted(verdict.samples, 'sample')}, tolerance {verdict.tolerance:g}"
        facts.insert(0, f"{moved} {on}")
    subject = f"{verdict.model} under {verdict.convention}{against}"
    return f"Gate on {subject}: {verdict.outcome} ({'; '.join(facts)})."


def summary_markdown(summaries: Sequence[RefreshSummary], public: bool = False) -> str:
    """Warnings and problems may name files and samples, so a `public` one only counts them."""
    verdicts = [verdict.outcome for summary in summaries for verdict in summary.verdicts]
    counts = {
        "regression": verdicts.count("regressed"),
        "doubtful drop": verdicts.count("doubtful") + verdicts.count("lower"),
        "problem": len({problem for summary in summaries for problem in summary.problems}),
    }
    found = [counted(count, noun) for noun, count in counts.items() if count]
    blocks = [f"# ioulab refresh: {listed(found) or 'no regression'}"]
    for summary in summaries:
        faults = [f"{p.subject}: {p.cause}. To fix: {p.remedy}" for p in summary.problems]
        faults, notices = list(dict.fromkeys(faults)), summary.notices
        if public:
            faults, notices = _withheld(faults, "problem"), _withheld(notices, "warning")
        blocks += [
            f"## {escape_markdown(summary.name)}",
            _bullets([*change_sentences(summary), *notices]),
            _score_table(summary),
            _gate_table(summary.verdicts, public),
            f"**Problems**\n\n{_bullets(faults)}" if faults else "",
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def summary_document(summaries: Sequence[RefreshSummary]) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "status": exit_status(summaries),
        "datasets": {
            summary.name: {
                "decoded": summary.decoded,
                "files": {side: asdict(changes) for side, changes in summary.files.items()},
                "models": {**summary.models, "waiting": summary.waiting, "failed": summary.failed},
                "data_changed": summary.data_changed,
                "gates": [asdict(verdict) for verdict in summary.verdicts],
                "warnings": summary.notices,
                "problems": [asdict(problem) for problem in dict.fromkeys(summary.problems)],
                "results": summary.document,
            }
            for summary in summaries
        },
    }


def _bullets(sentences: Sequence[str]) -> str:
    more = len(sentences) - _MOST_LISTED
    shown = [*sentences[:_MOST_LISTED], *([f"And {more:,} more."] if more > 0 else [])]
    return "\n".join(f"- {escape_markdown(sentence)}" for sentence in shown)


def _withheld(sentences: Sequence[str], noun: str) -> list[str]:
    return [f"{counted(len(sentences), noun)}, given only on standard error."] if sentences else []


def _score_table(summary: RefreshSummary) -> str:
    findings = Findings(summary.document) if summary.document else None
    if not (findings and findings.headline):
        return ""
    headline, others = findings.headline, findings.beside_headline
    names = [headline, "Interval", "Since the last run", *others]
    lines = [_row(["Model", *map(escape_markdown, names)]), _row([":--", *["--:"] * len(names)])]
    for model in list(findings.models)[:_MOST_LISTED]:
        now, before = findings.value(model, headline), score_in(summary.last_run, model, headline)
        cells = [
            *(model, number(now), span(findings.interval(model, headline))),
            number(None if now is None or before is None else now - before, signed=True),
            *(number(findings.value(model, name)) for name in others),
        ]
        lines.append(_row(map(escape_markdown, cells)))
    if (omitted := len(findings.models) - _MOST_LISTED) > 0:
        lines.append(f"\nAnd {counted(omitted, 'more model')}, in index.html.")
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _gate_table(verdicts: Sequence[Verdict], public: bool) -> str:
    if not verdicts:
        return ""
    ordered = sorted(verdicts, key=lambda verdict: verdict.rank)
    shown = ordered[: max(_MOST_LISTED, sum(v.outcome in OUTCOMES_OF_A_DROP for v in verdicts))]
    lines = [
        "| Gate | Model | Convention | Against | Change | Interval | Tolerance | Note |",
        "| :-- | :-- | :-- | :-- | --: | --: | --: | :-- |",
    ]
    for verdict in shown:
        cells = [
            *(verdict.model, verdict.convention, verdict.baseline or "last good run"),
            number(verdict.difference, signed=True),
            span(verdict.interval, signed=True),
            f"{verdict.tolerance:g}",
            "" if public and verdict.outcome == "error" else verdict.note,
        ]
        bold = "**" if verdict.outcome in OUTCOMES_OF_A_DROP else ""
        lines.append(_row([f"{bold}{verdict.outcome}{bold}", *map(escape_markdown, cells)]))
    if omitted := len(ordered) - len(shown):
        lines.append(f"\nAnd {counted(omitted, 'more verdict')}, none a regression.")
    return "\n".join(lines)
