"""`ioulab.split` and `ioulab split`: one split, outside a workflow."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ioulab import splits
from ioulab.config.split import Split
from ioulab.errors import input_error
from ioulab.splits.division import BUFFER, VAL, Division
from ioulab.splits.folding import make_folds, make_repeat
from ioulab.splits.methods import check_result_form, fold_label, lists_of, split_settings
from ioulab.splits.quality import assess_repeats, meant_parts

# The other options of a source with ids are the keys of a dataset.
_SPLIT_KEYS = (
    *("method", "seed", "fractions", "objective", "balance"),
    *("blocks", "buffer", "coordinates", "crs", "validation"),
)


def split(source: Any, folds: int | None = None, **options: Any) -> Any:
    """Divide samples into folds whose class shares match the dataset's.

    Args:
        source: Arrays, as `ioulab.splits.split` takes them: a table of counts (samples by
            classes), masks, or one label a sample. Or samples with ids: the path of masks, a store
            or a table of counts, or a mapping from id to mask.
        folds: The number of equal folds; five unless `fractions` is given.
        options: Those of `ioulab.splits.split`. With ids, `pins` is a fold file or a mapping from
            id to fold, `balance` and `coordinates` name columns of the manifest, and the keys of
            a dataset, such as `classes`, `group`, `manifest` or `task`, replace `groups`.

    Returns:
        For arrays, an array of each sample's fold number. For samples with ids, a dict from id to
        the fold's number, or to its name if the fractions have names. With `lists=True`, which a
        `buffer` or `validation` needs, {fold: {"train": samples, "val": ..., "test": ...}}, or for
        a holdout {part: samples}.

    >>> split([[9, 1], [9, 1], [1, 9], [1, 9]], 2, pins={0: 0, 2: 1}).tolist()
    [0, 1, 1, 0]
    """
    if not isinstance(source, str | os.PathLike | Mapping):
        return splits.split(source, folds, **options)
    from ioulab.api.census import census_of_source
    from ioulab.pipeline.split_files import read_pins

    pins, lists = options.pop("pins", None), options.pop("lists", False)
    settings = split_settings(
        folds=folds, **{key: options.pop(key) for key in _SPLIT_KEYS if key in options}
    )
    check_result_form(settings, lists)
    census = census_of_source(source, options, settings)
    if isinstance(pins, Mapping):
        if unknown := sorted(map(str, pins.keys() - set(census.ids))):
            raise input_error(f"pin {unknown[0]}", "is not a sample's id", "correct or remove it.")
        pins = {sample: str(fold) for sample, fold in pins.items()}
    else:
        pins = read_pins(pins and os.fspath(pins), census.ids, options.get("encoding"))
    division = make_repeat(census, settings, pins=pins)
    if lists:
        return lists_of(division)
    return {sample: fold_label(fold) for sample, fold in division.folds.items()}


def split_and_assess(
    source: str, options: Mapping[str, Any], dataset: Mapping[str, Any], extend: str | None
) -> tuple[list[Division], list[dict[str, Any]]]:
    """The folds and the quality of each repeat. `options` are the keys of a split."""
    from ioulab.api.census import census_of_source
    from ioulab.pipeline.split_files import read_pins, read_repeats

    settings = split_settings(**options)
    census = census_of_source(source, dataset, settings)
    location, encoding = settings.file or extend, dataset.get("encoding")
    repeats, warnings = read_repeats(location, census.ids, encoding) if location else ([], [])
    if not settings.file:
        if extend:
            settings = _like_earlier(options, repeats, extend)
        repeats = make_folds(
            census, settings, read_pins(settings.pins, census.ids, encoding), repeats
        )
    return repeats, assess_repeats(census, repeats, settings, warnings)


def _like_earlier(options: Mapping[str, Any], earlier: Sequence[Division], location: str) -> Split:
    """Unless others are asked for, an extension keeps the folds and repeats that it finds."""
    # The file shows what was withheld but not by which rule, and losing either would be a leak.
    for role, key in ((BUFFER, "buffer"), (VAL, "validation")):
        if key not in options and any(division.uses(role) for division in earlier):
            remedy = f"give --{key} again, or --{key} 0 to do without."
            raise input_error(location, f"was made with --{key}", remedy)
    found: dict[str, Any] = {"repeats": len(earlier)}
    if not {"folds", "fractions"} & options.keys():
        found["fractions"] = meant_parts(earlier[0].folds.values())
    return split_settings(**{**found, **options})
