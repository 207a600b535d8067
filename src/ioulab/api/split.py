"""`ioulab.split` and `ioulab split`: one split, outside a workflow."""

import os
from collections.abc import Mapping
from typing import Any

from ioulab import splits
from ioulab.config.split import Split
from ioulab.errors import input_error
from ioulab.splits.census import make_folds
from ioulab.splits.methods import split_settings
from ioulab.splits.quality import assess_repeats, meant_parts


def split(source: Any, folds: int | None = None, **options: Any) -> Any:
    """Divide samples into folds whose class shares match the dataset's.

    Args:
        source: Arrays, as `ioulab.splits.split` takes them: a table of counts (samples by
            classes), masks, or one label a sample. Or samples with ids: the path of masks, a store
            or a table of counts, or a mapping from id to mask.
        folds: The number of equal folds; five unless `fractions` is given.
        options: `method`, `seed`, `fractions`, `objective`, `pins` and `ignore`. With arrays also
            `groups`. With ids, `pins` is a fold file or a mapping from id to fold, and any key of
            a dataset may be given, such as `classes`, `group`, `manifest` or `task`.

    Returns:
        For arrays, an array of each sample's fold number. For samples with ids, a dict from id to
        the fold's number, or to its name if the fractions have names.
    """
    if not isinstance(source, str | os.PathLike | Mapping):
        return splits.split(source, folds, **options)
    from ioulab.api.census import census_of_source
    from ioulab.pipeline.split_files import read_pins

    pins = options.pop("pins", None)
    own = {
        key: options.pop(key)
        for key in ("method", "seed", "fractions", "objective")
        if key in options
    }
    settings = split_settings(folds=folds, **own)
    census = census_of_source(source, options)
    if isinstance(pins, Mapping):
        if unknown := sorted(map(str, pins.keys() - set(census.ids))):
            raise input_error(f"pin {unknown[0]}", "is not a sample's id", "correct or remove it.")
        pins = {sample: str(fold) for sample, fold in pins.items()}
    else:
        pins = read_pins(pins and os.fspath(pins), census.ids, options.get("encoding"))
    (placed,) = make_folds(census, settings, pins)
    return {sample: int(fold) if fold.isdecimal() else fold for sample, fold in placed.items()}


def split_and_assess(
    source: str, options: Mapping[str, Any], dataset: Mapping[str, Any], extend: str | None
) -> tuple[list[dict[str, str]], list[dict[str, Any]]]:
    """The folds and the quality of each repeat. `options` are the keys of a split."""
    from ioulab.api.census import census_of_source
    from ioulab.pipeline.split_files import read_pins, read_repeats

    settings = split_settings(**options)
    census = census_of_source(source, dataset)
    location, encoding = settings.file or extend, dataset.get("encoding")
    repeats, warnings = read_repeats(location, census.ids, encoding) if location else ([], [])
    if not settings.file:
        if extend:
            settings = _like_earlier(options, repeats)
        repeats = make_folds(
            census, settings, read_pins(settings.pins, census.ids, encoding), repeats
        )
    return repeats, assess_repeats(census, repeats, settings, warnings)


def _like_earlier(options: Mapping[str, Any], earlier: list[dict[str, str]]) -> Split:
    """Unless others are asked for, an extension keeps the folds and repeats that it finds."""
    found: dict[str, Any] = {"repeats": len(earlier)}
    if not {"folds", "fractions"} & options.keys():
        found["fractions"] = meant_parts(earlier[0].values())
    return split_settings(**{**found, **options})
