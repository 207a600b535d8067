"""What the score is, and how far the conventions spread it."""

from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from ioulab.report.causes import causes_of
from ioulab.report.findings import Findings
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.row_chart import Mark, Row, row_chart
from ioulab.report.sections.parts import (
    Panel,
    Section,
    bullets,
    figure,
    in_panels,
    model_row,
    named,
    panel_chart,
)
from ioulab.report.wording import counted, listed, number, percentage, span

_VISIBLE_WARNINGS, _VISIBLE_CONVENTIONS = 3, 6


def score_section(findings: Findings) -> Section:
    blocks = [_leaderboard(findings) if findings.conventions else None, _cautions(findings)]
    answer = findings.score_sentence(defines=False)
    return Section("score", "Score", "What is the score?", answer, blocks)


def _leaderboard(findings: Findings) -> Markup:
    headline, metrics = findings.headline, findings.beside_headline
    counts_differ = len(set(findings.of_each_model("samples"))) > 1
    rows = []
    for series, (model, results) in enumerate(findings.models.items()):
        value, interval = findings.value(model, headline), findings.interval(model, headline)
        rank = findings.rank(model, headline) if len(findings.models) > 1 else None
        failure = causes_of(findings, model)
        notes = [
            failure and failure.main and f"main cause: {failure.main.name}",
            counts_differ and counted(results["samples"], "sample"),
        ]
        rows.append(
            Row(
                joined(rank and tag("span", rank, class_="rank"), named(model, series)),
                [Mark(series, value, interval)],
                [
                    joined(tag("b", number(value)), interval and tag("small", span(interval))),
                    *(number(findings.value(model, name)) for name in metrics),
                ],
                ", ".join(note for note in notes if note),
            )
        )
    headings = ["Model", *map(findings.label, (headline, *metrics))]
    chart = row_chart(rows, headings, visible=10, cell_width=8.6)
    return tag("figure", chart, tag("p", _small_print(findings), class_="note"), class_="board")


def _small_print(findings: Findings) -> str:
    best = findings.models[findings.best]
    notes = [f"{findings.label(findings.headline)} is {findings.summary(findings.headline)}."]
    if findings.has_intervals:
        unit = best["resampled"]["unit"]
        notes.append(
            f"Lines are {findings.level} bootstrap intervals: how far a score could move on "
            f"another {best['resampled']['count']:,} {unit} like these."
        )
    if share := best["details"].get("ignored_share"):
        notes.append(f"{percentage(share)} of the truth's pixels are void.")
    return " ".join(notes)


def _cautions(findings: Findings) -> Markup | None:
    """The warnings. They stand beside the score, since any may mean that it is wrong."""
    cautions = findings.cautions()
    if not cautions:
        return None
    first, rest = cautions[:_VISIBLE_WARNINGS], cautions[_VISIBLE_WARNINGS:]
    more = folded(counted(len(rest), "more warning"), bullets(rest)) if rest else None
    title = tag("h3", counted(len(cautions), "warning"))
    return tag("aside", title, bullets(first), more, id="warnings")


def convention_section(findings: Findings) -> Section | None:
    if not findings.conventions:
        return None
    caption = "The headline, and those that differ most from it. Conventions that give the same "
    caption += "scores share a row."
    if findings.document["rankings"]["flipped"]:
        caption += " In shaded rows, marked ⇅, the models rank differently."
    complete = [name for name in findings.alike if findings.scores_all(name)]
    partial = [name for name in findings.alike if name not in complete]

    def chart(names: Sequence[str]) -> Markup:
        return in_panels(findings, lambda panel: _conventions(findings, names, panel))

    shown = _most_different(findings, complete)
    rest = [name for name in complete if name not in shown]
    blocks = [
        figure(None, caption, chart(shown)),
        folded(f"The other {len(rest)}", chart(rest)) if rest else None,
        folded("Conventions that score only some models", chart(partial)) if partial else None,
        folded("What each convention means", _meanings(findings)),
        folded("Every figure as a table", _every_figure(findings)),
        _unscored(findings),
    ]
    title = "How much does the convention matter?"
    return Section("conventions", "Conventions", title, findings.spread_sentence(), blocks)


def _most_different(findings: Findings, names: Sequence[str]) -> list[str]:
    """The headline, both ends of its range, one that another model wins, and the next farthest."""
    best = findings.best
    headline = next((n for n in names if findings.headline in (n, *findings.alike[n])), names[0])

    def gap(name: str, model: str = best) -> float:
        value, reference = findings.value(model, name), findings.value(model, headline)
        return 0 if value is None or reference is None else value - reference

    like = [name for name in names if findings.is_like_headline(best, name)] or [headline]
    upsets = [name for won in findings.upsets.values() for name in won if name in names]
    farthest = sorted(
        names, key=lambda n: (n not in like, -max(abs(gap(n, m)) for m in findings.models))
    )
    chosen = dict.fromkeys(
        [headline, min(like, key=gap), max(like, key=gap), *upsets[:1], *farthest]
    )
    return [headline, *sorted(list(chosen)[1:_VISIBLE_CONVENTIONS], key=gap, reverse=True)]


def _conventions(findings: Findings, names: Sequence[str], panel: Panel) -> Markup:
    flipped = {
        name
        for (first, second), pair in findings.pairs.items()
        if first in panel or second in panel
        for name in pair["flips"]
    }
    rows = []
    for name in names:
        same = findings.alike[name]
        values = {model: findings.value(model, name) for model in findings.models}
        row = model_row(findings, name, panel, values, score=name)
        label = tag("span", findings.label(name), title=findings.summary(name))
        flag = tag("span", "⇅", class_="flag", title="The ranking changes")
        rows.append(
            Row(
                joined(label, flag if name in flipped else None),
                [
                    replace(mark, interval=findings.interval(model, name))
                    for model, mark in zip(panel, row.marks, strict=True)
                ],
                row.cells,
                f"= {listed(same, 8)}" if same else None,
                name in flipped,
            )
        )
    return panel_chart(rows, "Convention", panel)


def _meanings(findings: Findings) -> Markup:
    described = findings.document["descriptions"]
    rows = (
        [name, findings.summary(name), described[name]["formula"], described[name]["tool"]]
        for name in (*findings.conventions, *findings.metrics)
    )
    return table(["Name", "The score is", "Formula", "Follows"], rows, text=4)


def _every_figure(findings: Findings) -> Markup:
    def cell(model: str, name: str) -> Markup:
        interval = findings.interval(model, name)
        return joined(
            number(findings.value(model, name)), interval and tag("small", span(interval))
        )

    rows = (
        [findings.label(name), *(cell(model, name) for model in findings.models)]
        for name in (*findings.conventions, *findings.metrics)
    )
    return table(["Name", *findings.models], rows)


def _unscored(findings: Findings) -> Markup | None:
    """Why each dash is there. Conventions that share a reason and the models share a line."""
    models_by_cause: dict[tuple[str, str], list[str]] = {}
    for model, results in findings.models.items():
        for name in (name for name, value in results["scores"].items() if value is None):
            reason = results["not_applicable"].get(
                name, "undefined by its own rule on these samples"
            )
            models_by_cause.setdefault((name, reason), []).append(model)
    names_by_line: dict[str, list[str]] = {}
    for (name, reason), models in models_by_cause.items():
        whom = "" if len(models) == len(findings.models) else f", for {listed(models)}"
        names_by_line.setdefault(f"{whom}: {reason}", []).append(name)
    lines = [joined(tag("b", ", ".join(names)), line) for line, names in names_by_line.items()]
    return folded("Conventions that give no score, and why", bullets(lines)) if lines else None
