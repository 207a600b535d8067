"""The summary that a command prints when it ends."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ioulab.report.causes import cause_sentences, threshold_sentences
from ioulab.report.class_table import ClassColumn, PerClassTable, class_tables
from ioulab.report.findings import Findings
from ioulab.report.fold_spread import fold_spreads
from ioulab.report.terminal_extras import PlainTable, further_tables
from ioulab.report.wording import counted, listed, number, printable, span

_USUAL_ROWS = 10
_MOST_CLASSES, _MOST_CAUSES = 24, 5
# Shown whenever they apply, since people ask for them or come looking for them by name.
_WELL_KNOWN = (
    *("dataset", "micro", "per-image", "per-class", "per-group", "per-instance", "regions"),
    *("boundary", "trimap", "foreground-dataset", "foreground-per-image", "mmseg", "davis"),
    *("coco-ap", "coco-ap50", "voc2007-ap", "voc2012-ap", "pq"),
    *("dota-ap", "icdar-f1", "spacenet-f1"),
)
_NAME_WIDTH = 36
_COLUMN_WIDTH = 8


def print_results(document: Mapping[str, Any], console: Console) -> None:
    """Print the leaderboard, the main conventions, the verdicts and the warnings."""
    findings = Findings(document)
    title = f"{document['name']}: " if document.get("name") else ""
    warnings = findings.cautions()
    paragraphs: list[Sequence[RenderableType]] = [
        [plain_text(title + findings.scope(), "bold")],
        _leaderboard(findings) if findings.conventions else [plain_text(findings.score_sentence())],
        *map(_further, further_tables(findings) if findings.conventions else ()),
        [plain_text(sentence) for sentence in cause_sentences(findings, _MOST_CAUSES)],
        [plain_text(sentence) for sentence in threshold_sentences(findings, _MOST_CAUSES)],
        *_classes(findings, console.width),
        _conventions(findings, console.width) if len(findings.alike) > 1 else [],
        _folds(findings),
        [plain_text(verdict) for verdict in findings.verdicts()],
        list(map(warning_text, warnings)),
    ]
    print_paragraphs(paragraphs, console)


def print_paragraphs(paragraphs: Sequence[Sequence[RenderableType]], console: Console) -> None:
    for paragraph in filter(None, paragraphs):
        console.print(Group(*paragraph, Text()))


def plain_text(text: str, style: str = "") -> Text:
    """Text that Rich will not read as markup, nor the terminal as commands."""
    return Text(printable(text), style)


def warning_text(warning: str) -> Text:
    lines = "\n".join(map(printable, warning.split("\n")))
    return Text.assemble(("Warning: ", "bold yellow"), lines)


def plain_table(first: str, others: Sequence[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(plain_text(first), overflow="fold")
    for heading in others:
        longest_word = max(map(len, heading.split(" ")))
        table.add_column(plain_text(heading), justify="right", min_width=longest_word)
    return table


def _leaderboard(findings: Findings) -> list[RenderableType]:
    headline, metrics = findings.headline, findings.beside_headline
    interval_heading = [f"{findings.level} interval"] if findings.has_intervals else []
    table = plain_table(
        "model", [findings.label(headline), *interval_heading, *map(findings.label, metrics)]
    )
    count = len(findings.models)
    for place, model in enumerate(findings.models, 1):
        table.add_row(
            plain_text(f"{place:{len(str(count))}} {model}" if count > 1 else model),
            plain_text(number(findings.value(model, headline)), "bold"),
            *(span(findings.interval(model, headline)) for _ in interval_heading),
            *(number(findings.value(model, name)) for name in metrics),
        )
    return [table, plain_text(f"{findings.label(headline)}: {findings.summary(headline)}.", "dim")]


def _further(content: PlainTable) -> list[RenderableType]:
    (first, *others), rows, sentence = content
    table = plain_table(first, others)
    for row in rows:
        table.add_row(*map(plain_text, row))
    return [table, plain_text(sentence)] if sentence else [table]


def _classes(findings: Findings, width: int) -> list[list[RenderableType]]:
    """The best model's table, or every model's if the columns were chosen."""
    tables = list(class_tables(findings)) if findings.conventions else []
    return [
        _class_table(findings, t, width)
        for t in tables[: None if findings.setting("columns") else 1]
    ]


def _class_table(findings: Findings, of_model: PerClassTable, width: int) -> list[RenderableType]:
    def cell(column: ClassColumn, at: int) -> Text:
        value, interval = column.values[at], column.intervals[at]
        if text := column.plain(value):
            return plain_text(text)
        return Text.assemble(number(value), (f" {_outwards(interval)}" if interval else "", "dim"))

    is_long = len(of_model.rows) > _MOST_CLASSES and not findings.setting("columns")
    shown = of_model.weakest_first(findings)[:_USUAL_ROWS] if is_long else list(of_model.rows)
    names = [plain_text(of_model.rows[at]) for at in shown]
    columns = [[plain_text(c.heading), *(cell(c, at) for at in shown)] for c in of_model.columns]
    room = width - min(_NAME_WIDTH // 2, max(5, *map(len, names)))
    groups = _fitting(columns, room)
    if len(groups) > 1:  # the figures at one threshold stay together
        tuned = next((at for at, column in enumerate(of_model.columns) if column.is_tuned), 0)
        groups = _fitting(columns[:tuned], room) + _fitting(columns[tuned:], room)
    tables = [plain_table("class", [heading.plain for heading, *_ in some]) for some in groups]
    for table, some in zip(tables, groups, strict=True):
        for name, *cells in zip(names, *(column[1:] for column in some), strict=True):
            table.add_row(name, *cells)
    title = f"{of_model.model} by class"
    title += f", with {findings.level} intervals" * any(any(c.intervals) for c in of_model.columns)
    weakest = f"These are the weakest {len(shown)} of {len(of_model.rows)}; --columns prints all."
    note = f"{weakest * is_long} {of_model.note}".strip()
    return [plain_text(title, "bold"), *tables, *([plain_text(note, "dim")] if note else [])]


def _fitting(columns: Sequence[Sequence[Text]], width: int) -> list[list[Sequence[Text]]]:
    """The columns in groups that each fit that width, since a cropped number would mislead."""
    groups: list[list[Sequence[Text]]] = []
    room = 0
    for column in columns:
        needed = 2 + max(map(len, column))
        if needed > room:
            groups.append([])
            room = width
        groups[-1].append(column)
        room -= needed
    return groups


def _outwards(interval: Sequence[float]) -> str:
    """Rounded outwards and without leading zeros, so that four columns fit on a line."""
    ends = math.floor(round(100 * interval[0], 6)), math.ceil(round(100 * interval[1], 6))
    return "–".join(f"{end / 100:.2f}".removeprefix("0") for end in ends)


def _conventions(findings: Findings, width: int) -> list[RenderableType]:
    models = list(findings.models)[: max(1, (width - _NAME_WIDTH) // _COLUMN_WIDTH)]
    custom = findings.document.get("provenance", {}).get("conventions", ())
    wanted = {findings.headline, *_WELL_KNOWN, *custom}
    shown = _worth_showing(findings, wanted)
    flipped = findings.document["rankings"]["flipped"]
    hidden = len(set(findings.conventions) - {*shown, *wanted})
    notes = ["* The ranking changes."] if any(name in flipped for name in shown) else []
    omitted = [
        counted(count, f"more {noun}")
        for count, noun in ((hidden, "convention"), (len(findings.models) - len(models), "model"))
        if count
    ]
    if omitted:
        notes.append(f"--json and the report give {listed(omitted)}.")
    names_fit = sum(max(_COLUMN_WIDTH, len(model) + 2) for model in models) <= width - _NAME_WIDTH
    places = [f"#{place}" for place in range(1, len(models) + 1)]
    table = plain_table("convention", models if names_fit else places)
    for name in shown:
        label = plain_text(findings.label(name) + (" *" if name in flipped else ""))
        if same := [other for other in findings.alike[name] if other in wanted]:
            label.append(plain_text(f" = {', '.join(same)}", "dim"))
        winners = findings.document["rankings"]["winners"][name] if len(models) > 1 else []
        values = (
            plain_text(number(findings.value(model, name)), "bold" if model in winners else "")
            for model in models
        )
        table.add_row(label, *values)
    return [table, plain_text(" ".join(notes), "dim")] if notes else [table]


def _worth_showing(findings: Findings, wanted: set[str]) -> list[str]:
    """The wanted conventions, up to two that another model wins, and more while there is room."""
    wanted = wanted.union(names[0] for names in list(findings.upsets.values())[:2])
    chosen = [name for name, same in findings.alike.items() if wanted & {name, *same}]
    others = [name for name in findings.alike if name not in chosen and findings.scores_all(name)]
    chosen += others[: max(0, _USUAL_ROWS - len(chosen))]
    return [name for name in findings.alike if name in chosen]


def _folds(findings: Findings) -> list[RenderableType]:
    spreads = fold_spreads(findings)
    table = plain_table("mean ± SD over folds", list(map(findings.label, findings.key_figures)))
    for spread in spreads[:_USUAL_ROWS]:
        cells = (
            f"{number(spread.mean(name))} ± {number(spread.deviation(name))}"
            for name in findings.key_figures
        )
        table.add_row(plain_text(f"{spread.model}, {spread.split}"), *cells)
    if len(spreads) > _USUAL_ROWS:
        table.add_row(plain_text(f"and {len(spreads) - _USUAL_ROWS} more", "dim"))
    return [table] if spreads else []
