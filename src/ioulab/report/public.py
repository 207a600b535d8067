"""The part of a results document that may be published: no sample's name, and no path."""

from collections.abc import Mapping, Sequence
from typing import Any

from ioulab.report.wording import counted

# Only what is known to be harmless is kept, so a new setting is private until it is listed.
_PUBLIC_SETTINGS = (
    *("align", "block_size"),
    *("task", "binary", "ignore", "exclude", "missing", "resize", "headline", "columns"),
    *("boundary", "objects", "pixiou", "surface", "proposals", "errors", "error_width"),
)
_PLAIN_FOLD_NAMES = ("train", "val", "validation", "test")
_WITHHELD = "may name samples or files, so only results.json has"


def for_publication(document: Mapping[str, Any]) -> dict[str, Any]:
    """A copy that is safe to publish. Warnings are only counted, since they may name any file."""
    warnings = document["warnings"]
    notice = f"The run gave {counted(len(warnings), 'warning')}. Warnings {_WITHHELD} them."
    splits = document.get("splits", {})
    return {
        **document,
        "models": {name: _model(results) for name, results in document["models"].items()},
        "warnings": [notice] if warnings else [],
        "failed_models": dict.fromkeys(
            document.get("failed_models", {}), f"the reason {_WITHHELD} it."
        ),
        "splits": {name: _split(quality) for name, quality in splits.items()},
        "provenance": _provenance(document.get("provenance", {})),
    }


def _model(results: Mapping[str, Any]) -> dict[str, Any]:
    folds = {n: {**f, "names": _fold_names(f["names"])} for n, f in results["folds"].items()}
    # A column with a value for each sample is a second list of ids.
    slices = {name: parts for name, parts in results["slices"].items() if max(parts["samples"]) > 1}
    return {**results, "worst": [], "groups": None, "folds": folds, "slices": slices}


def _split(quality: Mapping[str, Any]) -> dict[str, Any]:
    return {**quality, "folds": _fold_names(quality.get("folds", [])), "leaks": {}}


def _fold_names(names: Sequence[str]) -> Sequence[str]:
    """Number the folds, unless their names are plain. A fold file may name them after patients."""
    plain = {*_PLAIN_FOLD_NAMES, *map(str, range(len(names) + 1))}
    return names if plain.issuperset(names) else [str(number) for number in range(len(names))]


def _provenance(provenance: Mapping[str, Any]) -> dict[str, Any]:
    if "config" not in provenance:
        return {}
    settings = {
        key: value for key, value in provenance["config"].items() if key in _PUBLIC_SETTINGS
    }
    kept = {
        key: provenance[key] for key in ("inputs", "conventions", "versions") if key in provenance
    }
    return {**kept, "config": settings}
