"""A census of samples that are given as arrays, and so are known by their row numbers."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ioulab.array_types import Floats
from ioulab.config.split import Split
from ioulab.errors import input_error
from ioulab.splits.census import Census
from ioulab.splits.columns import Column, name_and_kind
from ioulab.splits.systems import UNKNOWN_SYSTEM, as_boxes, locate

_COORDINATE_FORMS = "give a row for each sample: x and y, or west, south, east and north."


def census_of_arrays(
    counts: Floats,
    settings: Split,
    *,
    groups: Any,
    balance: Any,
    coordinates: Any,
    crs: Any,
) -> Census:
    """The arguments are those of `split`."""
    ids = list(map(str, range(len(counts))))
    if groups is not None:
        # As text, because tensors hash by identity and NaN differs from itself.
        groups = list(map(str, groups.tolist() if hasattr(groups, "tolist") else groups))
        _check_length("groups", groups, len(ids))
    if balance is not None and settings.method != "anneal":
        raise input_error("balance", "needs the method anneal", "leave the method out.")
    columns = [] if balance is None else _columns(balance, len(ids))
    class_names = list(map(str, range(counts.shape[1])))
    census = Census(ids, class_names, counts, groups, columns=columns)
    if not (settings.blocks or settings.buffer):
        return census
    if coordinates is None:
        raise input_error("coordinates", "are needed for blocks and a buffer", _COORDINATE_FORMS)
    crs = UNKNOWN_SYSTEM if crs is None else crs
    systems = list(map(str, crs)) if np.ndim(crs) == 1 else [str(crs)] * len(ids)
    _check_length("crs", systems, len(ids))
    return census.at(locate(ids, systems, _boxes(coordinates, len(ids))), settings)


def _columns(balance: Any, samples: int) -> list[Column]:
    """From a mapping or data frame of columns, an array of them, or a single one."""
    if isinstance(balance, str):
        remedy = "with arrays, give the values: balance={'site': sites}."
        raise input_error(f"balance {balance}", "names a column, but there is no manifest", remedy)
    if getattr(balance, "ndim", 2) == 1 or not hasattr(balance, "items"):
        table = np.asarray(balance)
        balance = dict(enumerate(table.T if table.ndim == 2 else [table]))
    columns = []
    for request, given in balance.items():
        name, kind = name_and_kind(str(request))
        # Through a list, so that numbers held as objects, or beside None, become numbers again.
        values = np.array([np.nan if v is None else v for v in np.atleast_1d(given).tolist()])
        _check_length(f"balance {name}", values.ravel(), samples)
        columns.append(Column.of(name, values.ravel(), kind))
    return columns


def _boxes(coordinates: Any, samples: int) -> Floats:
    try:
        table = np.asarray(coordinates, float)
    except (TypeError, ValueError) as error:
        raise input_error("coordinates", f"are not numbers ({error})", _COORDINATE_FORMS) from None
    if table.shape not in ((samples, 2), (samples, 4)):
        cause = f"have the shape {table.shape}, for {samples:,} samples"
        raise input_error("coordinates", cause, _COORDINATE_FORMS)
    if not np.isfinite(table).all():
        raise input_error("coordinates", "hold a missing or infinite value", _COORDINATE_FORMS)
    return as_boxes(table)


def _check_length(name: str, values: Collection[Any], samples: int) -> None:
    if len(values) != samples:
        cause = f"has {len(values):,} entries for {samples:,} samples"
        raise input_error(name, cause, "give one a sample.")
