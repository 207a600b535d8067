"""The leaderboard's files."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ioulab.report.leaderboard.board import Board, DatasetColumn
from ioulab.report.leaderboard.page import CSV_FILE, JSON_FILE, render_page
from ioulab.report.sections.history import score_in
from ioulab.report.tables import CsvRow, to_csv

INDEX_FILE = "index.html"
BOARD_FILES = (INDEX_FILE, CSV_FILE, JSON_FILE)
_FORMAT = 1


def render_board(board: Board) -> dict[str, str]:
    """The text of each file, by name."""
    return {
        INDEX_FILE: render_page(board),
        CSV_FILE: to_csv(_rows(board)),
        JSON_FILE: json.dumps(_document(board), allow_nan=False) + "\n",
    }


def _rows(board: Board) -> Iterator[CsvRow]:
    """One for each model and dataset, so that the mean ranks can be checked from the table."""
    yield [
        *("model", "overall_rank", "mean_rank", "dataset", "rank", "name", "unit"),
        *("value", "low", "high", "samples", "missing", "step"),
    ]
    steps = {
        (column.name, model): int(step) if step.is_integer() else step
        for column in board.columns
        for points in column.curves.values()
        for step, model in points
    }
    for model, standing in board.standings.items():
        for column in board.columns:
            entry = column.entries.get(model)
            low, high = (entry and entry.interval) or (None, None)
            yield [
                *(model, standing["rank"], standing["mean_rank"], column.name),
                int(standing["by_score"][column.name]),
                *(column.headline, column.description.get("unit")),
                *(entry and entry.score, low, high),
                *(entry and entry.samples, entry and entry.missing),
                steps.get((column.name, model)),
            ]


def _document(board: Board) -> dict[str, Any]:
    return {
        "format": _FORMAT,
        "models": {
            model: {
                "rank": standing["rank"],
                "mean_rank": standing["mean_rank"],
                "ranks": {name: int(rank) for name, rank in standing["by_score"].items()},
                "distribution": standing["distribution"],
            }
            for model, standing in board.standings.items()
        },
        "datasets": {column.name: _dataset(column) for column in board.columns},
        "unscored": board.unscored,
    }


def _dataset(column: DatasetColumn) -> dict[str, Any]:
    return {
        "headline": column.headline,
        "unit": column.description.get("unit"),
        "higher_is_better": column.higher_is_better,
        "report": column.results.report,
        "is_current": column.results.is_current,
        "models": {model: asdict(entry) for model, entry in column.entries.items()},
        "failed_models": column.failed,
        "checkpoints": {
            series: [
                {"step": step, "model": model, "score": column.entries[model].score}
                for step, model in points
            ]
            for series, points in column.curves.items()
        },
        "trend": [
            {
                "time": run["time"],
                "data_digest": run["data_digest"],
                "scores": {model: score_in(run, model, column.headline) for model in run["models"]},
            }
            for run in column.results.history
        ],
    }
