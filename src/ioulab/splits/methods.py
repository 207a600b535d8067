"""`split`: one entry to every method, for samples that are given as arrays."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ioulab.config.split import Method, Objective, Split
from ioulab.config.validation import validate
from ioulab.errors import input_error
from ioulab.splits._units import FREE
from ioulab.splits.arrays import census_of_arrays
from ioulab.splits.counts import as_counts
from ioulab.splits.division import Division
from ioulab.splits.folding import make_repeat


def split(
    data: Any,
    folds: int | None = None,
    *,
    fractions: Sequence[float] | None = None,
    method: Method = "anneal",
    seed: int = 0,
    groups: Sequence[Any] | None = None,
    pins: Mapping[int, int] | Sequence[int] | None = None,
    ignore: int | Collection[int] = (),
    objective: Objective | None = None,
    balance: Any = None,
    coordinates: Any = None,
    crs: Any = None,
    blocks: float | str | None = None,
    buffer: float | str | None = None,
    validation: float | None = None,
    lists: bool = False,
) -> Any:
    """Divide samples into folds with matching class shares, and return each sample's fold.

    Args:
        data: A table of pixel or object counts (samples by classes), a sequence or stack of
            label maps, or one label a sample.
        folds: The number of equal folds; five unless `fractions` is given.
        fractions: The share of the samples for each fold instead, such as (0.7, 0.1, 0.2).
        method: `anneal`, or the published `wdes` and `ips`, or `random`.
        seed: The same seed and data always give the same folds.
        groups: Each sample's patient, video or scene. A group is never divided.
        pins: The folds of samples that may not move: {sample number: fold}, or the folds of the
            first samples with -1 for a free one. An earlier result extends that split.
        ignore: Labels, or columns of a table, that are not counted.
        objective: For `anneal`: `shares` (the default); `counts`, which also evens out each
            class's total, as suits objects; or `similarity`, which also evens out the kinds of
            sample. For `wdes`: `counts` (the default) or `lwd`.
        balance: Categories or numbers to balance too: {name: a value for each sample}, a data
            frame, or an array. A name may end in `:category` or `:number`.
        coordinates: Each sample's x and y, or its west, south, east and north.
        crs: Their coordinate system, such as "EPSG:4326", or one for each sample. Without it,
            `blocks` and `buffer` are bare numbers in the unit of the coordinates.
        blocks: The side of the squares within which samples stay together, such as "5km".
        buffer: No sample trains if it is nearer than this to a held-out one. Needs `lists`.
        validation: The share of each fold's training samples to validate on. Needs `lists`.
        lists: Return {fold: {"train": rows, "val": rows, "test": rows}} instead, or for a holdout
            {part: rows}.

    >>> counts = [[9, 1], [1, 9], [9, 1], [1, 9]]
    >>> split(counts, 2, balance={"site": ["a", "a", "b", "b"]}, pins={0: 0}).tolist()
    [0, 1, 1, 0]
    >>> along_a_road = [[0, 0], [10, 0], [20, 0], [30, 0]]
    >>> rounds = split(
    ...     counts, 2, coordinates=along_a_road, blocks=20, buffer=15, pins={0: 0}, lists=True
    ... )
    >>> rounds[0]
    {'train': array([3]), 'test': array([0, 1])}
    """
    settings = split_settings(
        folds=folds,
        fractions=None if fractions is None else list(fractions),
        method=method,
        seed=seed,
        objective=objective,
        blocks=blocks,
        buffer=buffer,
        validation=validation,
    )
    check_result_form(settings, lists)
    census = census_of_arrays(
        as_counts(data, ignore),
        settings,
        groups=groups,
        balance=balance,
        coordinates=coordinates,
        crs=crs,
    )
    names = list(settings.parts)
    pinned = None if pins is None else _named_pins(pins, len(census.ids), names)
    division = make_repeat(census, settings, pins=pinned)
    if lists:
        return lists_of(division, lambda ids: np.array(ids, np.int64))
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers[fold] for fold in division.folds.values()], np.int64)


def split_settings(**options: Any) -> Split:
    """Settings from arguments, with their faults worded for the caller."""
    return validate(Split, options, lambda keys: str(keys[0]) if keys else "the split")


def check_result_form(settings: Split, lists: bool) -> None:
    """A caller who got only the folds would train on the very samples that were withheld."""
    if (settings.buffer or settings.validation) and not lists:
        raise input_error(
            "buffer" if settings.buffer else "validation",
            "takes samples out of training, which a fold for each sample cannot show",
            "pass lists=True, to get the samples that train, validate and test.",
        )


def lists_of(division: Division, form: Callable[[list[str]], Any] = list) -> dict[Any, Any]:
    """What `lists=True` returns. `form` is applied to each list of ids."""
    if division.is_holdout:
        return {part: form(ids) for part, ids in division.part_lists().items()}
    return {
        fold_label(fold): {role: form(ids) for role, ids in division.fold_lists(fold).items()}
        for fold in division.names
    }


def fold_label(name: str) -> int | str:
    """In Python, numbered folds are integers."""
    return int(name) if name.isdecimal() else name


def _named_pins(
    pins: Mapping[int, int] | Sequence[int], samples: int, names: list[str]
) -> dict[str, str]:
    named = {}
    for sample, fold in pins.items() if isinstance(pins, Mapping) else enumerate(pins):
        if not (0 <= sample < samples and FREE <= fold < len(names) and fold == int(fold)):
            raise input_error(
                "pins",
                f"put sample {sample} in fold {fold}",
                f"number samples from 0 to {samples - 1} and folds from 0 to {len(names) - 1}.",
            )
        if fold != FREE:
            named[str(int(sample))] = names[int(fold)]
    return named
