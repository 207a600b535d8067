"""Tidy CSV tables, with one observation on each row."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Row = Sequence[Any]

# What a spreadsheet would run as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def to_csv(rows: Iterable[Row]) -> str:
    """Write rows, the header first. None and NaN are empty, and no text can act as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def sample_rows(
    model: str, ids: Sequence[str], names: Sequence[str], figures: Mapping[str, Any]
) -> Iterator[Row]:
    """The rows of samples.csv for some of a model's samples, with a column for each name."""
    absent = [None] * len(ids)
    columns = [np.asarray(figures.get(name, absent)).tolist() for name in names]
    return zip([model] * len(ids), ids, *columns, strict=True)


def csv_tables(document: Mapping[str, Any]) -> dict[str, str]:
    """The document's tables by file name. Those that would be empty are left out."""
    tables = {
        "classes.csv": _classes(document),
        "comparisons.csv": _comparisons(document),
        "fold_scores.csv": _parts(document, "folds", ["split", "fold"]),
        "slice_scores.csv": _parts(document, "slices", ["column", "slice"]),
    }
    listed = {name: list(rows) for name, rows in tables.items()}
    filled = {name: to_csv(rows) for name, rows in listed.items() if len(rows) > 1}
    return {"scores.csv": scores_csv(document), **filled}


def scores_csv(document: Mapping[str, Any], names: Collection[str] | None = None) -> str:
    """A row for each model and score, or for just the named scores."""
    header, *rows = _scores(document)
    return to_csv([header, *(row for row in rows if names is None or row[2] in names)])


def _scores(document: Mapping[str, Any]) -> Iterator[Row]:
    yield ["model", "kind", "name", "value", "low", "high", "samples", "not_applicable"]
    for model, own in document["models"].items():
        for kind, key in (("convention", "scores"), ("metric", "metrics")):
            for name, value in own[key].items():
                low, high = own["intervals"].get(name, (None, None))
                reason = own["not_applicable"].get(name)
                yield [model, kind, name, value, low, high, own["samples"], reason]


def _classes(document: Mapping[str, Any]) -> Iterator[Row]:
    yield ["model", "name", "class", "value"]
    for model, own in document["models"].items():
        for name, values in own["per_class"].items():
            for label, value in zip(document["classes"]["names"], values, strict=True):
                yield [model, name, label, value]


def _comparisons(document: Mapping[str, Any]) -> Iterator[Row]:
    yield [
        "first",
        "second",
        "name",
        "difference",
        "low",
        "high",
        "significant",
        "samples",
        "flips",
    ]
    for pair in document["comparisons"]:
        yield [
            pair["first"],
            pair["second"],
            document["headline"],
            pair["difference"],
            *(pair["interval"] or (None, None)),
            pair["significant"],
            pair["samples"],
            " ".join(pair["flips"]),
        ]


def _parts(document: Mapping[str, Any], key: str, headings: Sequence[str]) -> Iterator[Row]:
    yield ["model", *headings, "samples", "name", "value"]
    for model, own in document["models"].items():
        for partition, parts in own[key].items():
            for name, values in parts["values"].items():
                for part, size, value in zip(parts["names"], parts["samples"], values, strict=True):
                    yield [model, partition, part, size, name, value]
