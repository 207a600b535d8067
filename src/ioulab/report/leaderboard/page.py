"""The leaderboard's page, index.html."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ioulab.report.leaderboard.board import Board, DatasetColumn
from ioulab.report.line_chart import Line, line_chart
from ioulab.report.markup import folded, joined, table, tag
from ioulab.report.page import frame
from ioulab.report.sections.history import TREND_CAPTION, score_in, trend_chart
from ioulab.report.sections.parts import Section, bullets, figure, side_by_side
from ioulab.report.sections.ranks import rank_chart
from ioulab.report.style import SERIES_COLOURS, Axis
from ioulab.report.wording import counted, listed, number, span

CSV_FILE, JSON_FILE = "leaderboard.csv", "leaderboard.json"
_STYLE = Path(__file__).with_name("leaderboard.css")
_ROWS_SHOWN = 25


def render_page(board: Board) -> str:
    scope = f"{counted(len(board.standings), 'model')} on {counted(len(board.columns), 'dataset')}"
    sections = [_ranking(board), _checkpoints(board), _trends(board), _datasets(board)]
    return frame("Leaderboard", scope, sections, _STYLE.read_text(encoding="utf-8"))


def _ranking(board: Board) -> Section:
    models, notices = list(board.standings), list(_notices(board))
    shown, others = models[:_ROWS_SHOWN], models[_ROWS_SHOWN:]
    note = (
        "Each cell has the model's rank on the dataset, and its headline score there. "
        "Equal scores share the better rank, and a model that a dataset lacks comes last on it."
    )
    files = [tag("a", name, href=name) for name in (CSV_FILE, JSON_FILE)]
    blocks = [
        _table(board, shown) if shown else None,
        folded(f"The other {len(others):,}", _table(board, others)) if others else None,
        tag("p", note, " As data: ", files[0], ", ", files[1], ".", class_="note"),
        tag("aside", bullets(notices)) if notices else None,
    ]
    if len(models) > 1 and (chart := rank_chart(board.standings)):
        caption = "The percentage of resamples of the datasets in which a model takes each place."
        blocks.append(figure("How firm is the order?", caption, chart))
    return Section("ranking", "Ranking", "Which model is best overall?", _answer(board), blocks)


def _answer(board: Board) -> str:
    leaders = [model for model, standing in board.standings.items() if standing["rank"] == 1]
    if not leaders:
        return "No model has been scored yet."
    if len(board.standings) == 1:
        return f"{leaders[0]} is the only model."
    standing, datasets = board.standings[leaders[0]], len(board.columns)
    how = f"with a mean rank of {standing['mean_rank']:.2f} over {counted(datasets, 'dataset')}"
    if len(leaders) > 1:
        return f"{listed(leaders)} share first place, {how}."
    wins = sum(rank == 1 for rank in standing["by_score"].values())
    if datasets == 1:
        return f"{leaders[0]} leads on {board.columns[0].name}."
    won = "all" if wins == datasets else wins or "none"
    return f"{leaders[0]} leads, {how}, and is first on {won} of them."


def _table(board: Board, models: Sequence[str]) -> Markup:
    headings = [
        tag("th", "Model", scope="col"),
        tag("th", "Mean rank", scope="col"),
        (tag("th", _link(c), tag("small", _measured_by(c)), scope="col") for c in board.columns),
    ]
    rows = (
        tag(
            "tr",
            tag("th", _place(board.standings[model]["rank"], model), scope="row"),
            tag("td", tag("b", f"{board.standings[model]['mean_rank']:.2f}"), class_="mean"),
            (_cell(board, column, model) for column in board.columns),
        )
        for model in models
    )
    content = tag(
        "table", tag("thead", tag("tr", headings)), tag("tbody", rows), class_="standings"
    )
    return tag("div", content, class_="scroll", tabindex=0)


def _place(rank: int, model: str) -> Markup:
    return tag("div", tag("span", rank, class_="rank"), tag("span", model))


def _link(column: DatasetColumn) -> Markup:
    return tag("a", column.name, href=column.results.report)


def _measured_by(column: DatasetColumn) -> str:
    return column.label + ("" if column.higher_is_better else ", lower is better")


def _cell(board: Board, column: DatasetColumn, model: str) -> Markup:
    entry = column.entries.get(model)
    rank = int(board.standings[model]["by_score"][column.name])
    place = tag("span", f"#{rank}", class_="place")
    if entry is None or entry.score is None:
        why = "undefined" if entry else "failed" if model in column.failed else "not run"
        return tag("td", place, tag("span", why, class_="absent"))
    return tag(
        "td",
        place,
        tag("b" if rank == 1 else "span", number(entry.score)),
        tag("small", span(entry.interval), class_="ends") if entry.interval else None,
        tag("small", f"{entry.missing:,} not predicted", class_="flag") if entry.missing else None,
        class_="first" if rank == 1 and len(column.entries) > 1 else None,
    )


def _notices(board: Board) -> Iterator[str]:
    yield from (f"{name} has no results, and is left out." for name in board.unscored)
    for column in board.columns:
        if not column.results.is_current:
            yield f"The last refresh could not score {column.name}, so its results are older."
        if column.failed:
            yield f"{listed(column.failed)} could not be evaluated on {column.name}."


def _checkpoints(board: Board) -> Section | None:
    columns = [column for column in board.columns if column.curves]
    if not columns:
        return None
    figures = (
        figure(
            column.name,
            " ".join(_best_step(column, series) for series in list(column.curves)[:3]),
            _charts(column, list(column.curves), _curves),
        )
        for column in columns
    )
    title = "How does the score follow training?"
    return Section("checkpoints", "Checkpoints", title, "", [side_by_side(figures)])


def _best_step(column: DatasetColumn, series: str) -> str:
    steps = {model: step for step, model in column.curves[series]}
    scores = {m: score for m in steps if (score := column.entries[m].score) is not None}
    if not scores:
        return ""
    best = max(scores, key=lambda model: column.findings.merit(column.headline, scores[model]))
    return f"{series} is best at step {steps[best]:,.12g}, with {number(scores[best])}."


def _curves(column: DatasetColumn, names: Sequence[str]) -> Markup:
    lines = [
        Line(
            name,
            [step for step, _ in column.curves[name]],
            [column.entries[model].score for _, model in column.curves[name]],
        )
        for name in names
    ]
    ticks = Axis.around(step for line in lines for step in line.x).ticks()
    # Steps run into millions, whose labels would collide.
    for size, suffix in ((10**3, "k"), (10**6, "M"), (10**9, "G")):
        if max(ticks) >= 10 * size:
            ticks = {step: f"{step / size:g}{suffix}" if step else "0" for step in ticks}
    return line_chart(lines, x_label="Step", y_label=column.label, x_ticks=ticks)


def _trends(board: Board) -> Section | None:
    columns = [c for c in board.columns if len(c.results.history) > 1 and c.entries]
    if not columns:
        return None

    def draw(column: DatasetColumn, models: Sequence[str]) -> Markup:
        return trend_chart(column.findings, column.results.history, models)

    # In the overall order, so that a model has the same colour wherever the models are the same.
    figures = (
        figure(
            column.name,
            _latest_move(column),
            _charts(column, [model for model in board.standings if model in column.entries], draw),
        )
        for column in columns
    )
    blocks = [tag("p", TREND_CAPTION, class_="note"), side_by_side(figures)]
    return Section("trends", "Trends", "How have the scores moved?", "", blocks)


def _latest_move(column: DatasetColumn) -> str:
    *_, before, last = column.results.history
    moves = {}
    for model in last["models"]:
        then, now = (score_in(run, model, column.headline) for run in (before, last))
        if then is not None and now is not None and now != then:
            moves[model] = now - then
    runs = f"the latest of {counted(len(column.results.history), 'run')}"
    if not moves:
        return f"No score moved in {runs}."
    most = max(moves, key=lambda model: abs(moves[model]))
    data = ", on changed data" if before["data_digest"] != last["data_digest"] else ""
    return f"In {runs}, {most} moved most, by {number(moves[most], signed=True)}{data}."


def _charts(
    column: DatasetColumn,
    names: Sequence[str],
    draw: Callable[[DatasetColumn, Sequence[str]], Markup],
) -> Markup:
    """A chart has as many lines as there are colours. Any further ones are folded together."""
    size = len(SERIES_COLOURS)
    first, *others = (draw(column, names[at : at + size]) for at in range(0, len(names), size))
    return joined(first, folded(f"The other {len(names) - size:,}", others) if others else None)


def _datasets(board: Board) -> Section | None:
    def row(column: DatasetColumn) -> list[Any]:
        findings = column.findings
        summary = findings.summary(column.headline) if column.description else ""
        if (ranked_by := column.challenge["scores"]) != [column.headline]:
            summary += f". The ranks are by {listed(ranked_by, len(ranked_by))}"
        return [
            joined(_link(column), tag("small", findings.scope())),
            joined(_measured_by(column), tag("small", summary)),
        ]

    listing = table(["Dataset and report", "Headline score"], map(row, board.columns), text=2)
    return (
        Section("datasets", "Datasets", "What is measured?", "", [listing])
        if board.columns
        else None
    )
