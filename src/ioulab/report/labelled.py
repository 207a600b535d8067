"""The results as labelled arrays, for `Results.dataset` and results.zarr alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

SAMPLE_DIMENSIONS = ("model", "figure", "sample")


def labelled_arrays(
    document: Mapping[str, Any], figures: Sequence[str]
) -> dict[str, tuple[tuple[str, ...], Any]]:
    """Each array's dimensions and values, except for the samples' arrays. Coordinates are lists."""
    models = list(document["models"].values())
    conventions = union([list(results["scores"]) for results in models])
    metrics = union([list(results["metrics"]) for results in models])
    classes = document["classes"]["names"]

    def gathered(key: str, names: Sequence[str], *tail: int) -> Any:
        values = np.full((len(models), len(names), *tail), np.nan)
        for row, results in zip(values, models, strict=True):
            for index, name in enumerate(names):
                row[index] = np.array(results[key].get(name), float)
        return values

    labels = {
        "model": document["models"],
        "convention": conventions,
        "bound": ["low", "high"],
        "class_name": classes,
        "metric": metrics,
        "figure": figures,
    }
    by_convention = ("model", "convention")
    return {
        "score": (by_convention, gathered("scores", conventions)),
        "interval": ((*by_convention, "bound"), gathered("intervals", conventions, 2)),
        "class_score": (
            (*by_convention, "class_name"),
            gathered("per_class", conventions, len(classes)),
        ),
        "metric_value": (("model", "metric"), gathered("metrics", metrics)),
        **{dimension: ((dimension,), list(names)) for dimension, names in labels.items()},
    }


def attributes_of(document: Mapping[str, Any]) -> dict[str, str]:
    return {"task": document["task"], "headline": document["headline"] or ""}


def union(lists: Sequence[Sequence[str]]) -> Sequence[str]:
    """Every name that occurs, in order of first occurrence."""
    if lists and all(names == lists[0] for names in lists):
        return lists[0]
    return list({name: None for names in lists for name in names})
