"""The results for other programs: one flat dictionary for trackers, and pandas tables."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ioulab.errors import input_error
from ioulab.report.class_table import offered_columns
from ioulab.report.findings import Findings

if TYPE_CHECKING:
    import pandas

# MLflow refuses other characters in a name, and parts that would be `.` or `..` in a path.
_REFUSED_BY_TRACKERS = re.compile(r"[^\w .-]|^\.*$")


def flat_figures(
    document: Mapping[str, Any], models: Sequence[str], by_class: Sequence[str]
) -> dict[str, float]:
    """Defined numbers, named like `dataset` or `iou/road`, and by model if there are several."""
    flat: dict[str, float] = {}
    for model in models:
        for parts, value in _figures(document, model, by_class):
            named = (model, *parts) if len(models) > 1 else parts
            key = "/".join(_REFUSED_BY_TRACKERS.sub("_", part) for part in named)
            while key in flat:  # as the classes "a&b" and "a+b" would be
                key += "_"
            flat[key] = math.nan if value is None else float(value)
    # Undefined ones are dropped last, so that a class has the same key in every epoch.
    return {key: value for key, value in flat.items() if math.isfinite(value)}


def _figures(
    document: Mapping[str, Any], model: str, by_class: Sequence[str]
) -> Iterator[tuple[tuple[str, ...], float | None]]:
    results = document["models"][model]
    totals = {**results["metrics"], **results["scores"]}
    for name, value in totals.items():
        yield (name,), value
    if by_class:
        findings = Findings(document)
        columns = offered_columns(findings, model)
        for name in by_class:
            if name not in columns:
                remedy = f"choose from {', '.join(reversed(columns))}."
                raise input_error("by_class", f"'{name}' has no values by class", remedy)
            # MLflow's file store cannot have a score `a` beside `a/b`, which needs a folder `a`.
            group = f"{name}-by-class" if name in totals else name
            for label, value in zip(findings.row_names, columns[name].values, strict=True):
                yield (group, label), value


def class_frame(document: Mapping[str, Any]) -> "pandas.DataFrame":
    import pandas

    findings = Findings(document)
    labels = pandas.Index(findings.row_names)
    frames = {
        model: pandas.DataFrame(
            {name: column.values for name, column in offered_columns(findings, model).items()},
            labels,
            dtype=float,
        )
        for model in document["models"]
    }
    return pandas.concat(frames, names=["model", "class"])


def sample_frame(per_sample: Mapping[str, Mapping[str, Any]]) -> "pandas.DataFrame":
    import pandas

    frames = {
        model: pandas.DataFrame(dict(figures)).set_index("id")
        for model, figures in per_sample.items()
    }
    if not frames:
        return pandas.DataFrame(columns=["model", "id"]).set_index(["model", "id"])
    return pandas.concat(frames, names=["model", "id"])
