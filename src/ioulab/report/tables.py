"""Tidy CSV tables, with one observation on each row."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ioulab.array_types import Floats
from ioulab.report.class_table import class_tables
from ioulab.report.findings import Findings

CsvRow = Sequence[Any]

_TESTS = ("p_value", "holm_p_value", "holm_significant")

# What a spreadsheet would run as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


def to_csv(rows: Iterable[CsvRow]) -> str:
    """Rows as CSV text. None and NaN are empty, and no text can act as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\r\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return None if isinstance(value, float) and math.isnan(value) else value


def sample_rows(
    model: str, ids: Sequence[str], names: Sequence[str], figures: Mapping[str, Any]
) -> Iterator[CsvRow]:
    """The rows of samples.csv for some of a model's samples, with a column for each name."""
    absent = [None] * len(ids)
    columns = [np.asarray(figures.get(name, absent)).tolist() for name in names]
    return zip([model] * len(ids), ids, *columns, strict=True)


def csv_tables(document: Mapping[str, Any]) -> dict[str, str]:
    """The document's tables by file name. Those that would be empty are left out."""
    tables = {
        "classes.csv": _classes(document),
        "class_table.csv": _class_table(document),
        "errors.csv": _errors(document),
        "confidence.csv": _confidence(document),
        "thresholds.csv": _thresholds(document),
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


def _scores(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    yield ["model", "kind", "name", "value", "low", "high", "samples", "not_applicable"]
    for model, results in document["models"].items():
        for kind, key in (("convention", "scores"), ("metric", "metrics")):
            for name, value in results[key].items():
                low, high = results["intervals"].get(name, (None, None))
                reason = results["not_applicable"].get(name)
                yield [model, kind, name, value, low, high, results["samples"], reason]


def _classes(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    yield ["model", "name", "class", "value"]
    for model, results in document["models"].items():
        for name, values in results["per_class"].items():
            for label, value in zip(document["classes"]["names"], values, strict=True):
                yield [model, name, label, value]
        for name, values in results.get("per_region", {}).items():
            for label, value in zip(document["classes"]["regions"], values, strict=True):
                yield [model, name, f"{label} (region)", value]


def _class_table(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    tables = list(class_tables(Findings(document)))
    keys = list({column.key: None for table in tables for column in table.columns})
    with_ends = {c.key for table in tables for c in table.columns if not c.is_tuned}
    ends = {key: ("", "_low", "_high") if key in with_ends else ("",) for key in keys}
    yield ["model", "class", *(key + end for key in keys for end in ends[key])]
    for table in tables:
        for at, name in table.rows.items():
            cells = {
                c.key: (c.values[at], *(c.intervals[at] or (None, None))) for c in table.columns
            }
            values = (cells.get(key, (None,) * 3)[: len(ends[key])] for key in keys)
            yield [table.model, name, *(value for some in values for value in some)]


def _errors(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    names = document["classes"]["names"]
    details = {model: results["details"] for model, results in document["models"].items()}
    if any("object_errors" in of_model for of_model in details.values()):
        yield ["model", "class", "kind", "count"]
    else:
        yield ["model", "class", "kind", "missed", "false", "confused", "union"]
    for model, of_model in details.items():
        for kind, counts in of_model.get("object_errors", {}).items():
            yield from (
                [model, name, kind, count] for name, count in zip(names, counts, strict=True)
            )
        errors = of_model.get("pixel_errors", {"kinds": {}})
        for kind, pixels in errors["kinds"].items():
            columns = pixels["missed"], pixels["false"], pixels["confused"], errors["union"]
            rows = zip(names, *columns, strict=True)
            yield from ([model, name, kind, *counts] for name, *counts in rows if counts[-1])


@np.errstate(invalid="ignore")
def confidence_rates(curve: Mapping[str, Any]) -> dict[str, Floats]:
    """Precision, recall and F1 at each threshold of a curve in `details.confidence`."""
    hits, kept, truths = np.array(curve["tp"]), np.add(curve["tp"], curve["fp"]), curve["truths"]
    return {"precision": hits / kept, "recall": hits / truths, "f1": 2 * hits / (kept + truths)}


def _confidence(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    yield ["model", "class", "iou", "confidence", "tp", "fp", "fn", "precision", "recall", "f1"]
    for model, results in document["models"].items():
        if not (curves := results["details"].get("confidence")):
            continue
        by_class = zip(document["classes"]["names"], curves["classes"], strict=True)
        named = [("", level["iou"], level) for level in curves["pooled"]]
        named += [(name, named[0][1], curve) for name, curve in by_class if curve]
        for name, iou, curve in named:
            missed = [curve["truths"] - hits for hits in curve["tp"]]
            rates = (rate.tolist() for rate in confidence_rates(curve).values())
            rows = zip(curves["thresholds"], curve["tp"], curve["fp"], missed, *rates, strict=True)
            yield from ([model, name, iou, *row] for row in rows)


def _thresholds(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    figures = ("iou", "mean_iou", "precision", "recall")
    yield ["model", "threshold", *figures, "best_on_this_data"]
    for model, results in document["models"].items():
        if curve := results["details"].get("threshold_curve"):
            for threshold, *row in zip(curve["thresholds"], *map(curve.get, figures), strict=True):
                yield [model, threshold, *row, threshold == curve["best"]["threshold"]]


def _comparisons(document: Mapping[str, Any]) -> Iterator[CsvRow]:
    yield [
        *("first", "second", "name", "difference", "low", "high"),
        *("significant", "samples", "flips", *_TESTS),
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
            *map(pair.get, _TESTS),
        ]


def _parts(document: Mapping[str, Any], key: str, headings: Sequence[str]) -> Iterator[CsvRow]:
    yield ["model", *headings, "samples", "name", "value"]
    for model, results in document["models"].items():
        for partition, parts in results[key].items():
            for name, values in parts["values"].items():
                for part, size, value in zip(parts["names"], parts["samples"], values, strict=True):
                    yield [model, partition, part, size, name, value]
